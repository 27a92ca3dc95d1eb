// GroupNorm as exporters spell it, and the sum before it, for targets that have channels-last kernels.
#include <algorithm>
#include <utility>
#include "analysis/views.h"
#include "ops/private_ops.h"
#include "passes/lower/forms.h"
#include "rewrite/emit_layout.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

constexpr const char* group_norm_kind = "com.microsoft::GroupNorm";
constexpr int64_t most_channels = 1 << 20;

/// y = gain * normalised(image) + shift, channel by channel, known up to `last`.
struct GroupNorm {
  Value* image;
  int64_t groups;
  std::vector<double> gain;
  std::vector<double> shift;
  Value* last;
};

/// One number for each channel, from a constant that has one for each channel or for each group.
std::optional<std::vector<double>> spread(const Value* parameter, int64_t channels, double absent) {
  if (parameter == nullptr) return std::vector(channels, absent);
  const Tensor* tensor = parameter->constant();
  if (!tensor || tensor->count() == 0 || channels % tensor->count() != 0) return std::nullopt;
  std::vector<double> numbers;
  for (const double each : tensor->doubles()) numbers.insert(numbers.end(), channels / tensor->count(), each);
  return numbers;
}

std::optional<GroupNorm> normalisation_at(const Node& node) {
  const bool is_whole = node.is("GroupNormalization");
  Value* rows = node.input(0);
  Value* image = rows;
  while (!is_whole && image->rank() != 4 && image->producer() && keeps_order(*image->producer()))
    image = image->producer()->input(0);
  if (image->rank() != 4 || (!is_whole && (rows->rank() != 3 || (*rows->facts.shape)[0] != (*image->facts.shape)[0])))
    return std::nullopt;
  if (node.is(op::layer_norm) && (node.int_or("axis", -1) != -1 || node.inputs().size() > 1)) return std::nullopt;
  const int64_t channels = (*image->facts.shape)[1].constant().value_or(0);
  const int64_t groups = is_whole ? node.int_or("num_groups", 0) : (*rows->facts.shape)[1].constant().value_or(0);
  if (channels < 1 || channels > most_channels || groups < 1 || channels % groups != 0) return std::nullopt;
  const auto gain = spread(node.input(1), channels, 1);
  const auto shift = spread(node.input(2), channels, 0);
  return gain && shift ? std::optional(GroupNorm{image, groups, *gain, *shift, node.output()}) : std::nullopt;
}

/// Takes in the next node if it only reshapes, or scales or shifts whole channels.
bool extend(GroupNorm& norm) {
  const Node* node = only_data_reader(norm.last);
  if (!node || !node->output()->facts.shape) return false;
  if (node->is("Mul") || node->is("Add")) {
    const int64_t channels = std::ssize(norm.gain);
    const Dims& shape = *norm.last->facts.shape;
    Ints per_channel(std::max<size_t>(shape.size(), 2) - 1, 1);
    per_channel[0] = channels;
    const Value* operand = other_operand(*node, norm.last);
    const bool fits = shape.size() >= 3 && shape[0] == (*norm.image->facts.shape)[0] && shape[1] == channels &&
                      operand->constant() && has_trailing_shape(operand, per_channel) &&
                      same_shape(norm.last, node->output());
    if (!fits) return false;
    const auto numbers = operand->constant()->doubles();
    for (int64_t c = 0; c < channels; ++c) {
      norm.shift[c] = node->is("Mul") ? norm.shift[c] * numbers[c] : norm.shift[c] + numbers[c];
      norm.gain[c] *= node->is("Mul") ? numbers[c] : 1;
    }
  } else if (!keeps_order(*node)) {
    return false;
  }
  norm.last = node->output();
  return true;
}

}  // namespace

bool lower_to_group_norm(Node& node, Rewriter& rewriter, const Lowering& lowering) {
  auto norm = lowering.target.runs(group_norm_kind, node.input(0)->type(), rewriter.opset()) ? normalisation_at(node)
                                                                                             : std::nullopt;
  if (!norm || !norm->last->facts.shape) return false;
  while (extend(*norm)) {
  }
  const Node* gate = only_data_reader(norm->last);
  const bool has_silu = gate && gate->is(op::swish) && gate->float_or("alpha", 0) == 1;
  Value* result = has_silu ? gate->output() : norm->last;
  const auto parameter = [&](const std::vector<double>& numbers) {
    return rewriter.constant(Tensor::from_doubles(ElementType::Float, {std::ssize(numbers)}, numbers));
  };
  // Readers of the sizes between the steps would keep the old nodes alive.
  for (Value* step = result; step != norm->image;
       step = step->producer()->input(step->producer()->input(0)->constant() ? 1 : 0)) {
    const auto measurer = std::ranges::find_if(step->uses(), [](Use use) { return only_measures(*use.node); });
    if (step != result && measurer != step->uses().end() && measure_elsewhere(*measurer->node, {norm->image}, rewriter))
      return true;
  }
  rewriter.move_to(*result->producer());
  LayoutEmitter layout(rewriter, {norm->image});
  layout.nothing_is_empty = true;
  Node& fused = rewriter.emit_node(
      group_norm_kind, {layout.transpose(norm->image, channels_last), parameter(norm->gain), parameter(norm->shift)},
      {Attribute::of_int("activation", has_silu ? 1 : 0),
       Attribute::of_float("epsilon", node.float_or("epsilon", 1e-5F)), Attribute::of_int("groups", norm->groups)});
  fused.name = node.name;
  Value* replacement = layout.reshape(layout.transpose(fused.output(), channels_first), *result->facts.shape);
  return replacement && lowering.target.accepts(fused) && rewriter.replace(result, replacement);
}

bool lower_to_skip_group_norm(Node& norm, Rewriter& rewriter, const Lowering& lowering) {
  constexpr const char* kind = "com.microsoft::SkipGroupNorm";
  Value* sum = norm.input(0);
  Node* add = sum->made_by("Add");
  const bool has_fixed_parameters = !norm.input(1)->producer() && !norm.input(2)->producer();
  if (!add || &add->graph() != &norm.graph() || sum->rank() != 4 || !has_fixed_parameters ||
      norm.int_or("channels_last", 1) == 0 || !lowering.target.runs(kind, sum->type(), rewriter.opset()))
    return false;
  const auto is_private_conv = [](const Value* value) {
    const Node* conv = only_data_reader(value) ? value->made_by("com.microsoft::NhwcConv") : nullptr;
    return conv && conv->input(2) && conv->input(2)->constant();
  };
  Value* x = add->input(0);
  Value* skip = add->input(1);
  if (same_shape(skip, sum) && (!same_shape(x, sum) || is_private_conv(skip))) std::swap(x, skip);
  const Dims& shape = *sum->facts.shape;
  if (!same_shape(x, sum) || skip->rank() != 4) return false;
  if (!same_shape(skip, sum)) {
    if (skip->facts.shape != Dims{skip->facts.shape->front(), 1, 1, shape[3]}) return false;
    // The kernel wants a row for each picture, where the batch may share one timestep.
    rewriter.move_to(*add);
    skip = LayoutEmitter(rewriter, {x}).expand(skip, {shape[0], 1, 1, shape[3]});
    if (skip == nullptr) return false;
  }

  // A convolution adds its bias in a pass of its own, which this kernel spares it.
  Value* bias = nullptr;
  if (x != skip && is_private_conv(x)) {
    Node& conv = *x->producer();
    bias = conv.input(2);
    rewriter.move_to(conv);
    Value* unbiased = rewriter.emit(conv.kind(), {conv.input(0), conv.input(1)}, conv.attributes);
    rewriter.replace(std::exchange(x, unbiased), unbiased);
  }
  rewriter.move_to(*add);
  Node& fused = rewriter.emit_node(kind, {x, norm.input(1), norm.input(2), skip, bias}, norm.attributes,
                                   sum->uses().size() > 1 ? 2 : 1);
  rewriter.replace(norm.output(), fused.output());
  return !fused.output(1) || rewriter.replace(sum, fused.output(1));
}

}  // namespace onnxsmith
