#include "compile/rule_catalogue.h"
#include <array>
#include <set>
#include "passes/expand/expand.h"
#include "passes/lower/lower.h"
#include "passes/lower/standard_norms.h"
#include "passes/npu/npu.h"
#include "passes/precision/precision.h"
#include "passes/simplify/simplify.h"

namespace onnxsmith {

std::vector<Recogniser> recognisers() {
  std::vector<Recogniser> all = norm_recognisers();
  all.append_range(activation_recognisers());
  all.append_range(std::array{rotary_recogniser(), attention_recogniser()});
  return all;
}

std::vector<std::string> lowering_choices() { return {skip_norm_bias_rule, packed_qkv_rule, packed_kv_rule}; }

std::vector<std::string> rule_names() {
  const Lowering lowering;
  Rules rules = simplify_rules({});
  rules.append_range(adoption_rules());
  rules.append_range(softmax_rules());
  for (const Recogniser& recogniser : recognisers()) rules.append_range(recogniser.rules);
  rules.append_range(preparation_rules(false));
  rules.append_range(lowering_rules(lowering));
  for (const auto more : {group_norm_rules, channels_last_rules, leftover_rules}) rules.append_range(more(lowering));
  rules.push_back(expansion_rule({}));
  const NpuLimits limits{*find_target("rk3588").chip};
  for (const auto more : {npu_spelling_rules, npu_rank_rules}) rules.append_range(more(limits));
  std::set<std::string> names{merge_weights_rule, rescale_rule, standard_norms_rule};
  names.insert_range(lowering_choices());
  for (const Rule& rule : rules) names.insert(rule.name);
  names.erase(lowering_rule);
  return {names.begin(), names.end()};
}

}  // namespace onnxsmith
