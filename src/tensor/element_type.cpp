#include "tensor/element_type.h"

#include <array>

namespace onnxsmith {
namespace {

enum class Family : uint8_t { Other, Float, Signed, Unsigned, Bool };

struct Traits {
  std::string_view name;
  int bits;
  Family family;
  int digits;    // binary digits of an integer's magnitude or a float's significand
  int exponent;  // bits
  int64_t ir_version;
};

constexpr auto table = std::to_array<Traits>({
    {"undefined", 0, Family::Other, 0, 0, 3},      {"float", 32, Family::Float, 24, 8, 3},
    {"uint8", 8, Family::Unsigned, 8, 0, 3},       {"int8", 8, Family::Signed, 7, 0, 3},
    {"uint16", 16, Family::Unsigned, 16, 0, 3},    {"int16", 16, Family::Signed, 15, 0, 3},
    {"int32", 32, Family::Signed, 31, 0, 3},       {"int64", 64, Family::Signed, 63, 0, 3},
    {"string", 0, Family::Other, 0, 0, 3},         {"bool", 8, Family::Bool, 1, 0, 3},
    {"float16", 16, Family::Float, 11, 5, 3},      {"double", 64, Family::Float, 53, 11, 3},
    {"uint32", 32, Family::Unsigned, 32, 0, 3},    {"uint64", 64, Family::Unsigned, 64, 0, 3},
    {"complex64", 64, Family::Other, 0, 0, 3},     {"complex128", 128, Family::Other, 0, 0, 3},
    {"bfloat16", 16, Family::Float, 8, 8, 4},      {"float8e4m3fn", 8, Family::Other, 0, 0, 9},
    {"float8e4m3fnuz", 8, Family::Other, 0, 0, 9}, {"float8e5m2", 8, Family::Other, 0, 0, 9},
    {"float8e5m2fnuz", 8, Family::Other, 0, 0, 9}, {"uint4", 4, Family::Other, 0, 0, 10},
    {"int4", 4, Family::Other, 0, 0, 10},          {"float4e2m1", 4, Family::Other, 0, 0, 11},
    {"float8e8m0", 8, Family::Other, 0, 0, 12},    {"uint2", 2, Family::Other, 0, 0, 13},
    {"int2", 2, Family::Other, 0, 0, 13},
});

const Traits& traits(ElementType type) { return table[is_known(type) ? static_cast<size_t>(type) : 0]; }

}  // namespace

bool is_known(ElementType type) { return type > ElementType::Unknown && static_cast<size_t>(type) < table.size(); }
std::string_view name_of(ElementType type) { return traits(type).name; }
std::optional<ElementType> element_type_named(std::string_view name) {
  if (name == "float32" || name == "fp32") return ElementType::Float;
  if (name == "float64") return ElementType::Double;
  if (name == "fp16") return ElementType::Float16;
  if (name == "bf16") return ElementType::Bfloat16;
  for (int32_t number = 1; is_known(static_cast<ElementType>(number)); ++number) {
    if (name_of(static_cast<ElementType>(number)) == name) return static_cast<ElementType>(number);
  }
  return std::nullopt;
}

int bits_of(ElementType type) { return traits(type).bits; }
bool is_float(ElementType type) { return traits(type).family == Family::Float; }
bool is_numeric(ElementType type) { return traits(type).family != Family::Other; }
int64_t first_ir_version(ElementType type) { return traits(type).ir_version; }

bool is_integer(ElementType type) {
  return traits(type).family == Family::Signed || traits(type).family == Family::Unsigned;
}

bool can_hold(ElementType type, int64_t value) {
  const Traits& t = traits(type);
  if (value < 0 && t.family != Family::Signed) return false;
  return t.digits >= 63 || (value >= -(int64_t{1} << t.digits) && value < (int64_t{1} << t.digits));
}

bool is_lossless_cast(ElementType from, ElementType to) {
  if (!is_numeric(from) || !is_numeric(to)) return false;
  const Traits& source = traits(from);
  const Traits& result = traits(to);
  const bool keeps_sign = source.family != Family::Signed || result.family == Family::Signed || is_float(to);
  return keeps_sign && result.digits >= source.digits && result.exponent >= source.exponent;
}

}  // namespace onnxsmith
