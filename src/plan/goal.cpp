#include "plan/goal.h"

#include "base/error.h"
#include "io/model_reader.h"
#include "ops/schema.h"
#include "passes/surgery/assignment.h"
#include "request/builder_options.h"

namespace onnxsmith {
namespace {

std::vector<ForcedOperator> forced_operators(const Request& request, bool is_folder) {
  std::vector<ForcedOperator> forced;
  for (const std::string& entry : comma_separated(request.words("force_fp32_ops"))) {
    auto parts = split(trim(entry), ":");
    if (parts.size() == 1 && !is_folder) parts.insert(parts.begin(), "*");
    if (parts.size() != 2 || parts[0].empty() || parts[1].empty() || parts[1].contains(' '))
      refuse("--force-fp32-ops '{}': write COMPONENT:OPERATOR, such as unet:Attention, or *:Attention for all", entry);
    forced.push_back({parts[0], parts[1]});
  }
  return forced;
}

std::vector<LayerBits> layer_bits_of(const Goal& goal) {
  std::vector<LayerBits> all;
  for (const auto& [name, bits] :
       parse_assignments(goal.request.words("layer_bits"), "--layer-bits", "'*/lm_head/*=8'")) {
    if (bits != "4" && bits != "8") refuse("--layer-bits {}={}: choose from 4, 8", name, bits);
    if (bits == "8" && goal.quantize) refuse_without_8_bits(*goal.quantize, goal.target);
    all.push_back({{name}, bits == "4" ? 4 : 8});
  }
  return all;
}

void check_opset(int64_t opset, const Goal& goal) {
  const Target& target = goal.target;
  if (goal.quantize && goal.quantize->is_standard && !goal.quantize->has_integer_kernels() &&
      opset < block_dequantize_opset)
    refuse("the QDQ form needs opset {} or later", block_dequantize_opset);
  if (goal.quantize && goal.quantize->has_integer_kernels() && opset < integer_opset)
    refuse("int8 with a scale for each channel needs opset {} or later", integer_opset);
  if (opset < oldest_understood_opset || opset > newest_opset())
    refuse("--opset {}: choose from {} to {}", opset, oldest_understood_opset, newest_opset());
  if (opset > target.last_opset)
    refuse("--opset {}: target {} has kernels up to opset {}", opset, target.name, target.last_opset);
  if (target.npu() && opset < target.npu()->first_opset)
    refuse("--opset {}: target {} needs opset {} or later", opset, target.name, target.npu()->first_opset);
  if (opset > target.runtime.newest_opset())
    refuse("--opset {}: ONNX Runtime 1.{} loads opsets up to {}", opset, target.runtime.minor,
           target.runtime.newest_opset());
}

void check_npu_options(const Goal& goal, bool is_folder) {
  const Request& request = goal.request;
  const bool compiles = goal.compiles_for_npu();
  const bool quantizes = goal.precision.has_integers();
  for (const Option* option : request.given(Option::Npu)) {
    if (!goal.target.chip) refuse("{} is for an NPU; add --target rk3588", option->flag());
    if (option->is(Option::Compiling) && !compiles) refuse("{} needs --compile", option->flag());
    if (option->is(Option::NpuInt8) && !quantizes) refuse("{} needs --precision int8", option->flag());
  }
  if (!goal.target.chip) return;
  if (!goal.forced.empty()) refuse("--force-fp32-ops: the NPU has no fp32; --split leaves a part to the CPU");
  if (request.flag("require_fused")) refuse("--require-fused: an NPU's compiler does its own fusing");
  if (quantizes && !compiles) refuse("--precision int8 needs --compile, since the vendor's compiler quantizes");
  if (quantizes && !request.has("data"))
    refuse("--precision int8: the NPU's quantization needs real inputs; give them with --data");
  if (request.has("min_cosine") && !goal.checks_on_npu()) refuse("--min-cosine needs --check");
  if (goal.checks_on_npu() && !goal.job.verify) refuse("--no-verify and --check exclude each other");

  const Words cuts = request.words("split");
  const bool is_automatic = std::ranges::contains(cuts, "auto");
  if (is_automatic && cuts.size() > 1) refuse("--split takes auto or tensors, not both");
  for (const std::string& part : request.has("cpu_parts") ? split(request.word("cpu_parts"), ",") : Words{}) {
    const int64_t number = parse_integer(part).value_or(0);
    if (cuts.empty() || is_automatic || number < 1 || number > std::ssize(cuts) + 1)
      refuse("--cpu-parts {}: give numbers from 1 of the parts that --split TENSOR makes", part);
  }
  if (is_folder && (compiles || !cuts.empty()))
    refuse("--split and --compile take one model; for several, write a recipe for onnxsmith build");
  if (goal.job.output == compiled_path_for(goal.job.output))
    refuse("-o {}: name the prepared model, such as model.onnx; --compile writes model.rknn beside it",
           goal.job.output.string());
  if (compiles && names_text_model(goal.job.output)) refuse("--compile needs a binary model; write a .onnx file");
}

}  // namespace

bool Goal::runs_model() const {
  if (job.verify || target.chip) return job.verify || precision.has_integers();
  if (quantize && (quantize->method == QuantizeOptions::Method::Calibrated || quantize->has_static_scales()))
    return true;
  return measures_ranges() && (precision.is_fp16() || target.computes_in_fp16);
}

Goal goal_of(const Request& request) {
  const std::string version = request.word("runtime_version");
  Goal goal{request, job_of(request),
            find_target(request.word("target"), version.empty() ? RuntimeVersion{} : RuntimeVersion::parse(version))};
  const bool is_folder = std::filesystem::is_directory(goal.job.input);
  goal.precision = precision_of(request, goal.target);
  if (!goal.precision.has_integers()) drop_builders_quantizing(goal.request);
  goal.quantize = quantizing_of(goal.request, goal.target, goal.precision);
  goal.layer_bits = layer_bits_of(goal);
  goal.forced = forced_operators(request, is_folder);
  const auto assumes = [&](const char* promise) { return std::ranges::contains(request.words("assume"), promise); };
  if (assumes("right-padded")) goal.padding = Padding::Right;
  if (assumes("no-padding")) goal.padding = Padding::None;
  goal.padding_is_unread = assumes("padding-unread");
  if (goal.quantize && goal.quantize->is_standard && request.has("accuracy_level"))
    goal.request.notes.emplace_back("the QDQ form has no accuracy level");

  if (request.flag("single_file") && request.flag("external_data"))
    refuse("--single-file and --external-data exclude each other");
  if (!goal.job.verify && (request.has("max_error") || request.flag("judge_by_parts")))
    refuse("--no-verify and {} exclude each other", request.has("max_error") ? "--max-error" : "--judge-by-parts");
  // A bound that cannot be measured is not met.
  goal.job.require_verified = goal.job.require_verified || request.has("max_error");
  goal.budget = {request.real("min_agreement"), request.real("max_kl"), request.real("max_wer"),
                 !request.has("max_error")};
  if (!goal.budget.empty() && (!goal.job.verify || goal.target.chip))
    refuse("--min-agreement, --max-kl and --max-wer are measured in the check, so {}",
           goal.target.chip ? "an NPU has --check --min-cosine instead" : "they exclude --no-verify");
  if (request.flag("require_fused") && goal.target.respells_attention)
    refuse("--require-fused: target {} gets attention in standard operators", goal.target.name);
  if (request.has("layout")) {
    if (!std::filesystem::exists(goal.job.input / "config.json"))
      throw FileError(goal.job.input, "--layout transformers.js needs the model's folder, with its config.json");
    // It feeds and reads fp32.
    if (request.is_for(command::optimize)) goal.request.add("keep_io_types", "true");
  }
  if (request.has("prefer")) refuse("--prefer needs --precision auto");
  if (const auto opset = request.integer("opset")) check_opset(*opset, goal);
  check_npu_options(goal, is_folder);
  return goal;
}

}  // namespace onnxsmith
