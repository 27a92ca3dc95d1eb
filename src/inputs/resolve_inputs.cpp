#include "inputs/resolve_inputs.h"

#include <algorithm>

#include "base/error.h"
#include "base/links.h"
#include "inputs/pinned_data.h"
#include "inputs/work_budget.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

using Purpose = InputRequest::Purpose;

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

std::vector<Sample> having(const std::vector<Sample>& samples, auto wanted) {
  return samples | std::views::filter([&](const Sample& each) { return std::invoke(wanted, each.portion); }) |
         std::ranges::to<std::vector>();
}

/// Checking takes several runs and holds the outputs, so it gets a few sets only, and those that calibration has not
/// seen where there are enough to spare some.
void deal(std::vector<Sample> all, Purpose purpose, InputSource& inputs) {
  const bool is_raw = !inputs.provenance.kind.empty();
  const bool quantizes = purpose == Purpose::Quantizing;
  const auto is_shared = [](const Portion& each) { return each.calibrates && each.is_measured; };
  const auto shared = std::ranges::count_if(all, is_shared, &Sample::portion);
  constexpr int64_t few = 4;
  for (int64_t place = 0; Sample& sample : all) {
    if (!is_shared(sample.portion)) continue;
    // Files are often in the order of their classes.
    const bool is_spared =
        is_raw ? shared >= 2 * few && place % few == few - 1 : shared >= 4 * few && place >= shared - few;
    sample.portion.calibrates = !quantizes || !is_spared;
    ++place;
  }
  inputs.calibration = having(all, &Portion::calibrates);
  inputs.measured = having(all, &Portion::is_measured);
  for (const Sample& each : having(all, [](const Portion& own) { return own.is_step && own.items == 1; }))
    inputs.step = each;
  inputs.given = having(all, &Portion::is_checked);
  if (!quantizes && (purpose != Purpose::Rewriting || !is_raw)) return;
  const auto steps = having(inputs.given, &Portion::is_step);
  std::erase_if(inputs.given, [](const Sample& each) { return each.portion.is_step; });
  std::ranges::stable_partition(inputs.given, &Portion::calibrates, &Sample::portion);
  const auto keep_last = [](std::vector<Sample> some, int64_t most) {
    return std::vector(some.end() - std::min(std::ssize(some), most), some.end());
  };
  inputs.given = keep_last(inputs.given, quantizes ? few : 2 * few);
  inputs.given.append_range(keep_last(steps, 2));
}

RawSets users_data(const InputRequest& request, const InputProfile& profile) {
  if (holds_tensors(request.data)) return {read_data_sets(request.data), {.processor = request.processor}};
  RawSets made = prepare_raw_data(request.raw(), profile);
  if (made.sets.empty()) throw InputError(made.unfit);
  return made;
}

/// Random tokens say little of what a model loses. They still find more wrong rewrites, with their odd masks.
void add_built_in_texts(const InputRequest& request, InputSource& inputs) {
  const auto takes_tokens = [](const InputSpec& input) {
    return is_integer(input.facts.type) && !input.limits.empty();
  };
  if (request.purpose < Purpose::Comparing || !request.size_sets.empty() || !inputs.profile.size_sets.empty() ||
      std::ranges::none_of(inputs.profile.inputs, takes_tokens) || !has_tokenizer(request.processor))
    return;
  try {
    const RawSets made = prepare_raw_data(request.raw(), inputs.profile);
    if (request.names_processor && made.sets.empty()) throw InputError(made.unfit);
    std::vector<Sample> texts = bound(made.sets, inputs.profile);
    const auto keeps_promise = [&](const Sample& sample) {
      return std::ranges::none_of(inputs.profile.inputs, [&](const InputSpec& input) {
        return input.role == InputSpec::Role::Mask && std::ranges::contains(sample.feeds.at(input.name).doubles(), 0);
      });
    };
    if (texts.empty() || (!request.may_pad && !std::ranges::all_of(texts, keeps_promise))) return;
    const bool is_quantized = request.purpose == Purpose::Quantizing || request.also == InputRequest::Also::Resized;
    if (inputs.given.empty()) {
      inputs.origin = InputSource::Origin::BuiltIn;
      inputs.adds_synthetic = !is_quantized;
    }
    inputs.provenance = made.provenance;
    for (Sample& sample : inputs.measured = texts) sample.portion.calibrates = false;
    inputs.given.append_range(texts | std::views::take(is_quantized ? 4 : 2));
  } catch (const InputError& error) {
    inputs.warnings.push_back(text("its tokenizer cannot be used, so it is not run on texts: {}", error.what()));
  }
}

}  // namespace

RawRequest InputRequest::raw() const {
  return {
      data, processor, pixels, purpose == Purpose::Running, may_pad, size_sets.empty() ? SizeSet{} : size_sets.back()};
}

Path samples_beside(const Path& model) {
  Path folder = Path(model).replace_extension(".samples");
  refuse_outside_links(folder, model.parent_path());
  return folder;
}

InputSource resolve_inputs(InputRequest request, InputProfile profile, uint64_t weight_bytes) {
  constexpr uint64_t large_model = uint64_t{256} << 20U;
  using enum InputSource::Origin;
  request.may_pad = request.may_pad && profile.promise.padding != Padding::None;
  const int sets = weight_bytes < large_model && !has_unknown_cost(profile) ? 3 : 2;
  InputSource inputs{.profile = std::move(profile), .synthetic_sets = sets};
  if (request.built || !request.data.empty()) {
    const RawSets made = request.built ? *request.built : users_data(request, inputs.profile);
    inputs.provenance = made.provenance;
    inputs.warnings = made.provenance.warnings;
    const bool may_misfit =
        request.is_pinned && !request.built && made.provenance.kind.empty() && request.purpose != Purpose::Running;
    deal(may_misfit ? bind_to_pinned(made.sets, inputs.profile, inputs.warnings) : bound(made.sets, inputs.profile),
         request.purpose, inputs);
    inputs.origin = !request.data.empty() ? Real : (made.provenance.is_built_in ? BuiltIn : Synthetic);
    if (inputs.origin == Synthetic) inputs.measured.clear();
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
  inputs.calibration = inputs.given;
  add_built_in_texts(request, inputs);
  return inputs;
}

}  // namespace onnxsmith
