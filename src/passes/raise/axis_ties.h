#pragma once

#include "algebra/size_names.h"
#include "analysis/assumptions.h"
#include "rewrite/rewriter.h"

namespace onnxsmith {

/// Fused attention needs one batch size and one length where the original would also broadcast. So input axes that
/// share a name and meet in an attention block are taken to be equal, and the result is made to fail if they are not.
class AxisTies {
 public:
  explicit AxisTies(Rewriter& rewriter) : rewriter_(rewriter) {}
  /// Goes on from `other` in an exact copy of its model.
  AxisTies(const AxisTies& other, Rewriter& rewriter, const Places& places)
      : allows(other.allows),
        takes_standard(other.takes_standard),
        rewriter_(rewriter),
        made_(other.made_),
        axes_(other.axes_) {
    for (Made& each : made_) each.graph = places.of(each.graph);
  }

  /// Ties that it refuses are not made: real inputs may show that the axes differ.
  std::function<bool(const AxisTie&)> allows = [](const AxisTie&) { return true; };
  /// Also for a standard Attention that the original has already, so that tokens can be dropped around it.
  bool takes_standard = false;

  /// Takes over those that an earlier run has recorded.
  void adopt(const std::vector<AxisTie>& recorded);
  /// Returns whether any were made, in which case simplifying may bring more to light.
  bool tie_for_attention();
  /// Adds a check for each tie that no operator of the finished model makes. The user answers for promised masks.
  void enforce(const PaddingPromise& promise);

  std::vector<AxisTie> all() const;

 private:
  struct Made {
    AxisTie tie;
    /// Where it holds.
    Graph* graph;
  };

  void tie_in(Graph& graph);
  void tie(Dim size, Dim equals, bool or_one, Graph& graph);

  Rewriter& rewriter_;
  std::vector<Made> made_;
  std::unordered_map<Dim, InputAxis> axes_;
};

/// Makes the input axes of each chosen name equal, where the user or the model's builder has said that they are.
void trust_names(Rewriter& rewriter, const std::function<bool(const std::string& name)>& is_chosen);

}  // namespace onnxsmith
