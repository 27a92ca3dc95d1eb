// Recognises x * gate(p(x)) by multiplying out the arithmetic on both sides of the gate, so that neither the
// order of the factors nor the place of the constants matters.

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "ops/private_ops.h"
#include "passes/raise/raise.h"
#include "rewrite/match.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

/// Coefficients by the powers of x and of the gate's output.
using Terms = std::map<std::pair<int, int>, double>;

constexpr int deepest_expression = 7;

Terms times(const Terms& a, const Terms& b) {
  Terms result;
  for (const auto& [left, x] : a) {
    for (const auto& [right, y] : b) result[{left.first + right.first, left.second + right.second}] += x * y;
  }
  return result;
}

bool is_arithmetic(const Node* node) {
  return node && (node->is("Add") || node->is("Sub") || node->is("Mul") || node->is("Div") || node->is("Pow"));
}

std::optional<Terms> multiply_out(const Value* value, const Value* x, const Value* gate,
                                  int depth = deepest_expression) {
  constexpr size_t most_terms = 8;
  if (value == x || value == gate) return Terms{{{value == x, value == gate}, 1}};
  if (const auto number = constant_scalar(value)) {
    return value->rank() <= std::max<int64_t>(x->rank(), 0) ? std::optional(Terms{{{0, 0}, *number}}) : std::nullopt;
  }
  const Node* node = value->producer();
  if (depth == 0 || !is_arithmetic(node)) return std::nullopt;
  auto left = multiply_out(node->input(0), x, gate, depth - 1);
  const auto right = left ? multiply_out(node->input(1), x, gate, depth - 1) : std::nullopt;
  if (!right || left->size() + right->size() > most_terms) return std::nullopt;
  if (node->is("Mul")) return times(*left, *right);
  if (node->is("Add") || node->is("Sub")) {
    for (const auto& [powers, coefficient] : *right) (*left)[powers] += node->is("Add") ? coefficient : -coefficient;
    return left;
  }
  const double number = constant_scalar(node->input(1)).value_or(0);
  if (node->is("Div") && number != 0) return times(*left, {{{0, 0}, 1 / number}});
  if (node->is("Pow") && number == 2) return times(*left, *left);
  if (node->is("Pow") && number == 3) return times(*left, times(*left, *left));
  return std::nullopt;
}

/// Constants are as the model's element type rounds them, or as people type them to five digits.
bool matches(const std::optional<Terms>& found, const Terms& wanted, ElementType type) {
  const double tolerance = type == ElementType::Float ? 2e-5 : (type == ElementType::Float16 ? 1e-3 : 8e-3);
  return found && std::ranges::equal(*found, wanted, [&](const auto& a, const auto& b) {
           return a.first == b.first && std::abs(a.second - b.second) <= tolerance * std::abs(b.second);
         });
}

struct Gated {
  Value* x;
  Terms argument;
  Node* last;
};

/// Finds the x and the node after the gate that computes `formula` of x and the gate's output.
std::optional<Gated> find_gated(const Node& gate, const Terms& formula) {
  Value* x = gate.input(0);
  if (!has_float_kernels(x->type())) return std::nullopt;
  for (int step = 0; step < deepest_expression; ++step) {
    const auto argument = multiply_out(gate.input(0), x, nullptr);
    Node* last = argument ? gate.output()->only_reader() : nullptr;
    for (int ahead = 0; ahead < 4 && is_arithmetic(last); ++ahead, last = last->output()->only_reader()) {
      if (matches(multiply_out(last->output(), x, gate.output()), formula, x->type())) return Gated{x, *argument, last};
    }
    const Node* source = x->producer();
    if (!is_arithmetic(source)) break;
    x = source->input(source->input(0)->constant() ? 1 : 0);
  }
  return std::nullopt;
}

bool replace_gated(const Gated& gated, const char* kind, Attribute attribute, Rewriter& rewriter) {
  rewriter.move_to(*gated.last);
  return rewriter.replace(gated.last->output(), rewriter.emit(kind, {gated.x}, {std::move(attribute)}));
}

bool raise_gelu(Node& gate, Rewriter& rewriter) {
  const double slope = std::sqrt(2 / std::numbers::pi);
  const Terms argument =
      gate.is("Erf") ? Terms{{{1, 0}, 1 / std::numbers::sqrt2}} : Terms{{{1, 0}, slope}, {{3, 0}, slope * 0.044715}};
  const auto gated = find_gated(gate, {{{1, 0}, 0.5}, {{1, 1}, 0.5}});
  return gated && matches(gated->argument, argument, gated->x->type()) &&
         replace_gated(*gated, op::gelu, Attribute::of_string("approximate", gate.is("Erf") ? "none" : "tanh"),
                       rewriter);
}

bool raise_swish(Node& gate, Rewriter& rewriter) {
  const auto gated = find_gated(gate, {{{1, 1}, 1}});
  if (!gated || gated->argument.size() != 1 || !gated->argument.contains({1, 0})) return false;
  return replace_gated(*gated, op::swish, Attribute::of_float("alpha", static_cast<float>(gated->argument.at({1, 0}))),
                       rewriter);
}

/// exp(x) / sum(exp(x)) along one axis.
bool raise_softmax(Node& division, Rewriter& rewriter) {
  const Node* exp = division.input(0)->made_by("Exp");
  const Node* sum = sole_producer(division.input(1), "ReduceSum");
  if (!exp || !sum || sum->input(0) != exp->output() || exp->output()->uses().size() != 2 ||
      sum->int_or("keepdims", 1) == 0)
    return false;
  const auto axes = reduced_axes(*sum);
  if (!axes || axes->size() != 1 || (rewriter.opset() < 13 && axes->front() != exp->output()->rank() - 1)) return false;
  return rewriter.replace(division.output(),
                          rewriter.emit("Softmax", exp->inputs(), {Attribute::of_int("axis", axes->front())}));
}

}  // namespace

Rules softmax_rules() { return {{"fuse-softmax", {"Div"}, Exactness::Rounding, raise_softmax}}; }

std::vector<Recogniser> activation_recognisers() {
  return {{op::gelu, {{"fuse-gelu", {"Erf", "Tanh"}, Exactness::Rounding, raise_gelu}}},
          {op::swish, {{"fuse-silu", {"Sigmoid"}, Exactness::Rounding, raise_swish}}}};
}

}  // namespace onnxsmith
