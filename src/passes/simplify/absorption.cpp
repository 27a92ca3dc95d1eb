// Folds what follows or precedes a Conv, ConvTranspose or Gemm into its weights, bias and attributes.

#include <algorithm>
#include <cmath>

#include "passes/simplify/rule_sets.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

using Channels = std::vector<double>;

/// y = scale * x + shift, channel by channel.
struct Affine {
  Channels scale;
  Channels shift;
};

/// A constant that, broadcast against a tensor of this rank, varies along axis 1 only and enlarges nothing.
std::optional<Channels> per_channel(const Value* value, int64_t rank, int64_t channels) {
  const Tensor* tensor = value->constant();
  if (!tensor || !is_float(tensor->type()) || tensor->rank() > rank) return std::nullopt;
  if (tensor->count() == 1) return Channels(channels, tensor->doubles()[0]);
  const int64_t axis = 1 - (rank - tensor->rank());
  const bool fits = axis >= 0 && tensor->dims()[axis] == channels && tensor->count() == channels;
  return fits ? std::optional(tensor->doubles()) : std::nullopt;
}

std::optional<Affine> batch_norm_affine(const Node& node, int64_t channels) {
  const bool is_training = node.int_or("training_mode", 0) != 0 || node.outputs().size() > 1;
  if (is_training || node.int_or("spatial", 1) != 1) return std::nullopt;
  std::vector<Channels> inputs;
  for (const Value* input : std::span(node.inputs()).subspan(1)) {
    const auto values = input->rank() == 1 ? per_channel(input, 2, channels) : std::nullopt;
    if (!values) return std::nullopt;
    inputs.push_back(*values);
  }
  Affine affine{inputs[0], inputs[1]};
  for (int64_t c = 0; c < channels; ++c) {
    affine.scale[c] /= std::sqrt(inputs[3][c] + node.float_or("epsilon", 1e-5F));
    affine.shift[c] -= inputs[2][c] * affine.scale[c];
  }
  return affine;
}

std::optional<Affine> affine_of(const Node& node, const Value* x, int64_t channels) {
  const bool is_first = node.input(0) == x;
  if (node.is("BatchNormalization")) return is_first ? batch_norm_affine(node, channels) : std::nullopt;
  auto operand = per_channel(other_operand(node, x), x->rank(), channels);
  if (!operand || (!is_first && (node.is("Sub") || node.is("Div")))) return std::nullopt;
  for (double& each : *operand) each = node.is("Div") ? 1 / each : (node.is("Sub") ? -each : each);
  if (node.is("Add") || node.is("Sub")) return Affine{Channels(channels, 1), *operand};
  return Affine{*operand, Channels(channels, 0)};
}

Tensor scale_output_channels(const Node& layer, const Channels& scale) {
  const Tensor& weights = *layer.input(1)->constant();
  const Ints& dims = weights.dims();
  if (layer.is("Gemm"))
    return scaled(weights, {scale.begin(), scale.end()}, layer.int_or("transB", 0) != 0 ? dims[1] : 1);
  if (layer.is("Conv")) return scaled(weights, {scale.begin(), scale.end()}, weights.count() / dims[0]);
  // ConvTranspose keeps [input channel, output channel within the group, ...].
  const int64_t groups = std::ssize(scale) / dims[1];
  std::vector<float> factors;
  for (int64_t input = 0; input < (groups == 1 ? 1 : dims[0]); ++input) {
    factors.append_range(std::span(scale).subspan(input * groups / dims[0] * dims[1], dims[1]));
  }
  return scaled(weights, std::move(factors), weights.count() / dims[0] / dims[1]);
}

/// The layer again, after `rewriter`'s position and with other inputs and attributes.
Value* emit_like(Rewriter& rewriter, const Node& layer, Values inputs, Attributes attributes) {
  Node& node = rewriter.emit_node(layer.kind(), std::move(inputs), std::move(attributes));
  node.name = layer.name;
  node.extras = layer.extras;
  return node.output();
}

bool absorb_into(const Node& layer, Node& node, Rewriter& rewriter) {
  const Tensor* weights = layer.input(1)->constant();
  const Value* x = layer.output();
  if (!weights || !has_float_kernels(weights->type()) || !can_rearrange(*weights) || x->rank() != weights->rank())
    return false;
  const int64_t channels = (*x->facts.shape)[1].constant().value_or(0);
  const auto affine = channels > 0 ? affine_of(node, x, channels) : std::nullopt;
  auto bias = affine && layer.input(2) ? per_channel(layer.input(2), 2, channels) : Channels(channels, 0);
  if (!affine || !bias) return false;
  for (int64_t c = 0; c < channels; ++c) {
    (*bias)[c] = (*bias)[c] * layer.float_or("beta", 1) * affine->scale[c] + affine->shift[c];
  }
  const Tensor new_bias = Tensor::from_doubles(weights->type(), {channels}, *bias);
  if (!all_finite(new_bias) || !all_finite(Tensor::from_doubles(ElementType::Float, {channels}, affine->scale)))
    return false;

  Value* new_weights = layer.input(1);
  if (std::ranges::any_of(affine->scale, [](double factor) { return factor != 1; })) {
    if (layer.input(1)->uses().size() > 1) return false;  // a scaled copy would inflate the model
    const Tensor product = scale_output_channels(layer, affine->scale);
    if (weights->type() == ElementType::Float16 && !all_finite(product)) return false;
    new_weights = rewriter.constant(product);
    if (new_weights->name.empty()) new_weights->name = layer.input(1)->name;
  }
  Attributes attributes = layer.attributes;
  std::erase_if(attributes, [](const Attribute& each) { return each.name == "beta"; });
  const bool needs_bias = layer.input(2) || std::ranges::any_of(*bias, [](double each) { return each != 0; });
  const Values inputs{layer.input(0), new_weights, needs_bias ? rewriter.constant(new_bias) : nullptr};
  return rewriter.replace(node.output(), emit_like(rewriter, layer, inputs, std::move(attributes)));
}

bool absorb_affine(Node& node, Rewriter& rewriter) {
  return std::ranges::any_of(std::span(node.inputs()).first(2), [&](const Value* operand) {
    const Node* layer = operand->uses().size() == 1 && operand->only_reader() ? operand->producer() : nullptr;
    return layer && (layer->is("Conv") || layer->is("ConvTranspose") || layer->is("Gemm")) &&
           absorb_into(*layer, node, rewriter);
  });
}

/// A matrix product followed by a bias or a BatchNormalization becomes a Gemm, which then absorbs that.
bool matmul_to_gemm(Node& node, Rewriter& rewriter) {
  constexpr int64_t gemm_bias_is_optional = 11;
  const Tensor* weights = node.input(1)->constant();
  const Node* reader = node.output()->only_reader();
  if (!weights || weights->rank() != 2 || node.input(0)->rank() != 2 || !has_float_kernels(weights->type()))
    return false;
  if (!reader || !(reader->is("Add") || reader->is("BatchNormalization")) || weights->count() == 0) return false;
  const int64_t channels = weights->dims()[1];
  if (!affine_of(*reader, node.output(), channels)) return false;
  Value* zero = rewriter.opset() < gemm_bias_is_optional
                    ? rewriter.constant(Tensor::filled(weights->type(), {channels}, 0))
                    : nullptr;
  return rewriter.replace(node.output(), rewriter.emit("Gemm", {node.input(0), node.input(1), zero}));
}

bool absorb_pad(Node& conv, Rewriter& rewriter) {
  const Node* pad = sole_producer(conv.input(0), "Pad");
  const auto symbolic = pad ? pad_amounts(*pad) : std::nullopt;
  const auto amounts = symbolic ? constants(*symbolic) : std::nullopt;
  if (!amounts || pad->string_or("mode", "constant") != "constant" || pad->float_or("value", 0) != 0) return false;
  if (pad->input(2) && constant_scalar(pad->input(2)) != 0.0) return false;
  const std::string auto_pad = conv.string_or("auto_pad", "NOTSET");
  const int64_t rank = std::ssize(*amounts) / 2;
  if (rank < 3 || (auto_pad != "NOTSET" && auto_pad != "VALID")) return false;
  const Ints none(2 * (rank - 2), 0);
  Ints pads = auto_pad == "VALID" ? none : conv.ints_or("pads", none);
  if (pads.size() != none.size()) return false;
  auto next = pads.begin();
  for (int64_t i = 0; i < 2 * rank; ++i) {
    const bool is_spatial = i % rank >= 2;
    if ((*amounts)[i] < 0 || (!is_spatial && (*amounts)[i] != 0)) return false;
    if (is_spatial) *next++ += (*amounts)[i];
  }
  Attributes attributes = conv.attributes;
  std::erase_if(attributes, [](const Attribute& each) { return each.name == "pads" || each.name == "auto_pad"; });
  attributes.push_back(Attribute::of_ints("pads", pads));
  return rewriter.replace(
      conv.output(), emit_like(rewriter, conv, {pad->input(0), conv.input(1), conv.input(2)}, std::move(attributes)));
}

}  // namespace

Rules absorption_rules() {
  using enum Exactness;
  return {
      {"absorb-batch-norm", {"BatchNormalization"}, Rounding, absorb_affine},
      {"absorb-scale", {"Div", "Mul"}, Rounding, absorb_affine},
      {"absorb-bias", {"Add", "Sub"}, Rounding, absorb_affine},
      {"absorb-bias", {"MatMul"}, Rounding, matmul_to_gemm},
      {"absorb-pad", {"Conv"}, Exact, absorb_pad},
  };
}

}  // namespace onnxsmith
