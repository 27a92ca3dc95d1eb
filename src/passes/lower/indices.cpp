#include "passes/lower/indices.h"

#include "analysis/element_bounds.h"
#include "rewrite/match.h"

namespace onnxsmith {
namespace {

/// Also if they have been divided by the size of a block since.
bool is_wrapped(const Value* indices, int64_t extent) {
  if (const Node* quotient = indices->made_by("Div"); quotient && constant_scalar(quotient->input(1)) > 0)
    indices = quotient->input(0);
  const Node* choice = indices->made_by("Where");
  const Node* test = choice ? choice->input(0)->made_by("Less") : nullptr;
  const Node* shift = choice ? choice->input(1)->made_by("Sub") : nullptr;
  return test && shift && test->input(0) == choice->input(2) && shift->input(0) == choice->input(2) &&
         constant_scalar(test->input(1)) == 0 && constant_scalar(shift->input(1)).value_or(0) <= -extent;
}

}  // namespace

Value* emit_nonnegative_indices(Rewriter& rewriter, Value* indices, Dim extent) {
  constexpr int64_t first_with_where = 9;
  if (ElementBounds(rewriter.relations()).anywhere(indices).low >= 0) return indices;
  const auto rows = extent.constant();
  if (!rows || rewriter.opset() < first_with_where) return nullptr;
  if (is_wrapped(indices, *rows)) return indices;
  Value* is_negative = rewriter.emit("Less", {indices, rewriter.scalar(indices->type(), 0)});
  // An Add would read as an offset into the table, and narrow the indices that are generated for this model.
  Value* from_end = rewriter.emit("Sub", {indices, rewriter.scalar(indices->type(), -static_cast<double>(*rows))});
  return rewriter.emit("Where", {is_negative, from_end, indices});
}

}  // namespace onnxsmith
