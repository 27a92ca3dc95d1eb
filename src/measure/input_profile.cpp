#include "measure/input_profile.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "ops/operands.h"

namespace onnxsmith {
namespace {

/// The extent that a use indexes into, if it does.
std::optional<Dim> indexed_extent(Use use) {
  static const std::set<std::string_view> by_axis{"Gather", "GatherElements", "GatherBlockQuantized", "Scatter",
                                                  "ScatterElements"};
  const Node& node = *use.node;
  const std::string_view op = op_type_of(node.kind());
  const auto extent = [&](size_t input, int64_t axis) -> std::optional<Dim> {
    const auto at = node.input(input) ? normalize_axis(axis, node.input(input)->rank()) : std::nullopt;
    return at ? (*node.input(input)->facts.shape)[*at] : Dim(2);
  };
  if (by_axis.contains(op) && use.index == 1) return extent(0, node.int_or("axis", 0));
  if ((op == "GatherND" || op == "ScatterND") && use.index == 1 && node.input(0)->rank() >= 1) {
    return std::ranges::fold_left(*node.input(0)->facts.shape, node.input(0)->facts.shape->front(), onnxsmith::min);
  }
  if (op.ends_with("Loss") && use.index == 1) return extent(0, 1);
  if (op == "EmbedLayerNormalization" && use.index != 7)
    return extent(use.index == 0 ? 2 : (use.index == 1 ? 4 : 3), 0);
  if (node.is("RotaryEmbedding") && use.index == 3) return extent(1, 0);
  if (node.is("com.microsoft::RotaryEmbedding") && use.index == 1) return extent(2, 0);
  return std::nullopt;
}

/// Whether the use's output holds the same integers, rearranged or in another integer type.
bool passes_values_on(Use use) {
  static const std::set<std::string_view> from_first{"Cast",     "Clip",     "Expand",    "Flatten",  "Gather",
                                                     "GatherND", "Identity", "Reshape",   "Slice",    "Split",
                                                     "Squeeze",  "Tile",     "Transpose", "Unsqueeze"};
  const Node& node = *use.node;
  if (!node.output() || !is_integer(node.output()->type())) return false;
  return node.is("Concat") || node.is("Where") || node.is("Max") || node.is("Min") ||
         (from_first.contains(node.kind()) && use.index == 0);
}

void trace_role(const Value& input, InputSpec& spec) {
  std::vector<std::pair<const Value*, int64_t>> pending{{&input, 0}};
  std::unordered_set<const Value*> seen;
  bool is_tested = false;
  while (!pending.empty()) {
    const auto [value, offset] = pending.back();
    pending.pop_back();
    if (!value || !seen.insert(value).second) continue;
    for (const Use use : value->uses()) {
      const Node& node = *use.node;
      const auto shift = node.is("Add") ? constant_ints(node.input(1 - use.index)) : std::nullopt;
      if (const auto extent = indexed_extent(use)) {
        spec.limits.push_back(*extent - offset);
      } else if (passes_values_on(use) || (shift && !shift->empty())) {
        const int64_t added = shift ? std::clamp<int64_t>(std::ranges::max(*shift), 0, INT32_MAX) : 0;
        for (const Value* output : node.outputs()) pending.emplace_back(output, offset + added);
      } else {
        is_tested = is_tested || node.is("Cast") || node.is("Equal") || node.is("Sub") || node.is("ReduceSum") ||
                    node.is("CumSum") || op_type_of(node.kind()).contains("Attention") ||
                    !domain_of(node.kind()).empty();
      }
    }
  }
  const bool is_wide = bits_of(input.type()) >= 32;  // bytes are more likely pixels
  if (is_tested && is_wide && input.rank() >= 2) spec.role = InputSpec::Role::Mask;
  if (!spec.limits.empty()) spec.role = InputSpec::Role::Indices;
}

SizeDemand::When when_runs(const Graph* graph) {
  using enum SizeDemand::When;
  if (graph == nullptr || graph->owner() == nullptr) return Always;
  const Node& owner = *graph->owner();
  if (owner.is_erased() || !owner.is("If") || !owner.input(0)->is_input() || owner.graph().owner()) return Perhaps;
  return graph == owner.subgraph("then_branch") ? SwitchesOn : SwitchesOff;
}

/// A mask whose length no other input shares is taken to cover a cache and the new positions joined to it.
void guess_mask_lengths(const Model& model, InputProfile& profile) {
  for (const InputSpec& mask : profile.inputs) {
    if ((mask.role != InputSpec::Role::Mask && mask.facts.type != ElementType::Bool) || mask.facts.rank() < 2) continue;
    const Dim length = mask.facts.shape->back();
    const auto has_length = [&](const InputSpec& input) {
      return input.facts.shape && std::ranges::contains(*input.facts.shape, length);
    };
    if (!length.is_input_size() || std::ranges::count_if(profile.inputs, has_length) > 1) continue;
    bool found = false;
    for_each_node(*model.graph, [&](const Node& node) {
      const auto axis = node.is("Concat") && node.input(0)->is_input()
                            ? normalize_axis(node.int_or("axis", 0), node.output()->rank())
                            : std::nullopt;
      if (found || !axis || !is_float(node.output()->type())) return;
      const Dim total = (*node.output()->facts.shape)[*axis];
      found = total.depends_only_on_inputs() && !total.is_constant() && !total.contains(length);
      if (found) profile.demands.push_back({{Constraint::Kind::Equal, length, total}, when_runs(&node.graph()), true});
    });
  }
}

}  // namespace

void add_constraints(InputProfile& profile, std::span<const Constraint> constraints) {
  for (const Constraint& constraint : constraints)
    profile.demands.push_back({constraint, when_runs(constraint.subgraph)});
}

InputProfile profile_inputs(const Model& model, const Inference& inference) {
  InputProfile profile;
  for (const Value* input : model.graph->inputs()) {
    if (input->sparse_initializer) continue;
    InputSpec& spec = profile.inputs.emplace_back(input->name, input->facts);
    if (input->initializer) spec.default_value = input->initializer->tensor;
    if (is_integer(input->type())) trace_role(*input, spec);
  }
  add_constraints(profile, inference.relations().constraints());
  guess_mask_lengths(model, profile);
  return profile;
}

}  // namespace onnxsmith
