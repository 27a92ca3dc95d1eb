#include "commands/decoder_samples.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "analysis/statistics.h"
#include "base/error.h"
#include "base/staging.h"
#include "commands/source_runs.h"
#include "execute/decoder_inputs.h"
#include "execute/editable_model.h"
#include "importers/samples.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

/// The user's tensors need only token ids.
std::vector<DataSet> stored_prompts(const Path& data, const GenaiPackage& package) {
  std::vector<DataSet> prompts;
  for (const DataSet& stored : read_data_sets(data)) {
    const auto found = stored.tensors.size() == 1 ? stored.tensors.begin()
                                                  : std::ranges::find(stored.tensors, "input_ids", &NamedTensor::name);
    const auto ids = found == stored.tensors.end() ? std::nullopt : in_element_type(found->tensor, ElementType::Int64);
    if (!ids || ids->count() == 0 || ids->rank() < 1 || ids->rank() > 2)
      throw FileError(stored.origin, "it needs integers named input_ids, with one prompt in each row");
    const auto [lowest, highest] = std::ranges::minmax(ids->integers());
    const int64_t length = ids->dims().back();
    if (lowest < 0 || highest >= package.decoder.vocabulary || length > package.decoder.rope.context)
      throw FileError(stored.origin, "its ids are outside the vocabulary, or more than the model's context");
    prompts.push_back({stored.origin, {{ids->reshaped({ids->count() / length, length})}}});
  }
  return prompts;
}

/// An adapter's tokenizer wins, since fine-tuning may add tokens and a chat template.
std::vector<Path> processor_for(const Goal& goal) {
  std::vector<Path> folders = goal.job.inputs.processor;
  if (goal.request.has("lora") && !goal.request.has("processor"))
    folders.insert(folders.begin(), goal.request.path("lora"));
  return folders;
}

/// Each set has just its token ids. There are none without data and a tokenizer.
RawSets prompts_for(const Goal& goal, const GenaiPackage& package, int64_t parameters) {
  const Path& data = goal.job.inputs.data;
  if (!data.empty() && holds_tensors(data)) return {stored_prompts(data, package)};
  RawRequest request = goal.job.inputs.raw();
  request.processor = processor_for(goal);
  if (data.empty() && !has_tokenizer(request.processor)) return {};
  const InputSpec tokens{"input_ids",
                         {ElementType::Int64, Dims{1, Dim::input_size("length")}},
                         InputSpec::Role::Indices,
                         {package.decoder.vocabulary}};
  RawSets made;
  try {
    made = prepare_raw_data(request, {.inputs = {tokens}, .parameters = parameters});
  } catch (const InputError&) {
    // Random tokens check the model as well, and its runtime has a tokenizer of its own.
    if (!data.empty()) throw;
  }
  if (made.sets.empty() && !data.empty()) throw InputError(made.unfit);
  for (DataSet& set : made.sets) {
    Tensor& ids = set.tensors.at(0).tensor;
    ids = sliced(ids, 1, 0, std::min(ids.dims()[1], package.decoder.rope.context));
  }
  return made;
}

/// By a quick draft of the model.
std::vector<Ints> own_text(Checkpoint& checkpoint, const DecoderConfig& config, const Goal& goal) {
  constexpr int64_t opset = 21;
  const Job& job = goal.job;
  const Staging scratch(job.output);
  const Path draft = scratch.path("draft.onnx");
  write_draft({[&] { return build_decoder(checkpoint, config, {}, opset); }}, draft, job);
  EditableModel model(draft);
  InputProfile profile = profile_inputs(model.model(), model.inference());
  std::ranges::find(profile.inputs, "input_ids", &InputSpec::name)->limits = {config.vocabulary};
  Runtime runtime(job.runtime);
  return generate_text(runtime, draft, profile, processor_for(goal), job.memory, job.progress);
}

/// Two rows from the texts one after the other, or else of random tokens.
Tensor tokens_to_check(const RawSets& texts, int64_t count, int64_t vocabulary) {
  Ints all;
  for (const DataSet& set : texts.sets) all.append_range(set.tensors[0].tensor.integers());
  if (all.empty()) return synthetic_tokens(2, count, vocabulary);
  Ints ids;
  for (const int64_t start : {int64_t{0}, texts.sets[0].tensors[0].tensor.count()}) {
    for (int64_t i = 0; i < count; ++i) ids.push_back(all[(start + i) % all.size()]);
  }
  return Tensor::vector(ids).reshaped({2, count});
}

}  // namespace

RawSets decoder_samples(Checkpoint& checkpoint, const GenaiPackage& package, const ModelSource& source,
                        const Goal& goal) {
  const Job& job = goal.job;
  const DecoderConfig& config = package.decoder;
  const auto inputs = [&](const Tensor& ids, const std::vector<Tensor>& cache = {}) {
    return decoder_inputs(checkpoint, config, package.interface, ids, cache);
  };
  const int64_t telling = telling_cache_length(config);
  const int64_t parameters = take_statistics(source.build()).parameters;
  const bool has_data = !job.inputs.data.empty();
  const RawSets prompts = prompts_for(goal, package, parameters);
  RawSets made{.provenance = prompts.provenance};
  const auto add = [&](DataSet set, const std::string& origin, const Portion& portion) {
    set.origin = origin;
    set.portion = portion;
    made.sets.push_back(std::move(set));
  };
  for (const DataSet& prompt : prompts.sets)
    add(inputs(prompt.tensors[0].tensor), prompt.origin, {.is_checked = has_data, .calibrates = has_data});
  if (!has_data && goal.quantize && goal.quantize->has_data) {
    for (const Ints& row : own_text(checkpoint, config, goal))
      add(inputs(Tensor::vector(row).reshaped({1, std::ssize(row)})), "its own text",
          {.is_checked = false, .is_measured = false});
  }
  const Tensor whole =
      has_data ? prompts.sets.back().tensors[0].tensor : tokens_to_check(prompts, telling + 1, config.vocabulary);
  if (!has_data) add(inputs(telling > 7 ? sliced(whole, 1, 0, 7) : whole), "", {.is_measured = false});

  const Tensor ids = sliced(whole, 0, 0, std::min<int64_t>(whole.dims()[0], 2));
  const int64_t past = std::min(telling, ids.dims()[1] - 1);
  if (past < 1) return made;
  const auto runs = last_outputs(source, std::array{inputs(sliced(ids, 1, 0, past))}, 2 * config.windows.size(), job);
  if (runs.empty()) return made;
  std::vector<Tensor> cache = runs[0];
  const Portion step{.is_measured = false, .is_step = true};
  add(inputs(sliced(ids, 1, past, 1), cache), "", step);
  const Tensor first = sliced(ids, 0, 0, 1);
  for (Tensor& each : cache) each = sliced(each, 0, 0, 1);
  add(inputs(sliced(first, 1, past, 1), cache), "",
      {.items = 1, .is_checked = false, .calibrates = false, .is_measured = false, .is_step = true});
  if (past < 3) return made;
  // Several new positions after a cache, which GroupQueryAttention takes for one batch entry only.
  for (Tensor& each : cache) each = sliced(each, 2, 0, past - 2);
  add(inputs(sliced(first, 1, past - 2, 3), cache), "", step);
  return made;
}

}  // namespace onnxsmith
