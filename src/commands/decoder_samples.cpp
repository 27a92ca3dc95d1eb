#include "commands/decoder_samples.h"

#include <algorithm>

#include "base/error.h"
#include "execute/editable_model.h"
#include "importers/sample_text.h"
#include "importers/samples.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

/// The user's data needs only token ids.
std::vector<NamedTensor> prompts_in(const Path& data, const GenaiPackage& package) {
  std::vector<NamedTensor> prompts;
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
    prompts.push_back({ids->reshaped({ids->count() / length, length}), stored.origin});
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

}  // namespace

std::vector<DataSet> decoder_samples(Checkpoint& checkpoint, const GenaiPackage& package, const ModelSource& source,
                                     const Job& job) {
  const DecoderConfig& config = package.decoder;
  const auto inputs = [&](const Tensor& ids, const std::vector<Tensor>& cache = {}) {
    return decoder_inputs(checkpoint, config, package.interface, ids, cache);
  };
  const int64_t telling = telling_cache_length(config);
  auto prompts = job.inputs.data.empty() ? std::vector<NamedTensor>(1) : prompts_in(job.inputs.data, package);
  if (job.inputs.data.empty()) {
    prompts[0].tensor = sample_text(job.input / "tokenizer.json", 2, telling + 1, config.vocabulary)
                            .value_or(synthetic_tokens(2, telling + 1, config.vocabulary));
  }
  std::vector<DataSet> sets;
  for (const NamedTensor& prompt : prompts) {
    const bool is_cut = job.inputs.data.empty() && telling > 7;
    sets.emplace_back(inputs(is_cut ? sliced(prompt.tensor, 1, 0, 7) : prompt.tensor)).origin = prompt.name;
  }
  const Tensor ids = sliced(prompts.back().tensor, 0, 0, std::min<int64_t>(prompts.back().tensor.dims()[0], 2));
  const int64_t past = std::min(telling, ids.dims()[1] - 1);
  auto cache = past < 1 ? std::vector<Tensor>{}
                        : cache_after(inputs(sliced(ids, 1, 0, past)), source, 2 * config.windows.size(), job);
  if (cache.empty()) return sets;
  sets.push_back(inputs(sliced(ids, 1, past, 1), cache));
  if (past < 3) return sets;
  // Several new positions after a cache, which GroupQueryAttention takes for one batch entry only.
  for (Tensor& each : cache) each = sliced(sliced(each, 0, 0, 1), 2, 0, past - 2);
  sets.push_back(inputs(sliced(sliced(ids, 0, 0, 1), 1, past - 2, 3), cache));
  return sets;
}

}  // namespace onnxsmith
