#include "commands/import_whisper.h"

#include "base/error.h"
#include "commands/import.h"
#include "commands/import_components.h"
#include "commands/import_goals.h"
#include "commands/whisper_samples.h"
#include "importers/families.h"
#include "importers/lora.h"
#include "importers/whisper_package.h"
#include "request/builder_options.h"

namespace onnxsmith {
namespace {

void check_options(const Goal& goal) {
  const Request& request = goal.request;
  const std::initializer_list<std::pair<const char*, bool>> for_text{
      {"--filename", request.has("filename")},
      {"--layout", request.has("layout")},
      {"--num-hidden-layers", request.has("num_hidden_layers")},
      {"--exclude-embeds", request.flag("exclude_embeds")},
      {"--exclude-lm-head", request.flag("exclude_lm_head")},
      {"--prune-lm-head", request.flag("prune_lm_head")},
      {"--include-hidden-states", request.flag("include_hidden_states")},
      {"--enable-cuda-graph", request.flag("enable_cuda_graph")}};
  for (const auto& [flag, is_given] : for_text) {
    if (is_given) refuse("{} is for language models, and {} holds Whisper", flag, goal.job.input.string());
  }
  if (goal.quantize && goal.quantize->has_data && goal.job.inputs.data.empty())
    refuse("Whisper is calibrated on speech; pass a folder of sounds with --data");
}

/// WhisperModel stores its tensors without the prefix that the class with a head gives them.
std::string with_model_prefix(const std::string& name) {
  return name.starts_with("encoder.") || name.starts_with("decoder.") ? "model." + name : name;
}

}  // namespace

FolderResult import_whisper(const Goal& goal, Settings& config) {
  const Job& job = goal.job;
  WhisperConfig whisper = read_whisper_config(config);
  check_options(goal);
  FolderResult result{.output = job.output, .target = std::string(goal.target.name), .is_imported = true};
  Checkpoint checkpoint = checkpoint_in(job.input);
  checkpoint.rename(with_model_prefix);
  if (whisper.ties_embeddings) tie_head(checkpoint, whisper::token_table, whisper::token_head, result.warnings);
  const auto shares_table = [&] { return checkpoint.are_tied(whisper::token_table, whisper::token_head); };
  const bool is_tied = shares_table();
  if (const Path adapter = adapter_for(job.input, goal.request.path("lora")); !adapter.empty()) {
    merge_adapter(checkpoint, adapter);
    if (is_tied && !shares_table())
      throw FileError(adapter, "it changes Whisper's tied embedding table or head; merge it with PEFT first");
  }
  const WhisperFiles files(job.input, config, whisper, result.target, builder_wishes(goal.request).runtime_config,
                           result.warnings);
  if (const auto keys = unknown_keys(config); !keys.empty())
    result.warnings.push_back(text("Whisper has no use for these keys of config.json: {}", join(keys, ", ")));
  const int64_t opset = import_opset(goal.target);
  std::vector<Component> components{
      {"encoder", whisper_encoder_file, {[&] { return build_whisper_encoder(checkpoint, whisper, opset); }}},
      {"decoder", whisper_decoder_file, {[&] { return build_whisper_decoder(checkpoint, whisper, opset); }}}};
  check_tensors(checkpoint, components);

  if (is_tied && goal.quantize) whisper.table_mean = mean_embedding(checkpoint, whisper);
  const auto staging = stage_package(goal, checkpoint.files());
  if (goal.request.flag("config_only")) {
    components.clear();
  } else if (goal.runs_model()) {
    add_whisper_samples(components[0].source, components[1].source, whisper, job);
  }
  const auto goal_of = [&](const Component& component) {
    Goal own = goal_for({component.name, staging->path() / component.file, nullptr, is_tied, true}, goal);
    if (own.quantize && component.name == "decoder") own.quantize->excluded.emplace_back("*embed_positions*");
    // It loses as much as all later layers together.
    if (own.quantize && component.name == "encoder" && has_8_bits(*own.quantize, own.target))
      own.layer_bits.insert(own.layer_bits.begin(), {{"/model/encoder/layers.0/*"}, 8, true});
    return own;
  };
  compile_components(components, goal_of, checkpoint, staging->path(), result);
  if (!result.failure.empty()) return result;
  result.copied_files = files.write(whisper, staging->path());
  result.warnings.append_range(staging->publish());
  return result;
}

}  // namespace onnxsmith
