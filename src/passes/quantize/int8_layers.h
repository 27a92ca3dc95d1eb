#pragma once

#include "passes/quantize/quantize.h"
#include "tensor/int8_ops.h"

namespace onnxsmith {

/// Weights to be stored in int8 with a scale for each output channel, and all that read them.
struct Int8Layer {
  enum class Form : uint8_t {
    /// An integer kernel, whose inputs have a scale that calibration found.
    Static,
    /// An integer kernel, whose inputs get a scale for each row at run time.
    Dynamic,
    /// The runtime turns the weights back into floats.
    WeightsOnly,
  };

  /// [K, N], with the rows in the order in which the kernel adds them.
  Tensor weights;
  std::string name;
  Form form = Form::WeightsOnly;
  std::vector<Use> readers;
  /// Its share in the multiplications of the model, roughly.
  double work = 0;
  /// Why a layer that multiplies has the form WeightsOnly.
  std::string reason;

  bool is_table() const;
  bool is_convolution() const { return readers[0].node->is("Conv"); }
  /// What its convolutions and products multiply by it, unless that comes transposed.
  Values inputs() const;
  Int8Matrix rounded_to_nearest() const { return in_int8(weights, name, is_table() ? Pairs::Free : Pairs::Limited); }
};

struct Int8Layers {
  std::vector<Int8Layer> chosen;
  std::vector<Skipped> skipped;
  /// The nodes that are not for `find_layers`.
  std::unordered_set<const Node*> settled;
  /// A table was left to it, to be stored once with its head.
  bool leaves_table = false;
  /// Convolutions do much of the work, and stay in float for lack of data.
  bool needs_data = false;
};

/// Chooses the layers and their forms by their shapes. What it leaves out without a reason is for `find_layers`.
Int8Layers find_int8_layers(const Model& model, const QuantizeOptions& options, const Selection& selection);

/// A quick look that reads no weights: the products that would get integer kernels, even if they read raw inputs.
std::vector<Int8Layer> find_integer_products(const Model& model, QuantizeOptions options, const Selection& selection);

/// Lays a matrix like Int8Layer::weights out as the reader's own operand is.
Tensor as_operand(const Tensor& matrix, const Use& reader, const Ints& operand_dims);

inline std::string_view name_of(Int8Layer::Form form) {
  return std::array{"static", "dynamic", "weights_only"}.at(static_cast<size_t>(form));
}

}  // namespace onnxsmith
