#pragma once

#include <map>

#include "base/file.h"
#include "target/npu_limits.h"

namespace onnxsmith {

/// How a model fits a chip.
struct NpuFit {
  struct Finding {
    std::string where;
    Misfit::Effect effect;
    std::string reason;
    /// The operator.
    std::string kind;
  };

  std::string chip;
  std::vector<Finding> misfits;
  int64_t transposes = 0;
  /// By those, in one run with the largest sizes.
  uint64_t bytes_moved = 0;
  int64_t tensors_above_rank = 0;
};

/// For an inferred model whose functions are inlined.
NpuFit fit_of(const Model& model, const NpuLimits& limits, const std::vector<Misfit>& more = {});

/// What the vendor's compiler made of a model.
struct NpuBinary {
  struct Likeness {
    std::string name;
    double cosine = 0;
  };

  Path file;
  std::string toolkit_version;
  int64_t npu_operators = 0;
  /// By their kinds in its log.
  std::map<std::string, int64_t> cpu_operators;
  /// "simulator" or "board"; empty when it has not been checked.
  std::string checked_on;
  /// The worst over all input sets.
  std::vector<Likeness> outputs;
  /// In their order, on the first set.
  std::vector<Likeness> layers;
  double seconds = 0;
};

/// Where a model is to be cut into parts.
struct NpuCuts {
  /// While the passes run, each named tensor is an output after the model's own. These are their places.
  std::vector<std::vector<size_t>> marks;
  size_t own_outputs = 0;
  /// The tensors again, and what must not run on the NPU.
  std::vector<Values> tensors;
  std::vector<Misfit> overflows;
};

/// Empty when every size is known.
std::string why_sizes_are_open(const Graph& graph, const NpuLimits& limits);

struct NpuResult {
  struct Part {
    Path file;
    bool is_on_npu = true;
    int64_t nodes = 0;
    double share_of_flops = 1;
    std::optional<NpuBinary> compiled;
  };

  NpuFit before;
  NpuFit after;
  /// Whether the model was run to find what overflows fp16.
  bool is_measured = false;
  int64_t rescaled_streams = 0;
  bool is_split = false;
  /// One, unless it is split.
  std::vector<Part> parts;
};

}  // namespace onnxsmith
