#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "algebra/dim.h"

namespace onnxsmith {

class Graph;

/// Something that the input sizes must satisfy for the model to run.
struct Constraint {
  enum class Kind : uint8_t { Equal, Broadcasts, AtMost };
  Kind kind;
  Dim left;
  Dim right;
  /// The subgraph that it comes from, which may not run; null for the main graph.
  const Graph* subgraph = nullptr;
};

/// What a model's nodes reveal about its sizes, beyond the shapes of their outputs.
class SizeRelations {
 public:
  /// Returns false when that is impossible. An equality also defines an internal unknown, if it has one, or makes
  /// two namesakes one; other input sizes are left alone, so that dynamic axes stay dynamic.
  bool require(Constraint::Kind kind, Dim left, Dim right);
  /// An equality of element counts, which also shows an input size that an exporter baked into a Reshape.
  bool require_same_count(Dim input, Dim output);
  const std::vector<Constraint>& constraints() const { return constraints_; }

  /// `dim` with the defined unknowns replaced.
  Dim resolve(Dim dim) const;
  size_t definition_count() const { return definition_count_; }

  /// Being some tensor's extent shows that an expression is not negative, where its bounds do not.
  void note_extent(Dim extent);
  bool is_nonnegative(Dim dim) const;

  /// What is learned between these calls holds only inside the subgraph.
  void enter_subgraph(const Graph& subgraph) { scopes_.push_back({&subgraph}); }
  void leave_subgraph() { scopes_.pop_back(); }
  bool in_subgraph() const { return scopes_.size() > 1; }

 private:
  /// What holds in one graph and those inside it.
  struct Learned {
    std::unordered_map<Dim, Dim> definitions;
    /// Pairs of a size and a number that it does not exceed.
    std::vector<std::pair<Dim, Dim>> limits;
  };

  struct Scope {
    const Graph* subgraph = nullptr;
    std::unordered_set<Dim> extents;
  };

  void learn_limit(Dim clamped, Dim size);
  std::optional<Dim> definition_of(Dim atom) const;
  bool learn(Dim atom, Dim definition);
  bool define(Dim atom, Dim definition);
  bool unite_namesakes(Dim left, Dim right);
  std::optional<Dim> without_absorbed_operand(Dim atom) const;
  void define_broadcast_factor(Dim product, Dim other);

  std::vector<Constraint> constraints_;
  std::unordered_set<uint64_t> recorded_;
  /// By the subgraph in which they hold; null is the main graph.
  std::unordered_map<const Graph*, Learned> learned_;
  size_t definition_count_ = 0;
  std::vector<Scope> scopes_{1};
};

}  // namespace onnxsmith
