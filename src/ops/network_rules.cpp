#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/operands.h"
#include "ops/shape_rules.h"

namespace onnxsmith {
namespace {

void matmul(ShapeContext& context) {
  if (!context.shape(0) || !context.shape(1) || context.shape(0)->empty() || context.shape(1)->empty()) return;
  const Dims& a = *context.shape(0);
  const Dims& b = *context.shape(1);
  const auto batch = [](const Dims& dims) { return Dims(dims.begin(), dims.end() - (dims.size() > 1 ? 2 : 1)); };
  context.require_equal(a.back(), b[b.size() > 1 ? b.size() - 2 : 0]);
  Dims& result = context.output().shape.emplace(context.broadcast_shapes(batch(a), batch(b)));
  if (a.size() > 1) result.push_back(a[a.size() - 2]);
  if (b.size() > 1) result.push_back(b.back());
}

void gemm(ShapeContext& context) {
  if (context.node.input(0)->rank() != 2 || context.node.input(1)->rank() != 2) return;
  const size_t a_inner = context.node.int_or("transA", 0) != 0 ? 0 : 1;
  const size_t b_inner = context.node.int_or("transB", 0) != 0 ? 1 : 0;
  context.require_equal((*context.shape(0))[a_inner], (*context.shape(1))[b_inner]);
  context.output().shape = {(*context.shape(0))[1 - a_inner], (*context.shape(1))[1 - b_inner]};
}

/// The sliding window of a convolution or a pool.
struct Window {
  Ints kernel;
  Ints strides;
  Ints dilations;
  Ints pads;
  std::string auto_pad;

  static std::optional<Window> of(const ShapeContext& context, const Dims* weights) {
    const Node& node = context.node;
    const int64_t axes = node.input(0)->rank() - 2;
    if (axes < 1 || (weights && std::ssize(*weights) != axes + 2)) return std::nullopt;
    const Ints ones(axes, 1);
    const Ints kernel = weights ? constants(std::span(*weights).subspan(2)).value_or(Ints{}) : Ints{};
    Window window{node.ints_or("kernel_shape", kernel), node.ints_or("strides", ones), node.ints_or("dilations", ones),
                  node.ints_or("pads", Ints(2 * axes, 0)), node.string_or("auto_pad", "NOTSET")};
    if (window.auto_pad == "VALID") window.pads.assign(2 * axes, 0);
    const auto fits = [&](const Ints& list) { return std::ssize(list) == axes && std::ranges::min(list) >= 1; };
    const bool valid = fits(window.kernel) && fits(window.strides) && fits(window.dilations);
    return valid && std::ssize(window.pads) == 2 * axes ? std::optional(window) : std::nullopt;
  }

  Dim reach(size_t axis) const { return Dim(dilations[axis]) * (kernel[axis] - 1) + 1; }
  Dim padding(size_t axis) const { return Dim(pads[axis]) + pads[axis + kernel.size()]; }
  bool keeps_size() const { return auto_pad.starts_with("SAME"); }

  Dim positions(size_t axis, Dim extent, bool round_up) const {
    const int64_t stride = strides[axis];
    const Dim room = extent + padding(axis) - reach(axis);
    if (keeps_size()) return ceil_div(extent, stride);
    if (room.highest() < 0) return Dim::unknown_size();
    if (!round_up) return floor_div(room, stride) + 1;
    // Runtimes differ on a last window that starts in the padding.
    const Dim last_start = ceil_div(room, stride) * stride;
    const bool starts_inside = provably_le(Dim(pads[axis + kernel.size()]) + stride, reach(axis)) ||
                               is_less(last_start, extent + pads[axis]) == true;
    return starts_inside ? ceil_div(room, stride) + 1 : Dim::unknown_size();
  }
};

void conv(ShapeContext& context) {
  if (context.node.input(0)->rank() < 3 || context.node.input(1)->rank() < 3) return;
  const bool channels_are_last = context.node.is("com.microsoft::NhwcConv");
  const auto channels_first = [&](Dims dims) {
    if (channels_are_last) std::rotate(dims.begin() + 1, dims.end() - 1, dims.end());
    return dims;
  };
  const Dims weights = channels_first(*context.shape(1));
  const auto window = Window::of(context, &weights);
  if (!window) return;
  Dims& result = context.output().shape.emplace(channels_first(*context.shape(0)));
  context.require_equal(result[1], weights[1] * context.node.int_or("group", 1));
  result[1] = weights[0];
  for (size_t axis = 0; axis < window->kernel.size(); ++axis) {
    result[axis + 2] = window->positions(axis, result[axis + 2], false);
    context.relations.require(Constraint::Kind::AtMost, 1, result[axis + 2]);
  }
  if (channels_are_last) std::rotate(result.begin() + 1, result.begin() + 2, result.end());
}

void conv_transpose(ShapeContext& context) {
  const Dims* weights = context.shape(1);
  const auto window = weights ? Window::of(context, weights) : std::nullopt;
  if (!window) return;
  const size_t axes = window->kernel.size();
  const Ints extra = context.node.ints_or("output_padding", Ints(axes, 0));
  const bool is_plain = !window->keeps_size() && !context.node.attribute("output_shape") && extra.size() == axes;
  Dims& result = context.output().shape.emplace(*context.shape(0));
  context.require_equal(result[1], (*weights)[0]);
  result[1] = (*weights)[1] * context.node.int_or("group", 1);
  for (size_t axis = 0; axis < axes; ++axis) {
    Dim& dim = result[axis + 2];
    dim = is_plain ? (dim - 1) * window->strides[axis] + extra[axis] + window->reach(axis) - window->padding(axis)
                   : Dim::unknown_size();
  }
}

void pool(ShapeContext& context) {
  const auto window = Window::of(context, nullptr);
  if (!window) return;
  Dims& result = context.output().shape.emplace(*context.shape(0));
  const bool round_up = context.node.int_or("ceil_mode", 0) != 0;
  for (size_t axis = 0; axis < window->kernel.size(); ++axis) {
    // With automatic padding, ONNX Runtime and the standard disagree on dilation and on rounding up.
    const bool disputed = window->auto_pad != "NOTSET" && (round_up || window->dilations[axis] != 1);
    result[axis + 2] = disputed ? Dim::unknown_size() : window->positions(axis, result[axis + 2], round_up);
    context.relations.require(Constraint::Kind::AtMost, 1, result[axis + 2]);
  }
  if (context.outputs.size() > 1) context.outputs[1] = {ElementType::Int64, result};
}

void stft(ShapeContext& context) {
  const Node& node = context.node;
  const auto number = [&](size_t input) {
    return context.contents(input) && context.contents(input)->size() == 1 ? context.contents(input)->front()
                                                                           : Dim::unknown_size();
  };
  // ONNX Runtime also takes a signal without the axis for real and imaginary parts.
  if (node.input(0)->rank() < 2) return;
  const Dim length = node.input(2) && node.input(2)->rank() == 1 ? context.shape(2)->front() : number(3);
  const Dim samples = (*context.shape(0))[1];
  const bool is_known = length.is_constant() && number(1).constant().value_or(0) > 0;
  if (is_known) context.relations.require(Constraint::Kind::AtMost, length, samples);
  context.output().shape = {context.shape(0)->front(),
                            is_known ? floor_div(samples - length, number(1)) + 1 : Dim::unknown_size(),
                            node.int_or("onesided", 1) != 0 ? floor_div(length, 2) + 1 : length, 2};
}

Dim scaled_extent(Dim extent, double scale) {
  constexpr double largest = 1 << 20;
  if (!(scale > 1 / largest && scale < largest)) return Dim::unknown_size();
  if (scale == std::floor(scale)) return extent * static_cast<int64_t>(scale);
  if (const double steps = scale * 64; steps == std::floor(steps))
    return floor_div(extent * static_cast<int64_t>(steps), 64);
  if (!extent.is_constant()) return Dim::unknown_size();
  // Runtimes multiply in single or in double precision.
  const double exact = extent.lowest() * scale;
  const bool agreed = std::floor(exact) == std::floor(static_cast<float>(exact)) && exact < largest;
  return agreed ? Dim(static_cast<int64_t>(exact)) : Dim::unknown_size();
}

void resize(ShapeContext& context) {
  const Node& node = context.node;
  if (!context.shape(0)) return;
  Dims& result = context.output().shape.emplace(*context.shape(0));
  Ints all(result.size());
  std::ranges::iota(all, 0);
  const Ints axes = normalize_axes(node.ints_or("axes", all), std::ssize(result)).value_or(all);
  const Value* scales_input = node.input(node.inputs().size() == 2 ? 1 : 2);
  const Tensor* scales = scales_input ? scales_input->constant() : nullptr;
  const Dims* sizes = context.contents(3);
  const bool by_sizes =
      sizes && sizes->size() == axes.size() && node.string_or("keep_aspect_ratio_policy", "stretch") == "stretch";
  const bool by_scales = scales && is_float(scales->type()) && scales->count() == std::ssize(axes) &&
                         node.string_or("coordinate_transformation_mode", "") != "tf_crop_and_resize";
  for (size_t i = 0; i < axes.size(); ++i) {
    Dim& dim = result[axes[i]];
    if (by_sizes) {
      dim = (*sizes)[i];
    } else {
      dim = by_scales ? scaled_extent(dim, scales->doubles()[i]) : Dim::unknown_size();
    }
  }
}

/// The first output is shaped like the input; output 3 of the skip forms is the sum, and the others are statistics.
void normalization(ShapeContext& context) {
  for (size_t i = 0; i < context.outputs.size(); ++i) {
    context.outputs[i] = i == 0 || i == 3 ? Facts{context.type(0), context.node.input(0)->facts.shape} : Facts{};
  }
  if (context.node.is("SimplifiedLayerNormalization")) context.output().type = context.type(1);
  if (context.node.is("LayerNormalization") && context.outputs.size() > 1)
    context.output().shape.reset();  // for libonnx
}

/// The kernel repeats the skip for a batch, but not its first operand.
void skip_normalization(ShapeContext& context) {
  normalization(context);
  const Dims* x = context.shape(0);
  const Dims* skip = context.shape(1);
  if (!x || !skip || x->size() != 3 || skip->size() != 3) return;
  context.relations.require(Constraint::Kind::Equal, broadcast(x->front(), skip->front()), x->front());
  context.relations.require(Constraint::Kind::Equal, (*x)[1], (*skip)[1]);
}

void like_first_input(ShapeContext& context) {
  for (Facts& output : context.outputs) output.shape = context.node.input(0)->facts.shape;
}

void bias_split_gelu(ShapeContext& context) {
  if (context.node.input(0)->rank() < 1) return;
  context.output().shape.emplace(*context.shape(0)).back() = floor_div(context.shape(0)->back(), 2);
}

/// A uint8 table holds several numbers in each element of its last axis.
void gather_quantized(ShapeContext& context) {
  const Node& node = context.node;
  context.output().type = node.input(2)->type();
  const auto axis = normalize_axis(node.int_or("gather_axis", 0), node.input(0)->rank());
  const int64_t bits = node.int_or("bits", 4);
  if (!axis || !context.shape(1) || bits < 1) return;
  Dims& result = context.output().shape.emplace(*context.shape(0));
  if (node.input(0)->type() == ElementType::Uint8) result.back() = result.back() * (8 / bits);
  result.insert_range(result.erase(result.begin() + *axis), *context.shape(1));
}

void matmul_nbits(ShapeContext& context) {
  if (context.node.input(0)->rank() < 1 || !context.node.attribute("N")) return;
  context.output().shape.emplace(*context.shape(0)).back() = context.node.int_or("N", 0);
}

}  // namespace

void add_network_rules(ShapeRules& rules) {
  rules.insert({{"MatMul", matmul},
                {"Gemm", gemm},
                {"Conv", conv},
                {"com.microsoft::NhwcConv", conv},
                {"com.microsoft::FusedConv", conv},
                {"com.microsoft::FusedGemm", gemm},
                {"com.microsoft::GemmFastGelu", matmul},
                {"com.microsoft::FusedMatMul", [](ShapeContext&) {}},
                {"com.microsoft::GroupNorm", like_first_input},
                {"com.microsoft::SkipGroupNorm", like_first_input},
                {"com.microsoft::BiasAdd", like_first_input},
                {"com.microsoft::BiasSplitGelu", bias_split_gelu},
                {"ConvTranspose", conv_transpose},
                {"MaxPool", pool},
                {"AveragePool", pool},
                {"LpPool", pool},
                {"STFT", stft},
                {"Resize", resize},
                {"Upsample", resize},
                {"LayerNormalization", normalization},
                {"SimplifiedLayerNormalization", normalization},
                {"com.microsoft::SkipLayerNormalization", skip_normalization},
                {"com.microsoft::SkipSimplifiedLayerNormalization", skip_normalization},
                {"com.microsoft::GatherBlockQuantized", gather_quantized},
                {"com.microsoft::MatMulNBits", matmul_nbits}});
}

}  // namespace onnxsmith
