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
  std::string target = "cpu";
  std::string runtime_version;
  std::string data;
  std::string runtime;
  std::vector<std::string> disabled;
  std::vector<std::string> assumed;
  RuntimeFlags runtime_flags;
  bool no_verify = false;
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

OptimizeOptions options_from(const Typed& typed) {
  OptimizeOptions options = typed.options;
  options.input = typed.input;
  options.output = typed.output;
  options.data = typed.data;
  options.runtime = typed.runtime;
  options.verify = !typed.no_verify;
  const auto version = typed.runtime_version.empty() ? RuntimeVersion{} : RuntimeVersion::parse(typed.runtime_version);
  options.transform.lowering.target = find_target(typed.target, version);
  for (const std::string& list : typed.disabled) options.disabled_rules.append_range(split(list, ","));
  options.transform.lowering.promise.padding = padding_from(typed.assumed);
  options.progress = terminal_progress();
  return options;
}

Reply run(const Typed& typed, bool as_json) {
  OptimizeOptions options = options_from(typed);
  const std::string note = typed.runtime_flags.apply(options);
  const OptimizeResult result = optimize(options);
  return {as_json ? to_json(result, typed.explain) : to_text(result, typed.explain), result.warnings, result.failure,
          result.failure.empty() ? done : failed_check, note};
}

}  // namespace

Command optimize_command(Rules extra_rules) {
  const auto typed = std::make_shared<Typed>();
  OptimizeOptions& options = typed->options;
  options.transform.extra_rules = std::move(extra_rules);
  std::vector<Argument> arguments{
      {"input,-i,--input", &typed->input, "FILE", "The model: .onnx, or .onnxtxt for ONNX text", true},
      {"-o,--output", &typed->output, "FILE", "Where the result goes", true},
      {"--target", &typed->target, join(target_names(), "|"),
       "cpu (default): ONNX Runtime's fused operators. onnx: standard ones only, same opset"},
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
  arguments.append_range(run_arguments(typed->data, typed->runtime));
  arguments.push_back(
      {"--explain,--verbose", &typed->explain, "", "List the edits by rule, and why attention was not fused"});
  arguments.append_range(typed->runtime_flags.arguments());
  return {"optimize", "Simplify and fuse a model for a target, and check the result",
          "  onnxsmith optimize model.onnx -o fast.onnx\n"
          "  onnxsmith optimize model.onnx -o portable.onnx --target onnx --dim batch=1\n\n"
          "The flags of onnxruntime.transformers.optimizer are accepted too.",
          std::move(arguments), [typed](bool as_json) { return run(*typed, as_json); }};
}

}  // namespace onnxsmith::cli
