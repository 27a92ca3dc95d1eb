#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace onnxsmith {

/// Numbered as in ONNX's TensorProto.DataType.
enum class ElementType : int32_t {  // NOLINT(performance-enum-size): files may hold any number
  Unknown,
  Float,
  Uint8,
  Int8,
  Uint16,
  Int16,
  Int32,
  Int64,
  String,
  Bool,
  Float16,
  Double,
  Uint32,
  Uint64,
  Complex64,
  Complex128,
  Bfloat16,
  Float8E4M3FN,
  Float8E4M3FNUZ,
  Float8E5M2,
  Float8E5M2FNUZ,
  Uint4,
  Int4,
  Float4E2M1,
  Float8E8M0,
  Uint2,
  Int2,
};

bool is_known(ElementType type);
/// As in ONNX's text syntax: "float", "int64".
std::string_view name_of(ElementType type);
/// Takes those names, and NumPy's "float32" and "float64" and the customary "fp16", "fp32" and "bf16".
std::optional<ElementType> element_type_named(std::string_view name);
/// 0 for strings.
int bits_of(ElementType type);
/// Float, Double, Float16 or Bfloat16.
bool is_float(ElementType type);
/// A whole-byte integer type.
bool is_integer(ElementType type);
/// Whether single elements can be read as numbers: is_float, is_integer or Bool.
bool is_numeric(ElementType type);
/// Whether an integer or Bool type can hold `value`.
bool can_hold(ElementType type, int64_t value);
/// Whether every value of `from` survives a Cast to `to`.
bool is_lossless_cast(ElementType from, ElementType to);
/// The lowest ONNX IR version that has the type.
int64_t first_ir_version(ElementType type);

}  // namespace onnxsmith
