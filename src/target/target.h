#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "ir/graph.h"
#include "target/chip.h"
#include "target/runtime_version.h"
#include "tensor/element_type.h"

namespace onnxsmith {

class KernelRegistry;

/// What a kernel refuses at run time although its operator allows it.
struct Limits {
  // Attention.
  bool has_causal_flag = true;
  bool has_cache = true;
  bool has_window = true;
  bool has_score_bias = true;
  bool has_softcap = true;
  bool has_sinks = true;
  /// Whether it rotates queries and keys itself, which may then come side by side in one tensor.
  bool has_rotary = true;
  /// Whether a bias on the scores may be shared by the batch or the heads.
  bool broadcasts_score_bias = true;
  /// Whether keys and values may come head by head.
  bool has_keys_by_head = true;
  /// Whether queries, keys and values may come interleaved in one tensor.
  bool has_packed_operands = false;
  /// With a bias on the scores, its fast fp16 path needs a number of keys that is a multiple of this.
  int64_t key_multiple = 1;
  /// The channels in one group of a group norm.
  int64_t group_multiple = 1;
  int64_t largest_group = INT64_MAX;
  /// The lengths that its bias may have; any when empty.
  Ints widths;

  // Quantized weights. Some releases of the CPU provider give zeros for longer blocks.
  int64_t largest_block = 256;
  bool needs_whole_blocks = false;
  bool needs_zero_points = false;
  int first_runtime_for_bias = 19;
  /// For a table of int4 or uint4, which came before the packed bytes that we write.
  int first_runtime_for_4_bit_types = 20;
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

/// What a provider's kernels get wrong without an error, in some release that results are meant for. The CPU provider
/// has none of these faults, so running a result there cannot show them.
struct KernelFaults {
  /// Attention multiplies biased scores by log2(e), which turns the lowest float into minus infinity.
  bool overflows_score_bias = false;
  /// GatherBlockQuantized takes absent zero points for 0, reads before the table for a negative index, and finds a
  /// block by the element's place in the whole table.
  bool misreads_tables = false;
  /// SkipSimplifiedLayerNormalization adds its bias after normalising.
  bool misplaces_rms_bias = false;
  /// MatMulNBits expects an even number of zero points for each column, with 8 bits too.
  bool pads_zero_points = false;
  /// From 32 queries on, the flash attention shader starts each tile of scores from the last tile's weights, since its
  /// compiler for Vulkan zeroes a variable only once.
  bool carries_scores = false;
  /// QMoE with 8-bit weights goes wrong for some sizes.
  bool miscomputes_8_bit_experts = false;
  /// Split fails with many outputs. Concat takes its inputs a few at a time, and fails if all of those are empty.
  bool binds_few_buffers = false;
  /// It may give all channels of a quantized convolution the bias of the first.
  bool mixes_up_biases = false;
  /// Its rotary kernel reads outside its tables at a negative position.
  bool misreads_negative_positions = false;
  /// A run may go on after a node has failed, so no check of sizes can be relied on.
  bool loses_errors = false;

  bool operator==(const KernelFaults&) const = default;
};

/// When dropping padded tokens pays for moving the rows to and fro, though some batches have no padding.
struct Packing {
  /// Of the layers that get fewer rows, for each attention.
  int64_t least_weights = 0;
  /// For the products that make queries, keys and values to get fewer rows too.
  int64_t least_projected_width = 0;
};

/// What a model may contain, and what suits its kernels. Each has a file in targets/, and a line in target.cpp.
struct Target {
  std::string_view name;
  /// ONNX Runtime's name for the provider that runs it, unless that is the CPU's.
  std::string_view provider;
  /// Set if the provider has a kernel for each operator, and does not compile the graph.
  const KernelRegistry& (*registry)() = nullptr;
  /// Set for an NPU whose vendor's compiler takes the result.
  const Chip* chip = nullptr;
  /// Set for an NPU behind `provider`. It computes in integers, so every tensor gets a scale.
  const Chip* provider_chip = nullptr;
  /// Operators of later opsets have no kernels.
  int64_t last_opset = INT64_MAX;

  /// It gets no operators but ONNX's own.
  bool is_standard_only = false;
  /// Its runtime is not known, and may not load a later opset than the original has.
  bool keeps_opset = false;
  /// Its 16-bit kernels round and overflow in 16 bits, where the CPU's compute in fp32.
  bool computes_in_fp16 = false;
  /// Its products and convolutions even add their terms up in fp16.
  bool sums_in_fp16 = false;
  bool prefers_channels_last = false;
  bool captures_graphs = false;
  /// It has integer kernels that are faster than its float ones.
  bool has_int8_activations = false;
  /// A fused node that runs on the CPU may fail on it.
  bool lacks_cpu_kernels = false;
  /// It has no fused attention, and gets each block in one plain spelling.
  bool respells_attention = false;
  /// It makes one kernel of that spelling and the Transposes of the heads, which can take queries and keys in int8.
  bool fuses_plain_attention = false;
  /// Its integer kernels give floats, and do the elementwise nodes that follow them at no cost.
  bool has_post_ops = false;
  /// Its DequantizeLinear takes no last block that is shorter than the others.
  bool needs_whole_blocks = false;
  /// In recent releases a wide norm that sums a residual or embeddings is slower than the nodes that it replaces.
  bool has_slow_summing_norm = false;
  /// Splitting one product into queries, keys and values costs more than it saves, except for a token at a time.
  bool has_slow_split = false;
  /// MultiHeadAttention has a fast path for a single query, but only with a scale of 1.
  bool has_slow_scaled_query = false;
  /// It uses weights where they lie in a data file, and so loads such a model faster.
  bool maps_data_file = false;
  /// Set if sizes that depend on the data cost it nothing.
  std::optional<Packing> packing;
  /// Attention with its own projection is chosen only with a bias on that or on the scores.
  bool packs_attention_only_with_bias = false;
  /// The most keys for which that form is chosen without a bias on the scores.
  double longest_packed_attention = std::numeric_limits<double>::infinity();
  /// Up to this opset, a spelled-out fp16 norm is narrowed before its gain, so that the runtime fuses it again.
  int64_t last_opset_to_fuse_norm_across_cast = 0;
  KernelFaults faults;
  std::vector<Kernel> kernels;
  RuntimeVersion runtime;

  const Chip* npu() const { return chip ? chip : provider_chip; }
  bool adds_bias_to_blocks() const;
  /// Whether it has a GroupQueryAttention that takes `head_sink`.
  bool takes_sinks() const;
  int64_t newest_opset() const { return std::min(last_opset, runtime.newest_opset()); }

  /// The kernel if the target has it for that type, or for any when `type` is Unknown; else null.
  const Kernel* kernel(std::string_view kind, ElementType type = ElementType::Unknown) const;
  /// Whether a model of this opset may use the operator.
  bool runs(std::string_view kind, ElementType type, int64_t opset) const;
  /// Whether some release has a kernel for this fused node with its sizes and options, in its own or another type.
  bool accepts(const Node& node, std::optional<ElementType> in_type = {}) const;
};

Target npu_target(const Chip& chip);

std::vector<std::string> target_names();
/// Those that run ONNX Runtime's own operators.
std::vector<std::string> provider_names();
/// Refuses an unknown name.
Target find_target(std::string_view name, RuntimeVersion runtime = {});

}  // namespace onnxsmith
