#include "passes/prune/padded_tokens.h"

#include <algorithm>
#include <ranges>

#include "analysis/padding.h"
#include "ops/private_ops.h"
#include "ops/traits.h"
#include "passes/prune/copies.h"
#include "passes/prune/kept_tokens.h"
#include "passes/prune/token_rows.h"
#include "rewrite/emit_layout.h"

namespace onnxsmith {
namespace {

int64_t width_in(const Node& product) { return product.input(0)->facts.shape->back().constant().value_or(0); }
int64_t width_out(const Node& product) { return product.output()->facts.shape->back().constant().value_or(0); }

/// Chooses the nodes that get the kept tokens only, and builds them again.
class TokenDropper {
 public:
  TokenDropper(Rewriter& rewriter, const LateValues& late, const Dims& batch, const Packing& packing)
      : rewriter_(rewriter),
        graph_(*rewriter.model().graph),
        batch_(batch),
        packing_(packing),
        demand_(TokenDemand::of(graph_, late, batch[0], batch[1])) {
    for (Node& node : graph_) {
      if (is_plain_attention(node)) attentions_.push_back(&node);
      if (auto work = RowWork::of(node, demand_)) {
        order_.push_back(&node);
        work_.emplace(&node, *std::move(work));
      }
    }
    choose();
  }

  bool pays() const {
    int64_t weights = 0;
    for (const Node* node : chosen_) {
      if (is_weighted_product(*node) && !projecting_.contains(node)) weights += width_in(*node) * width_out(*node);
    }
    const auto is_sparse = [&](const Node* attention) { return demand_.sparse.contains(attention->output()); };
    return weights > 0 && weights >= packing_.least_weights * std::ranges::count_if(attentions_, is_sparse);
  }

  /// New nodes go to the end, so the graph must be sorted afterwards.
  bool rebuild(Copies& copies) {
    Value* sizes = LayoutEmitter(rewriter_, {}).sizes(batch_);
    if (!sizes) return false;
    const KeptTokens kept(rewriter_, sizes, demand_.readers);
    TokenRows rows(rewriter_, kept, batch_);
    std::vector<std::pair<Use, Value*>> changes;
    for (Node* node : order_) {
      if (chosen_.contains(node)) {
        rows.rebuild(*node, work_.at(node), copies);
      } else if (is_projection(*node)) {
        changes.emplace_back(Use{node, 0}, rows.padded(node->input(0), work_.at(node).inputs[0].value()));
      }
    }
    for (const Node* node : order_ | std::views::filter([&](const Node* each) { return chosen_.contains(each); })) {
      for (auto&& [result, layout] : std::views::zip(node->outputs(), work_.at(node).results)) {
        for (const Use use : layout ? result->uses() : std::span<const Use>{}) {
          if (!chosen_.contains(use.node)) changes.emplace_back(use, rows.padded(result, *layout));
        }
      }
    }
    std::unordered_map<const Value*, Value*> softened;
    for (Node* attention : attentions_) {
      Value* bias = attention->input(3);
      if (!attention->is(op::attention) || !bias || bias->facts.shape != Dims{batch_[0], 1, 1, batch_[1]} ||
          !repeats_rows(attention->input(1)))
        continue;
      if (!softened.contains(bias)) softened[bias] = kept.soften(bias);
      changes.emplace_back(Use{attention, 3}, softened[bias]);
    }
    if (rows.has_failed()) return false;
    for (const auto& [use, value] : changes) rewriter_.set_input(*use.node, use.index, value);
    // At dropped tokens these differ from the original's values of their names.
    for (const Node& node : graph_) {
      for (Value* result : node.outputs()) {
        if (demand_.sparse.contains(result) && !result->name.empty() && !chosen_.contains(&node))
          result->name += "_padded";
      }
    }
    return true;
  }

 private:
  /// The nodes with work on rows that make this node's rows.
  std::vector<const Node*> makers_of(const Node& node) const {
    std::vector<const Node*> makers;
    for (auto&& [input, layout] : std::views::zip(node.inputs(), work_.at(&node).inputs)) {
      if (layout && work_.contains(input->producer())) makers.push_back(input->producer());
    }
    return makers;
  }

  bool is_projection(const Node& node) const { return is_weighted_product(node) && projecting_.contains(&node); }

  void find_projections() {
    std::vector<const Value*> pending;
    for (const Node* attention : attentions_) pending.append_range(attention->inputs() | std::views::take(3));
    while (!pending.empty()) {
      const Value* value = pending.back();
      pending.pop_back();
      const Node* node = value && demand_.sparse.contains(value) ? value->producer() : nullptr;
      if (node && projecting_.insert(node).second && !is_weighted_product(*node)) pending.append_range(node->inputs());
    }
  }

  /// The products, and all that is connected to one.
  void choose() {
    find_projections();
    const auto is_narrow = [&](const Node* node) {
      return is_projection(*node) && width_in(*node) < packing_.least_projected_width;
    };
    const bool leaves_projections = std::ranges::any_of(order_, is_narrow);
    std::vector<const Node*> pending;
    const auto take = [&](const Node* node) {
      if (work_.contains(node) && !(leaves_projections && projecting_.contains(node)) && chosen_.insert(node).second)
        pending.push_back(node);
    };
    for (const Node* node : order_) {
      if (is_weighted_product(*node)) take(node);
    }
    while (!pending.empty()) {
      const Node& node = *pending.back();
      pending.pop_back();
      std::ranges::for_each(makers_of(node), take);
      for (const Value* result : node.outputs()) {
        for (const Use use : result ? result->uses() : std::span<const Use>{}) take(use.node);
      }
    }
  }

  /// Whether each dropped token will have the same row as its source.
  bool repeats_rows(const Value* value) const {
    for (const Node* node = value->producer(); work_.contains(node);) {
      if (chosen_.contains(node) || is_projection(*node)) return true;
      const auto& inputs = work_.at(node).inputs;
      const std::vector<const Node*> makers = makers_of(*node);
      if (makers.size() != 1 || std::ranges::count_if(inputs, &std::optional<Rows>::has_value) != 1) break;
      node = makers[0];
    }
    return false;
  }

  Rewriter& rewriter_;
  Graph& graph_;
  Dims batch_;
  const Packing& packing_;
  TokenDemand demand_;
  std::vector<Node*> attentions_;
  /// The nodes that could be chosen, in the graph's order.
  std::vector<Node*> order_;
  std::unordered_map<const Node*, RowWork> work_;
  /// From the products that make an attention's operands up to it.
  NodeSet projecting_;
  NodeSet chosen_;
};

}  // namespace

std::vector<Node*> masked_attentions(const Model& model, const LateValues& late) {
  std::vector<Node*> found;
  std::unordered_map<const Value*, bool> is_mask;
  for (Node& node : *model.graph) {
    Value* bias = is_plain_attention(node) && !node.input(4) ? node.input(3) : nullptr;
    if (!bias || !late.can_select(bias)) continue;
    if (!is_mask.contains(bias)) is_mask[bias] = bias->type() == ElementType::Bool || weakest_fill(bias).has_value();
    if (is_mask[bias]) found.push_back(&node);
  }
  return found;
}

bool has_packed_tokens(const Graph& graph) {
  return std::ranges::any_of(graph, [](const Node& node) {
    const Node* places = node.is("GatherND") ? node.input(1)->made_by("Transpose") : nullptr;
    return places && places->input(0)->made_by("NonZero") && node.input(0)->producer() &&
           is_fused_attention(*node.input(0)->producer());
  });
}

bool drop_padded_tokens(Rewriter& rewriter, const Packing& packing) {
  if (rewriter.opset() < KeptTokens::oldest_opset) return false;
  Graph& graph = *rewriter.model().graph;
  LateValues late(rewriter.model());
  std::vector<Dims> batches;
  for (const Node* attention : masked_attentions(rewriter.model(), late)) {
    const Dims& keys = *attention->input(1)->facts.shape;
    const Dims batch{keys[0], keys[keys.size() - 2]};
    if (batch[1].highest() > 1 && !std::ranges::contains(batches, batch)) batches.push_back(batch);
  }
  bool has_changed = false;
  for (const Dims& batch : batches) {
    TokenDropper dropper(rewriter, late, batch, packing);
    Copies copies("_packed");
    if (!rewriter.is_enabled(padded_tokens_rule) || !dropper.pays() ||
        !rewriter.edit(padded_tokens_rule, Exactness::Rounding, graph.sink(), [&] { return dropper.rebuild(copies); }))
      continue;
    copies.restore_lineage();
    sort_topologically(graph);
    late = LateValues(rewriter.model());
    has_changed = true;
  }
  return has_changed;
}

}  // namespace onnxsmith
