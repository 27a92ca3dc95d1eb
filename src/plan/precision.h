#pragma once

#include "passes/quantize/quantize.h"
#include "request/request.h"

namespace onnxsmith {

struct Precision {
  enum class Compute : uint8_t { AsInput, Fp32, Fp16, Bf16 };
  /// Float stands for the type that the model computes in.
  enum class Storage : uint8_t { Float, Int8, Int4 };

  Compute compute = Compute::AsInput;
  Storage weights = Storage::Float;
  /// Where they enter a layer with quantized weights.
  Storage activations = Storage::Float;

  bool is_fp16() const { return compute == Compute::Fp16; }
  bool is_bf16() const { return compute == Compute::Bf16; }
  ElementType float_type() const {
    return is_fp16() ? ElementType::Float16 : (is_bf16() ? ElementType::Bfloat16 : ElementType::Float);
  }
  bool has_integers() const { return weights != Storage::Float; }
};

inline const char* name_of(Precision::Compute type) {
  return std::array{"as the input", "fp32", "fp16", "bf16"}.at(static_cast<size_t>(type));
}
inline const char* name_of(Precision::Storage type) {
  return std::array{"float", "int8", "int4"}.at(static_cast<size_t>(type));
}

/// For a value of --precision.
inline bool is_float_precision(std::string_view name) { return name == "fp32" || name == "fp16" || name == "bf16"; }

/// What --precision and its relatives mean for this command and target.
Precision precision_of(const Request& request, const Target& target);

void refuse_without_8_bits(const QuantizeOptions& options, const Target& target);

/// Empty when we do not quantize, as for an NPU, whose compiler does. Refuses options that would have no effect then.
std::optional<QuantizeOptions> quantizing_of(const Request& request, const Target& target, const Precision& precision);

}  // namespace onnxsmith
