#pragma once

#include "ir/model.h"
#include "runtime/runtime.h"

namespace onnxsmith {

/// How far one output is from the reference.
struct Difference {
  std::string output;
  /// The largest absolute difference.
  double error = 0;
  /// The largest difference divided by the element's magnitude plus the tensor's largest magnitude.
  double relative_error = 0;
  /// A difference that no tolerance covers: in shape, type, NaNs, infinities or integers.
  std::string fault;
  /// The fault is in a size or an integer, which a rounding near a threshold can change.
  bool is_decision = false;

  bool is_within(double tolerance) const { return fault.empty() && relative_error <= tolerance; }
  std::string describe(double tolerance) const;
};

enum class Precisions : uint8_t {
  Same,
  /// Floats may differ in type. Rounding flips close decisions, so integers count by the share that differs.
  Different,
};

/// Matches outputs by name; gives one Difference for each of the reference's, but for inner ones that are missing.
std::vector<Difference> compare_outputs(const std::vector<Output>& reference, const std::vector<Output>& candidate,
                                        Precisions precisions = Precisions::Same);

/// Whether there is anything to compare: an element that is not NaN.
bool has_numbers(std::span<const Output> outputs);

/// How much an output gives to compare.
enum class Contents : uint8_t { Nothing, NaNs, Zeros, Numbers };
Contents contents_of(const Output& output);

/// The largest magnitude, leaving out mask fills: numbers of about 1e4 or more that stand far apart from all below
/// them.
double largest_magnitude(const std::vector<double>& values);

/// The relative error allowed for a model whose every 16-bit value is rounded.
inline constexpr double fp16_tolerance = 1e-2;

/// The relative error that rounding explains, given the coarsest arithmetic in an inferred model.
double tolerance_for(const Model& model);

}  // namespace onnxsmith
