#include <algorithm>
#include <array>

#include "base/error.h"
#include "compile/compilation.h"
#include "ops/private_ops.h"
#include "passes/lower/opset.h"
#include "passes/raise/raise.h"

namespace onnxsmith {
namespace {

std::vector<Recogniser> recognisers() {
  std::vector<Recogniser> all = norm_recognisers();
  all.append_range(activation_recognisers());
  all.append_range(std::array{rotary_recogniser(), attention_recogniser()});
  return all;
}

int64_t highest_opset(const Compilation& work) {
  const Target& target = work.plan.target;
  return work.plan.request.integer("opset").value_or(
      target.is_standard_only ? std::min(work.model.opset(), target.newest_opset()) : target.newest_opset());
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
        target.chip &&
        std::ranges::contains(std::array<std::string_view, 3>{op::gelu, op::rms_norm, op::layer_norm}, recogniser.kind);
    if (!is_respelled && !(needed && *needed <= highest_opset(work))) continue;
    rules.append_range(recogniser.rules);
    if (std::string_view(recogniser.kind) != op::attention || !rewriter.is_enabled("fuse-attention")) continue;
    while (work.ties.tie_for_attention()) work.simplify();
  }
  const size_t edits_before = rewriter.log().size();
  apply_rules(rewriter, rules);
  if (rewriter.log().size() == edits_before) return;
  // The layouts around what was raised cancel, which may bring more to light.
  rules.insert_range(rules.begin(), work.simplification);
  apply_rules(rewriter, rules);
}

/// The one that was asked for, or the lowest that has fused forms for what was raised.
void settle_opset(Compilation& work) {
  const Target& target = work.plan.target;
  const int64_t highest = highest_opset(work);
  if (work.plan.request.has("opset") || work.model.opset() > highest)
    return convert_opset(work.rewriter, highest, work.simplification);
  int64_t wanted = std::max(work.model.opset(), target.chip ? target.chip->first_opset : 0);
  for_each_node(*work.model.graph, [&](const Node& node) {
    if (domain_of(node.kind()) != op::private_domain) return;
    const int64_t needed = opset_for_fused(target, node.kind(), node.output()->type()).value_or(0);
    if (needed <= highest) wanted = std::max(wanted, needed);
  });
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
