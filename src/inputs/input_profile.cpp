#include "inputs/input_profile.h"

#include <algorithm>
#include <map>

#include "algebra/size_names.h"
#include "analysis/input_usage.h"
#include "inputs/assumed_inputs.h"
#include "inputs/namesake_sizes.h"
#include "inputs/signals.h"
#include "inputs/work_budget.h"
#include "io/containers.h"
#include "ops/operands.h"

namespace onnxsmith {
namespace {

SizeDemand::When when_runs(const Graph* graph) {
  using enum SizeDemand::When;
  if (graph == nullptr || graph->owner() == nullptr) return Always;
  const Node& owner = *graph->owner();
  if (owner.is_erased() || !owner.is("If") || !owner.input(0)->is_input() || owner.graph().owner()) return Perhaps;
  return graph == owner.subgraph("then_branch") ? SwitchesOn : SwitchesOff;
}

constexpr const char* grouped_attention = "com.microsoft::GroupQueryAttention";

std::optional<Dim> length_with_cache(const Node& node) {
  static const std::map<std::string_view, size_t> past_key_input{
      {grouped_attention, 3}, {"Attention", 4}, {"com.microsoft::MultiHeadAttention", 6}};
  if (const auto at = past_key_input.find(node.kind()); at != past_key_input.end()) {
    const Value* past = node.input(at->second);
    const Value* key = node.input(1) && !node.is(grouped_attention) ? node.input(1) : node.input(0);
    if (!past || past->rank() != 4 || key->rank() < 3) return std::nullopt;
    return (*past->facts.shape)[2] + (*key->facts.shape)[key->rank() - 2];
  }
  if (!node.is("Concat") || !node.input(0)->is_input() || !is_float(node.output()->type())) return std::nullopt;
  return normalize_axis(node.int_or("axis", 0), node.output()->rank()).transform([&](int64_t axis) {
    return (*node.output()->facts.shape)[axis];
  });
}

/// A mask whose length no other input shares is taken to cover a cache and the new positions joined to it.
void guess_mask_lengths(const Model& model, InputProfile& profile) {
  for (const InputSpec& mask : profile.inputs) {
    if (mask.role != InputSpec::Role::Mask || mask.facts.rank() < 2) continue;
    const Dim length = mask.facts.shape->back();
    const auto has_length = [&](const InputSpec& input) {
      return input.facts.shape && std::ranges::any_of(*input.facts.shape, [&](Dim size) {
               return size == length || are_namesakes(size, length);
             });
    };
    if (!length.is_input_size() || std::ranges::count_if(profile.inputs, has_length) > 1) continue;
    bool found = false;
    for_each_node(*model.graph, [&](const Node& node) {
      const auto joined = length_with_cache(node);
      if (found || !joined) return;
      const Dim total = *joined;
      found = total.depends_only_on_inputs() && !total.is_constant() && !total.contains(length);
      if (found) profile.demands.push_back({{Constraint::Kind::Equal, length, total}, when_runs(&node.graph()), true});
    });
  }
}

/// Demands may name sizes that have since been found equal to others, and that no input shows any more.
void restate_demands(const Model& model, const Inference& inference, InputProfile& profile) {
  SizeMap shown;
  for (const Value* input : model.graph->inputs()) {
    for (size_t axis = 0; const Dim own : inference.own_sizes(*input)) {
      if (const Dim now = (*input->facts.shape)[axis++]; now != own) shown[own] = now;
    }
  }
  for (SizeDemand& demand : profile.demands) {
    for (Dim* side : {&demand.constraint.left, &demand.constraint.right}) *side = substitute(*side, shown);
  }
}

/// An axis is as long as those of its name in other inputs, and all elements of a sequence have one shape.
void add_container(const Value& input, InputProfile& profile) {
  constexpr int sequence_length = 3;
  const auto [parts, is_optional] = parts_of(*input.declaration->type, sequence_length);
  if (parts.empty()) profile.inputs.emplace_back(input.name);
  const std::vector<Categories> keys = categories_of(input);
  const int64_t entries = keys.empty() ? 3 : std::ssize(keys[0].words) + std::ssize(keys[0].numbers);
  std::vector<Dim> unnamed;
  for (const auto& [place, type] : parts) {
    InputSpec spec{
        .name = input.name + place, .facts = {type.element}, .container = input.name, .is_optional = is_optional};
    if (type.shape) spec.facts.shape.emplace();
    for (size_t axis = 0; const DeclaredDim& dim : type.shape.value_or({})) {
      if (unnamed.size() <= axis) unnamed.push_back(Dim::input_size(names_a_size(dim.name) ? dim.name : ""));
      const Dims known = open_sizes(profile);
      const auto same =
          std::ranges::find_if(known, [&](Dim each) { return !dim.name.empty() && plain_name(each) == dim.name; });
      spec.facts.shape->push_back(dim.size.value_or(-1) >= 0 ? *dim.size
                                                             : (same != known.end() ? *same : unnamed[axis]));
      ++axis;
    }
    if (place.ends_with("[keys]") || place.ends_with("[values]")) spec.facts.shape = Dims{entries};
    if (place.ends_with("[keys]")) std::tie(spec.role, spec.categories) = std::pair(InputSpec::Role::Keys, keys);
    profile.inputs.push_back(std::move(spec));
  }
}

}  // namespace

void add_constraints(InputProfile& profile, std::span<const Constraint> constraints) {
  for (const Constraint& constraint : constraints)
    profile.demands.push_back({constraint, when_runs(constraint.subgraph)});
}

void add_examples(InputProfile& profile, const Examples& examples) {
  for (InputSpec& input : profile.inputs) {
    if (!examples.contains(input.name) || !is_numeric(input.facts.type)) continue;
    std::ranges::copy_if(examples.at(input.name), std::back_inserter(input.examples), [&](const Tensor& example) {
      if (example.count() == 0 || example.rank() == 0) return example.count() > 0;
      if (example.rank() != input.facts.rank()) return false;
      const Dim width = input.facts.shape->back();
      return example.rank() == 4 || !is_float(input.facts.type) || !width.is_constant() ||
             width == example.dims().back();
    });
  }
}

InputProfile profile_inputs(const Model& model, const Inference& inference) {
  InputProfile profile;
  for (const Value* input : model.graph->inputs()) {
    if (input->sparse_initializer) continue;
    if (!input->facts.other_type.empty()) {
      add_container(*input, profile);
      continue;
    }
    InputSpec& spec = profile.inputs.emplace_back(input->name, input->facts);
    if (input->initializer) spec.default_value = input->initializer->tensor;
    const InputUsage usage = usage_of(*input);
    spec.limits = usage.limits;
    spec.categories = categories_of(*input);
    if (usage.is_mask) spec.role = InputSpec::Role::Mask;
    if (!usage.limits.empty())
      spec.role = usage.may_be_negative ? InputSpec::Role::SignedIndices : InputSpec::Role::Indices;
  }
  add_constraints(profile, inference.relations().constraints());
  obey(profile, assumptions_of(model));
  profile_signals(model, profile);
  profile_work(model, profile);
  guess_mask_lengths(model, profile);
  restate_demands(model, inference, profile);
  // This kernel counts the ones in a mask, and means nothing with holes in it.
  for_each_node(*model.graph, [&](const Node& node) {
    if (node.is(grouped_attention) && profile.promise.masks.empty())
      profile.promise = {Padding::None, padding_masks(*model.graph)};
  });
  return profile;
}

}  // namespace onnxsmith
