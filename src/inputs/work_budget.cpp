#include "inputs/work_budget.h"

#include <algorithm>

#include "analysis/statistics.h"
#include "inputs/assumed_inputs.h"
#include "ops/traits.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

/// The open sizes that may shrink, each with the least that still shows what the model does.
SizeValues croppable_sizes(const InputProfile& profile) {
  constexpr int64_t smallest_picture = 16;
  constexpr int64_t shortest_signal = 16000;
  SizeValues least;
  for (const InputSpec& input : profile.inputs) {
    const Dims shape = input.facts.shape.value_or(Dims{});
    if (shape.size() == 4 && input.role == InputSpec::Role::Values) {
      // A cache has only one open axis beside the batch.
      const size_t first = shape[3].is_constant() ? 1 : 2;
      if (shape[first].is_constant() || shape[first + 1].is_constant()) continue;
      least[shape[first]] = least[shape[first + 1]] = smallest_picture;
    } else if (!shape.empty() && is_float(input.facts.type) && !shape.back().is_constant()) {
      least.emplace(shape.back(), shortest_signal);
    }
  }
  // A length that is fed would no longer fit.
  for (const InputSpec& input : profile.inputs) {
    if (input.role == InputSpec::Role::Lengths) least.erase(input.limits[0]);
  }
  return least;
}

}  // namespace

void profile_work(const Model& model, InputProfile& profile) {
  profile.parameters = take_statistics(model).parameters;
  for (const Node& node : *model.graph) {
    const Flops own = count_flops(node);
    if (own.total != 0) profile.flops.push_back(own.total);
    if (own.uncounted_nodes > 0 && (applies_weights(node) || node.is("ConvInteger"))) profile.has_computed_sizes = true;
  }
  // A speed near zero would make minutes of speech.
  for (InputSpec& input : profile.has_computed_sizes ? std::span(profile.inputs) : std::span<InputSpec>()) {
    constexpr int64_t few = 4;
    if (is_float(input.facts.type) && input.role == InputSpec::Role::Values && input.facts.rank() <= 1 &&
        input.facts.static_shape().and_then(element_count).value_or(INT64_MAX) <= few)
      input.role = InputSpec::Role::Factors;
  }
}

bool has_unknown_cost(const InputProfile& profile) {
  constexpr int64_t sizeable = 10'000'000;
  return profile.has_computed_sizes && profile.parameters >= sizeable;
}

bool is_over_budget(const InputProfile& profile, const SizeValues& sizes) {
  // A fifth of a second, or about as long as it takes to load the weights.
  constexpr int64_t least_budget = 12'000'000'000;
  constexpr int64_t flops_per_weight = 64;
  double flops = 0;
  for (const Dim each : profile.flops) flops += static_cast<double>(evaluate(each, sizes).value_or(0));
  return flops > static_cast<double>(std::max(least_budget, flops_per_weight * profile.parameters));
}

void crop_to_budget(Sample& sample, const InputProfile& profile) {
  const SizeValues whole = sizes_in(sample.feeds, profile);
  SizeValues sizes = whole;
  std::vector<Constraint> demands;
  for (const SizeDemand& demand : profile.demands) {
    if (holds(demand.constraint, whole)) demands.push_back(demand.constraint);
  }
  const SizeValues least = croppable_sizes(profile);
  while (is_over_budget(profile, sizes)) {
    SizeValues halved = sizes;
    for (auto& [symbol, size] : halved) {
      // A mask for the picture has namesakes of its sizes, or sizes that only happen to equal them.
      const auto follows = [&](const auto& each) {
        return sizes.contains(each.first) && sizes.at(each.first) == size && size >= 2 * each.second &&
               (each.first == symbol || size > 64);
      };
      // Strides that inference has missed most likely divide these.
      const int64_t step = size >= 128 ? 32 : 8;
      if (std::ranges::any_of(least, follows)) size = (size / 2 + step - 1) / step * step;
    }
    if (halved == sizes || !std::ranges::all_of(demands, [&](const Constraint& each) { return holds(each, halved); }))
      break;
    sizes = std::move(halved);
  }
  if (sizes == whole) return;
  sample.uncropped = sample.feeds;
  for (const InputSpec& input : profile.inputs) {
    const auto fed = sample.feeds.find(input.name);
    for (int64_t axis = 0; fed != sample.feeds.end() && axis < input.facts.rank(); ++axis) {
      Tensor& tensor = fed->second;
      const int64_t size = evaluate((*input.facts.shape)[axis], sizes).value_or(INT64_MAX);
      if (size < tensor.dims()[axis] && can_rearrange(tensor))
        tensor = sliced(tensor, axis, (tensor.dims()[axis] - size) / 2, size).loaded();
    }
  }
}

}  // namespace onnxsmith
