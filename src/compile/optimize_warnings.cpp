#include "compile/optimize_warnings.h"
#include <algorithm>
#include "base/text.h"

namespace onnxsmith {
namespace {

void warn_about_conversion(const OptimizeOptions& options, OptimizeResult& result) {
  if (options.transform.precision == Precision::Fp16 && !result.half && !result.quantization)
    result.warnings.emplace_back("the model is in fp16 already, so what it has in fp32 stays so");
  if (result.quantization && result.quantization->by_bits.empty())
    result.warnings.emplace_back("no weight was quantized");
  if (result.quantization && options.tolerance && !options.loss_limit.max_error)
    result.warnings.emplace_back(
        "--tolerance holds with the float weights put back; --max-error bounds the loss by quantizing");
  if (result.quantization && result.quantization->uncalibrated > 0)
    result.warnings.push_back(text(
        "the data does not reach {} of the matrices, or only with zeros or NaN, so their scales were searched instead",
        result.quantization->uncalibrated));
  for (const std::string& where : result.half ? result.half->report.unmeasured : std::vector<std::string>{})
    result.warnings.push_back(
        text("a branch of the {} never ran, so its ranges are unknown and it stays in fp32; give inputs that take it "
             "with --data",
             where));
  if (result.half && !result.half->failure.empty())
    result.warnings.push_back("ranges could not be measured, so only static rules guard against overflow: " +
                              result.half->failure.text);
  for (const ForcedOperator& forced : options.component.empty() ? options.forced : std::vector<ForcedOperator>{}) {
    if (result.half && options.is_meant_by(forced) &&
        !std::ranges::contains(result.half->report.unmatched, forced.type))
      continue;
    result.warnings.push_back(text("--force-fp32-ops {}{} matches nothing",
                                   forced.component == "*" ? "" : forced.component + ":", forced.type));
  }
}

void warn_about_user_rules(const OptimizeOptions& options, OptimizeResult& result) {
  for (const auto& [name, applied, refused, nearest] : result.user_rules) {
    if (!refused.empty())
      result.warnings.push_back(text("the rule '{}' is refused at the {}{}: {}", name, refused[0].where,
                                     refused.size() > 1 ? text(" and {} more", refused.size() - 1) : "",
                                     refused[0].reason.text));
    // In a folder, a rule is meant for some of the models.
    if (refused.empty() && applied == 0 && options.component.empty() &&
        !std::ranges::contains(options.disabled_rules, name))
      result.warnings.push_back(text("the rule '{}' matches nothing; --explain shows how far it got", name));
  }
}

}  // namespace

void warn_of_unmet_wishes(const OptimizeOptions& options, OptimizeResult& result) {
  warn_about_conversion(options, result);
  warn_about_user_rules(options, result);
  result.is_short_of_memory |= result.half && result.half->failure.is_out_of_memory();
  for (const RuleOutcome& rule : result.user_rules)
    result.is_short_of_memory |=
        std::ranges::any_of(rule.refused, &Diagnostic::is_out_of_memory, &RuleOutcome::Refusal::reason);
  if (options.require_fused && result.attention.total() == 0 && options.component.empty())
    result.warnings.emplace_back("--require-fused: no attention block was found");
}

}  // namespace onnxsmith
