#include "analysis/attention_sizes.h"

#include <algorithm>

#include "algebra/size_names.h"
#include "analysis/attention_path.h"
#include "analysis/contraction.h"
#include "analysis/data_flow.h"
#include "analysis/views.h"
#include "ops/shape_rules.h"
#include "ops/traits.h"

namespace onnxsmith {
namespace {

bool is_product(const Node& node) { return Contraction::is_one(node) || node.is_any({"Gemm", "Conv"}); }

bool is_projection(const Node& node) {
  return is_product(node) &&
         std::ranges::any_of(node.inputs(), [](const Value* input) { return input && input->constant(); });
}

bool has_padding_mask(const Node& node) {
  return node.is("Attention") && node.inputs().size() == 4 && node.input(3) && node.input(3)->rank() == 4 &&
         node.input(1)->rank() >= 3;
}

/// Collects the nodes of blocks, each once however many blocks share it.
class Outline {
 public:
  explicit Outline(const Graph& graph) : graph_(graph) {}

  void add(const Node& softmax) {
    constexpr int longest_walk = 24;
    const Node* last = &softmax;
    const Value* weights = nullptr;
    for (int walked = 0; walked < longest_walk && last && last->output() && !is_product(*last); ++walked) {
      weights = last->output();
      const auto reader = std::ranges::find_if(weights->uses(), [](Use use) {
        return !only_measures(*use.node) && !use.node->is("IsNaN") && !use.node->outputs().empty();
      });
      last = reader == weights->uses().end() ? nullptr : reader->node;
    }
    if (!last || !is_product(*last) || &last->graph() != &graph_) return;
    nodes.insert(last);
    for (const Value* operand : last->inputs()) walk_back(operand, operand != weights);
  }

  void add_fused(const Node& attention) {
    nodes.insert(&attention);
    for (const Value* operand : attention.inputs()) walk_back(operand, operand != attention.input(3));
  }

  NodeSet nodes;
  std::unordered_set<const Value*> data;
  std::unordered_set<const Value*> others;

 private:
  /// The scores lead back to masks and to one product, whose operands are data and lead back to projections.
  void walk_back(const Value* start, bool starts_in_data) {
    std::vector<std::pair<const Value*, bool>> pending{{start, starts_in_data}};
    while (!pending.empty()) {
      const auto [value, is_data] = pending.back();
      pending.pop_back();
      if (!value || !(is_data ? data : others).insert(value).second) continue;
      const Node* node = value->producer();
      if (!node || &node->graph() != &graph_ || only_measures(*node) || is_projection(*node)) continue;
      if (is_data && (is_product(*node) || node->is("Softmax"))) continue;
      nodes.insert(node);
      for (const Value* input : node->inputs()) pending.emplace_back(input, is_data || is_product(*node));
    }
  }

  const Graph& graph_;
};

/// What the node's shape rule asks of its inputs' sizes.
std::vector<Constraint> demands_of(const Node& node) {
  const ShapeRule rule = find_shape_rule(node.kind());
  if (!rule) return {};
  SizeRelations relations;
  ShapeContext context{node, relations, std::vector<Facts>(node.outputs().size())};
  rule(context);
  return relations.constraints();
}

void add_residual(const Node& node, AttentionSizes& sizes) {
  if (!node.is("Add") || !is_float(node.output()->type())) return;
  const int64_t rank = node.output()->rank();
  if ((rank != 3 && rank != 4) || node.input(0)->rank() != rank || node.input(1)->rank() != rank) return;
  // Rows of a table in a sum of embeddings, or one number for each channel of a picture.
  const bool sums_embeddings = std::ranges::all_of(node.inputs(), [](const Value* term) {
    const Node* sum = term->made_by("Add");
    return (sum ? sum->input(1) : term)->made_by("Gather") != nullptr;
  });
  const auto is_light = [&](const Value* term) {
    const Dims& shape = *term->facts.shape;
    return rank == 3 ? sums_embeddings && term->made_by("Gather") : shape[2] == 1 && shape[3] == 1;
  };
  const bool is_swapped = is_light(node.input(0)) && !is_light(node.input(1));
  const Value* stream = node.input(is_swapped ? 1 : 0);
  const Value* added = node.input(is_swapped ? 0 : 1);
  for (int64_t axis = 0; axis < (rank == 3 ? 2 : (is_light(added) ? 1 : 0)); ++axis) {
    const Dim size = (*added->facts.shape)[axis];
    const Dim wanted = (*stream->facts.shape)[axis];
    if (are_namesakes(size, wanted)) sizes.residuals.push_back({size, wanted, axis == 0 && is_light(added)});
  }
}

Dims symbols_in(const std::unordered_set<const Value*>& values) {
  std::unordered_set<Dim> symbols;
  for (const Value* value : values) {
    for (const Dim dim : value->facts.shape.value_or(Dims{})) symbols.insert_range(dim.symbols());
  }
  Dims sorted(symbols.begin(), symbols.end());
  std::ranges::sort(sorted, &Dim::sorts_before);
  return sorted;
}

}  // namespace

AttentionSizes attention_sizes(const Graph& graph, bool takes_standard) {
  Outline outline(graph);
  bool came_fused = false;
  for (const Node& node : graph) {
    if (node.is("Softmax") && looks_like_attention(node)) outline.add(node);
    if (takes_standard && has_padding_mask(node)) outline.add_fused(node);
    came_fused = came_fused || is_fused_attention(node);
  }
  AttentionSizes sizes{.of_masks = symbols_in(outline.others)};
  sizes.of_data.insert_range(symbols_in(outline.data));
  std::unordered_set<Dim> seen;
  std::unordered_map<const Value*, Dim> cuts;
  for (const Node& node : graph) {
    if (came_fused || !outline.nodes.empty()) add_residual(node, sizes);
    if (!outline.nodes.contains(&node)) continue;
    for (const Dim dim : node.output() ? node.output()->facts.shape.value_or(Dims{}) : Dims{}) {
      if (dim.symbols().size() > 1 && seen.insert(dim).second) sizes.formulas.push_back(dim);
    }
    // Layers that each cut one mask to the length of their own cache can then share the cut.
    if (node.is("Slice") && node.output()->rank() > 0 && !outline.data.contains(node.output())) {
      const Dim length = node.output()->facts.shape->back();
      sizes.meetings.emplace_back(cuts.try_emplace(node.input(0), length).first->second, length);
    }
    if (has_padding_mask(node)) {
      const Dims& keys = *node.input(1)->facts.shape;
      const Dims& mask = *node.input(3)->facts.shape;
      sizes.meetings.insert(sizes.meetings.end(), {{keys[0], mask[0]}, {keys.end()[-2], mask[3]}});
    }
    for (const Constraint& demand : demands_of(node)) {
      if (demand.kind != Constraint::Kind::AtMost) sizes.meetings.emplace_back(demand.left, demand.right);
    }
  }
  return sizes;
}

}  // namespace onnxsmith
