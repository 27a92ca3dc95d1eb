#pragma once

// The representation behind Dim. Only this folder includes it.

#include <map>

#include "algebra/dim.h"

namespace onnxsmith {

struct Interval {
  double low;
  double high;
};

struct Atom {
  enum class Kind : uint8_t { InputSize, UnknownSize, UnknownInteger, FloorDiv, Mod, Min, Max, Broadcast };
  Kind kind;
  Dims operands;
  Interval bounds;
  std::string name;
  uint64_t age = 0;
  int depth = 0;
  /// This atom as a Dim.
  Dim alone;

  bool is_symbol() const { return operands.empty(); }
};

/// A product of atoms, oldest first, with repeats for powers. Empty for the constant term.
using Monomial = std::vector<const Atom*>;

/// Graded lexicographic, largest first: the order that polynomial division needs.
struct MonomialOrder {
  bool operator()(const Monomial& a, const Monomial& b) const;
};

using Terms = std::map<Monomial, int64_t, MonomialOrder>;

struct Polynomial {
  Terms terms;
  Interval bounds;
  uint64_t age;
  int depth;

  static Terms terms_of(Dim dim);
  static Dim from_terms(Terms terms);
  static Dim new_symbol(Atom::Kind kind, std::string name);
  static Dim opaque(Atom::Kind kind, Dims operands, Interval bounds);
  /// The atom that `dim` is, or null.
  static const Atom* atom_of(Dim dim);
  static const Atom* atom_of(Dim dim, Atom::Kind kind);
  static const Polynomial* variable_part(Dim dim) { return dim.variable_; }
  static int64_t constant_part(Dim dim) { return dim.constant_; }
  static Dim with_constant(Dim dim, int64_t constant);

 private:
  /// With the tables locked.
  static const Atom* add_atom(Atom atom);
};

/// Adds a * b to the monomial's coefficient. Returns false on overflow.
bool accumulate(Terms& terms, const Monomial& monomial, int64_t a, int64_t b);
Monomial multiply(const Monomial& a, const Monomial& b);

}  // namespace onnxsmith
