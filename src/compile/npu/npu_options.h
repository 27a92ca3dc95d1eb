#pragma once

#include <optional>
#include <vector>

#include "base/file.h"

namespace onnxsmith {

struct NpuOptions {
  /// "auto", or for each cut its tensors with commas between.
  std::vector<std::string> cuts;
  /// From 1, among the parts of named cuts.
  std::vector<int64_t> cpu_parts;

  /// Write a model that the chip cannot run as it is.
  bool allows_misfits = false;

  bool compiles = false;
  /// One that has rknn-toolkit2.
  Path python;
  std::optional<int64_t> optimization_level;
  bool is_for_one_core = false;
  bool quantizes = false;
  std::string quantized_algorithm;
  std::string quantized_method;
  /// How long the compiler may be silent.
  std::optional<double> timeout;
  bool shows_whole_log = false;

  bool checks = false;
  /// A board's id, or "any"; empty for the simulator.
  std::string board;
  std::optional<double> lowest_cosine;

  bool splits_by_itself() const { return cuts == std::vector<std::string>{"auto"}; }
};

}  // namespace onnxsmith
