#include <algorithm>

#include "base/error.h"
#include "cli/runtime_flags.h"
#include "report/json.h"
#include "report/progress_bar.h"
#include "report/terminal.h"

namespace onnxsmith::cli {
namespace {

struct Typed {
  OptimizeOptions options;
  std::string input;
  std::string output;
  std::string target;
  std::string precision;
  std::string runtime_version;
  RunFlags run;
  std::vector<std::string> forced;
  std::vector<std::string> disabled;
  std::vector<std::string> assumed;
  RuntimeFlags runtime_flags;
  bool no_verify = false;
  bool no_calibrate = false;
  bool explain = false;
};

Padding padding_from(const std::vector<std::string>& assumed) {
  const std::vector<std::string> facts{"right-padded", "no-padding"};
  Padding padding = Padding::Any;
  for (const std::string& fact : split(join(assumed, ","), ",")) {
    if (!fact.empty() && !std::ranges::contains(facts, fact))
      refuse("--assume: '{}' is not a known fact{}", fact, suggestion(fact, facts));
    if (!fact.empty()) padding = std::max(padding, fact == facts[0] ? Padding::Right : Padding::None);
  }
  return padding;
}

Precision precision_from(const std::string& typed) {
  if (typed.empty()) return Precision::AsInput;
  if (typed == "fp32") return Precision::Single;
  if (typed != "fp16") refuse("--precision: there is no precision '{}'{}", typed, suggestion(typed, {"fp32", "fp16"}));
  return Precision::Half;
}

std::vector<ForcedOperator> forced_from(const std::vector<std::string>& typed, bool is_folder) {
  std::vector<ForcedOperator> forced;
  for (const std::string& entry : typed.empty() ? typed : split(join(typed, ","), ",")) {
    auto parts = split(trim(entry), ":");
    if (parts.size() == 1 && !is_folder) parts.insert(parts.begin(), "*");
    const auto is_word = [](const std::string& part) { return !part.empty() && !part.contains(' '); };
    if (parts.size() != 2 || !is_word(parts[1]) || parts[0].empty())
      refuse("--force-fp32-ops '{}': write COMPONENT:OPERATOR, such as unet:Attention, or *:Attention for all", entry);
    forced.push_back({parts[0], parts[1]});
  }
  return forced;
}

OptimizeOptions options_from(const Typed& typed, bool is_folder) {
  OptimizeOptions options = typed.options;
  options.input = typed.input;
  options.output = typed.output;
  options.data = typed.run.data;
  options.runtime = typed.run.runtime;
  options.tolerance = typed.run.checked_tolerance();
  options.memory = {typed.run.memory_limit()};
  options.calibrate = !typed.no_calibrate;
  options.transform.precision = precision_from(typed.precision);
  options.forced = forced_from(typed.forced, is_folder);
  options.verify = !typed.no_verify;
  const auto version = typed.runtime_version.empty() ? RuntimeVersion{} : RuntimeVersion::parse(typed.runtime_version);
  options.transform.lowering.target = find_target(typed.runtime_flags.target(typed.target, is_folder), version);
  for (const std::string& list : typed.disabled) options.disabled_rules.append_range(split(list, ","));
  options.transform.lowering.promise.padding = padding_from(typed.assumed);
  options.progress = terminal_progress();
  return options;
}

Reply run(const Typed& typed, bool as_json) {
  const bool is_folder = std::filesystem::is_directory(typed.input);
  OptimizeOptions options = options_from(typed, is_folder);
  const std::string note = typed.runtime_flags.apply(options, is_folder);
  const bool explain = typed.explain || typed.runtime_flags.inspects();
  const auto reply = [&](const auto& result) {
    return Reply{as_json ? to_json(result, explain) : to_text(result, explain), result.warnings, result.failure,
                 result.failure.empty() ? done : failed_check, note};
  };
  return is_folder ? reply(optimize_folder(options)) : reply(optimize(options));
}

}  // namespace

Command optimize_command(Rules extra_rules) {
  const auto typed = std::make_shared<Typed>();
  OptimizeOptions& options = typed->options;
  options.transform.extra_rules = std::move(extra_rules);
  std::vector<Argument> arguments{
      {"input,-i,--input", &typed->input, "PATH", "A model (.onnx, or .onnxtxt for ONNX text) or a folder of models",
       true},
      {"-o,--output", &typed->output, "PATH", "Where the result goes", true},
      {"--target", &typed->target, join(target_names(), "|"),
       "cpu (default), cuda, dml: that provider of ONNX Runtime. onnx: standard operators only, same opset"},
      {"--precision", &typed->precision, "fp32|fp16",
       "The float type. fp16 keeps in fp32 what needs it (default: as the input)"},
      {"--keep-io-types", &options.transform.half.keeps_io_types, "",
       "Leave the types of inputs and outputs as they are"},
      {"--force-fp32-ops", &typed->forced, "[PART:]OP ...", "Keep these operators in fp32, such as unet:Attention",
       false, true},
      {"--no-calibrate", &typed->no_calibrate, "", "Convert to fp16 by static rules, without measuring ranges"},
      {"--opset", &options.transform.opset, "N", "Convert up or down to this opset"},
      {"--runtime-version", &typed->runtime_version, "1.N", "Use only what this older ONNX Runtime can load"}};
  arguments.append_range(pin_arguments(options.pins));
  arguments.append_range(std::vector<Argument>{
      {"--assume", &typed->assumed, "FACT",
       "Promise something of the masks: right-padded (allows GroupQueryAttention) or no-padding"},
      {"--require-fused", &options.require_fused, "", "Fail, and write nothing, when an attention block is not fused"},
      {"--freeze-initializers", &options.freeze_initializers, "",
       "Make constants of initializers that are also inputs"},
      {"--disable", &typed->disabled, "RULE", "Skip a rule. Repeatable. Rules: " + join(rule_names(), ", ")},
      {"-e,--use-external-data-format", &options.external_data, "", "Keep weights in OUTPUT.data even below 2 GB"},
      {"--overwrite", &options.overwrite, "", "Replace an existing output, which may be the input"},
      {"--no-verify", &typed->no_verify, "", "Skip running the result against the original"},
      {"--require-verified", &options.require_verified, "", "Fail, and write nothing, when the model cannot be run"}});
  arguments.append_range(typed->run.arguments());
  arguments.push_back({"--explain,--verbose", &typed->explain, "",
                       "List the edits by rule, unfused attention and all that stays in fp32"});
  arguments.append_range(typed->runtime_flags.arguments());
  return {"optimize", "Simplify, fuse and convert models for a target, and check the result",
          "  onnxsmith optimize model.onnx -o fast.onnx\n"
          "  onnxsmith optimize sd-v1-5/ -o sd-v1-5-fp16/ --target cuda --precision fp16\n"
          "  onnxsmith optimize model.onnx -o portable.onnx --target onnx --dim batch=1\n\n"
          "The flags of ONNX Runtime's optimizer.py and optimize_pipeline.py are accepted too.",
          std::move(arguments), [typed](bool as_json) { return run(*typed, as_json); }};
}

}  // namespace onnxsmith::cli
