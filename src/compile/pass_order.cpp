#include "compile/pass_order.h"

#include <array>
#include <set>

#include "passes/lower/lower.h"

namespace onnxsmith {

// The pass NAME_pass, which a file in passes/ defines.
#define PASS(name)                 \
  [] {                             \
    extern const Pass name##_pass; \
    return &name##_pass;           \
  }()

std::span<const Pass* const> all_passes() {
  static const std::array passes{
      PASS(mark_npu_cuts),
      PASS(upgrade_opset),
      PASS(copy),
      PASS(inline_functions),
      PASS(simplify),
      PASS(choose_inputs),
      PASS(prepare_to_quantize),
      PASS(widen),
      PASS(expand),
      PASS(fuse_quantized),
      PASS(fuse),
      PASS(prune),
      PASS(lower),
      PASS(measure_ranges),
      PASS(convert_to_fp16),
      PASS(convert_to_bf16),
      PASS(fit_to_npu),
      PASS(fit_to_provider),
      PASS(split_heads_first),
      PASS(smooth),
      PASS(calibrate),
      PASS(quantize),
      PASS(pack_experts),
      PASS(shield_biases),
      PASS(final_rules),
      PASS(guard),
      PASS(keep_on_device),
      PASS(declare),
      PASS(find_npu_misfits),
      PASS(count_attention),
      PASS(record_assumptions),
  };
  return passes;
}

Words rule_names() {
  // Naming them builds every rule.
  static const Words all = [] {
    std::set<std::string> names;
    for (const Pass* pass : all_passes()) {
      if (pass->rules) names.insert_range(pass->rules());
    }
    names.erase(lowering_rule);
    return Words(names.begin(), names.end());
  }();
  return all;
}

}  // namespace onnxsmith
