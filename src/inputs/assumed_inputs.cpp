#include "inputs/assumed_inputs.h"

#include <ranges>

namespace onnxsmith {
namespace {

std::optional<Dim> size_of(const InputAxis& axis, const InputProfile& profile) {
  const auto input = std::ranges::find(profile.inputs, axis.input, &InputSpec::name);
  if (input == profile.inputs.end() || axis.axis >= input->facts.rank()) return std::nullopt;
  return (*input->facts.shape)[axis.axis];
}

std::optional<int64_t> size_of(const InputAxis& axis, const Feeds& feeds) {
  const auto feed = feeds.find(axis.input);
  if (feed == feeds.end() || axis.axis >= feed->second.rank()) return std::nullopt;
  return feed->second.dims()[axis.axis];
}

bool keeps_promise(const Tensor& mask, Padding padding) {
  if (mask.rank() == 0 || mask.count() == 0 || !is_numeric(mask.type())) return true;
  return std::ranges::all_of(mask.doubles() | std::views::chunk(mask.dims().back()), [&](const auto& row) {
    const auto rest = row | std::views::drop_while([](double x) { return x == 1; });
    return std::ranges::all_of(auto(rest), [&](double x) { return x == 0 && padding == Padding::Right; });
  });
}

bool is_among(const SizeSets& sets, const SizeValues& values) {
  return std::ranges::any_of(sets, [&](const SizeSet& set) {
    return std::ranges::all_of(
        values, [&](const auto& entry) { return size_in(entry.first, set).value_or(entry.second) == entry.second; });
  });
}

/// The profile knows how long a mask is that covers a cache and the new positions.
bool covers_cache(const std::string& mask, const InputProfile& profile, const Feeds& feeds) {
  const auto length = size_of({mask, 1}, profile);
  const SizeValues values = sizes_in(feeds, profile);
  return std::ranges::all_of(profile.demands, [&](const SizeDemand& demand) {
    if (!demand.is_guess || demand.when != SizeDemand::When::Always || demand.constraint.left != length) return true;
    return evaluate(demand.constraint.left, values) == evaluate(demand.constraint.right, values);
  });
}

}  // namespace

SizeValues sizes_in(const Feeds& feeds, const InputProfile& profile) {
  SizeValues values;
  for (const InputSpec& input : profile.inputs) {
    for (int64_t axis = 0; axis < input.facts.rank(); ++axis) {
      const Dim dim = (*input.facts.shape)[axis];
      if (const auto size = size_of({input.name, axis}, feeds); size && !dim.is_constant()) values[dim] = *size;
    }
  }
  return values;
}

void obey(InputProfile& profile, const Assumptions& assumptions) {
  const auto demand = [&](Dim left, Dim right) { profile.demands.push_back({{Constraint::Kind::Equal, left, right}}); };
  profile.promise = strictest(profile.promise, assumptions.promise);
  if (profile.size_sets.empty()) profile.size_sets = assumptions.size_sets;
  for (InputSpec& input : profile.inputs) {
    // Fused operators may hide that an input is a mask.
    if (assumptions.promise.of(input.name) != Padding::Any) input.role = InputSpec::Role::Mask;
  }
  for (const AxisTie& tie : assumptions.ties) {
    const auto size = size_of(tie.axis, profile);
    const auto other = size_of(tie.equals, profile);
    if (size && other && size != other) demand(tie.or_one ? broadcast(*size, *other) : *size, *other);
  }
  if (!assumptions.decoding) return;
  const auto batch = size_of(assumptions.decoding->batch, profile);
  const auto positions = size_of(assumptions.decoding->positions, profile);
  if (batch && positions && size_of(assumptions.decoding->cache, profile) != 0)
    demand((*batch - 1) * (*positions - 1), 0);
}

bool satisfies(const Feeds& feeds, const AxisTie& tie) {
  const auto size = size_of(tie.axis, feeds);
  const auto other = size_of(tie.equals, feeds);
  return !size || !other || size == other || (tie.or_one && size == 1);
}

std::vector<std::string> violations(const Sample& sample, const InputProfile& profile, const Assumptions& assumptions) {
  const Feeds& feeds = sample.feeds;
  std::vector<std::string> broken;
  for (const std::string& mask : assumptions.promise.masks) {
    const Padding padding = assumptions.promise.padding;
    if (feeds.contains(mask) && !(keeps_promise(feeds.at(mask), padding) && covers_cache(mask, profile, feeds)))
      broken.append_range(Assumptions{{padding, {mask}}}.describe());
  }
  for (const AxisTie& tie : assumptions.ties) {
    if (!tie.in_branch && !satisfies(feeds, tie)) broken.push_back(describe(tie));
  }
  if (!assumptions.size_sets.empty() && !is_among(assumptions.size_sets, sizes_in(feeds, profile)))
    broken.append_range(Assumptions{.size_sets = assumptions.size_sets}.describe());
  if (const auto& limit = assumptions.decoding; limit && size_of(limit->cache, feeds) > 0 &&
                                                size_of(limit->batch, feeds) > 1 &&
                                                size_of(limit->positions, feeds) > 1)
    broken.emplace_back(decoding_statement);
  return broken;
}

}  // namespace onnxsmith
