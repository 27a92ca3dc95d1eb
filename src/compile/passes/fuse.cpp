#include <algorithm>
#include <array>

#include "base/error.h"
#include "compile/compilation.h"
#include "ops/private_ops.h"
#include "passes/lower/opset.h"
#include "passes/raise/raise.h"
#include "target/placement.h"

namespace onnxsmith {
namespace {

constexpr int64_t one_axis_softmax_opset = 13;

std::vector<Recogniser> recognisers() {
  std::vector<Recogniser> all = norm_recognisers();
  all.append_range(activation_recognisers());
  all.append_range(std::array{rotary_recogniser(), attention_recogniser()});
  return all;
}

int64_t highest_opset(const Compilation& work) {
  const Target& target = work.plan.target;
  return work.plan.request.integer("opset").value_or(
      target.keeps_opset ? std::min(work.model.opset(), target.newest_opset()) : target.newest_opset());
}

void raise(Compilation& work) {
  const Target& target = work.plan.target;
  Rewriter& rewriter = work.rewriter;
  Rules rules = work.state.adopts_fused_operators ? adoption_rules() : Rules{};
  rules.append_range(softmax_rules());
  for (const Recogniser& recogniser : recognisers()) {
    // What the target could not keep fused is left as it was spelled.
    const auto needed = opset_for_fused(target, recogniser.kind, ElementType::Unknown);
    // An NPU's compiler knows these in one spelling each.
    const bool is_respelled =
        (target.chip && std::ranges::contains(std::array<std::string_view, 3>{op::gelu, op::rms_norm, op::layer_norm},
                                              recogniser.kind)) ||
        (target.respells_attention && std::string_view(recogniser.kind) == op::attention);
    if (!is_respelled && !(needed && *needed <= highest_opset(work))) continue;
    rules.append_range(recogniser.rules);
    if (std::string_view(recogniser.kind) != op::attention || !rewriter.is_enabled("fuse-attention")) continue;
    while (!target.faults.loses_errors && work.ties.tie_for_attention()) work.simplify();
  }
  const size_t edits_before = rewriter.log().size();
  apply_rules(rewriter, rules);
  if (rewriter.log().size() == edits_before) return;
  // The layouts around what was raised cancel, which may bring more to light.
  rules.insert_range(rules.begin(), work.simplification);
  apply_rules(rewriter, rules);
}

/// Returns whether it found a better opset than `wanted`, and could convert to it.
bool move_to_kernels(Compilation& work, int64_t lowest, int64_t wanted) try {
  // Each step down takes operators away, and one up may be too new for the runtime.
  constexpr int64_t last_to_move_down_to = 17;
  constexpr int64_t last_to_move_up_to = 21;
  const Plan& plan = work.plan;
  if (plan.quantize && plan.quantize->is_standard) lowest = wanted;
  const int64_t best = opset_with_most_kernels(
      work.model, plan.target, work.state.lowering.final_type(ElementType::Float),
      std::max(lowest, last_to_move_down_to), wanted, std::min(last_to_move_up_to, highest_opset(work)));
  if (best != wanted) convert_opset(work.rewriter, best, work.simplification);
  return best != wanted;
} catch (const InputError&) {
  return false;
}

/// The one that was asked for, or else the nearest that has fused forms for what was raised, and kernels for the rest.
void settle_opset(Compilation& work) {
  const Target& target = work.plan.target;
  const int64_t highest = highest_opset(work);
  if (work.plan.request.has("opset")) return convert_opset(work.rewriter, highest, work.simplification);
  if (work.model.opset() > highest) convert_opset(work.rewriter, highest, work.simplification);
  int64_t lowest = target.npu() ? target.npu()->first_opset : 0;
  for_each_node(*work.model.graph, [&](const Node& node) {
    if (domain_of(node.kind()) != op::private_domain) return;
    const int64_t needed = opset_for_fused(target, node.kind(), node.output()->type()).value_or(0);
    if (needed <= highest) lowest = std::max(lowest, needed);
    if (target.respells_attention) lowest = std::max(lowest, std::min(one_axis_softmax_opset, highest));
  });
  const int64_t wanted = std::max(work.model.opset(), lowest);
  if (move_to_kernels(work, lowest, wanted)) return;
  try {
    convert_opset(work.rewriter, wanted, work.simplification);
  } catch (const InputError& error) {
    work.warn(text("some operators stay unfused, since they need opset {} and {}", wanted, error.what()));
  }
}

void fuse(Compilation& work) {
  const size_t edits_before = work.rewriter.log().size();
  raise(work);
  settle_opset(work);
  if (work.rewriter.log().size() > edits_before) work.simplify();
}

}  // namespace

extern const Pass fuse_pass{"fuse",
                            "recognise attention, norms, activations and rotary embeddings, and choose the opset",
                            when_optimizing, fuse, [] {
                              Words names = names_of({adoption_rules(), softmax_rules()});
                              for (const Recogniser& recogniser : recognisers())
                                names.append_range(names_of({recogniser.rules}));
                              return names;
                            }};

}  // namespace onnxsmith
