#include "execute/generation.h"

#include <algorithm>

#include "base/text.h"
#include "inputs/raw_data.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

/// ".0.key" for both "past_key_values.0.key" and "present.0.key"; empty for a name that is not `tense`'s.
std::string cache_key(std::string_view name, std::string_view tense) {
  if (!name.starts_with(tense)) return "";
  name.remove_prefix(tense.size());
  if (constexpr std::string_view both = "_key_values"; name.starts_with(both)) name.remove_prefix(both.size());
  return "cache" + std::string(name);
}

Tensor empty_cache(const InputSpec& input, int64_t batch) {
  Ints dims;
  bool has_batch = false;
  for (const Dim dim : input.facts.shape.value_or(Dims{}))
    dims.push_back(dim.is_constant() ? *dim.constant() : (std::exchange(has_batch, true) ? 0 : batch));
  // The batch may be fixed, and only the length open.
  if (std::ranges::none_of(dims, [](int64_t size) { return size == 0; }) && has_batch)
    dims.at(std::ranges::find_if_not(*input.facts.shape, &Dim::is_constant) - input.facts.shape->begin()) = 0;
  return Tensor::filled(input.facts.type, dims, 0);
}

Feeds step_feeds(const InputProfile& profile, const Tensor& ids, int64_t past, const Feeds& cache, const Feeds& held) {
  const int64_t batch = ids.dims().at(0);
  const int64_t count = ids.dims().at(1);
  Ints positions(ids.count());
  for (int64_t i = 0; i < ids.count(); ++i) positions[i] = past + i % count;
  Feeds feeds;
  for (const InputSpec& input : profile.inputs) {
    const std::string& name = input.name;
    const ElementType type = input.facts.type;
    if (held.contains(name)) {
      feeds[name] = held.at(name);
    } else if (const std::string key = cache_key(name, "past"); !key.empty()) {
      feeds[name] = cache.contains(key) ? cache.at(key) : empty_cache(input, batch);
    } else if (name == "input_ids") {
      feeds[name] = Tensor::from_integers(type, ids.dims(), ids.integers());
    } else if (name == "attention_mask") {
      feeds[name] = Tensor::filled(type, {batch, past + count}, 1);
    } else if (name == "position_ids") {
      feeds[name] = Tensor::from_integers(type, ids.dims(), positions);
    } else if (name == "cache_position") {
      feeds[name] = Tensor::from_integers(type, {count}, std::span(positions).first(count));
    } else if (name == "use_cache_branch") {
      feeds[name] = Tensor::filled(type, Ints(std::max<int64_t>(input.facts.rank(), 0), 1), past > 0 ? 1 : 0);
    }
  }
  return feeds;
}

}  // namespace

bool takes_cache(const InputProfile& profile) {
  return std::ranges::any_of(profile.inputs, [](const InputSpec& input) { return input.name.starts_with("past"); });
}

bool follows_encoder(const InputProfile& profile) {
  const auto is_encoded = [](const InputSpec& input) {
    return input.name == "encoder_hidden_states" ||
           (input.name.starts_with("past") && input.name.contains(".encoder."));
  };
  return std::ranges::contains(profile.inputs, "input_ids", &InputSpec::name) &&
         std::ranges::any_of(profile.inputs, is_encoded);
}

Feeds prompt_feeds(const InputProfile& profile, const Tensor& ids, const Feeds& held) {
  return step_feeds(profile, ids, 0, {}, held);
}

Json generation_settings(const std::vector<Path>& processor) {
  const auto files = processor_files(processor);
  Json settings = Json::object();
  for (const char* name : {"config.json", "generation_config.json"}) {
    if (files.contains(name)) settings.merge_patch(read_json_object(files.at(name)));
  }
  return settings;
}

Ints end_tokens(const Json& settings) {
  Ints ends;
  for (const Json& id : settings.value("eos_token_id", Json())) {
    if (id.is_number_integer()) ends.push_back(id);
  }
  return ends;
}

Tensor token_column(const Ints& ids) { return Tensor::vector(ids).reshaped({std::ssize(ids), 1}); }

Feeds Generation::feeds_for(const Tensor& ids, const InputProfile& decoder) const {
  return step_feeds(decoder, ids, length_, cache_, held_);
}

std::vector<std::vector<float>> Generation::append(const Tensor& ids) {
  const bool has_cache = takes_cache(later_.profile);
  if (!has_cache) tokens_ = (tokens_ ? concatenated({*tokens_, ids}, 1) : ids).loaded();
  const Feeds feeds = has_cache ? feeds_for(ids, next().profile) : prompt_feeds(first_.profile, *tokens_, held_);
  const std::vector<Output> outputs = next().model.run({&feeds, 1}).at(0);
  for (const Output& output : outputs) {
    const std::string key = cache_key(output.name, "present");
    // A merged decoder gives the encoder's part only in its first step.
    if (!key.empty() && !output.tensors.empty() && (length_ == 0 || !key.contains(".encoder.")))
      cache_[key] = output.tensors[0];
  }
  length_ += ids.dims()[1];
  const auto named = std::ranges::find(outputs, "logits", &Output::name);
  const Tensor& logits = (named == outputs.end() ? outputs.at(0) : *named).tensors.at(0);
  if (logits.rank() != 3 || logits.dims()[0] != ids.dims()[0] || logits.count() == 0 ||
      !has_float_kernels(logits.type()))
    throw RunError("it gives no logits for each position");
  const int64_t width = logits.dims()[2];
  std::vector rows(ids.dims()[0], std::vector<float>(width));
  for (size_t row = 0; row < rows.size(); ++row) {
    converted(logits, ElementType::Float)
        .read(((row + 1) * logits.dims()[1] - 1) * width * sizeof(float), std::as_writable_bytes(std::span(rows[row])));
  }
  return rows;
}

}  // namespace onnxsmith
