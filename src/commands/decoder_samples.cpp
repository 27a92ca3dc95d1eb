#include "commands/decoder_samples.h"

#include <algorithm>
#include <ranges>

#include "analysis/statistics.h"
#include "base/error.h"
#include "base/staging.h"
#include "compile/optimize.h"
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

/// Empty when the model cannot be run, which its check will say.
std::vector<Tensor> cache_after(const DataSet& prompt, const ModelSource& source, size_t count, const Job& job) {
  Runtime runtime(job.runtime);
  EditableModel plain(ModelFile{source.spelled_out()});
  const Values& outputs = plain.model().graph->outputs();
  CapturePlan plan{.wanted = {outputs.end() - static_cast<ptrdiff_t>(count), outputs.end()},
                   .memory = job.memory,
                   .progress = job.progress};
  plan.inputs.given = {bind_data_set(prompt, profile_inputs(plain.model(), plain.inference()))};
  std::vector<Tensor> cache;
  for (const Capture& capture : capture_values(runtime, plain.rewriter(), plan).runs) {
    for (const Value* value : plan.wanted) cache.push_back(capture.tensors.at(value));
  }
  return cache;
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

/// By a quick draft of the model, in int8 unless it is large.
std::vector<Ints> own_text(Checkpoint& checkpoint, const DecoderConfig& config, const Goal& goal, int64_t parameters) {
  constexpr int64_t most_in_int8 = 2'000'000'000;
  constexpr int64_t opset = 21;
  const Job& job = goal.job;
  const Staging scratch(job.output);
  Request request(command::import);
  request.add("input", job.input).add("output", scratch.path("draft.onnx")).add("verify", "false");
  request.add("precision", parameters > most_in_int8 ? "int4" : "int8").add("runtime", job.runtime);
  Goal draft = goal_of(request);
  draft.job.external_data = true;
  draft.quantize->included = {"*"};
  draft.quantize->takes_embeddings = true;
  const OptimizeResult made =
      optimize(draft, {.source = ModelSource{[&] { return build_decoder(checkpoint, config, {}, opset); }}});
  if (!made.failure.empty()) throw InputError(made.failure);
  EditableModel model(made.output);
  InputProfile profile = profile_inputs(model.model(), model.inference());
  std::ranges::find(profile.inputs, "input_ids", &InputSpec::name)->limits = {config.vocabulary};
  Runtime runtime(job.runtime);
  return generate_text(runtime, made.output, profile, processor_for(goal), job.memory, job.progress);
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
    for (const Ints& row : own_text(checkpoint, config, goal, parameters))
      add(inputs(Tensor::vector(row).reshaped({1, std::ssize(row)})), "its own text",
          {.is_checked = false, .is_measured = false});
  }
  const Tensor whole =
      has_data ? prompts.sets.back().tensors[0].tensor : tokens_to_check(prompts, telling + 1, config.vocabulary);
  if (!has_data) add(inputs(telling > 7 ? sliced(whole, 1, 0, 7) : whole), "", {.is_measured = false});

  const Tensor ids = sliced(whole, 0, 0, std::min<int64_t>(whole.dims()[0], 2));
  const int64_t past = std::min(telling, ids.dims()[1] - 1);
  auto cache = past < 1 ? std::vector<Tensor>{}
                        : cache_after(inputs(sliced(ids, 1, 0, past)), source, 2 * config.windows.size(), job);
  if (cache.empty()) return made;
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
