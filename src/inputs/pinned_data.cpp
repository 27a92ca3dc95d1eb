#include "inputs/pinned_data.h"

#include <algorithm>

#include "base/error.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

InputProfile with_open_sizes(InputProfile profile, size_t axes) {
  for (InputSpec& input : profile.inputs) {
    for (size_t axis = 0; input.facts.shape && axis < std::min(axes, input.facts.shape->size()); ++axis)
      (*input.facts.shape)[axis] = Dim::unknown_size();
  }
  return profile;
}

/// The last batch is filled up from the start. Empty unless the misfits have one number of rows, and want one.
std::vector<Sample> in_batches(const Sample& sample, const InputProfile& profile) {
  std::vector<std::string> names;
  std::pair<int64_t, int64_t> sizes;
  for (const InputSpec& input : profile.inputs) {
    const auto fed = sample.feeds.find(input.name);
    if (fed == sample.feeds.end() || input.facts.rank() < 1) continue;
    const std::pair own(fed->second.dims()[0], input.facts.shape->front().constant().value_or(fed->second.dims()[0]));
    if (own.first == own.second) continue;
    if ((!names.empty() && own != sizes) || std::min(own.first, own.second) < 1 || !can_rearrange(fed->second))
      return {};
    sizes = own;
    names.push_back(input.name);
  }
  // The first axis of a lone vector is more likely time.
  const auto has_rows = [&](const std::string& name) { return sample.feeds.at(name).rank() > 1; };
  if (std::ranges::none_of(names, has_rows)) return {};
  const auto [rows, batch] = sizes;
  std::vector<Sample> batches;
  for (int64_t first = 0; first < rows; first += batch) {
    Sample& part = batches.emplace_back(sample);
    for (const std::string& name : names) {
      std::vector<Tensor> picked;
      for (int64_t row = first; row < first + batch; ++row)
        picked.push_back(sliced(sample.feeds.at(name), 0, row % rows, 1));
      part.feeds[name] = concatenated(picked, 0);
    }
  }
  return batches;
}

}  // namespace

std::vector<Sample> bind_to_pinned(const std::vector<DataSet>& sets, const InputProfile& profile,
                                   std::vector<std::string>& warnings) {
  const InputProfile any_batch = with_open_sizes(profile, 1);
  const InputProfile any_size = with_open_sizes(profile, SIZE_MAX);
  std::vector<Sample> samples;
  std::vector<std::string> misfits;
  Spill spill(data_in_memory);
  const auto try_to_bind = [](const DataSet& set, const InputProfile& to, std::string& fault) -> std::optional<Sample> {
    try {
      return bind_data_set(set, to);
    } catch (const InputError& error) {
      if (fault.empty()) fault = error.what();
      return std::nullopt;
    }
  };
  for (const DataSet& set : sets) {
    std::string fault;
    std::vector<Sample> found;
    if (const auto whole = try_to_bind(set, profile, fault)) {
      found = {*whole};
    } else if (const auto rows = try_to_bind(set, any_batch, fault)) {
      found = in_batches(*rows, profile);
    } else {
      bind_data_set(set, any_size);  // refuses any other fault
    }
    if (found.empty()) misfits.push_back(fault);
    for (Sample& sample : found) {
      for (auto& [name, tensor] : sample.feeds) tensor = spill.store(tensor);
      samples.push_back(std::move(sample));
    }
  }
  if (samples.empty() && !misfits.empty()) throw InputError(misfits[0]);
  if (!misfits.empty())
    warnings.push_back(text("{} of {} input sets have other sizes than are pinned, and are left out. The first is {}",
                            misfits.size(), sets.size(), misfits[0]));
  return samples;
}

}  // namespace onnxsmith
