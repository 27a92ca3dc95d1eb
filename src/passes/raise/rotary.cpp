// Recognises rotary embedding: each pair (a, b) of a head becomes (a cos - b sin, b cos + a sin).

#include <algorithm>
#include <array>

#include "ops/private_ops.h"
#include "passes/raise/raise.h"
#include "rewrite/emit_layout.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

struct Rotation {
  /// The rotated elements, as [..., width].
  Traced x;
  /// [..., width / 2], or [..., width] with each angle twice.
  Value* cos;
  Value* sin;
  bool interleaved;
};

/// Two pieces joined along the last axis, in halves or alternating.
struct Joined {
  std::array<Value*, 2> pieces;
  bool interleaved;
};

std::optional<Joined> as_joined(Value* value, const SizeRelations& relations) {
  const Traced traced = trace(value, relations);
  const Node* concat = traced.is_whole() ? traced.source->made_by("Concat") : nullptr;
  if (!concat || concat->inputs().size() != 2 || !same_shape(concat->input(0), concat->input(1))) return std::nullopt;
  const auto axis = normalize_axis(concat->int_or("axis", 0), traced.source->rank());
  const Dim run = axis ? product(std::span(*traced.source->facts.shape).subspan(*axis)) : 0;
  if (run != 2 && run != value->facts.shape->back()) return std::nullopt;
  return Joined{{concat->input(0), concat->input(1)}, run == 2};
}

/// The first or second elements of the pairs, as [..., width / 2].
std::optional<View> half_of(const View& view, int64_t which, bool interleaved) {
  const size_t last = view.axes.size() - 1;
  const auto half = exact_div(extent_of(view.axes[last]), 2);
  if (!half) return std::nullopt;
  return interleaved ? view.sliced(last, which, *half, 2) : view.sliced(last, *half * which, *half);
}

bool is_half(Value* piece, const Traced& whole, int64_t which, bool interleaved, const SizeRelations& relations) {
  const auto wanted = half_of(whole.view, which, interleaved);
  if (!wanted || !piece->facts.shape) return false;
  const Traced traced = trace(piece, relations);
  return traced.source == whole.source && traced.view.offset == wanted->offset &&
         traced.view.flattened() == wanted->flattened();
}

/// What a piece negates, looking through views that keep the order.
Value* negated(Value* piece, const SizeRelations& relations) {
  const Traced traced = trace(piece, relations);
  const Node* node = traced.is_whole() ? traced.source->producer() : nullptr;
  if (node && node->is("Neg")) return node->input(0);
  const auto scaled = node ? as_scaled(*node) : std::nullopt;
  return scaled && scaled->factor == -1 ? scaled->x : nullptr;
}

/// Whether both elements of each pair along the last axis are the same.
bool repeats_in_pairs(Value* value, bool interleaved, const SizeRelations& relations, int depth = 0) {
  constexpr int deepest = 16;
  if (value->rank() < 1 || depth == deepest) return false;
  const Traced traced = trace(value, relations);
  const auto first = half_of(traced.view, 0, interleaved);
  if (first && first == half_of(traced.view, 1, interleaved)) return true;
  const Steps& last = traced.view.axes.back();
  if (interleaved && !last.empty() && last.back() == Step{2, 0}) return true;
  if (const Tensor* table = value->constant()) {
    const int64_t width = table->dims().back();
    if (!can_rearrange(*table) || width % 2 != 0) return false;
    const Tensor pairs = table->reshaped({table->count() / (interleaved ? 2 : width), 2, interleaved ? 1 : width / 2});
    return sliced(pairs, 1, 0, 1) == sliced(pairs, 1, 1, 1);
  }
  if (const auto joined = as_joined(value, relations))
    return joined->interleaved == interleaved && joined->pieces[0] == joined->pieces[1];
  const Node* node = value->producer();
  if (node == nullptr) return false;
  const auto repeats = [&](Value* input) {
    const bool is_constant_along_it = input->rank() == 0 || (input->rank() > 0 && input->facts.shape->back() == 1);
    return is_constant_along_it || (input->rank() > 0 && input->facts.shape->back() == value->facts.shape->back() &&
                                    repeats_in_pairs(input, interleaved, relations, depth + 1));
  };
  const int64_t inner = node->input(0) ? node->input(0)->rank() - 1 : -1;
  const bool acts_on_last = normalize_axis(node->int_or("axis", 0), inner + 1) == inner;
  if (node->is("Gather"))
    return repeats(node->input(acts_on_last ? 1 : 0)) && (!acts_on_last || node->input(1)->rank() > 0);
  if (node->is("Concat")) return !acts_on_last && std::ranges::all_of(node->inputs(), repeats);
  if (node->is("Slice")) {
    const auto axes = normalize_axes(ints_operand(*node, "axes", 3), inner + 1);
    return axes && !axes->empty() && !std::ranges::contains(*axes, inner) && repeats(node->input(0));
  }
  if (node->is("Transpose"))
    return transpose_permutation(*node).value_or(Ints{-1}).back() == inner && repeats(node->input(0));
  if (keeps_order(*node)) return inner >= 0 && node->input(0)->facts.shape->back() != 1 && repeats(node->input(0));
  if (node->is("Expand") || node->is("Cos") || node->is("Sin") || node->is("Cast")) return repeats(node->input(0));
  return (node->is("Mul") || node->is("Div") || node->is("Add") || node->is("Where")) &&
         std::ranges::all_of(node->inputs(), repeats);
}

/// Both orders of a binary node's operands.
std::vector<std::array<Value*, 2>> orders_of(const Value* value, std::string_view kind) {
  const Node* node = value->made_by(kind);
  if (!node || !node->input(0)->facts.shape || !node->input(1)->facts.shape) return {};
  if (kind == "Sub") return {{node->input(0), node->input(1)}};
  return {{node->input(0), node->input(1)}, {node->input(1), node->input(0)}};
}

/// x * cos + swap(x) * sin, where swap turns (a, b) into (-b, a).
std::optional<Rotation> match_swapped(Value* result, const SizeRelations& relations) {
  for (const auto [straight, turned] : orders_of(result, "Add")) {
    for (const auto [swap, sin] : orders_of(turned, "Mul")) {
      const auto joined = same_shape(swap, result) ? as_joined(swap, relations) : std::nullopt;
      Value* second = joined ? negated(joined->pieces[0], relations) : nullptr;
      for (const auto [x, cos] : second ? orders_of(straight, "Mul") : std::vector<std::array<Value*, 2>>{}) {
        const Traced whole = trace(x, relations);
        if (same_shape(x, result) && is_half(second, whole, 1, joined->interleaved, relations) &&
            is_half(joined->pieces[1], whole, 0, joined->interleaved, relations) &&
            repeats_in_pairs(cos, joined->interleaved, relations) &&
            repeats_in_pairs(sin, joined->interleaved, relations)) {
          return Rotation{whole, cos, sin, joined->interleaved};
        }
      }
    }
  }
  return std::nullopt;
}

/// (a * cos - b * sin, b * cos + a * sin), written out.
std::optional<Rotation> match_pairwise(Value* result, const SizeRelations& relations) {
  const auto joined = as_joined(result, relations);
  if (!joined) return std::nullopt;
  const Traced first = trace(joined->pieces[0], relations);
  const Traced second = trace(joined->pieces[1], relations);
  const Node* difference = first.is_whole() && second.is_whole() ? first.source->made_by("Sub") : nullptr;
  if (!difference || first.source->rank() != result->rank()) return std::nullopt;
  const auto is_product = [](const Value* value, Value* x, Value* y) {
    return std::ranges::contains(orders_of(value, "Mul"), std::array{x, y});
  };
  for (const auto [a, cos] : orders_of(difference->input(0), "Mul")) {
    for (const auto [b, sin] : orders_of(difference->input(1), "Mul")) {
      const auto is_second = [&](const auto& terms) {
        return is_product(terms[0], b, cos) && is_product(terms[1], a, sin);
      };
      if (!same_shape(a, first.source) || !same_shape(b, a) ||
          !std::ranges::any_of(orders_of(second.source, "Add"), is_second))
        continue;
      Traced whole = trace(a, relations);
      Steps& last = whole.view.axes.back();
      const auto stride = last.size() == 1 ? exact_div(last[0].stride, joined->interleaved ? 2 : 1) : std::nullopt;
      if (!stride) continue;
      last = {{last[0].extent * 2, *stride}};
      if (whole.view.shape() == result->facts.shape && is_half(b, whole, 1, joined->interleaved, relations))
        return Rotation{whole, cos, sin, joined->interleaved};
    }
  }
  return std::nullopt;
}

/// Widens a rotation to the whole head where the rest of the head is joined back on. Returns what it then replaces.
Value* take_in_the_rest(Value* result, Traced& x, const SizeRelations& relations) {
  const Node* concat = sole_reader(result, "Concat");
  Steps& last = x.view.axes.back();
  if (!concat || concat->inputs().size() != 2 || concat->input(0) != result || last.size() != 1 ||
      !concat->output()->facts.shape)
    return result;
  if (normalize_axis(concat->int_or("axis", 0), result->rank()) != result->rank() - 1) return result;
  View whole = x.view;
  whole.axes.back()[0].extent = concat->output()->facts.shape->back();
  const Traced rest = trace(concat->input(1), relations);
  if (rest.source != x.source ||
      rest.view != whole.sliced(whole.axes.size() - 1, last[0].extent, concat->input(1)->facts.shape->back()))
    return result;
  x.view = whole;
  return concat->output();
}

View with_rank_four(View view) {
  view.axes.insert(view.axes.begin(), 4 - view.axes.size(), Steps{});
  return view;
}

bool raise_rotary(Node& node, Rewriter& rewriter) {
  const SizeRelations& relations = rewriter.relations();
  Value* result = node.output();
  const int64_t width =
      result->rank() >= 3 && result->rank() <= 4 ? result->facts.shape->back().constant().value_or(0) : 0;
  if (width < 4 || !has_float_kernels(result->type())) return false;
  auto rotation = node.is("Add") ? match_swapped(result, relations) : match_pairwise(result, relations);
  if (!rotation || !same_shape(rotation->cos, rotation->sin) || rotation->cos->rank() < 1) return false;
  result = take_in_the_rest(result, rotation->x, relations);
  const View x = with_rank_four(rotation->x.view);
  std::optional<View> angles = with_rank_four(View::contiguous(*rotation->cos->facts.shape));
  if (angles->shape()[3] == width) angles = half_of(*angles, 0, rotation->interleaved);
  if (!angles || angles->shape()[3] != width / 2) return false;

  // The heads are an axis of static size along which the angles stay the same.
  const auto can_be_heads = [&](size_t axis) { return angles->axes[axis].empty() && x.shape()[axis].is_constant(); };
  const bool heads_first = can_be_heads(1) && (!can_be_heads(2) || x.shape()[2] == 1);
  const Ints order = heads_first ? Ints{0, 2, 1, 3} : Ints{0, 1, 2, 3};
  const Dims shape = x.transposed(order).shape();
  const Dims table = angles->transposed(order).shape();
  if (!can_be_heads(order[2]) || !shape[3].is_constant()) return false;

  rewriter.move_to(*result->producer());
  LayoutEmitter layout(rewriter, {rotation->x.source});
  layout.nothing_is_empty = true;
  const auto emit_table = [&](Value* source) {
    return layout.expand(layout.view(source, angles->transposed(order), {table[0], table[1], table[3]}),
                         {table[0] == 1 ? 1 : shape[0], shape[1], table[3]});
  };
  const Values inputs{layout.view(rotation->x.source, x.transposed(order), {shape[0], shape[1], shape[2] * shape[3]}),
                      emit_table(rotation->cos), emit_table(rotation->sin)};
  if (std::ranges::contains(inputs, nullptr)) return false;
  Value* rotated = rewriter.emit(op::rotary, inputs,
                                 {Attribute::of_int("heads", *shape[2].constant()),
                                  Attribute::of_int("interleaved", rotation->interleaved ? 1 : 0)});
  Value* restored = layout.view(rotated, View::contiguous(shape).transposed(order), *result->facts.shape);
  if (restored) rewriter.assume(op::not_empty_assumption);
  return restored && rewriter.replace(result, restored);
}

}  // namespace

Recogniser rotary_recogniser() {
  return {op::rotary, {{"fuse-rotary", {"Add", "Concat", "Reshape"}, Exactness::Rounding, raise_rotary}}};
}

}  // namespace onnxsmith
