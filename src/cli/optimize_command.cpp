#include <algorithm>

#include "base/error.h"
#include "cli/job_flags.h"
#include "cli/npu_flags.h"
#include "cli/quantize_flags.h"
#include "cli/runtime_flags.h"
#include "passes/surgery/assignment.h"

namespace onnxsmith::cli {
namespace {

struct Typed {
  OptimizeOptions options;
  JobFlags job;
  QuantizeFlags quantize;
  NpuFlags npu;
  RuntimeFlags runtime_flags;
  std::string target;
  std::string samples;
  std::string pipeline_part;
  std::vector<std::string> renamed;
  std::string precision;
  std::vector<std::string> forced;
  std::vector<std::string> disabled;
  std::vector<std::string> rule_files;
  std::vector<std::string> assumed;
  bool no_calibrate = false;
};

Padding padding_from(const std::vector<std::string>& assumed) {
  const std::vector<std::string> facts{"right-padded", "no-padding"};
  Padding padding = Padding::Any;
  for (const std::string& fact : comma_separated(assumed)) {
    if (!fact.empty() && !std::ranges::contains(facts, fact))
      refuse("--assume: '{}' is not a known fact{}", fact, suggestion(fact, facts));
    if (!fact.empty()) padding = std::max(padding, fact == facts[0] ? Padding::Right : Padding::None);
  }
  return padding;
}

std::vector<ForcedOperator> forced_from(const std::vector<std::string>& typed, bool is_folder) {
  std::vector<ForcedOperator> forced;
  for (const std::string& entry : comma_separated(typed)) {
    auto parts = split(trim(entry), ":");
    if (parts.size() == 1 && !is_folder) parts.insert(parts.begin(), "*");
    const auto is_word = [](const std::string& part) { return !part.empty() && !part.contains(' '); };
    if (parts.size() != 2 || !is_word(parts[1]) || parts[0].empty())
      refuse("--force-fp32-ops '{}': write COMPONENT:OPERATOR, such as unet:Attention, or *:Attention for all", entry);
    forced.push_back({parts[0], parts[1]});
  }
  return forced;
}

/// Beside quantized weights, the rest of a model has the float type that its target is fastest in.
std::string apply_precision(Typed& typed, OptimizeOptions& options) {
  const std::vector<std::string> known{"fp32", "fp16", "int8", "int4"};
  const std::string& precision = typed.precision;
  if (!precision.empty() && !std::ranges::contains(known, precision))
    refuse("--precision: there is no precision '{}'{}", precision, suggestion(precision, known));
  const Target& target = options.transform.lowering.target;
  options.npu = typed.npu.options(target.chip != nullptr, precision);
  options.npu.shows_whole_log = typed.job.explains();
  if (target.chip) {
    // The vendor's compiler takes fp32, and converts by itself.
    typed.quantize.refuse_any("another --target and --precision");
    if (!typed.forced.empty()) refuse("--force-fp32-ops: the NPU has no fp32; --split leaves a part to the CPU");
    options.transform.precision = Precision::Fp32;
    return "";
  }
  if (!precision.starts_with("int")) {
    typed.quantize.refuse_any("--precision");
    if (!precision.empty()) options.transform.precision = precision == "fp16" ? Precision::Fp16 : Precision::Fp32;
    return "";
  }
  const std::string note = typed.quantize.apply(options, precision == "int4" ? 4 : 8);
  QuantizeOptions& quantize = *options.transform.quantize;
  if (!target.is_standard_only)
    options.transform.precision = target.computes_in_fp16 ? Precision::Fp16 : Precision::Fp32;
  if (target.has_int8_activations && !quantize.is_standard)
    quantize.accuracy_level = quantize.accuracy_level.value_or(4);
  return note;
}

Reply run(Typed& typed, bool as_json) {
  const bool is_folder = typed.job.is_for_folder();
  OptimizeOptions options = typed.job.options(typed.options, typed.runtime_flags.target(typed.target, is_folder));
  options.rule_files.assign(typed.rule_files.begin(), typed.rule_files.end());
  options.samples = typed.samples;
  options.pipeline_part = typed.pipeline_part;
  for (const auto& [old, fresh] : parse_assignments(typed.renamed, "--internal-renamed", "OLD=NEW", false))
    options.renamed_inputs[old] = fresh;
  options.calibrate = !typed.no_calibrate;
  options.forced = forced_from(typed.forced, is_folder);
  options.disabled_rules = comma_separated(typed.disabled);
  options.transform.lowering.promise.padding = padding_from(typed.assumed);
  std::vector notes{apply_precision(typed, options), typed.runtime_flags.apply(options, is_folder)};
  std::erase(notes, "");
  return typed.job.run(options, as_json, typed.runtime_flags.inspects(), join(notes, "; "));
}

}  // namespace

Command optimize_command(Rules extra_rules) {
  const auto typed = std::make_shared<Typed>();
  OptimizeOptions& options = typed->options;
  options.pins.takes_sets = true;
  options.transform.extra_rules = std::move(extra_rules);
  std::vector<Argument> arguments = typed->job.path_arguments();
  arguments.append_range(std::vector<Argument>{
      {"--target", &typed->target, join(target_names(), "|"),
       "A provider of ONNX Runtime (default cpu), onnx for standard operators only, or one of Rockchip's NPUs"},
      {"--precision", &typed->precision, "fp32|fp16|int8|int4",
       "fp16 keeps in fp32 what needs it; int8 and int4 are for weights (default: as the input)"},
      {"--keep-io-types", &options.transform.half.keeps_io_types, "",
       "Leave the types of inputs and outputs as they are"},
      {"--force-fp32-ops", &typed->forced, "[PART:]OP ...", "Keep these operators in fp32, such as unet:Attention",
       false, Argument::Count::Many},
      {"--no-calibrate", &typed->no_calibrate, "", "Convert to fp16 by static rules, without measuring ranges"},
      {"--opset", &options.transform.opset, "N", "Convert up or down to this opset"}});
  arguments.append_range(pin_arguments(options.pins));
  arguments.append_range(std::vector<Argument>{
      {"--assume", &typed->assumed, "right-padded|no-padding",
       "Promise something of the masks: right-padded (allows GroupQueryAttention) or no-padding"},
      {"--require-fused", &options.require_fused, "", "Fail, and write nothing, when an attention block is not fused"},
      {"--internal-samples", &typed->samples},
      {"--internal-pipeline-part", &typed->pipeline_part},
      {"--internal-renamed", &typed->renamed},
      {"--rules", &typed->rule_files, "FILE",
       "Apply your own rewrite rules too, each tested where it matches. Repeatable"},
      {"--disable", &typed->disabled, "RULE", "Skip a rule. Repeatable. Rules: " + join(rule_names(), ", ")}});
  arguments.append_range(typed->quantize.arguments());
  arguments.append_range(typed->npu.arguments());
  arguments.append_range(typed->job.other_arguments());
  arguments.append_range(typed->runtime_flags.arguments());
  return {
      "optimize", "Simplify, fuse, convert and quantize models for a target, and check the result",
      "  onnxsmith optimize model.onnx -o fast.onnx\n"
      "  onnxsmith optimize sd-v1-5/ -o sd-v1-5-fp16/ --target cuda --precision fp16\n"
      "  onnxsmith optimize model.onnx -o portable.onnx --target onnx --dim batch=1\n"
      "  onnxsmith optimize model.onnx -o npu.onnx --target rk3588 --dim batch=1 --dim sequence=64,128 --compile\n\n"
      "The flags of ONNX Runtime's optimizer.py and optimize_pipeline.py are accepted too.",
      std::move(arguments), [typed](bool as_json) { return run(*typed, as_json); }};
}

}  // namespace onnxsmith::cli
