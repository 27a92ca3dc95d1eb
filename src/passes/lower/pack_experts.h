#pragma once

#include "rewrite/driver.h"
#include "target/target.h"

namespace onnxsmith {

inline constexpr const char* pack_experts_rule = "pack-experts";
/// From this release of ONNX Runtime on, the kernels take our layout, and the CPU's is as fast as MatMulNBits.
inline constexpr int first_runtime_for_experts = 31;

/// Told each quantized matrix in the order of the experts, and the constant that now holds it.
using Repacked = std::function<void(const Value* matrix, Value* stack)>;

/// Makes one MoE or QMoE node of what `emit_mixture` spelled out, with the weights as they are stored by now. An idle
/// expert then costs nothing, and a GPU need not tell the host which ones are busy.
Rule pack_experts(const Target& target, Repacked repacked);

}  // namespace onnxsmith
