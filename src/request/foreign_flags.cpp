#include "request/foreign_flags.h"

#include <ranges>

#include "base/error.h"
#include "request/builder_options.h"

namespace onnxsmith {
namespace {

const std::map<std::string, std::string> rules_turned_off{
    {"--disable-attention", "fuse-attention"},
    {"--disable-layer-norm", "fuse-layer-norm,fuse-rms-norm"},
    {"--disable-gelu", "fuse-gelu,fuse-silu"},
    {"--disable-skip-layer-norm", "fuse-skip-norm"},
    {"--disable-embed-layer-norm", "fuse-embedding"},
    {"--disable-rotary-embeddings", "fuse-rotary"},
    {"--disable-bias-skip-layer-norm", "fuse-skip-norm-bias"},
    {"--disable-bias-gelu", "fuse-bias-gelu"},
    {"--disable-group-norm", "fuse-group-norm"},
    {"--disable-skip-group-norm", "fuse-skip-group-norm"},
    {"--disable-bias-splitgelu", "fuse-split-gelu"},
    {"--disable-bias-add", "fuse-bias-add"},
    {"--disable-nhwc-conv", "use-nhwc-conv"},
    {"--disable-packed-qkv", "pack-qkv"},
    {"--disable-packed-kv", "pack-kv"},
};

void translate_quantizer_flags(Request& request) {
  if (request.is_for(command::quantize) && request.has("bits") && !request.has("precision"))
    request.add("precision", "int" + request.word("bits"));
  if (const Words said = request.words("symmetric"); !said.empty()) {
    const bool is_symmetric = said.back() != "false" && said.back() != "0";
    if (is_symmetric && request.flag("asymmetric")) refuse("--symmetric and --asymmetric contradict each other");
    if (!is_symmetric) request.add("asymmetric");
  }
  if (const std::string method = request.word("quant_method"); !method.empty()) {
    if (request.has("method")) refuse("--method and --quant_method exclude each other");
    const bool is_stood_in_for = method == "hqq" || method == "k_quant";
    const bool is_awq = method == "nvidia_awq";
    request.add("method", is_stood_in_for ? "search" : (method == "gptq" || is_awq ? "calibrated" : "rtn"));
    // That tool writes it for TensorRT, in whatever format was asked for.
    if (is_awq)
      request.add("quant_format", "QDQ")
          .notes.emplace_back("--quant_method nvidia_awq is served by --method calibrated --quant-format QDQ");
    if (is_stood_in_for)
      request.add("asymmetric").notes.push_back(text("{} is served by --method search --asymmetric", method));
  }
  // The static quantizer has a flag of the same name.
  if (request.word("calibration_method").starts_with("awq")) request.add("calibration_method", "");
  if (std::ranges::contains(request.words("op_types_to_quantize"), "Gather")) request.add("embeddings");
  if (request.has("nodes_to_include") && !request.has("op_types_to_quantize"))
    request.notes.emplace_back(
        "--nodes_to_include adds to all MatMul nodes, as in ONNX Runtime's tool; --include restricts");
}

void note_ignored(Request& request) {
  Words ignored;
  for (const Option* option : request.given(Option::Ignored)) ignored.push_back(text("--{}", option->key));
  if (!ignored.empty()) request.notes.push_back(text("not needed, so ignored: {}", join(ignored, ", ")));
}

void refuse_unmet_runner_flags(const Request& request) {
  static const std::map<std::string_view, std::string_view> reasons{
      {"op_types_to_exclude_output_quantization", "--nodes_to_exclude leaves a node in float"},
      {"tensor_quant_overrides", "all scales come from the data"},
      {"add_qdq_pair_to_weight", "weights are stored in 8 bits"},
      {"dedicated_qdq_pair", "each reader has a DequantizeLinear of its own, but they share the QuantizeLinear"}};
  for (const Option* option : request.given(Option::StaticRunner)) {
    if (reasons.contains(option->key)) refuse("--{} is not supported: {}", option->key, reasons.at(option->key));
  }
  for (const auto& [name, type] :
       {std::pair("activation_type", request.word("activation_type")), {"weight_type", request.word("weight_type")}}) {
    if (!type.empty() && type != "qint8" && type != "quint8")
      refuse("--{} {} is not supported; choose from qint8, quint8", name, type);
  }
  if (!request.is_for(command::quantize)) return;
  for (const auto pair : request.words("op_per_channel_axis") | std::views::chunk(2)) {
    const std::string said = join({pair.begin(), pair.end()}, " ");
    if (said != "MatMul 1" && said != "Conv 0")
      refuse("--op_per_channel_axis {} is not supported: each output channel has a scale", said);
  }
}

/// That tool writes static int8 in the QDQ form, from the test_data_set_N folders beside the model.
void translate_runner_flags(Request& request) {
  refuse_unmet_runner_flags(request);
  if (!request.is_for(command::quantize) || request.given(Option::StaticRunner).empty()) return;
  if (!request.has("precision")) request.add("precision", "int8");
  if (!request.has("activations")) request.add("activations", "static");
  if (!request.has("quant_format")) request.add("quant_format", "QDQ");
  if (!request.has("data")) request.add("data", std::filesystem::absolute(request.path("input")).parent_path());
  if (const std::string method = request.word("calibration_method"); !method.empty())
    request.notes.push_back(
        text("--calibration_method {} is served by ranges that are chosen for the least error", method));
}

void translate_optimizer_flags(Request& request, const Words& switches) {
  for (const std::string& flag : switches) request.add("disable", rules_turned_off.at(flag));
  const bool is_folder = std::filesystem::is_directory(request.path("input"));
  if (const std::string provider = request.word("provider"); !provider.empty()) {
    if (request.has("target") && provider != request.word("target"))
      refuse("--provider {} and --target {} contradict each other", provider, request.word("target"));
    request.add("target", provider);
  }
  if (!request.has("target") && (request.flag("use_gpu") || (is_folder && request.flag("float16"))))
    request.add("target", "cuda");
  // As in the script for single models; the one for pipelines converts inputs and outputs too.
  if (request.flag("float16") && !is_folder) request.add("keep_io_types");
  if (request.flag("use_mask_index")) request.add("assume", "right-padded");
  if (request.flag("no_attention_mask")) request.add("assume", "no-padding");
  // Packing drops the padding, and gives zeros in its place.
  if (request.flag("convert_to_packing_mode")) request.add("assume", "padding-unread");
  if (request.flag("inspect"))
    request.add("explain").notes.emplace_back(
        "--inspect lists the edits, as --explain does; ONNX Runtime's own optimized graph is not saved");
}

}  // namespace

void respell_foreign_operands(Words& words) {
  const auto flag_among = [](const Words& flags) {
    return [=](const std::string& word) { return std::ranges::contains(flags, word.substr(0, word.find('='))); };
  };
  // The builder's -m is the input, unless there is another.
  if (const auto model = std::ranges::find_if(words, flag_among({"-m", "--model-name"}));
      model != words.end() && words[0] == "import" && std::ranges::none_of(words, flag_among({"-i", "--input"})))
    model->replace(0, model->find('='), "--input");
  bool is_for_runner = false;
  for (std::string& word : words) {
    for (const auto& [theirs, ours] : {std::pair<std::string_view, std::string_view>("--input-model-path", "--input"),
                                       {"--output-quantized-model-path", "--output"}}) {
      if (word != theirs && !word.starts_with(std::string(theirs) + "=")) continue;
      word.replace(0, theirs.size(), ours);
      is_for_runner = true;
    }
  }
  const auto names_type = [](const std::string& word) { return word.starts_with("--activation-type"); };
  if (is_for_runner && std::ranges::none_of(words, names_type)) words.emplace_back("--activation-type=quint8");
}

Words foreign_switches() { return rules_turned_off | std::views::keys | std::ranges::to<Words>(); }

void translate_foreign_flags(Request& request, const Words& switches) {
  if (request.is_for(command::import)) translate_builder_options(request);
  translate_quantizer_flags(request);
  if (request.is_for(command::optimize | command::quantize)) translate_runner_flags(request);
  if (request.is_for(command::optimize)) translate_optimizer_flags(request, switches);
  note_ignored(request);
}

}  // namespace onnxsmith
