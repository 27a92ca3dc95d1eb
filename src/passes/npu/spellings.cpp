// Operators that the NPU lacks, spelled with ones that it has.

#include <algorithm>
#include <map>
#include <ranges>

#include "algebra/transpose_search.h"
#include "ops/operands.h"
#include "passes/npu/npu.h"
#include "rewrite/builder.h"
#include "rewrite/match.h"

namespace onnxsmith {
namespace {

/// The node to respell, with short ways to do so.
struct Site {
  Node& node;
  Rewriter& rewriter;
  const NpuLimits& limits;
  Builder make{rewriter};
  LayoutEmitter layout = emitter_at(node, rewriter);
  Value* x = node.input(0);
  const Dims& result_shape = *node.output()->facts.shape;

  Value* with(const char* kind, Value* value, double number) const {
    return make(kind, {value, make.number(value, number)});
  }
};

/// y, for 1 / y.
Value* inverted(const Value* value) {
  const Node* node = value->producer();
  if (node && node->is("Reciprocal")) return node->input(0);
  return node && node->is("Div") && constant_scalar(node->input(0)) == 1 && same_shape(node->input(1), value)
             ? node->input(1)
             : nullptr;
}

Value* inverse_root(Site& at) {
  const Value* divisor = inverted(at.node.output());
  const Node* root = divisor ? divisor->made_by("Sqrt") : nullptr;
  return root ? at.with("Pow", root->input(0), -0.5) : nullptr;
}

Value* power(Site& at) {
  const auto exponent = same_shape(at.x, at.node.output()) ? constant_scalar(at.node.input(1)) : std::nullopt;
  return exponent == 4 || exponent == 6 ? at.with("Pow", at.with("Pow", at.x, 2), *exponent / 2) : nullptr;
}

Value* extreme(Site& at) {
  if (at.node.inputs().size() != 2) return nullptr;
  for (const Value* bound : at.node.inputs()) {
    Value* x = other_operand(at.node, bound);
    const auto number = constant_scalar(bound);
    if (!number || !same_shape(x, at.node.output())) continue;
    Value* scalar = at.make.number(x, *number);
    return at.make("Clip", at.node.is("Max") ? Values{x, scalar} : Values{x, nullptr, scalar});
  }
  if (at.node.is("Max") || std::ranges::any_of(at.node.inputs(), &Value::constant)) return nullptr;
  return at.make("Neg", {at.make("Max", {at.make("Neg", {at.x}), at.make("Neg", {at.node.input(1)})})});
}

Value* sum_of_terms(Site& at) {
  const auto axes = reduced_axes(at.node);
  if (!axes || axes->empty()) return nullptr;
  Value* terms = at.node.is("ReduceL1") ? at.make("Abs", {at.x}) : at.make("Mul", {at.x, at.x});
  return at.layout.reshape(emit_with_axes(at.rewriter, "ReduceSum", terms, *axes, sum_takes_axes), at.result_shape);
}

Value* tile(Site& at) {
  constexpr int64_t most_copies = 16;
  const auto repeats = constant_ints(at.node.input(1));
  Value* x = at.x;
  for (int64_t axis = 0; repeats && x && axis < std::ssize(*repeats); ++axis) {
    const int64_t count = (*repeats)[axis];
    Dims wider = *x->facts.shape;
    if (count < 1 || (wider[axis] != 1 && count > most_copies)) return nullptr;
    if (count > 1)
      x = std::exchange(wider[axis], count) == 1 ? at.layout.expand(x, wider) : at.make.concat(Values(count, x), axis);
  }
  return repeats ? x : nullptr;
}

Value* space_to_depth(Site& at) {
  const int64_t side = at.node.int_or("blocksize", 1);
  const Dims& to = at.result_shape;
  Value* blocks = at.layout.reshape(at.x, {to[0], (*at.x->facts.shape)[1], to[2], side, to[3], side});
  return at.layout.reshape(at.layout.transpose(blocks, {0, 3, 5, 1, 2, 4}), to);
}

/// Every n-th element is one column of a matrix with n columns.
Value* slice_with_steps(Site& at) {
  const auto cuts = slice_axes(at.node).value_or(std::vector<SliceAxis>{});
  if (std::ranges::count(cuts, 1, &SliceAxis::step) == std::ssize(cuts)) return nullptr;
  Value* x = at.x;
  for (const auto& [axis, start, end, step] : cuts) {
    Dims shape = *x->facts.shape;
    if (step == 1) {
      x = emit_slice(at.rewriter, x, {{axis, start, end, step}});
    } else {
      const Dim rows = at.result_shape[axis];
      const int64_t column = start.constant().value_or(-1);
      if (column < 0 || column >= step || rows * step != shape[axis]) return nullptr;
      Dims matrix = shape;
      matrix[axis] = step;
      matrix.insert(matrix.begin() + axis, rows);
      shape[axis] = rows;
      x = at.layout.reshape(x, matrix);
      x = x ? at.layout.reshape(emit_slice(at.rewriter, x, {{axis + 1, column, column + 1, 1}}), shape) : nullptr;
    }
    if (!x || !x->facts.shape) return nullptr;
  }
  return x;
}

Value* group_norm(Site& at) {
  const int64_t groups = at.node.int_or("num_groups", 0);
  const auto rest = at.x->rank() < 2 ? std::nullopt : exact_div(product(std::span(at.result_shape).subspan(1)), groups);
  Value* rows = rest ? at.layout.reshape(at.x, {at.result_shape[0], groups, *rest}) : nullptr;
  // Up to opset 20, there is one gain for each group.
  if (!rows || at.node.input(1)->facts.shape != Dims{groups}) return nullptr;
  return at.layout.reshape(at.make("InstanceNormalization", {rows, at.node.input(1), at.node.input(2)},
                                   {Attribute::of_float("epsilon", at.node.float_or("epsilon", 1e-5F))}),
                           at.result_shape);
}

Value* layer_norm(Site& at) {
  if ((at.node.attribute("axis") && at.node.attribute("epsilon")) || at.node.has_used_extra_outputs()) return nullptr;
  return at.make(at.node.kind(), at.node.inputs(),
                 {Attribute::of_int("axis", at.node.int_or("axis", -1)),
                  Attribute::of_float("epsilon", at.node.float_or("epsilon", 1e-5F))});
}

/// A long sum as many short ones. With a square number of terms, the compiler can lay both operands out as images.
Value* long_product(Site& at) {
  const Dims& left = *at.x->facts.shape;
  const Dims& right = *at.node.input(1)->facts.shape;
  if (left.size() < 2 || left.size() != right.size() || !std::equal(left.begin(), left.end() - 2, right.begin()))
    return nullptr;
  const int64_t depth = left.back().constant().value_or(0);
  const auto [sums, terms] = balanced_factors(std::max<int64_t>(depth, 1));
  if (depth <= at.limits.chip.longest_axis || terms > at.limits.chip.longest_axis) return nullptr;
  const Dim batch = product(std::span(left).first(left.size() - 2));
  Value* rows = at.layout.transpose(at.layout.reshape(at.x, {batch, left[left.size() - 2], sums, terms}), {2, 0, 1, 3});
  Value* columns =
      at.layout.transpose(at.layout.reshape(at.node.input(1), {batch, sums, terms, right.back()}), {1, 0, 2, 3});
  if (!rows || !columns) return nullptr;
  return at.layout.reshape(
      emit_with_axes(at.rewriter, "ReduceSum", at.make("MatMul", {rows, columns}), {0}, sum_takes_axes),
      at.result_shape);
}

using Respell = Value* (*)(Site&);

const std::map<std::string, Respell>& spellings() {
  static const std::map<std::string, Respell> all{
      {"Celu",
       [](Site& at) {
         const float alpha = at.node.float_or("alpha", 1);
         return alpha > 0 ? at.with("Mul", at.make("Elu", {at.with("Div", at.x, alpha)}), alpha) : nullptr;
       }},
      {"Div", inverse_root},
      {"GroupNormalization", group_norm},
      {"LayerNormalization", layer_norm},
      {"MatMul", long_product},
      {"Max", extreme},
      {"Mean",
       [](Site& at) {
         return at.with("Div", at.make("Sum", at.node.inputs()), static_cast<double>(at.node.inputs().size()));
       }},
      {"Min", extreme},
      {"Mish", [](Site& at) { return at.make("Mul", {at.x, at.make("Tanh", {at.make("Softplus", {at.x})})}); }},
      {"Pow", power},
      {"Reciprocal", inverse_root},
      {"ReduceL1", sum_of_terms},
      {"ReduceSumSquare", sum_of_terms},
      {"Selu",
       [](Site& at) {
         const auto alpha = Attribute::of_float("alpha", at.node.float_or("alpha", 1.67326319F));
         return at.with("Mul", at.make("Elu", {at.x}, {alpha}), at.node.float_or("gamma", 1.05070102F));
       }},
      {"Slice", slice_with_steps},
      {"Softsign", [](Site& at) { return at.make("Div", {at.x, at.with("Add", at.make("Abs", {at.x}), 1)}); }},
      {"SpaceToDepth", space_to_depth},
      {"Tile", tile},
  };
  return all;
}

bool respell(Node& node, Rewriter& rewriter, const NpuLimits& limits) {
  const auto has_shape = [](const Value* value) { return !value || value->facts.shape; };
  if (!is_float(node.output()->type()) || !has_shape(node.output()) || !std::ranges::all_of(node.inputs(), has_shape) ||
      !limits.misfit_of(node))
    return false;
  Site site{node, rewriter, limits};
  Value* result = spellings().at(node.kind())(site);
  return result && rewriter.replace(node.output(), result);
}

/// Exporters write "to the end" as a count of elements, which makes later sizes depend on that count.
bool slice_to_the_end(Node& slice, Rewriter& rewriter, const NpuLimits& limits) {
  auto cuts = slice_axes(slice);
  if (!cuts || slice.input(2)->constant() || limits.sets.empty()) return false;
  for (auto& [axis, start, end, step] : *cuts) {
    if (end.is_constant()) continue;
    if (step < 1 || limits.largest((*slice.input(0)->facts.shape)[axis] - end) > 0) return false;
    end = INT64_MAX;
  }
  Value* whole = emit_slice(rewriter, slice.input(0), *cuts);
  if (whole) rewriter.assume("the sizes are among those that --dim lists");
  return whole && rewriter.replace(slice.output(), whole);
}

bool divide_instead(Node& product, Rewriter& rewriter) {
  return std::ranges::any_of(product.inputs(), [&](const Value* factor) {
    Value* divisor = inverted(factor);
    Value* x = other_operand(product, factor);
    return divisor && is_float(x->type()) && !constant_scalar(x) &&
           rewriter.replace(product.output(), rewriter.emit("Div", {x, divisor}));
  });
}

}  // namespace

Rules npu_spelling_rules(const NpuLimits& limits) {
  constexpr const char* name = respell_rule;
  return {{name, spellings() | std::views::keys | std::ranges::to<std::vector>(), Exactness::Rounding,
           [&limits](Node& node, Rewriter& rewriter) { return respell(node, rewriter, limits); }},
          {name,
           {"Slice"},
           Exactness::Exact,
           [&limits](Node& node, Rewriter& rewriter) { return slice_to_the_end(node, rewriter, limits); }},
          {name, {"Mul"}, Exactness::Rounding, divide_instead}};
}

}  // namespace onnxsmith
