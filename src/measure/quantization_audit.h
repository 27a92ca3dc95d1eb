#pragma once

#include "measure/loss.h"
#include "measure/segment_runner.h"
#include "rewrite/rewriter.h"

namespace onnxsmith {

/// The weights [K, N] that a model's quantized constants were made from, by the name of those constants.
using FloatWeights = std::map<std::string, Tensor>;

struct LayerLoss {
  std::string layer;
  /// In its output, on the inputs that the float model gives it.
  double relative_error = 0;
};

/// Checks a quantized model in one run, by putting the float weights back: the outputs must then be the original's,
/// and each quantized node, run beside its float one, must give what its dequantized weights do.
class QuantizationAudit {
 public:
  explicit QuantizationAudit(const FloatWeights& weights) : weights_(weights) {}

  /// Changes the model, and returns what to watch in it. No edit may follow, since the quantized nodes are then dead.
  Watch instrument(Rewriter& rewriter);

  /// Empty when every node that ran was right.
  std::string fault() const;
  /// The worst first.
  std::vector<LayerLoss> layers() const;

 private:
  struct Comparison {
    enum class Kind : uint8_t { Loss, Exact, AtItsLevel };
    Kind kind;
    std::string layer;
    const Value* wanted;
    const Value* got;
    Distance distance;
    /// Noted here, since the verdict outlives the model.
    bool is_single = wanted->type() == ElementType::Float;
  };

  void instrument(Node& node, const Value& levels, Rewriter& rewriter);
  void see(const Value& value, const Tensor& tensor);

  const FloatWeights& weights_;
  std::vector<Comparison> comparisons_;
  /// Results that wait for the one that they are compared with, by comparison, oldest first.
  std::map<std::pair<size_t, const Value*>, std::deque<Tensor>> waiting_;
  std::multimap<const Value*, size_t> comparisons_of_;
};

}  // namespace onnxsmith
