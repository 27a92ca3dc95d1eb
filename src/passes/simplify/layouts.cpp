// Gives each chain of Reshape, Squeeze, Unsqueeze, Flatten and Transpose its shortest spelling.

#include <algorithm>

#include "passes/simplify/rule_sets.h"
#include "rewrite/projection.h"

namespace onnxsmith {
namespace {

/// Compared in this order.
struct Cost {
  int64_t transposes = 0;
  int64_t nodes = 0;
  int64_t computed_targets = 0;
  int64_t rank = 0;  // of the Transposes
  auto operator<=>(const Cost&) const = default;
};

Dims transposed_shape(const Spelling& spelling) {
  Dims shape;
  for (const int64_t axis : spelling.permutation) shape.push_back(spelling.before[axis]);
  return shape;
}

Cost cost_of(const Spelling& spelling, const Dims& from, const Dims& to) {
  const auto computed = [](const Dims& a, const Dims& b) { return int64_t{needs_computed_target(a, b)}; };
  if (std::ranges::is_sorted(spelling.permutation)) return {0, from == to ? 0 : 1, computed(from, to)};
  const Dims after = transposed_shape(spelling);
  return {1, 1 + int64_t{spelling.before != from} + int64_t{after != to},
          computed(from, spelling.before) + computed(after, to), std::ssize(spelling.permutation)};
}

struct Plan {
  Value* source;
  Spelling spelling;
  Cost saved;
};

/// The Transpose of lowest rank that needs no more nodes or shape arithmetic than `old`; but a lone Transpose, if
/// one will do.
std::optional<Plan> plan_for(Value* source, const View& view, const Cost& old) {
  const Dims& from = *source->facts.shape;
  std::optional<Plan> best;
  Cost lowest;
  const auto preference = [](const Cost& cost) {
    return std::tuple(cost.transposes, cost.nodes > 1, cost.computed_targets, cost.rank, cost.nodes);
  };
  for (const auto& spelling : {shortest_spelling(view, product(from)), spelling_behind_leading_axes(view, from),
                               spelling_from(view, from), spelling_onto(view, product(from))}) {
    const Cost cost = spelling ? cost_of(*spelling, from, view.shape()) : old;
    const bool is_gain =
        cost < old && (cost.computed_targets <= old.computed_targets || cost.transposes < old.transposes);
    if (!is_gain || (best && preference(lowest) <= preference(cost))) continue;
    best = Plan{source,
                *spelling,
                {old.transposes - cost.transposes, old.nodes - cost.nodes, old.computed_targets - cost.computed_targets,
                 old.rank - cost.rank}};
    lowest = cost;
  }
  return best;
}

bool shorten_chain(Node& root, Rewriter& rewriter) {
  constexpr size_t longest = 16;
  std::vector<const Node*> chain;
  std::optional<Plan> best;
  Cost removable;
  bool is_private = true;
  for (const Node* node = &root; node && is_layout(*node) && chain.size() < longest;
       node = node->input(0)->producer()) {
    // A node whose result others read stays, and so do those before it.
    is_private = is_private && (node == &root || only_data_reader(node->output()));
    const int64_t transposes = node->is("Transpose") ? 1 : 0;
    if (is_private)
      removable = {removable.transposes + transposes, removable.nodes + 1,
                   removable.computed_targets + int64_t{node->is("Reshape") && !node->input(1)->constant()},
                   removable.rank + transposes * node->output()->rank()};
    chain.insert(chain.begin(), node);
    Value* source = node->input(0);
    if (!source->facts.shape || (chain.size() == 1 && transposes == 0)) continue;
    std::optional<View> view = View::contiguous(*source->facts.shape);
    for (const Node* link : chain) {
      if (view) view = view_through(*link->output(), *view, rewriter.relations());
    }
    const auto plan = view ? plan_for(source, *view, removable) : std::nullopt;
    // Until Reshape has `allowzero`, a computed size of 0 copies another size.
    if (plan && plan->saved.computed_targets < 0 && rewriter.opset() < 14) continue;
    if (plan && (!best || best->saved <= plan->saved)) best = plan;
  }
  if (!best) return false;
  Values known;
  for (const Node* link : chain) known.push_back(link->input(0));
  LayoutEmitter emitter(rewriter, {known.begin(), std::ranges::find(known, best->source) + 1});
  Value* result = emitter.spell(best->source, best->spelling, *root.output()->facts.shape);
  return result && rewriter.replace(root.output(), result);
}

/// For sizes that the view algebra cannot relate: a target that copies nothing means the same on any input.
bool skip_inner_reshape(Node& node, Rewriter& rewriter) {
  const Node* inner = node.input(0)->producer();
  const auto& target = node.input(1)->facts.contents;
  if (!inner || !keeps_order(*inner) || !node.input(0)->only_reader() || !target) return false;
  const Dims source = inner->input(0)->facts.shape.value_or(Dims{});
  const Dims middle = node.input(0)->facts.shape.value_or(Dims{});
  for (size_t axis = 0; node.int_or("allowzero", 0) == 0 && axis < target->size(); ++axis) {
    const Dim size = (*target)[axis];
    const bool copies_the_same = axis < std::min(source.size(), middle.size()) && source[axis] == middle[axis];
    if (size != -1 && size.lowest() < 1 && !copies_the_same) return false;
  }
  return rewriter.set_input(node, 0, inner->input(0));
}

/// For unknown shapes.
bool merge_transposes(Node& node, Rewriter& rewriter) {
  const Node* inner = node.input(0)->made_by("Transpose");
  const auto first = inner ? transpose_permutation(*inner) : std::nullopt;
  auto permutation = transpose_permutation(node);
  if (!first || !permutation || first->size() != permutation->size()) return false;
  for (int64_t& axis : *permutation) axis = (*first)[axis];
  return rewriter.replace(node.output(),
                          rewriter.emit("Transpose", inner->inputs(), {Attribute::of_ints("perm", *permutation)}));
}

/// A chain that only reorders the columns of a product is a reordering of its weights.
bool reorder_weights(Node& root, Rewriter& rewriter) {
  const auto projection =
      sole_producer(root.input(0), "Transpose") ? Projection::of(root.output(), rewriter.relations()) : std::nullopt;
  if (!projection || !same_shape(projection->whole, root.output()) || !feeds_only(projection->whole, {&root}))
    return false;
  const auto weights = projection->picked_weights();
  const auto bias = projection->picked_bias();
  if (!weights || !bias || projection->rows != View::contiguous(*projection->x->facts.shape)) return false;
  Value* product = rewriter.emit("MatMul", {projection->x, rewriter.constant(*weights)});
  return rewriter.replace(root.output(),
                          projection->bias ? rewriter.emit("Add", {product, rewriter.constant(*bias)}) : product);
}

}  // namespace

Rules layout_rules() {
  using enum Exactness;
  return {
      {"shorten-layouts", {"Flatten", "Reshape", "Squeeze", "Transpose", "Unsqueeze"}, Exact, shorten_chain},
      {"shorten-layouts", {"Reshape"}, Exact, skip_inner_reshape},
      {"shorten-layouts", {"Transpose"}, Exact, merge_transposes},
      {"sink-transposes", {"Reshape"}, Exact, reorder_weights},
  };
}

}  // namespace onnxsmith
