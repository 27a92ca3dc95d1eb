// The algebra of Slice, Split and Concat.

#include <algorithm>
#include <utility>

#include "ops/shape_rules.h"
#include "passes/simplify/rule_sets.h"

namespace onnxsmith {
namespace {

Dim extent_along(const Value* value, int64_t axis) { return (*value->facts.shape)[axis]; }

/// One cut that does `first` and then `second` on the same axis.
std::optional<SliceAxis> compose(const SliceAxis& first, const SliceAxis& second, Dim extent,
                                 const SizeRelations& relations) {
  const auto step = (Dim(first.step) * second.step).constant();
  if (!step) return std::nullopt;
  if (extent.is_constant()) {
    const auto outer = slice_span(first.start, first.end, first.step, extent, relations);
    const auto inner =
        outer ? slice_span(second.start, second.end, second.step, outer->length, relations) : std::nullopt;
    if (!inner || inner->length.lowest() < 1) return std::nullopt;
    const Dim start = outer->start + inner->start * first.step;
    const Dim end = start + (inner->length - 1) * *step + (*step > 0 ? 1 : -1);
    return SliceAxis{first.axis, start, end.highest() < 0 ? Dim(INT64_MIN) : end, *step};
  }
  const auto counts_forward = [](const SliceAxis& cut) {
    return cut.step > 0 && cut.start.lowest() >= 0 && cut.end.lowest() >= 0;
  };
  if (!counts_forward(first) || !counts_forward(second)) return std::nullopt;
  const bool is_open = second.end.lowest() >= INT32_MAX;
  return SliceAxis{first.axis, first.start + second.start * first.step,
                   is_open ? first.end : min(first.end, first.start + second.end * first.step), *step};
}

bool merge_slices(Node& node, Rewriter& rewriter) {
  const Node* inner = sole_producer(node.input(0), "Slice");
  auto cuts = inner ? slice_axes(*inner) : std::nullopt;
  const auto later = slice_axes(node);
  if (!cuts || !later) return false;
  for (const SliceAxis& cut : *later) {
    const auto earlier = std::ranges::find(*cuts, cut.axis, &SliceAxis::axis);
    if (earlier == cuts->end()) {
      cuts->push_back(cut);
    } else if (const auto both =
                   compose(*earlier, cut, extent_along(inner->input(0), cut.axis), rewriter.relations())) {
      *earlier = *both;
    } else {
      return false;
    }
  }
  Value* merged = emit_slice(rewriter, inner->input(0), *cuts);
  return merged && rewriter.replace(node.output(), merged);
}

/// Consecutive indices of one axis of `source`.
struct Piece {
  Value* source;
  Dim start;
  Dim length;
};

std::optional<Piece> as_piece(const Value* value, int64_t axis, const SizeRelations& relations) {
  const Node* node = value->producer();
  if (!node || value->rank() < 0 || !node->input(0) || node->input(0)->rank() != value->rank()) return std::nullopt;
  if (node->is("Split") && normalize_axis(node->int_or("axis", 0), value->rank()) == axis) {
    Dim start = 0;
    for (const Value* output : node->outputs()) {
      if (output == value) return Piece{node->input(0), start, extent_along(value, axis)};
      if (!output || output->rank() < 0) return std::nullopt;
      start = start + extent_along(output, axis);
    }
  }
  const auto cuts = node->is("Slice") ? slice_axes(*node) : std::nullopt;
  if (!cuts || cuts->size() != 1 || cuts->front().axis != axis || cuts->front().step != 1) return std::nullopt;
  const auto span =
      slice_span(cuts->front().start, cuts->front().end, 1, extent_along(node->input(0), axis), relations);
  return span ? std::optional(Piece{node->input(0), span->start, span->length}) : std::nullopt;
}

Value* emit_piece(Rewriter& rewriter, const Piece& piece, int64_t axis) {
  if (piece.start == 0 && piece.length == extent_along(piece.source, axis)) return piece.source;
  return emit_slice(rewriter, piece.source, {{axis, piece.start, piece.start + piece.length, 1}});
}

std::optional<int64_t> concat_axis(const Node& concat) {
  const int64_t rank = concat.output()->rank();
  const bool is_known = std::ranges::all_of(concat.inputs(), [&](const Value* part) { return part->rank() == rank; });
  return is_known ? normalize_axis(concat.int_or("axis", 0), rank) : std::nullopt;
}

/// A piece of a Concat that lies within one part comes from that part.
bool cut_through_concat(Node& node, Rewriter& rewriter) {
  const Node* concat = node.input(0)->made_by("Concat");
  const auto axis = concat ? concat_axis(*concat) : std::nullopt;
  if (!axis) return false;
  for (Value* output : node.outputs()) {
    const auto piece = output && !output->uses().empty() ? as_piece(output, *axis, rewriter.relations()) : std::nullopt;
    Dim offset = 0;
    for (Value* part : piece ? concat->inputs() : Values{}) {
      const Dim start = piece->start - std::exchange(offset, offset + extent_along(part, *axis));
      const bool is_whole = start == 0 && piece->length == extent_along(part, *axis);
      const bool is_inside =
          node.is("Slice") && provably_le(0, start) && provably_le(start + piece->length, extent_along(part, *axis));
      Value* direct = is_whole || is_inside ? emit_piece(rewriter, {part, start, piece->length}, *axis) : nullptr;
      if (direct) return rewriter.replace(output, direct);
    }
  }
  return false;
}

/// Replaces the longest run of parts from `first` on that are neighbours in one source, where that saves nodes.
bool rejoin(Values& parts, size_t first, int64_t axis, Rewriter& rewriter) {
  auto joined = as_piece(parts[first], axis, rewriter.relations());
  if (!joined) return false;
  size_t end = first + 1;
  for (; end < parts.size(); ++end) {
    const auto next = as_piece(parts[end], axis, rewriter.relations());
    if (!next || next->source != joined->source || next->start != joined->start + joined->length) break;
    joined->length = joined->length + next->length;
  }
  const bool is_whole = joined->start == 0 && joined->length == extent_along(joined->source, axis);
  const auto run = std::span(parts).subspan(first, end - first);
  const bool frees_slices = std::ranges::all_of(run, [](const Value* part) { return sole_producer(part, "Slice"); });
  Value* whole = run.size() > 1 && (is_whole || frees_slices) ? emit_piece(rewriter, *joined, axis) : nullptr;
  if (whole == nullptr) return false;
  parts[first] = whole;
  parts.erase(parts.begin() + static_cast<int64_t>(first) + 1, parts.begin() + static_cast<int64_t>(end));
  return true;
}

bool merge_concats(Node& node, Rewriter& rewriter) {
  constexpr size_t most_parts = 64;  // keeps a long chain of Concats from taking quadratic time
  const auto axis = concat_axis(node);
  if (!axis) return false;
  Values parts;
  for (Value* part : node.inputs()) {
    const Node* inner = part->uses().size() == 1 ? sole_producer(part, "Concat") : nullptr;
    if (inner && concat_axis(*inner) == axis && inner->inputs().size() + node.inputs().size() <= most_parts) {
      parts.append_range(inner->inputs());
    } else if (extent_along(part, *axis) != 0) {
      parts.push_back(part);
    }
  }
  for (size_t first = 0; first < parts.size(); ++first) rejoin(parts, first, *axis, rewriter);
  if (parts.empty() || parts == node.inputs()) return false;
  return rewriter.replace(node.output(), rewriter.emit("Concat", parts, node.attributes));
}

}  // namespace

Rules slice_rules() {
  return {
      {"merge-slices", {"Slice"}, Exactness::Exact, merge_slices},
      {"merge-slices", {"Slice", "Split"}, Exactness::Exact, cut_through_concat},
      {"merge-concats", {"Concat"}, Exactness::Exact, merge_concats},
  };
}

}  // namespace onnxsmith
