#include <algorithm>
#include "base/error.h"
#include "compile/blame.h"
#include "compile/npu/compilation.h"
#include "compile/optimize.h"
#include "execute/loading.h"
#include "ops/schema.h"

namespace onnxsmith {

bool OptimizeOptions::is_meant_by(const ForcedOperator& forced) const {
  if (!component.empty()) return forced.is_for(component);
  return forced.is_for(input.stem().string()) ||
         forced.is_for(std::filesystem::absolute(input).parent_path().filename().string());
}

std::vector<std::string> optional_rules(const OptimizeOptions& options) {
  std::vector<std::string> names = rule_names();
  for (const auto& rule : read_rule_files(options.rule_files, names)) names.push_back(rule.name);
  for (const Rule& rule : options.transform.extra_rules) names.push_back(rule.name);
  return names;
}

void check_options(const OptimizeOptions& options) {
  check_job(options);
  check_npu_options(options);
  if (!options.reproducer.empty()) check_reproducer_folder(options);
  if (options.loss_limit.max_error && !options.verify) refuse("--no-verify and --max-error exclude each other");
  if (options.judges_by_parts && !options.verify) refuse("--no-verify and --judge-by-parts exclude each other");
  if (const auto& quantize = options.transform.quantize) {
    check_quantize_options(*quantize, options.transform.lowering.target);
    if (quantize->is_standard && options.transform.opset.value_or(block_dequantize_opset) < block_dequantize_opset)
      refuse("the QDQ form needs opset {} or later", block_dequantize_opset);
  }
  const auto known = optional_rules(options);
  for (const std::string& name : options.disabled_rules) {
    if (!std::ranges::contains(known, name))
      refuse("--disable: there is no rule '{}'{}", name, suggestion(name, known));
  }

  const auto opset = options.transform.opset;
  if (opset && (*opset < oldest_understood_opset || *opset > newest_opset())) {
    refuse("--opset {}: choose from {} to {}", *opset, oldest_understood_opset, newest_opset());
  }
  const Target& target = options.transform.lowering.target;
  if (opset && *opset > target.last_opset)
    refuse("--opset {}: target {} has kernels up to opset {}", *opset, target.name, target.last_opset);
  if (opset && target.chip && *opset < target.chip->first_opset)
    refuse("--opset {}: target {} needs opset {} or later", *opset, target.name, target.chip->first_opset);
  const RuntimeVersion runtime = target.runtime;
  if (opset && *opset > runtime.newest_opset()) {
    refuse("--opset {}: ONNX Runtime 1.{} loads opsets up to {}", *opset, runtime.minor, runtime.newest_opset());
  }
}

}  // namespace onnxsmith
