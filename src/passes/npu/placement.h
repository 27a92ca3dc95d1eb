#pragma once

#include "passes/surgery/cutting.h"
#include "target/npu_limits.h"

namespace onnxsmith {

/// Parts that run in turn, on the NPU and on the CPU by turns.
struct Placement {
  Owners owners;
  std::vector<bool> is_on_npu;
};

/// The fewest parts that keep the misfits off the NPU and nearly all other products on it, cut where least crosses.
Placement place_on_devices(const Model& model, const std::vector<Misfit>& misfits, const NpuLimits& limits);

/// With the largest sizes; 0 where they are not known.
double work_of(const Node& node, const NpuLimits& limits);

}  // namespace onnxsmith
