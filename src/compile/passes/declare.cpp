#include "base/error.h"
#include "compile/compilation.h"
#include "ops/private_ops.h"
#include "target/oldest_runtime.h"

namespace onnxsmith {
namespace {

void declare_imports(Compilation& work) {
  Model& model = work.model;
  const RuntimeVersion runtime = work.plan.target.runtime;
  const auto in_use = domains_in_use(model);
  ensure(!in_use.contains(op::private_domain), "a private operator was not lowered");
  for (const std::string& domain : work.state.domains_before) {
    if (!domain.empty() && !in_use.contains(domain) && model.opset() > 0) model.opsets.remove(domain);
  }
  if (model.ir_version <= runtime.newest_ir_version()) return;
  model.ir_version = runtime.newest_ir_version();
  for_each_tensor(model, [&](const Tensor& tensor) {
    if (first_ir_version(tensor.type()) > model.ir_version)
      refuse("it holds {} tensors, which ONNX Runtime 1.{} cannot load", name_of(tensor.type()), runtime.minor);
  });
}

/// Only if an older one loaded the original.
void declare_oldest_runtime(Compilation& work) {
  const Target& target = work.plan.target;
  const auto [version, cause] = oldest_runtime(work.model, target);
  if (version.minor > target.runtime.minor)
    refuse("--runtime-version 1.{}: its {} needs ONNX Runtime 1.{}", target.runtime.minor, cause, version.minor);
  Assumptions all = assumptions_of(work.model);
  const bool is_newer = version.minor > work.state.oldest_runtime_before.minor;
  all.runtime = is_newer ? std::optional(std::pair(version.minor, cause)) : std::nullopt;
  set_assumptions(work.model, all);
}

void declare(Compilation& work) {
  if (work.plan.optimizes()) declare_facts(work.model);
  declare_imports(work);
  if (!work.plan.target.chip) declare_oldest_runtime(work);
}

}  // namespace

extern const Pass declare_pass{"declare", "write down shapes, opsets, and the oldest ONNX Runtime that runs the result",
                               always, declare};

}  // namespace onnxsmith
