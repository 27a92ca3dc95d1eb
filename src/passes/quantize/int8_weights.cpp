#include "passes/quantize/int8_weights.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "passes/quantize/workload.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

constexpr int middle = 128;

Ints operand_dims(Use reader) {
  const StoredMatrix found = weights_behind(reader.node->input(reader.index)).value();
  const Ints& dims = found.stored.dims();
  return found.is_transposed ? Ints{dims[1], dims[0]} : dims;
}

}  // namespace

const Int8Matrix& Int8Weights::rounded(const Int8Layer& layer) {
  if (const auto known = rounded_.find(&layer); known != rounded_.end()) return known->second;
  const auto calibrated = calibration_.matrices.find(layer.name);
  const bool is_calibrated = calibrated != calibration_.matrices.end();
  ensure(!is_calibrated || !can_saturate(calibrated->second.levels), "calibrated weights can saturate a kernel");
  return rounded_[&layer] = is_calibrated ? calibrated->second : layer.rounded_to_nearest();
}

/// The readers' own graph if they share one, and else the main one.
Graph& Int8Weights::home(const Int8Layer& layer) const {
  Graph& first = layer.readers[0].node->graph();
  const bool is_shared = std::ranges::all_of(layer.readers, [&](Use use) { return &use.node->graph() == &first; });
  return is_shared ? first : *rewriter_.model().graph;
}

Value* Int8Weights::store(const Int8Layer& layer, const std::string& key, const Layout& layout) {
  Value*& constant = stored_[{&layer, key}];
  if (constant) return constant;
  const Int8Matrix& matrix = rounded(layer);
  const Tensor levels = layout(matrix.levels);
  constant =
      home(layer).add_constant(options_.has_unsigned_weights ? unsigned_levels(levels) : levels, layer.name + "_int8");
  sources_.emplace_back(constant, FloatSource{layout(unrounded_levels(layer.weights, matrix.scales)), layer.name,
                                              FloatSource::Kind::Levels});
  return constant;
}

Value* Int8Weights::levels(const Int8Layer& layer, Use reader) {
  const Node& node = *reader.node;
  if (is_matrix_product(node) && node.int_or("transB", 0) == 0) return matrix(layer);
  const Ints dims = operand_dims(reader);
  return store(layer, "operand", [&](const Tensor& each) { return as_operand(each, reader, dims); });
}

Value* Int8Weights::matrix(const Int8Layer& layer, std::optional<int64_t> parts) {
  if (parts) {
    const Ints dims{layer.weights.dims()[0], *parts, layer.weights.dims()[1] / *parts};
    return store(layer, "parts", [&](const Tensor& each) { return transposed(each.reshaped(dims), {1, 0, 2}); });
  }
  // A table's rows must lie together, and a runtime transposes a constant when it loads the model.
  const bool has_lookup = std::ranges::any_of(layer.readers, [](Use use) { return use.node->is("Gather"); });
  if (has_lookup) return b_.transpose(store(layer, "operand", flipped), {1, 0});
  return store(layer, "matrix", std::identity{});
}

Value* Int8Weights::scales(const Int8Layer& layer, const Ints& dims) {
  Value*& constant = stored_[{&layer, dims_text(dims)}];
  if (!constant) constant = home(layer).add_constant(rounded(layer).scales.reshaped(dims), layer.name + "_scales");
  return constant;
}

Value* Int8Weights::zero_points(const Ints& dims) const {
  return rewriter_.constant(options_.has_unsigned_weights ? Tensor::filled(ElementType::Uint8, dims, middle)
                                                          : Tensor::filled(ElementType::Int8, dims, 0));
}

Value* Int8Weights::times_scales(Value* levels, Value* scales) const {
  Value* floats = b_.cast(levels, ElementType::Float);
  if (options_.has_unsigned_weights) floats = b_("Sub", {floats, b_.number(floats, middle)});
  return b_("Mul", {floats, scales});
}

Value* Int8Weights::dequantized(const Int8Layer& layer, Use reader) {
  const Node& node = *reader.node;
  const int64_t columns = layer.weights.dims()[1];
  const int64_t axis = is_matrix_product(node) && node.int_or("transB", 0) == 0 ? 1 : 0;
  Value* stored = levels(layer, reader);
  // The scales of these two do not follow one axis of output channels, as compilers expect of DequantizeLinear.
  if (options_.is_standard && !is_recurrent(node) && !node.is("ConvTranspose"))
    return b_("DequantizeLinear", {stored, scales(layer, {columns}), zero_points({columns})},
              {Attribute::of_int("axis", axis)});
  Ints dims = operand_dims(reader);
  std::fill(dims.begin() + (is_recurrent(node) ? 2 : 1), dims.end(), 1);
  return times_scales(stored, scales(layer, axis == 1 ? Ints{columns} : dims));
}

void Int8Weights::fit_bias(const Int8Layer& layer, const std::vector<double>& bias, float input_scale) {
  // The products are added to it.
  constexpr double largest = 0x1p30;
  Int8Matrix matrix = rounded(layer);
  std::vector<double> scales = matrix.scales.doubles();
  std::vector<double> shrinking(scales.size(), 1);
  for (size_t n = 0; n < scales.size(); ++n) {
    const double needed = std::abs(bias[n]) / input_scale / largest;
    if (needed > scales[n]) shrinking[n] = std::exchange(scales[n], needed) / needed;
  }
  if (std::ranges::min(shrinking) == 1) return;
  // No level grows, so no pair does.
  std::vector<double> levels = matrix.levels.doubles();
  for (size_t i = 0; i < levels.size(); ++i) levels[i] = std::round(levels[i] * shrinking[i % scales.size()]);
  rounded_[&layer] = {Tensor::from_doubles(ElementType::Int8, matrix.levels.dims(), levels),
                      Tensor::from_doubles(ElementType::Float, matrix.scales.dims(), scales)};
  std::erase_if(stored_, [&](const auto& entry) { return entry.first.first == &layer; });
}

std::pair<Value*, Tensor> Int8Weights::integer_bias(const Int8Layer& layer, const std::vector<double>& bias,
                                                    float input_scale) {
  const Tensor steps = scaled(rounded(layer).scales, {input_scale}, 1).loaded();
  std::vector<double> exact = steps.doubles();
  Ints levels;
  for (size_t n = 0; n < exact.size(); ++n) levels.push_back(std::llround(exact[n] = bias[n] / exact[n]));
  Value* constant = rewriter_.position().graph().add_constant(
      Tensor::from_integers(ElementType::Int32, steps.dims(), levels), layer.name + "_bias_int32");
  sources_.emplace_back(constant, FloatSource{Tensor::from_doubles(ElementType::Float, steps.dims(), exact), layer.name,
                                              FloatSource::Kind::Levels});
  return {constant, steps};
}

}  // namespace onnxsmith
