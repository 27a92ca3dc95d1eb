#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace onnxsmith {

struct Polynomial;

/// An integer that may depend on sizes known only at run time: an interned polynomial over symbols and
/// opaque terms (floor division, modulo, min, max, broadcast).
///
/// `a == b` means provably equal; `a != b` only means not proven. What would overflow or grow too large
/// becomes a new unknown, so every operation is sound and takes bounded time.
class Dim {
 public:
  Dim(int64_t constant = 0) : constant_(constant) {}  // NOLINT(google-explicit-constructor): integers are Dims

  /// A new symbol for a size that the caller chooses by giving an input. It is never negative.
  static Dim input_size(std::string name);
  /// A new symbol for a size that nothing else is known about. It is never negative.
  static Dim unknown_size();
  /// A new symbol that may be negative.
  static Dim unknown_integer();

  bool is_constant() const { return variable_ == nullptr; }
  std::optional<int64_t> constant() const { return is_constant() ? std::optional(constant_) : std::nullopt; }
  bool is_input_size() const;
  /// One symbol or opaque term, with no coefficient and nothing added.
  bool is_atom() const;
  /// The distinct symbols inside, oldest first.
  std::vector<Dim> symbols() const;
  bool contains(Dim atom) const;
  /// Whether every symbol inside is an input size.
  bool depends_only_on_inputs() const;

  struct Operation;
  /// The last step of computing it from simpler Dims; empty for a constant or a symbol.
  std::optional<Operation> last_operation() const;

  /// Bounds over all values of the symbols; infinite where there is none.
  double lowest() const;
  double highest() const;

  /// Replaces each atom for which `replacement` has an answer.
  Dim substitute(const std::function<std::optional<Dim>(Dim atom)>& replacement) const;
  /// The value, given the symbols'. Empty when one is missing or a division by zero occurs.
  std::optional<int64_t> evaluate(const std::function<std::optional<int64_t>(Dim symbol)>& value_of) const;

  std::string to_string() const;
  uint64_t hash() const;
  bool operator==(const Dim&) const = default;
  /// An arbitrary order that is the same on every run: constants first, then by age.
  bool sorts_before(Dim other) const;

 private:
  friend struct Polynomial;
  int64_t constant_;
  const Polynomial* variable_ = nullptr;  // the terms other than the constant
};

struct Dim::Operation {
  enum class Kind : uint8_t { Sum, Product, Quotient, Remainder, Minimum, Maximum, Broadcast };
  Kind kind;
  Dim left;
  Dim right;
};

Dim operator+(Dim a, Dim b);
Dim operator-(Dim a, Dim b);
Dim operator*(Dim a, Dim b);
Dim product(std::span<const Dim> factors);

/// The q with q * divisor == dividend as polynomials, if there is one.
std::optional<Dim> exact_div(Dim dividend, Dim divisor);
Dim floor_div(Dim dividend, Dim divisor);
Dim ceil_div(Dim dividend, Dim positive_divisor);
/// The remainder of floor_div, which has the divisor's sign.
Dim floor_mod(Dim dividend, Dim divisor);
Dim min(Dim a, Dim b);
Dim max(Dim a, Dim b);
/// The extent that two extents broadcast to, given that they are equal or one of them is 1.
Dim broadcast(Dim a, Dim b);

bool provably_le(Dim a, Dim b);
/// Yes, no or unknown.
std::optional<bool> is_equal(Dim a, Dim b);
std::optional<bool> is_less(Dim a, Dim b);

using Dims = std::vector<Dim>;
std::optional<std::vector<int64_t>> constants(std::span<const Dim> dims);
std::string to_string(std::span<const Dim> dims);

}  // namespace onnxsmith

template <>
struct std::hash<onnxsmith::Dim> {
  size_t operator()(onnxsmith::Dim dim) const { return dim.hash(); }
};
