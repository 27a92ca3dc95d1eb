#pragma once

#include "analysis/masks.h"
#include "assess/assessment.h"
#include "plan/precision.h"
#include "request/job.h"

namespace onnxsmith {

/// An operator type that stays in fp32, in one component of a folder or in all.
struct ForcedOperator {
  std::string component = "*";
  std::string type;

  bool is_for(std::string_view name) const { return component == "*" || component == name; }
};

/// What a request to optimize, quantize or import means, whatever the model. An option that needs no interpreting is
/// read from `request` where it is used.
struct Goal {
  Request request;
  /// For one model of a folder or a package it is that model's own, so files, data and the check are read from here.
  Job job;
  Target target;
  Precision precision;
  std::optional<QuantizeOptions> quantize;
  std::vector<LayerBits> layer_bits;
  Padding padding = Padding::Any;
  /// Nobody reads the outputs at padded positions.
  bool padding_is_unread = false;
  std::vector<ForcedOperator> forced;
  QualityBudget budget;

  /// The rewrites that `optimize` makes and `quantize` does not.
  bool optimizes() const { return !request.is_for(command::quantize); }
  bool measures_ranges() const {
    return request.flag("calibrate") && !precision.is_bf16() && (job.verify || !request.is_for(command::import));
  }
  /// Whether the vendor's toolkit is to compile the result, and to check what it makes.
  bool checks_on_npu() const { return request.flag("check") || request.has("board"); }
  bool compiles_for_npu() const { return request.flag("compile") || checks_on_npu(); }
  bool splits_by_itself() const { return request.words("split") == Words{"auto"}; }
  bool runs_model() const;
};

/// Refuses options that contradict each other or the target.
Goal goal_of(const Request& request);

inline Path compiled_path_for(Path model) { return model.replace_extension(".rknn"); }

}  // namespace onnxsmith
