#include "measure/comparison.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace onnxsmith {
namespace {

void compare_floats(const Tensor& reference, const Tensor& candidate, Difference& difference) {
  const auto wanted = reference.doubles();
  const auto got = candidate.doubles();
  // Masks fill with the lowest float, which must not set the scale for everything else.
  const double sentinel = reference.type() == ElementType::Float16 ? 6e4 : 1e30;
  double scale = 0;
  for (const double value : wanted) scale = std::abs(value) < sentinel ? std::max(scale, std::abs(value)) : scale;
  // An output that cancels to nothing holds only rounding noise, which has no scale of its own.
  if (scale < 1e-7) scale = 1e-3;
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

void compare_tensors(const Tensor& reference, const Tensor& candidate, Difference& difference) {
  if (reference.dims() != candidate.dims()) {
    difference.fault = text("its shape is {} instead of {}", dims_text(candidate.dims()), dims_text(reference.dims()));
  } else if (reference.type() != candidate.type()) {
    difference.fault = text("it holds {} instead of {}", name_of(candidate.type()), name_of(reference.type()));
  } else if (is_float(reference.type())) {
    compare_floats(reference, candidate, difference);
  } else if (reference != candidate) {
    difference.fault = text("its {} values differ", name_of(reference.type()));
  }
}

}  // namespace

std::string Difference::describe(double tolerance) const {
  if (!fault.empty()) return text("output '{}': {}", output, fault);
  return text("output '{}' is off by up to {:.3g}, a relative error of {:.2g} where {:.2g} is allowed", output, error,
              relative_error, tolerance);
}

std::vector<Difference> compare_outputs(const std::vector<Output>& reference, const std::vector<Output>& candidate) {
  std::vector<Difference> differences;
  for (const auto& [name, tensors] : reference) {
    Difference& difference = differences.emplace_back(name);
    const auto other = std::ranges::find(candidate, name, &Output::name);
    if (other == candidate.end()) {
      difference.fault = "it is missing";
    } else if (other->tensors.size() != tensors.size()) {
      difference.fault = text("it has {} tensors instead of {}", other->tensors.size(), tensors.size());
    }
    for (size_t i = 0; i < tensors.size() && difference.fault.empty(); ++i)
      compare_tensors(tensors[i], other->tensors[i], difference);
  }
  return differences;
}

bool is_mostly_non_finite(const std::vector<Output>& outputs) {
  return std::ranges::any_of(outputs, [](const Output& output) {
    return std::ranges::any_of(output.tensors, [](const Tensor& tensor) {
      return is_float(tensor.type()) &&
             2 * std::ranges::count_if(tensor.doubles(), [](double x) { return std::isnan(x); }) > tensor.count();
    });
  });
}

double tolerance_for(const Model& model) {
  constexpr double single = 1e-4;
  constexpr double half = 5e-3;
  constexpr double coarse = 4e-2;
  double tolerance = single;
  for_each_node(*model.graph, [&](const Node& node) {
    // Rounding an activation to 8 bits turns a last-digit difference into a whole step.
    const std::string_view op = op_type_of(node.kind());
    const bool quantizes = op.contains("Quantize") && node.input(0) && !node.input(0)->initializer;
    if (quantizes || (op == "MatMulNBits" && node.int_or("accuracy_level", 0) > 1)) tolerance = coarse;
    for (const Value* output : node.outputs()) {
      if (output && output->type() == ElementType::Float16) tolerance = std::max(tolerance, half);
      if (output && output->type() == ElementType::Bfloat16) tolerance = coarse;
    }
  });
  return tolerance;
}

}  // namespace onnxsmith
