#pragma once

#include <optional>

#include "ir/graph.h"
#include "runtime/runtime.h"

namespace onnxsmith {

/// Sums that say how far one list of numbers is from another. Places where the first is not finite are left out.
struct Distance {
  double wanted_square = 0;
  double got_square = 0;
  double product = 0;
  double error_square = 0;

  void add(const Tensor& wanted, const Tensor& got);
  /// The length of the error over the length of what was wanted; infinite after a NaN or an infinity.
  double relative_error() const;
  double cosine() const;
};

/// What an approximation does to one output, over all input sets.
struct OutputLoss {
  std::string output;
  double cosine = 1;
  double relative_error = 0;
  struct Logits {
    /// The mean over the rows, in nats.
    double divergence = 0;
    /// The share of rows whose largest element stays the largest.
    double agreement = 1;
  };
  std::optional<Logits> logits;
};

/// The outputs of an inferred model that come straight from a layer with weights, as the scores of classes or tokens
/// do.
std::vector<std::string> logit_outputs(const Graph& graph);

/// Gathers the loss of a model's float outputs, run by run.
class LossMeter {
 public:
  explicit LossMeter(std::vector<std::string> logit_outputs) : logit_outputs_(std::move(logit_outputs)) {}

  void add(const std::vector<Output>& wanted, const std::vector<Output>& got);
  std::vector<OutputLoss> losses() const;

 private:
  struct Sums {
    std::string output;
    Distance distance;
    double divergence = 0;
    double agreements = 0;
    double rows = 0;

    void add_rows(const Tensor& wanted, const Tensor& got);
  };

  std::vector<std::string> logit_outputs_;
  std::vector<Sums> sums_;
};

}  // namespace onnxsmith
