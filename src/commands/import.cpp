#include "commands/import.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/error.h"
#include "base/links.h"
#include "commands/decoder_samples.h"
#include "importers/genai_package.h"
#include "importers/lora.h"
#include "publish/staged_folder.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

/// The one that onnxruntime-genai's builder writes.
constexpr int64_t preferred_opset = 21;

struct Component {
  std::string name;
  std::string file;
  ModelSource source;
};

Settings read_config(const Path& folder) {
  if (!fs::exists(folder)) throw FileError(folder, "there is no such folder");
  if (!fs::is_directory(folder))
    throw FileError(folder, "is a file; name the folder that holds config.json and the .safetensors files");
  if (!fs::exists(folder / "config.json") && fs::exists(folder / "adapter_config.json"))
    throw FileError(folder, "holds only an adapter; name its base model, and pass this folder with --lora");
  return Settings(folder / "config.json");
}

void check_import_options(const ImportOptions& options, const DecoderConfig& decoder) {
  const Path file = options.filename;
  if (!file.empty() &&
      (file != file.filename() || file.extension() != ".onnx" || file == vision_file || file == embedding_file))
    refuse("--filename {}: give a plain name of its own that ends in .onnx", options.filename);
  if (options.layers && (*options.layers < 1 || *options.layers > std::ssize(decoder.windows)))
    refuse("--num-hidden-layers {}: the model has {}", *options.layers, decoder.windows.size());
  const Target& target = options.job.transform.lowering.target;
  if (options.captures_graph && (!target.captures_graphs || options.job.transform.precision != Precision::Fp16))
    refuse("--enable-cuda-graph needs -e cuda and -p fp16");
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

/// transformers ties what config.json says, unless the checkpoint has two different matrices.
void tie_head(Checkpoint& checkpoint, const DecoderConfig& decoder, std::vector<std::string>& warnings) {
  if (!decoder.ties_embeddings) return;
  if (!checkpoint.has(token_table) && checkpoint.has(token_head))
    checkpoint.set(token_table, checkpoint.stored(token_head));
  if (checkpoint.has(token_head) && checkpoint.stored(token_head) != checkpoint.stored(token_table)) {
    warnings.emplace_back(
        "tie_word_embeddings is true, but the stored head differs from the embedding, and is used as it is");
  } else {
    checkpoint.set(token_head, checkpoint.stored(token_table));
  }
}

std::vector<Component> components_of(Checkpoint& checkpoint, const GenaiPackage& package, const OptimizeOptions& job) {
  const int64_t opset = std::min(preferred_opset, job.transform.lowering.target.newest_opset());
  const DecoderConfig& decoder = package.decoder;
  std::vector<Component> all;
  if (package.vision) {
    all.push_back({"vision",
                   vision_file,
                   {[&, opset] { return build_vision(checkpoint, *package.vision, decoder.width, opset); },
                    vision_samples(*package.vision)}});
    all.push_back({"embedding",
                   embedding_file,
                   {[&, opset] { return build_embedding(checkpoint, decoder, opset); }, embedding_samples(decoder)}});
  }
  all.push_back({package.vision ? "text" : "decoder", package.decoder_file, {[&, opset] {
                   return build_decoder(checkpoint, decoder, package.interface, opset);
                 }}});
  // Building reads no weights, and finds every tensor that is missing or misshapen before anything is written.
  for (const Component& component : all) component.source.build();
  checkpoint.refuse_leftovers();
  all.back().source.has_real_inputs = !job.data.empty();
  return all;
}

OptimizeOptions job_for(const Component& component, const OptimizeOptions& options, const Path& staged, bool is_tied) {
  OptimizeOptions job = options;
  job.source = component.source;
  job.component = component.name;
  job.output = staged / component.file;
  job.external_data = true;
  job.data.clear();
  job.progress = [&](std::string_view stage, double done) {
    options.progress(text("{}: {}", component.name, stage), done);
  };
  auto& quantize = job.transform.quantize;
  if (!quantize) return job;
  if (quantize->method == QuantizeOptions::Method::Calibrated && !component.source.has_real_inputs) {
    quantize->method = QuantizeOptions::Method::Search;
    quantize->bits_per_weight.reset();
  }
  if (is_tied && component.name == "decoder") {
    // A tied table is stored once. Where no kernel looks rows up in it, the head is quantized all the same.
    const bool can_look_up =
        job.transform.lowering.target.kernel("com.microsoft::GatherBlockQuantized") && !quantize->is_standard;
    quantize->takes_embeddings = quantize->takes_embeddings || (can_look_up && quantize->takes_products);
    if (quantize->included.empty()) quantize->included = {"*"};
  }
  if (component.name == "embedding" && !quantize->takes_embeddings) quantize.reset();
  return job;
}

/// The runtime has one type for all caches, and passes the models' outputs on as they are.
std::string why_types_differ(const OptimizeResult& result) {
  for (const auto& [where, reason] : result.half ? result.half->report.kept : std::vector<Fp16Report::Kept>{}) {
    if ((where.starts_with("input") || where.starts_with("output")) && !where.contains("logits"))
      return text("{}: nothing was written, since the {} cannot be fp16 ({}); use -p fp32", result.input.string(),
                  where, reason);
  }
  return "";
}

/// A pattern is about one of the models, so it is amiss only if it names nothing in any.
void gather_warnings(FolderResult& result) {
  const auto quantized =
      std::ranges::count_if(result.components, [](const auto& each) { return each.result.quantization.has_value(); });
  for (const auto& [name, each, pins, data] : result.components) {
    for (const std::string& warning : each.warnings) {
      const auto has_it = [&](const auto& other) { return std::ranges::contains(other.result.warnings, warning); };
      if (!warning.ends_with(unmatched_pattern) || std::ranges::count_if(result.components, has_it) == quantized)
        result.warnings.push_back(text("{}: {}", name, warning));
    }
  }
}

GenaiPackage plan_package(const ImportOptions& options, Settings& config) {
  GenaiPackage package{read_decoder_config(config)};
  check_import_options(options, package.decoder);
  const bool sees = package.decoder.family.has_vision;
  package.provider = options.job.transform.lowering.target.name;
  package.captures_graph = options.captures_graph;
  const TransformOptions& transform = options.job.transform;
  package.shares_cache_buffer = has_grouped_form(
      transform.lowering.target, transform.precision == Precision::Fp16 ? ElementType::Float16 : ElementType::Float,
      package.decoder.head_size);
  package.interface = {.takes_embeddings = options.excludes_embeddings || sees,
                       .takes_positions = !attention_limits(transform.lowering.target).has_rotary ||
                                          (options.captures_graph && package.decoder.rope.long_angles),
                       .gives_logits = !options.excludes_head,
                       .gives_hidden_states = options.excludes_head || options.includes_hidden_states};
  package.decoder_file = options.filename.empty() ? (sees ? vision_text_file : "model.onnx") : options.filename;
  return package;
}

}  // namespace

bool has_vision(const Path& checkpoint) {
  Settings config = read_config(checkpoint);
  return family_of(config).has_vision;
}

FolderResult import_checkpoint(const ImportOptions& options) {
  const Stopwatch stopwatch;
  const OptimizeOptions& job = options.job;
  check_options(job);
  for (const Path& source : {job.input, options.lora}) {
    if (fs::is_directory(source)) refuse_outside_links(source, source, 1);
  }
  Settings config = read_config(job.input);
  GenaiPackage package = plan_package(options, config);
  FolderResult result{.output = job.output, .target = package.provider, .is_imported = true};
  if (!attention_limits(job.transform.lowering.target).has_window) limit_to_window(package.decoder, result.warnings);

  Checkpoint checkpoint(job.input);
  for (const Path& shard : checkpoint.files()) refuse_outside_links(shard, job.input);
  if (package.decoder.family.has_vision) package.vision = read_vision_config(config, checkpoint);
  tie_head(checkpoint, package.decoder, result.warnings);
  if (const Path adapter = adapter_for(job.input, options.lora); !adapter.empty()) {
    const Ints table = checkpoint.stored(token_table).dims();
    merge_adapter(checkpoint, adapter);
    if (const Ints& now = checkpoint.stored(token_table).dims(); now != table) package.decoder.vocabulary = now[0];
  }
  const PackageFiles files(job.input, options.lora, config, package, result.warnings);
  if (const auto keys = unknown_keys(config); !keys.empty())
    result.warnings.push_back(
        text("{} has no use for these keys of config.json: {}", package.decoder.family.architecture, join(keys, ", ")));
  Ints& layers = package.decoder.windows;
  for (; std::ssize(layers) > options.layers.value_or(INT64_MAX); layers.pop_back())
    checkpoint.skip(text("model.layers.{}.", layers.size() - 1));
  if (package.interface.takes_embeddings) checkpoint.skip(token_table);
  if (options.excludes_head) checkpoint.skip(token_head);
  auto components = components_of(checkpoint, package, job);
  const bool is_tied =
      !package.interface.takes_embeddings && !options.excludes_head && checkpoint.are_tied(token_table, token_head);

  std::vector<Path> sources = checkpoint.files();
  std::ranges::copy_if(std::array{config.file(), options.lora, job.data}, std::back_inserter(sources),
                       std::not_fn(&Path::empty));
  const Path folder = check_folder_destination(job.output, job, sources, is_package_file);
  ModelSource& decoder = components.back().source;
  if (job.runs_model() && !options.only_configures) decoder.inputs = decoder_samples(checkpoint, package, decoder, job);
  StagedFolder staging(folder, {"import", publishing_of(job), is_package_file, options.only_configures});
  const Path staged = staging.path();
  for (const Component& component : options.only_configures ? std::vector<Component>{} : components) {
    OptimizeResult& done =
        result.components.emplace_back(component.name, optimize(job_for(component, job, staged, is_tied))).result;
    done.relocate(staged, job.output);
    result.failure = done.failure.empty() ? why_types_differ(done) : done.failure;
    if (!result.failure.empty()) break;
  }
  gather_warnings(result);
  if (result.failure.empty()) {
    result.copied_files = files.write(package, staged);
    result.warnings.append_range(staging.publish());
  }
  result.seconds = stopwatch.seconds();
  return result;
}

}  // namespace onnxsmith
