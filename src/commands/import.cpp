#include "commands/import.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/links.h"
#include "commands/builder_layers.h"
#include "commands/decoder_samples.h"
#include "commands/import_components.h"
#include "commands/import_goals.h"
#include "commands/import_whisper.h"
#include "commands/transformers_js.h"
#include "importers/genai_package.h"
#include "importers/gguf_checkpoint.h"
#include "importers/lora.h"
#include "importers/whisper.h"
#include "passes/lower/decoder_forms.h"
#include "publish/destination.h"
#include "publish/staged_folder.h"
#include "request/builder_options.h"
#include "tensor/coded_ops.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

Settings read_config(const Path& folder) {
  if (!fs::exists(folder)) throw FileError(folder, "there is no such folder");
  if (is_gguf(folder)) return GgufCheckpoint(folder).config();
  if (!fs::is_directory(folder))
    throw FileError(folder,
                    "is a file, but not in GGUF; name the folder that holds config.json and the .safetensors files");
  for (const Path& file : fs::directory_iterator(folder)) {
    if (file.extension() == ".gguf" && !fs::exists(folder / "config.json"))
      throw FileError(file, "to import a GGUF file, name it instead of its folder");
  }
  if (!fs::exists(folder / "config.json") && fs::exists(folder / "adapter_config.json"))
    throw FileError(folder, "holds only an adapter; name its base model, and pass this folder with --lora");
  return Settings(folder / "config.json");
}

/// An embedding table that comes in blocks would grow eightfold in floats.
void keep_table_quantized(Goal& goal) {
  if (goal.quantize && goal.quantize->takes_products && !goal.quantize->is_standard && goal.target.kernel(lookup_kind))
    goal.quantize->added_nodes.emplace_back("/model/embed_tokens/Gather");
}

Limits attention_limits(const Target& target) {
  const Kernel* kernel = target.kernel("com.microsoft::GroupQueryAttention");
  return kernel ? kernel->limits : Limits{};
}

/// For a kernel without a window. Up to the window's length there is no difference.
void limit_to_window(DecoderConfig& decoder, std::vector<std::string>& warnings) {
  const int64_t window = std::ranges::max(decoder.windows);
  if (window == 0) return;
  warnings.push_back(text("this target has no sliding window, so the context is limited to its {} positions", window));
  decoder.rope.context = window;
  std::ranges::fill(decoder.windows, 0);
}

std::vector<Component> components_of(Checkpoint& checkpoint, const GenaiPackage& package, const Target& target) {
  const int64_t opset = import_opset(target);
  const DecoderConfig& decoder = package.decoder;
  std::vector<Component> all;
  if (package.vision) {
    all.push_back({"vision",
                   vision_file,
                   {[&, opset] { return build_vision(checkpoint, *package.vision, decoder.width, opset); },
                    {vision_samples(*package.vision)}}});
    all.push_back({"embedding",
                   embedding_file,
                   {[&, opset] { return build_embedding(checkpoint, decoder, opset); }, {embedding_samples(decoder)}}});
  }
  all.push_back({package.vision ? "text" : "decoder", package.decoder_file, {[&, opset] {
                   return build_decoder(checkpoint, decoder, package.interface, opset);
                 }}});
  check_tensors(checkpoint, all);
  return all;
}

GenaiPackage plan_package(const Goal& goal, Settings& config) {
  const Request& request = goal.request;
  GenaiPackage package{read_decoder_config(config)};
  check_import_options(goal, package.decoder);
  package.decoder.attention.keeps_projections_apart = needs_projections_apart(goal);
  package.runtime_config = builder_wishes(request).runtime_config;
  const bool sees = package.decoder.family.has_vision;
  package.provider = goal.target.name;
  package.captures_graph = request.flag("enable_cuda_graph");
  const Attention& attention = package.decoder.attention;
  package.shares_cache_buffer =
      has_grouped_form(goal.target, goal.precision.float_type(),
                       {package.decoder.head_size, attention.softcap != 0, attention.has_sinks});
  package.interface = {.takes_embeddings = request.flag("exclude_embeds") || sees,
                       .takes_positions = !attention_limits(goal.target).has_rotary ||
                                          (request.flag("enable_cuda_graph") && package.decoder.rope.long_angles),
                       .compacts_cache = package.shares_cache_buffer,
                       .is_for_cpu = goal.target.provider.empty(),
                       .gives_logits = !request.flag("exclude_lm_head"),
                       .gives_last_logits_only = request.flag("prune_lm_head"),
                       .gives_hidden_states = request.flag("exclude_lm_head") || request.flag("include_hidden_states")};
  package.decoder_file =
      request.word("filename").empty() ? (sees ? vision_text_file : "model.onnx") : request.word("filename");
  return package;
}

}  // namespace

Request with_builders_weights(Request request) {
  if (request.has("weights") || !is_float_precision(request.word("precision"))) return request;
  Settings config = read_config(request.path("input"));
  if (is_whisper(config)) return request.add("weights", "float");
  config = wrapped_text_config(config).value_or(config);
  return request.add("weights", family_of(config).has_vision ? "int4" : "float");
}

std::unique_ptr<StagedFolder> stage_package(const Goal& goal, std::vector<Path> sources) {
  const Job& job = goal.job;
  const Path input = fs::is_directory(job.input) ? job.input / "config.json" : job.input;
  sources.append_range(std::array{input, goal.request.path("lora"), job.inputs.data});
  const auto is_own = [for_js = goal.request.has("layout")](const std::string& name) {
    return is_package_file(name) || (for_js && (name == "onnx" || name == "config.json"));
  };
  return std::make_unique<StagedFolder>(
      check_folder_destination(job.output, job, sources, is_own),
      StagedFolder::Options{"import", publishing_of(job), is_package_file, goal.request.flag("config_only")});
}

FolderResult import_checkpoint(const Goal& asked) {
  Goal goal = asked;
  const Job& job = goal.job;
  const Request& request = goal.request;
  const Path lora = request.path("lora");
  const bool only_configures = request.flag("config_only");
  for (const Path& source : {job.input, lora}) {
    if (fs::is_directory(source)) refuse_outside_links(source, source, 1);
  }
  const auto gguf = is_gguf(job.input) ? std::optional<GgufCheckpoint>(job.input) : std::nullopt;
  Settings config = gguf ? gguf->config() : read_config(job.input);
  if (is_whisper(config)) return import_whisper(goal, config);
  const std::optional<Settings> wrapped = wrapped_text_config(config);
  if ((wrapped || gguf) && request.has("layout"))
    refuse("--layout transformers.js needs the config.json of a model that takes only text");
  if (wrapped) config = *wrapped;
  GenaiPackage package = plan_package(goal, config);
  FolderResult result{.output = job.output, .target = package.provider, .is_imported = true};
  if (package.shares_cache_buffer && !attention_limits(goal.target).has_window)
    limit_to_window(package.decoder, result.warnings);

  Checkpoint checkpoint = gguf ? Checkpoint(gguf->files(), gguf->weights()) : checkpoint_in(job.input);
  checkpoint.rename(usual_name);
  if (wrapped) {
    result.warnings.emplace_back("only its language model is imported, so the package takes no pictures");
    for (const char* part : {"model.vision_tower.", "model.multi_modal_projector."}) checkpoint.skip(part);
  }
  if (package.decoder.family.has_vision) package.vision = read_vision_config(config, checkpoint);
  if (package.decoder.ties_embeddings) tie_head(checkpoint, token_table, token_head, result.warnings);
  if (const Path adapter = adapter_for(job.input, lora); !adapter.empty()) {
    const Ints table = checkpoint.stored(token_table).dims();
    merge_adapter(checkpoint, adapter);
    if (const Ints& now = checkpoint.stored(token_table).dims(); now != table) package.decoder.vocabulary = now[0];
  }
  const auto staging = stage_package(goal, checkpoint.files());
  const Path texts = gguf ? gguf->write_text_files(staging->scratch_path("texts"), result.warnings) : job.input;
  if (gguf && !job.inputs.names_processor) goal.job.inputs.processor = {texts};
  const PackageFiles files(texts, lora, config, package, result.warnings);
  // Only the CPU's kernels fail on a bad index.
  if (package.interface.is_for_cpu && !package.interface.takes_embeddings)
    package.interface.pad_token = files.pad_token();
  if (const auto keys = unknown_keys(config); !keys.empty())
    result.warnings.push_back(
        text("{} has no use for these keys of config.json: {}", package.decoder.family.architecture, join(keys, ", ")));
  Ints& layers = package.decoder.windows;
  for (; std::ssize(layers) > request.integer("num_hidden_layers").value_or(INT64_MAX); layers.pop_back())
    checkpoint.skip(text("model.layers.{}.", layers.size() - 1));
  if (package.interface.takes_embeddings) checkpoint.skip(token_table);
  if (request.flag("exclude_lm_head")) checkpoint.skip("lm_head.");
  auto components = components_of(checkpoint, package, goal.target);
  const bool is_tied = !package.interface.takes_embeddings && !request.flag("exclude_lm_head") &&
                       checkpoint.are_tied(token_table, token_head);

  ModelSource& decoder = components.back().source;
  if (goal.runs_model() && !only_configures) decoder.inputs = decoder_samples(checkpoint, package, decoder, goal);
  const Path staged = staging->path();
  if (only_configures) components.clear();
  const auto goal_of = [&](const Component& component) {
    const DecoderConfig* decoding = &component == &components.back() ? &package.decoder : nullptr;
    Goal own = goal_for({component.name, staged / component.file, decoding, is_tied}, goal);
    if (decoding && checkpoint.has(token_table) && has_coded_input(checkpoint.stored(token_table)))
      keep_table_quantized(own);
    return own;
  };
  compile_components(components, goal_of, checkpoint, staged, result);
  if (result.failure.empty()) {
    if (request.has("layout")) {
      arrange_for_transformers_js(result, staged, job.input / "config.json", goal.precision);
      package.decoder_file = transformers_js_path(package.decoder_file, goal.precision);
    }
    result.copied_files = files.write(package, staged);
    result.warnings.append_range(staging->publish());
  }
  return result;
}

}  // namespace onnxsmith
