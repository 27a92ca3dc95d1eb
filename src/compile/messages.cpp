#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "compile/result.h"
#include "publish/destination.h"

namespace onnxsmith {
namespace {

using Cause = Verdict::Cause;

void warn_of_unmet_wishes(const Plan& plan, OptimizeResult& result) {
  // In a folder, a flag is meant for some of the models.
  const bool is_alone = plan.context.component.empty();
  for (const ForcedOperator& forced : is_alone ? plan.forced : std::vector<ForcedOperator>{}) {
    if (!result.fp16 || !plan.is_meant_by(forced) || std::ranges::contains(result.fp16->report.unmatched, forced.type))
      result.warnings.emplace_back(text("--force-fp32-ops {}{} matches nothing",
                                        forced.component == "*" ? "" : forced.component + ":", forced.type));
  }
  for (const auto& [name, applied, refused, nearest] : result.user_rules) {
    if (!refused.empty())
      result.warnings.emplace_back(
          text("the rule '{}' is refused at the {}{}: {}", name, refused[0].where,
               refused.size() > 1 ? text(" and {} more", refused.size() - 1) : "", refused[0].reason.text),
          std::ranges::max(refused, {}, [](const auto& each) { return each.reason.kind; }).reason.kind);
    if (refused.empty() && applied == 0 && is_alone &&
        !std::ranges::contains(comma_separated(plan.request.words("disable")), name))
      result.warnings.emplace_back(text("the rule '{}' matches nothing; --explain shows how far it got", name));
  }
  if (plan.request.flag("require_fused") && result.attention.total() == 0 && is_alone)
    result.warnings.emplace_back("--require-fused: no attention block was found");
}

/// The verdict tells of the output whose failure is the gravest, which may not be the one that is furthest off.
std::string worst_output(const Verification& check) {
  const CheckedOutput* worst = nullptr;
  for (const CheckedOutput& each : check.outputs) {
    if (each.verdict.differs() && (!worst || each.difference.relative_error > worst->difference.relative_error))
      worst = &each;
  }
  return worst && worst->verdict.cause != check.verdict().cause ? ".\nFurthest off: " + worst->verdict.reason : "";
}

std::string worst_layers(const BudgetSearch& search) {
  constexpr size_t most_named = 3;
  if (search.effects.empty()) return "";
  Words named;
  for (const auto& [layer, excess, cost] : search.effects | std::views::take(most_named))
    if (excess > 0)
      named.push_back(std::isfinite(excess) ? text("{} ({:.2g}%)", layer, 100 * search.share_of(excess)) : layer);
  const double factor = std::sqrt(search.least_excess);
  return text(".\nThe layers that contribute most to the error: {}. Keeping the worst layers more precise {}",
              join(named, ", "),
              factor > 1 && std::isfinite(factor) ? text("still leaves {:.3g} times the error allowed", factor)
                                                  : "does not help");
}

std::string advice(const Plan& plan, const OptimizeResult& result) {
  const Verification& check = result.verification;
  const Cause cause = check.verdict().cause;
  const auto amplifies = [](const CheckedOutput& each) { return !each.verdict.differs() || each.amplifies_rounding; };
  Words ways;
  if (!result.inputs.is_real()) ways.emplace_back("--data gives real inputs");
  if (cause != Cause::Loss && !result.budget.effects.empty() && plan.request.real("max_fp32").value_or(0) < 1)
    ways.emplace_back("--max-fp32 lets more of the weights stay in fp32");
  if (cause == Cause::Rounding && !check.parts.empty()) {
    ways.emplace_back("--judge-by-parts accepts the result on these figures");
    return text(".\nEach of its {} changed parts is right by itself, to a relative error of {:.2g}. {}",
                check.parts.size(), check.parts[0].relative_error, join(ways, "; "));
  }
  if (cause == Cause::Loss) {
    if (!plan.request.flag("judge_by_parts") && check.whole.is_same() && std::ranges::all_of(check.outputs, amplifies))
      ways.emplace_back("--judge-by-parts accepts it on the figures of its layers");
    ways.emplace_back("--max-error allows more");
  } else if (plan.context.source) {
    ways.emplace_back("-p fp32 rounds less; --tolerance allows more");
  } else if (result.fp16 && !plan.measures_ranges()) {
    ways = {"Without --no-calibrate, what overflows is found and kept in fp32"};
  } else if (result.fp16) {
    ways.emplace_back("--tolerance allows more");
  } else {
    ways = {result.quantization
                ? "--exclude leaves a layer unquantized"
                : "--explain lists the edits, --disable RULE skips a rule, and --opset N keeps an opset"};
  }
  return ".\n" + join(ways, "; ");
}

std::string describe(const Blame& blame) {
  const Edit& edit = blame.edit;
  std::string message = text(".\nThe fault comes with edit {} of {}: the rule '{}' at the {} ({} -> {}).", blame.number,
                             blame.edits, edit.rule, edit.where, list_text(edit.removed_names), kinds_text(edit.added));
  if (!blame.rule_to_disable.empty())
    message += text("\n--disable {} avoids it{}.", blame.rule_to_disable,
                    blame.is_only_fault ? "" : ", but another fault then remains");
  if (!blame.why_no_reproducer.empty()) message += "\nNo reproducer could be saved: " + blame.why_no_reproducer;
  if (blame.reproducer.empty()) return message;
  return message + text("\nTo see it in a small model: onnxsmith compare {0}/before.onnx {0}/after.onnx --data {0}",
                        blame.reproducer.string());
}

}  // namespace

void add_messages(const Plan& plan, OptimizeResult& result) {
  const Verification& check = result.verification;
  warn_of_unmet_wishes(plan, result);
  result.warnings.append_range(check.warnings);
  for (const CheckedOutput& each : check.outputs) {
    if (each.is_judged_by_parts && !check.verdict().differs())
      result.warnings.emplace_back(
          text("output '{}' amplifies rounding, so each changed part was checked by itself, on the original's tensors; "
               "the output itself is not the original's",
               each.difference.output));
  }
  result.failure = verification_failure(check, plan.job,
                                        worst_output(check) + worst_layers(result.budget) +
                                            (result.blame ? describe(*result.blame) : advice(plan, result)));
}

}  // namespace onnxsmith
