#include "compile/compilation.h"

#include <utility>

#include <ranges>
#include "compile/pass_order.h"
#include "execute/loading.h"
#include "execute/measure_ranges.h"
#include "ir/sparse_weights.h"
#include "ops/traits.h"
#include "passes/expand/expand.h"
#include "passes/expand/experts.h"
#include "passes/simplify/simplify.h"
#include "verify/comparison.h"
#include "verify/rule_test.h"

namespace onnxsmith {

Compilation::Compilation(const Plan& followed, Runtime& engine, Model prepared, State start)
    : plan(followed),
      runtime(engine),
      model(std::move(prepared)),
      inference(model),
      rewriter(model, inference),
      ties(rewriter),
      state(std::move(start)),
      user_rules(read_rules(plan), tester()) {
  gather_rules();
  const Job& job = plan.job;
  check_pins(job.input, job.pins, inference);
  state.lowering = {plan.target, {plan.padding}, plan.request.flag("use_multi_head_attention")};
  state.aims_high = plan.quantize && plan.quantize->has_integer_kernels() && !plan.request.has("max_error");
  state.size_sets = size_sets_of(job.pins);
  state.recorded = assumptions_of(model);
  state.source_tolerance = tolerance_for(model);
  state.had_sparse_initializers = has_sparse_initializers(model);
  state.domains_before = domains_in_use(model);

  // These name nodes and weights of the original.
  for (const ForcedOperator& forced : plan.forced) {
    if (plan.is_meant_by(forced)) state.forced.add(forced.type, model);
  }
  if (plan.quantize)
    state.selection.emplace(model, plan.quantize->included, plan.quantize->excluded, plan.quantize->has_static_scales(),
                            plan.layer_bits);
  trust_names(rewriter, [&](const std::string& name) {
    return plan.context.source || (!state.size_sets.empty() && state.size_sets[0].contains(name));
  });
}

Compilation::Compilation(const Compilation& other, ModelCopy copy)
    : plan(other.plan),
      runtime(other.runtime),
      model(std::move(copy.model)),
      inference(other.inference, model, copy.places),
      rewriter(other.rewriter, model, inference, copy.places),
      ties(other.ties, rewriter, copy.places),
      state(other.state),
      user_rules(other.user_rules, tester(), copy.places),
      ranges{other.ranges.failure, copy.places.rekeyed(other.ranges.peaks),
             copy.places.rekeyed(other.ranges.stored_peaks), copy.places.rekeyed(other.ranges.losses)},
      calibration{copy.places.rekeyed(other.calibration.ranges), other.calibration.matrices} {
  gather_rules();
  for (const auto& [levels, source] : other.quantized) quantized.emplace_back(copy.places.of(levels), source);
}

RuleTester Compilation::tester() { return rule_tester(runtime, rewriter, plan.job.memory, plan.job.tolerance); }

void Compilation::gather_rules() {
  extra_rules = plan.context.extra_rules;
  extra_rules.append_range(user_rules.rules());
  simplification = extra_rules;
  simplification.append_range(simplify_rules(evaluator_on(runtime)));
}

bool Compilation::rewrite(const Rules& rules) {
  const size_t edits_before = rewriter.log().size();
  apply_rules(rewriter, rules);
  if (rewriter.log().size() == edits_before) return false;
  simplify();
  return true;
}

bool Compilation::is_too_new(const Node& node) const {
  constexpr int64_t first_opset = 23;
  return node.is("Attention") && plan.request.integer("opset").value_or(first_opset) < first_opset;
}

void Compilation::expand_unsupported() {
  const Lowering& lowering = state.lowering;
  const bool is_converted = state.result.fp16.has_value();
  // The result does what the original does in the runtime at hand. In integers no row is taken to be masked whole.
  const auto zeroes_dead_rows = [&] {
    constexpr int first_to_zero = 28;
    return !plan.target.provider_chip && RuntimeVersion::parse(runtime.version()).minor >= first_to_zero;
  };
  const auto is_unsupported = [&](const Node& node) {
    // A bias on attention scores has to be levelled for fp16, which lowering does.
    const bool needs_levelling = lowering.is_for_fp16 && !is_converted && score_bias_input(node) &&
                                 !node.is("com.microsoft::GroupQueryAttention");
    const ElementType type = is_converted ? node.output()->type() : lowering.final_type(node.output()->type());
    return needs_levelling || is_too_new(node) || !plan.target.accepts(node, type);
  };
  rewrite({expansion_rule(is_unsupported, zeroes_dead_rows)});
}

const InputSource& Compilation::inputs() {
  InputSource& chosen = state.result.inputs;
  if (plan.context.fixed_inputs) return chosen = *plan.context.fixed_inputs;
  const auto constraints = std::span(inference.relations().constraints());
  add_constraints(chosen.profile, constraints.subspan(std::exchange(state.constraints_profiled, constraints.size())));
  return chosen;
}

void Compilation::measure() {
  InputSource all = inputs();
  // The check runs only a few of many texts, sounds or pictures, and any of the others may overflow.
  if (!all.provenance.kind.empty() && !plan.quantize && all.measured.size() > all.given.size()) {
    std::erase_if(all.given, [&](const Sample& each) {
      return std::ranges::contains(all.measured, each.origin, &Sample::origin) && !each.portion.is_step;
    });
    all.given.append_range(all.measured);
  }
  ranges = measure_ranges(runtime, rewriter, all, plan.job.memory, plan.job.progress);
}

LossLimit Compilation::loss_limit() const {
  constexpr double usual_cosine = 0.98;
  constexpr double usual_correlation = 0.95;
  return state.aims_high ? LossLimit{{}, usual_cosine, usual_correlation} : LossLimit{plan.request.real("max_error")};
}

FloatSources Compilation::float_sources() const {
  FloatSources weights;
  std::unordered_map<const Value*, int64_t> experts;
  for (const auto& [levels, source] : quantized) {
    const bool is_stack = !levels->uses().empty() && is_packed_mixture(*levels->uses()[0].node);
    weights[is_stack ? expert_part_name(levels->name, experts[levels]++) : levels->name] = source;
  }
  return weights;
}

std::set<std::string, std::less<>> domains_in_use(const Model& model) {
  std::set<std::string, std::less<>> domains;
  for_each_node(model, [&](const Node& node) { domains.emplace(domain_of(node.kind())); });
  return domains;
}

std::vector<rule_file::RuleText> read_rules(const Goal& goal) {
  return read_rule_files(goal.request.words("rules") | std::ranges::to<std::vector<Path>>(), rule_names());
}

Words names_of(std::initializer_list<Rules> sets) {
  Words names;
  for (const Rules& rules : sets) {
    for (const Rule& rule : rules) names.push_back(rule.name);
  }
  return names;
}

}  // namespace onnxsmith
