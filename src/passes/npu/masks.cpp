// Attention masks, with less left for the CPU.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "analysis/views.h"
#include "ops/operands.h"
#include "passes/npu/npu.h"
#include "rewrite/builder.h"
#include "rewrite/match.h"

namespace onnxsmith {
namespace {

/// transformers fills a mask where 1 - mask is not 0, with two Casts that the NPU lacks. One comparison does that.
bool compare_mask_once(Node& where, Rewriter& rewriter) {
  const Node* test = where.input(0)->made_by("Cast");
  const Node* difference = test ? test->input(0)->made_by("Sub") : nullptr;
  const Node* cast = difference ? difference->input(1)->made_by("Cast") : nullptr;
  if (!cast || !is_integer(cast->input(0)->type()) || !is_float(cast->output()->type()) ||
      constant_scalar(difference->input(0)) != 1 || !same_shape(cast->output(), difference->output()))
    return false;
  Value* mask = cast->input(0);
  // Comparing before the mask is spread out leaves the CPU less to do.
  const Node* spread = mask->made_by("Expand");
  Value* is_one = rewriter.emit("Equal", {spread ? spread->input(0) : mask, rewriter.scalar(mask->type(), 1)});
  Value* kept = where.input(2) == difference->output() ? rewriter.scalar(where.output()->type(), 0) : where.input(2);
  Value* result = rewriter.emit("Where", {is_one, kept, where.input(1)});
  return rewriter.replace(where.output(), spread ? rewriter.emit("Expand", {result, spread->input(1)}) : result);
}

bool swap_branches(Node& where, Rewriter& rewriter) {
  const Node* negation = where.input(0)->made_by("Not");
  return negation &&
         rewriter.replace(where.output(), rewriter.emit("Where", {negation->input(0), where.input(2), where.input(1)}));
}

/// Of a bias that is 0 where a boolean is true, and minus infinity elsewhere.
Value* mask_of(const Value* bias) {
  const Node* choice = bias->made_by("Where");
  return choice && constant_scalar(choice->input(1)) == 0 && constant_scalar(choice->input(2)) == -HUGE_VAL &&
                 same_shape(choice->input(0), bias)
             ? choice->input(0)
             : nullptr;
}

bool is_product(const Value* scores) {
  const auto scaled = scores->producer() ? as_scaled(*scores->producer()) : std::nullopt;
  return (scaled ? scaled->x : scores)->made_by("MatMul") != nullptr;
}

bool leaves_each_row_a_key(const Value* bias) {
  constexpr int64_t most_read = int64_t{1} << 24U;
  const Tensor* stored = bias->constant();
  if (!stored || stored->rank() < 1 || stored->count() < 1 || stored->count() > most_read) return false;
  const std::vector<double> numbers = stored->doubles();
  return std::ranges::all_of(numbers, [](double each) { return each < HUGE_VAL; }) &&
         std::ranges::all_of(numbers | std::views::chunk(stored->dims().back()),
                             [](const auto& row) { return std::ranges::max(row) > -HUGE_VAL; });
}

/// PyTorch zeroes the NaNs of fully masked rows in each block. The mask tells those rows too, once for all blocks.
bool zero_dead_rows_by_mask(Node& product, Rewriter& rewriter) {
  // Half of the range of fp16, which leaves room for a score.
  constexpr double fill = -32768;
  const Node* guard = sole_producer(product.input(0), "Where");
  const Node* test = guard ? guard->input(0)->made_by("IsNaN") : nullptr;
  const Node* softmax = test && test->input(0) == guard->input(2) ? test->input(0)->made_by("Softmax") : nullptr;
  if (!softmax || constant_scalar(guard->input(1)) != 0 || product.input(1)->rank() < 2) return false;
  const int64_t rank = softmax->output()->rank();
  if (normalize_axis(softmax->int_or("axis", -1), rank) != rank - 1) return false;
  const Node* sum = softmax->input(0)->made_by("Add");
  if (!is_product((sum ? sum : softmax)->input(0))) return false;
  Value* mask = sum ? mask_of(sum->input(1)) : nullptr;
  if (mask ? mask->rank() < 1 : sum && !leaves_each_row_a_key(sum->input(1))) return false;
  rewriter.assume("attention scores are finite and far from the limit of fp16");
  if (!mask) return rewriter.set_input(product, 0, softmax->output());
  const Builder make(rewriter);
  const auto number = [&](double value) { return make.number(sum->output(), value); };
  Value* scores = make("Add", {sum->input(0), make("Where", {mask, number(0), number(fill)})});
  Value* kept = make("ReduceSum", {make("Where", {mask, number(1), number(0)}), make.ints({-1})});
  Value* result = make("MatMul", {make("Softmax", {scores}, softmax->attributes), product.input(1)});
  return rewriter.replace(product.output(), make("Mul", {result, make("Clip", {kept, number(0), number(1)})}));
}

}  // namespace

Rules npu_mask_rules() {
  return {{respell_rule, {"Where"}, Exactness::Exact, compare_mask_once},
          {respell_rule, {"Where"}, Exactness::Exact, swap_branches},
          {respell_rule, {"MatMul"}, Exactness::Rounding, zero_dead_rows_by_mask}};
}

}  // namespace onnxsmith
