#include <algorithm>

#include "ops/private_ops.h"
#include "passes/raise/norm_operands.h"
#include "passes/raise/raise.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

/// A constant with one element that does not add axes to `partner`.
std::optional<double> scalar_beside(const Value* value, const Value* partner) {
  return value->rank() <= partner->rank() ? constant_scalar(value) : std::nullopt;
}

bool is_power(const Node* node, double exponent) {
  return node && node->is("Pow") && scalar_beside(node->input(1), node->input(0)) == exponent;
}

struct Mean {
  Value* of;
  int64_t axis;  // negative: the mean is over all axes from here on
};

std::optional<Mean> as_mean(const Value* value) {
  const Node* mean = value->made_by("ReduceMean");
  const auto axes = mean && mean->int_or("keepdims", 1) != 0 ? reduced_axes(*mean) : std::nullopt;
  if (!axes || axes->empty() || axes->front() + std::ssize(*axes) != mean->input(0)->rank()) return std::nullopt;
  return Mean{mean->input(0), -std::ssize(*axes)};
}

Value* square_root_of(const Value* square) {
  const Node* node = square->producer();
  return is_power(node, 2) || (node && node->is("Mul") && node->input(0) == node->input(1)) ? node->input(0) : nullptr;
}

/// mean(x * x) + epsilon.
struct MeanSquare {
  Value* x;
  int64_t axis;
  double epsilon;
};

std::optional<MeanSquare> as_mean_square(const Value* value) {
  double epsilon = 0;
  if (const Node* add = value->made_by("Add")) {
    value = add->input(add->input(0)->constant() ? 1 : 0);
    epsilon = scalar_beside(other_operand(*add, value), value).value_or(-1);
  }
  const auto mean = as_mean(value);
  Value* x = mean ? square_root_of(mean->of) : nullptr;
  return x && epsilon >= 0 ? std::optional(MeanSquare{x, mean->axis, epsilon}) : std::nullopt;
}

/// The node that divides `x` by the root that `node` takes, however the division is spelled.
Node* division_by_root(const Node& node, const Value* x) {
  const Value* inverse = is_power(&node, -0.5) ? node.output() : nullptr;
  if (!inverse && !node.is("Sqrt") && !is_power(&node, 0.5)) return nullptr;
  if (Node* reader = inverse ? nullptr : node.output()->only_reader()) {
    const bool divides = reader->is("Div") && reader->input(1) == node.output();
    if (divides && reader->input(0) == x) return reader;
    const bool inverts =
        reader->is("Reciprocal") || is_power(reader, -1) || (divides && scalar_beside(reader->input(0), x) == 1.0);
    inverse = inverts ? reader->output() : nullptr;
  }
  Node* product = inverse ? sole_reader(inverse, "Mul") : nullptr;
  return product && other_operand(*product, inverse) == x ? product : nullptr;
}

bool raise_norm(Node& node, Rewriter& rewriter, std::string_view wanted) {
  const auto square = as_mean_square(node.input(0));
  Node* division = square ? division_by_root(node, square->x) : nullptr;
  if (!division || !normalized_sizes(square->x, square->axis)) return false;
  const Node* centering = square->x->made_by("Sub");
  const auto mean = centering ? as_mean(centering->input(1)) : std::nullopt;
  const bool is_centered = mean && mean->of == centering->input(0) && mean->axis == square->axis;
  if (wanted != (is_centered ? op::layer_norm : op::rms_norm)) return false;
  rewriter.move_to(*division);
  Value* x = is_centered ? mean->of : square->x;
  return rewriter.replace(division->output(), emit_norm(rewriter, std::string(wanted), {x}, square->axis,
                                                        static_cast<float>(square->epsilon)));
}

bool reemit(const Node& norm, Values inputs, Node& replaced, Rewriter& rewriter) {
  return rewriter.replace(replaced.output(), rewriter.emit(norm.kind(), std::move(inputs), norm.attributes));
}

bool absorb_parameter(Node& node, Rewriter& rewriter, std::string_view kind) {
  const size_t slot = node.is("Mul") ? 1 : 2;
  return std::ranges::any_of(node.inputs(), [&](const Value* operand) {
    const Node* norm = operand->uses().size() == 1 ? sole_producer(operand, kind) : nullptr;
    if (!norm || norm->input(slot) || norm->input(2)) return false;
    Values inputs{norm->input(0), norm->input(1), nullptr};
    inputs[slot] = emit_norm_parameter(rewriter, other_operand(node, operand), operand, norm->int_or("axis", -1));
    return inputs[slot] && reemit(*norm, inputs, node, rewriter);
  });
}

/// Half-precision models widen a value just to normalise it, which the fused norms do inside.
bool absorb_casts(Node& narrow, Rewriter& rewriter, std::string_view kind) {
  const Node* norm = sole_producer(narrow.input(0), kind);
  const Node* widen = norm && norm->inputs().size() == 1 ? norm->input(0)->made_by("Cast") : nullptr;
  if (!widen || norm->output()->type() != ElementType::Float) return false;
  const ElementType type = widen->input(0)->type();
  return type == narrow.output()->type() && has_float_kernels(type) && reemit(*norm, widen->inputs(), narrow, rewriter);
}

Recogniser recogniser(const char* name, std::string_view kind, std::vector<std::string> parameter_roots) {
  const auto rule = [&](std::vector<std::string> roots, auto apply) {
    return Rule{name, std::move(roots), Exactness::Rounding,
                [=](Node& node, Rewriter& rewriter) { return apply(node, rewriter, kind); }};
  };
  return {std::string(kind),
          {rule({"Sqrt", "Pow"}, raise_norm), rule(std::move(parameter_roots), absorb_parameter),
           rule({"Cast"}, absorb_casts)}};
}

}  // namespace

std::optional<Ints> normalized_sizes(const Value* x, int64_t axis) {
  if (!has_float_kernels(x->type()) || axis >= 0 || -axis > x->rank()) return std::nullopt;
  const auto sizes = constants(std::span(*x->facts.shape).last(-axis));
  const int64_t count = sizes ? element_count(*sizes).value_or(0) : 0;
  return count > 0 && count <= INT32_MAX ? sizes : std::nullopt;
}

Value* emit_norm_parameter(Rewriter& rewriter, Value* value, const Value* x, int64_t axis) {
  constexpr int64_t largest_fill = 1 << 16;
  const auto sizes = normalized_sizes(x, axis);
  if (!sizes || value->rank() > x->rank() || value->type() != x->type()) return nullptr;
  if (has_trailing_shape(value, *sizes)) return emit_reshape(rewriter, value, *sizes);
  const auto number = element_count(*sizes) <= largest_fill ? constant_scalar(value) : std::nullopt;
  return number ? rewriter.constant(Tensor::filled(x->type(), *sizes, *number)) : nullptr;
}

Value* emit_norm(Rewriter& rewriter, std::string kind, Values inputs, int64_t axis, float epsilon) {
  return rewriter.emit(std::move(kind), std::move(inputs),
                       {Attribute::of_int("axis", axis), Attribute::of_float("epsilon", epsilon)});
}

std::vector<Recogniser> norm_recognisers() {
  return {recogniser("fuse-layer-norm", op::layer_norm, {"Mul", "Add"}),
          recogniser("fuse-rms-norm", op::rms_norm, {"Mul"})};
}

}  // namespace onnxsmith
