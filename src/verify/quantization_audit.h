#pragma once

#include "execute/segment_runner.h"
#include "passes/quantize/quantize.h"
#include "verify/loss.h"

namespace onnxsmith {

/// By the names of the quantized values.
using FloatSources = std::map<std::string, FloatSource>;

/// Gives every layer in blocks its float weights again, but for those whose matrices are named.
void put_floats_back(Rewriter& rewriter, const FloatSources& weights, const std::set<std::string>& quantized);

/// Checks a quantized model in one run, by putting the float weights back: the outputs must then be the original's,
/// and each quantized node, run beside its float one, must give what its dequantized weights do.
class QuantizationAudit {
 public:
  explicit QuantizationAudit(const FloatSources& weights) : weights_(weights) {}

  /// Changes the model, and returns what to watch in it. No edit may follow, since the quantized nodes are then dead.
  Watch instrument(Rewriter& rewriter);

  /// Empty when every node that ran was right.
  std::string fault() const;
  /// The worst first.
  std::vector<LayerLoss> layers() const;
  /// A layer that no run has reached, or nothing.
  std::string unreached() const;
  /// Whether each layer by itself is above the floor for outputs.
  bool keeps_floor() const;
  /// For each matrix in the model's order, the squared relative error in the results of its layers.
  std::vector<LayerEffect> own_errors() const;
  /// The matrices whose layers go wrong only when their inputs are rounded to 8 bits, and a message about the first.
  std::pair<std::string, std::vector<LayerEffect>> ruined_by_activations() const;

 private:
  struct Comparison {
    enum class Kind : uint8_t { Loss, Exact, AtItsLevel };
    Kind kind;
    std::string layer;
    std::string matrix;
    const Value* wanted;
    const Value* got;
    Distance distance;
    /// Noted here, since the verdict outlives the model.
    bool is_single = wanted->type() == ElementType::Float;
  };

  void instrument(Node& node, const Value& levels, Rewriter& rewriter);
  void see(const Value& value, const Tensor& tensor);

  const FloatSources& weights_;
  std::string saturating_;
  std::vector<Comparison> comparisons_;
  /// Results that wait for the one that they are compared with, by comparison, oldest first.
  std::map<std::pair<size_t, const Value*>, std::deque<Tensor>> waiting_;
  std::multimap<const Value*, size_t> comparisons_of_;
};

}  // namespace onnxsmith
