#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "ir/graph.h"
#include "target/chip.h"
#include "target/runtime_version.h"
#include "tensor/element_type.h"

namespace onnxsmith {

/// What a kernel refuses at run time although its operator allows it.
struct Limits {
  // Attention.
  bool has_causal_flag = true;
  bool has_cache = true;
  bool has_window = true;
  bool has_score_bias = true;
  /// Whether it rotates queries and keys itself, which may then come side by side in one tensor.
  bool has_rotary = true;
  /// Whether a bias on the scores may be shared by the batch or the heads.
  bool broadcasts_score_bias = true;
  /// Whether keys and values may come head by head.
  bool has_keys_by_head = true;
  /// Whether queries, keys and values may come interleaved in one tensor.
  bool has_packed_operands = false;
  /// The channels in one group of a group norm.
  int64_t group_multiple = 1;
  int64_t largest_group = INT64_MAX;
  /// The lengths that its bias may have; any when empty.
  Ints widths;

  // Quantized weights. Some releases of the CPU provider give zeros for longer blocks.
  int64_t largest_block = 256;
  bool needs_whole_blocks = false;
  bool needs_zero_points = false;
  bool adds_bias = true;
};

/// A fused operator that a target runs.
struct Kernel {
  std::string_view kind;
  std::vector<ElementType> types;
  /// The standard opset that it needs; 0 for one outside the standard.
  int64_t opset = 0;
  int first_runtime = 0;
  Limits limits;
};

/// What a model may contain. A new target is one more table in target.cpp.
struct Target {
  std::string_view name;
  bool may_raise_opset;
  std::vector<Kernel> kernels;
  /// ONNX Runtime's name for the GPU provider; empty for other targets.
  std::string_view provider;
  /// Standard operators that it runs in fp32, but would hand to the CPU in fp16.
  std::vector<std::string_view> fp32_only;
  /// Operators of later opsets have no kernels.
  int64_t last_opset = INT64_MAX;
  RuntimeVersion runtime;
  /// Set for an NPU.
  const Chip* chip = nullptr;

  /// Plain ONNX, which keeps its opset too.
  bool is_standard_only() const { return !may_raise_opset; }
  bool is_gpu() const { return !provider.empty(); }
  int64_t newest_opset() const { return std::min(last_opset, runtime.newest_opset()); }

  /// The kernel if the target has it for that type, or for any when `type` is Unknown; else null.
  const Kernel* kernel(std::string_view kind, ElementType type = ElementType::Unknown) const;
  /// Whether a model of this opset may use the operator.
  bool runs(std::string_view kind, ElementType type, int64_t opset) const;
  /// Whether some release has a kernel for this fused node with its sizes and options, in its own or another type.
  bool accepts(const Node& node, std::optional<ElementType> in_type = {}) const;
};

std::vector<std::string> target_names();
/// Those that are providers of ONNX Runtime.
std::vector<std::string> provider_names();
/// Refuses an unknown name.
Target find_target(std::string_view name, RuntimeVersion runtime = {});

}  // namespace onnxsmith
