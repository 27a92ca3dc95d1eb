#include "inputs/resolve_inputs.h"

#include <algorithm>

#include "base/error.h"
#include "base/links.h"
#include "inputs/work_budget.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

std::vector<Sample> bound(const std::vector<DataSet>& sets, const InputProfile& profile) {
  std::vector<Sample> samples;
  Spill spill(data_in_memory);
  for (const DataSet& set : sets) {
    for (auto& [name, tensor] : samples.emplace_back(bind_data_set(set, profile)).feeds) tensor = spill.store(tensor);
  }
  return samples;
}

std::vector<DataSet> read_samples(const std::vector<Path>& folders, const auto& new_name) {
  std::vector<DataSet> sets;
  for (const Path& folder : folders) {
    if (std::filesystem::is_directory(folder)) sets.append_range(read_data_sets(folder));
  }
  for (DataSet& set : sets) {
    for (NamedTensor& each : set.tensors) each.name = new_name(each.name);
  }
  return sets;
}

}  // namespace

Path samples_beside(const Path& model) {
  Path folder = Path(model).replace_extension(".samples");
  refuse_outside_links(folder, model.parent_path());
  return folder;
}

InputSource resolve_inputs(const InputRequest& request, InputProfile profile, uint64_t weight_bytes) {
  constexpr uint64_t large_model = uint64_t{256} << 20U;
  using enum InputSource::Origin;
  const int sets = weight_bytes < large_model && !has_unknown_cost(profile) ? 3 : 2;
  InputSource inputs{.profile = std::move(profile), .synthetic_sets = sets};
  if (request.built || !request.data.empty()) {
    inputs.given = bound(request.built ? *request.built : read_data_sets(request.data, request.pixels), inputs.profile);
    inputs.origin = request.data.empty() ? Synthetic : Real;
    inputs.path = request.data;
    return inputs;
  }

  const auto new_name = [&](const std::string& name) {
    return request.renamed.contains(name) ? request.renamed.at(name) : name;
  };
  using Also = InputRequest::Also;
  std::vector<DataSet> samples;
  try {
    const std::vector<Path> folders =
        request.samples.empty() ? std::vector{samples_beside(request.model)} : request.samples;
    samples = read_samples(folders, new_name);
    if (!samples.empty()) inputs.path = folders[0];
    inputs.given = bound(samples, inputs.profile);
  } catch (const InputError& error) {
    if (samples.empty() && request.also == Also::Nothing) throw;
    if (samples.empty() || !request.is_pinned)
      inputs.warnings.push_back(
          text("its samples do not fit its inputs, so some or all inputs are synthetic: {}", error.what()));
  }
  inputs.adds_synthetic = !inputs.given.empty() && request.also != Also::Nothing;

  Examples examples;
  for (const auto& [name, tensors] : samples.empty() && request.neighbours ? request.neighbours() : Examples{})
    examples[new_name(name)] = tensors;
  if (!inputs.given.empty() && request.also != Also::Resized) samples.clear();
  for (const DataSet& set : samples) {
    for (const NamedTensor& each : set.tensors) examples[each.name].push_back(each.tensor);
  }
  add_examples(inputs.profile, examples);
  const auto has_examples = [](const InputSpec& input) { return !input.examples.empty(); };
  if (std::ranges::any_of(inputs.profile.inputs, has_examples)) inputs.origin = Adapted;
  if (!inputs.given.empty()) inputs.origin = Real;
  return inputs;
}

}  // namespace onnxsmith
