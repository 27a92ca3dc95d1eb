#include "verify/comparison.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <set>
#include <unordered_map>

#include "base/text.h"
#include "tensor/lazy_ops.h"
#include "verify/near_ties.h"

namespace onnxsmith {
namespace {

/// The vector kernels widen 16-bit numbers many times as fast.
std::vector<double> numbers_of(const Tensor& tensor) {
  return (has_float_kernels(tensor.type()) ? converted(tensor, ElementType::Float) : tensor).doubles();
}

void compare_floats(const Tensor& reference, const Tensor& candidate, double least_scale, Difference& difference) {
  const auto wanted = numbers_of(reference);
  const auto got = numbers_of(candidate);
  constexpr double smallest_normal_fp16 = 0x1p-14;
  constexpr double scale_of_zeros = 1e-3;
  const double largest = std::max(largest_magnitude(wanted), least_scale);
  const double scale = std::max(largest == 0 ? scale_of_zeros : largest,
                                reference.type() == ElementType::Float16 ? smallest_normal_fp16 : 0);
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i] == got[i] || (std::isnan(wanted[i]) && std::isnan(got[i]))) continue;
    if (!std::isfinite(wanted[i]) || !std::isfinite(got[i])) {
      difference.fault = text("element {} is {:.6g} instead of {:.6g}", i, got[i], wanted[i]);
      return;
    }
    const double error = std::abs(wanted[i] - got[i]);
    difference.error = std::max(difference.error, error);
    difference.relative_error = std::max(difference.relative_error, error / (std::abs(wanted[i]) + scale));
  }
}

void compare_decisions(const Tensor& reference, const Tensor& candidate, Difference& difference) {
  const Ints wanted = reference.integers();
  const Ints got = candidate.integers();
  double flipped = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    flipped += wanted[i] != got[i] ? 1 : 0;
    difference.error =
        std::max(difference.error, std::abs(static_cast<double>(wanted[i]) - static_cast<double>(got[i])));
  }
  if (flipped > 0)
    difference.relative_error = std::max(difference.relative_error, flipped / static_cast<double>(wanted.size()));
}

/// `kept` is a SelectionRecord's agreement.
void compare_selections(const Tensor& all, const Tensor& kept, Difference& difference) {
  const int64_t lost = std::ranges::count(kept.doubles(), 0);
  const int64_t added = kept.count() - all.count();
  if (lost + added == 0) return;
  difference.fault = text("of {} objects, {} are lost or out of place and {} are added, and no near tie explains that",
                          all.count(), lost, added);
  difference.relative_error = static_cast<double>(lost + added) / static_cast<double>(kept.count());
  difference.is_decision = true;
}

void compare_tensors(const Tensor& reference, const Tensor& candidate, Precisions precisions, double least_scale,
                     Difference& difference) {
  const bool may_differ = precisions == Precisions::Different;
  if (reference.dims() != candidate.dims()) {
    difference.fault = text("its shape is {} instead of {}", dims_text(candidate.dims()), dims_text(reference.dims()));
    difference.is_decision = reference.rank() == candidate.rank();
  } else if (reference.type() != candidate.type() &&
             !(may_differ && is_float(reference.type()) && is_float(candidate.type()))) {
    difference.fault = text("it holds {} instead of {}", name_of(candidate.type()), name_of(reference.type()));
  } else if (is_float(reference.type())) {
    compare_floats(reference, candidate, least_scale, difference);
  } else if (may_differ && is_numeric(reference.type())) {
    compare_decisions(reference, candidate, difference);
  } else if (reference != candidate) {
    difference.fault = text("its {} values differ", name_of(reference.type()));
    difference.is_decision = true;
  }
}

}  // namespace

double largest_magnitude(const std::vector<double>& values) {
  constexpr double smallest_fill = 8192;
  constexpr double gap = 256;
  // Indexed by a double's eleven bits of exponent. The last are infinities and NaNs.
  std::array<double, 2048> largest_by_exponent{};
  for (const double value : values) {
    double& largest = largest_by_exponent[std::bit_cast<uint64_t>(std::abs(value)) >> 52U];
    largest = std::max(largest, std::abs(value));
  }
  double scale = 0;
  for (const double largest : std::span(largest_by_exponent).first(2047)) {
    if (largest == 0) continue;
    if (scale >= 1 / gap && largest >= smallest_fill && largest > scale * gap) break;
    scale = largest;
  }
  return scale;
}

std::string Difference::describe(double tolerance) const {
  if (!fault.empty()) return text("output '{}': {}", output, fault);
  return text("output '{}' is off by up to {:.3g}, a relative error of {:.2g} where {:.2g} is allowed", output, error,
              relative_error, tolerance);
}

std::vector<Difference> compare_outputs(const std::vector<Output>& reference, const std::vector<Output>& candidate,
                                        Precisions precisions) {
  std::vector<Difference> differences;
  std::unordered_map<std::string_view, const Output*> by_name;
  for (const Output& output : candidate) by_name.emplace(output.name, &output);
  std::set<int64_t> map_sizes;
  for (const Output& output : reference) {
    if (output.selection && output.selection->kind == SelectionRecord::Kind::Map)
      map_sizes.insert(output.selection->picks.count());
  }
  for (const auto& [name, tensors, is_inner, selection] : reference) {
    const Output* other = by_name[name];
    if (is_inner && !other) continue;
    Difference& difference = differences.emplace_back(name);
    if (selection) {
      compare_selections(tensors[0], other->tensors[0], difference);
      continue;
    }
    if (other == nullptr) {
      difference.fault = "it is missing";
    } else if (other->tensors.size() != tensors.size()) {
      difference.fault = text("it has {} tensors instead of {}", other->tensors.size(), tensors.size());
    }
    for (size_t i = 0; i < tensors.size() && difference.fault.empty(); ++i) {
      // Faint probabilities have few right digits. If all are faint, another run compares their scores.
      const bool is_map = !is_inner && map_sizes.contains(tensors[i].count());
      compare_tensors(tensors[i], other->tensors[i], precisions, is_map ? least_likely : 0, difference);
    }
  }
  return differences;
}

bool has_numbers(std::span<const Output> outputs) {
  return std::ranges::any_of(outputs, [](const Output& output) {
    return std::ranges::any_of(output.tensors, [](const Tensor& tensor) {
      return is_float(tensor.type()) ? std::ranges::any_of(tensor.doubles(), [](double x) { return !std::isnan(x); })
                                     : tensor.count() > 0;
    });
  });
}

Contents contents_of(const Output& output) {
  if (std::ranges::none_of(output.tensors, &Tensor::count)) return Contents::Nothing;
  if (!has_numbers({&output, 1})) return Contents::NaNs;
  const auto is_zero = [](const Tensor& tensor) {
    return is_float(tensor.type()) && largest_magnitude(tensor.doubles()) == 0;
  };
  return std::ranges::all_of(output.tensors, is_zero) ? Contents::Zeros : Contents::Numbers;
}

double tolerance_for(const Model& model) {
  constexpr double fp32 = 1e-4;
  constexpr double fp16 = 5e-3;
  constexpr double coarse = 4e-2;
  double tolerance = 1e-10;
  for_each_node(*model.graph, [&](const Node& node) {
    // Rounding an activation to 8 bits turns a last-digit difference into a whole step.
    const std::string_view op = op_type_of(node.kind());
    const bool quantizes = op.contains("Quantize") && node.input(0) && !node.input(0)->initializer;
    if (quantizes || (op == "MatMulNBits" && node.int_or("accuracy_level", 0) > 1)) tolerance = coarse;
    Values operands = node.inputs();
    operands.append_range(node.outputs());
    for (const Value* value : operands) {
      if (value && (value->type() == ElementType::Float || !is_known(value->type())))
        tolerance = std::max(tolerance, fp32);
      if (value && value->type() == ElementType::Float16) tolerance = std::max(tolerance, fp16);
      if (value && value->type() == ElementType::Bfloat16) tolerance = coarse;
    }
  });
  return tolerance;
}

}  // namespace onnxsmith
