#pragma once

#include "compile/optimize.h"

namespace onnxsmith {

/// What `optimize` does for an NPU, around the passes.
class NpuPreparation {
 public:
  /// Before the passes: takes stock, and keeps the tensors to cut at from being rewritten away.
  NpuPreparation(Rewriter& rewriter, const OptimizeOptions& options);

  /// After them: finds what overflows fp16 or does not fit.
  void finish(const RangeMeter& calibrate, OptimizeResult& result);

  /// Names a node of a model in one piece that the chip cannot run, or not rightly; empty when there is none.
  std::string why_unfit(const OptimizeResult& result) const;
  /// Like `deliver`, for a folder of parts.
  void deliver_parts(const ModelFile& source, VerificationPlan plan, Runtime& runtime, OptimizeResult& result);

 private:
  void find_spectra();
  void find_overflows(const RangeMeter& calibrate, OptimizeResult& result);
  bool suits_npu(const Model& part, size_t number) const;

  Rewriter& rewriter_;
  const OptimizeOptions& options_;
  NpuLimits limits_;
  NpuFit before_;
  /// For each named cut, its places among the graph's outputs.
  std::vector<std::vector<size_t>> marks_;
  size_t own_outputs_;
  std::vector<Values> cuts_;
  std::vector<Misfit> overflows_;
};

}  // namespace onnxsmith
