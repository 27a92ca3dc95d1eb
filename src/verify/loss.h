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
  double wanted_sum = 0;
  double got_sum = 0;
  double count = 0;

  /// Magnitudes above `largest` are a mask's fills, which would drown all else. Of tensors with other sizes, what lies
  /// outside the other counts against zeros.
  void add(const Tensor& wanted, const Tensor& got, double largest = 1e30);
  /// The length of the error over the length of what was wanted; infinite after a NaN or an infinity.
  double relative_error() const;
  double cosine() const;
  /// The cosine once the means are taken off; 1 where too little varies to tell.
  double correlation() const;
};

/// Between two rows of logits, in nats. Empty if the first is no distribution.
std::optional<double> kl_divergence(const std::vector<float>& wanted, const std::vector<float>& got);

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
  double correlation = 1;
  /// Of the numbers that were compared.
  double count = 0;
};

/// How much an output may lose.
struct LossLimit {
  static constexpr double lowest_cosine = 0.9;
  /// A mean far from zero, as of probabilities, gives even noise a high cosine.
  static constexpr double lowest_correlation = 0.7;
  /// The user's bound on the relative error, in the place of the floor for the cosine.
  std::optional<double> max_error;
  double cosine = lowest_cosine;
  double correlation = lowest_correlation;

  /// The squared error over the one allowed. The shares of layers in it add up, roughly.
  double excess(const OutputLoss& loss) const;
  /// For a loss whose excess is above 1.
  std::string describe(const OutputLoss& loss) const;
};

struct LayerLoss {
  std::string layer;
  /// In its output, on the inputs that the float model gives it.
  double relative_error = 0;
};

/// What making one layer less precise adds to a squared error.
struct LayerEffect {
  std::string layer;
  double excess = 0;
  /// What keeping it more precise takes of all that may be spent on that.
  double cost = 0;
};

/// The outputs of an inferred model that come straight from a layer with weights, as the scores of classes or tokens
/// do.
std::vector<std::string> logit_outputs(const Graph& graph);

/// The outputs that are not floats and have quantized layers to themselves, whose loss no float output shows.
std::vector<std::string> lone_labels(const Graph& graph);

/// Gathers the loss of a model's float outputs and lone labels, run by run. A label counts as a one-hot vector.
class LossMeter {
 public:
  explicit LossMeter(std::vector<std::string> logit_outputs, std::vector<std::string> lone_labels = {})
      : logit_outputs_(std::move(logit_outputs)), lone_labels_(std::move(lone_labels)) {}

  void add(const std::vector<Output>& wanted, const std::vector<Output>& got);
  std::vector<OutputLoss> losses() const;

 private:
  struct Sums {
    std::string output;
    Distance distance;
    double divergence = 0;
    double agreements = 0;
    double rows = 0;
    bool is_float = false;

    void add_rows(const Tensor& wanted, const Tensor& got);
    void add_labels(const Tensor& wanted, const Tensor& got);
  };

  std::vector<std::string> logit_outputs_;
  std::vector<std::string> lone_labels_;
  std::vector<Sums> sums_;
};

}  // namespace onnxsmith
