#include "commands/import_goals.h"

#include "base/error.h"
#include "commands/builder_layers.h"
#include "commands/transformers_js.h"
#include "importers/genai_package.h"
#include "request/builder_options.h"

namespace onnxsmith {

void check_import_options(const Goal& goal, const DecoderConfig& decoder) {
  const Path file = goal.request.word("filename");
  if (!file.empty() &&
      (file != file.filename() || file.extension() != ".onnx" || file == vision_file || file == embedding_file))
    refuse("--filename {}: give a plain name of its own that ends in .onnx", file.string());
  if (goal.request.has("layout") &&
      (decoder.family.has_vision || goal.request.flag("config_only") || goal.request.has("num_hidden_layers")))
    refuse("--layout transformers.js is for a whole model of text, without --config-only");
  if (const auto layers = goal.request.integer("num_hidden_layers");
      layers && (*layers < 1 || *layers > std::ssize(decoder.windows)))
    refuse("--num-hidden-layers {}: the model has {}", *layers, decoder.windows.size());
  if (goal.request.flag("enable_cuda_graph") &&
      (!goal.target.captures_graphs || bits_of(goal.precision.float_type()) != 16))
    refuse("--enable-cuda-graph needs -e cuda, and does not work in fp32");
  if (goal.request.has("layout") && goal.precision.is_bf16()) refuse("--layout: transformers.js has no bf16");
  if (builder_wishes(goal.request).shares_embeddings.value_or(false) && !decoder.ties_embeddings)
    refuse(
        "--extra_options shared_embeddings=true: this model's LM head is not its embedding table, since "
        "tie_word_embeddings is false");
  if (goal.request.flag("enable_cuda_graph") && goal.request.flag("prune_lm_head"))
    refuse(
        "--prune-lm-head and --enable-cuda-graph exclude each other: a captured graph cannot search for the last "
        "token");
}

Goal goal_for(const PackageModel& model, Goal goal) {
  const bool is_decoder = model.decoder != nullptr;
  goal.job.output = model.file;
  goal.job.external_data = true;
  if (goal.request.has("layout")) goal.job.data_name = transformers_js_data_name(model.file.filename(), goal.precision);
  if (!model.takes_data) goal.job.inputs.data.clear();
  if (!model.takes_data) goal.budget = {};
  goal.job.progress = with_prefix(goal.job.progress, model.name);
  auto& quantize = goal.quantize;
  if (!quantize) return goal;
  if (is_decoder) quantize->excluded.append_range(model.decoder->float_layers);
  if (is_decoder) goal.layer_bits.insert_range(goal.layer_bits.begin(), builders_layer_bits(goal, *model.decoder));
  if (quantize->method == QuantizeOptions::Method::Calibrated && !model.takes_data) {
    quantize->method = QuantizeOptions::Method::Search;
    quantize->bits_per_weight.reset();
  }
  if (model.is_tied && model.name == "decoder") {
    // A tied table is stored once. Where no kernel looks rows up in it, the head is quantized all the same.
    const bool can_look_up = goal.target.kernel("com.microsoft::GatherBlockQuantized") && !quantize->is_standard;
    const bool shares = can_look_up && builder_wishes(goal.request).shares_embeddings.value_or(true);
    quantize->takes_embeddings = quantize->takes_embeddings || (shares && quantize->takes_products);
    if (quantize->included.empty()) quantize->included = {"*"};
  }
  if (model.name == "embedding" && !quantize->takes_embeddings) {
    quantize.reset();
    goal.precision = {goal.precision.compute};
  }
  return goal;
}

}  // namespace onnxsmith
