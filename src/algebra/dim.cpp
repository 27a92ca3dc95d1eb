#include "algebra/dim.h"

#include <algorithm>
#include <map>

#include "algebra/polynomial.h"
#include "base/hash.h"
#include "base/text.h"

namespace onnxsmith {
namespace {

using Kind = Atom::Kind;

/// Whether `test` holds for any atom inside `dim`, at any depth.
bool any_atom(Dim dim, const std::function<bool(const Atom&)>& test) {
  if (dim.is_constant()) return false;
  for (const auto& [monomial, coefficient] : Polynomial::variable_part(dim)->terms) {
    for (const Atom* atom : monomial) {
      if (test(*atom) || std::ranges::any_of(atom->operands, [&](Dim inner) { return any_atom(inner, test); })) {
        return true;
      }
    }
  }
  return false;
}

Dim apply(Kind kind, const Dims& operands) {
  switch (kind) {
    case Kind::FloorDiv:
      return floor_div(operands[0], operands[1]);
    case Kind::Mod:
      return floor_mod(operands[0], operands[1]);
    case Kind::Min:
      return min(operands[0], operands[1]);
    case Kind::Max:
      return max(operands[0], operands[1]);
    default:
      return std::ranges::fold_left(operands, Dim(1), broadcast);
  }
}

std::string atom_text(const Atom& atom) {
  if (atom.is_symbol()) return atom.name.empty() ? "?" : atom.name;
  std::vector<std::string> operands;
  const bool infix = atom.kind == Kind::FloorDiv || atom.kind == Kind::Mod;
  for (const Dim operand : atom.operands) {
    const bool bare = !infix || operand.is_atom() || operand.is_constant();
    operands.push_back(bare ? operand.to_string() : "(" + operand.to_string() + ")");
  }
  if (infix) return "(" + join(operands, atom.kind == Kind::Mod ? "%" : "//") + ")";
  if (atom.kind == Kind::Broadcast) return "broadcast(" + join(operands, ", ") + ")";
  return (atom.kind == Kind::Min ? "min(" : "max(") + join(operands, ", ") + ")";
}

Dim add_multiple(Dim a, Dim b, int64_t factor) {
  if (b.is_constant()) {
    int64_t sum = 0;
    const int64_t left = Polynomial::constant_part(a);
    const int64_t right = Polynomial::constant_part(b);
    const bool overflow =
        factor > 0 ? __builtin_add_overflow(left, right, &sum) : __builtin_sub_overflow(left, right, &sum);
    return overflow ? Dim::unknown_integer() : Polynomial::with_constant(a, sum);
  }
  Terms sum = Polynomial::terms_of(a);
  for (const auto& [monomial, coefficient] : Polynomial::terms_of(b)) {
    if (!accumulate(sum, monomial, coefficient, factor)) return Dim::unknown_integer();
  }
  return Polynomial::from_terms(std::move(sum));
}

Dim multiply_terms(Dim a, Dim b) {
  Terms result;
  const Terms right_terms = Polynomial::terms_of(b);
  for (const auto& [left, x] : Polynomial::terms_of(a)) {
    for (const auto& [right, y] : right_terms) {
      if (!accumulate(result, multiply(left, right), x, y)) return Dim::unknown_integer();
    }
  }
  return Polynomial::from_terms(std::move(result));
}

}  // namespace

Dim Dim::input_size(std::string name) { return Polynomial::new_symbol(Kind::InputSize, std::move(name)); }
Dim Dim::unknown_size() { return Polynomial::new_symbol(Kind::UnknownSize, ""); }
Dim Dim::unknown_integer() { return Polynomial::new_symbol(Kind::UnknownInteger, ""); }

bool Dim::is_input_size() const { return Polynomial::atom_of(*this, Kind::InputSize) != nullptr; }
bool Dim::is_atom() const { return Polynomial::atom_of(*this) != nullptr; }

Dims Dim::symbols() const {
  std::map<uint64_t, const Atom*> by_age;
  any_atom(*this, [&](const Atom& atom) {
    if (atom.is_symbol()) by_age[atom.age] = &atom;
    return false;
  });
  Dims found;
  for (const auto& [age, atom] : by_age) found.push_back(atom->alone);
  return found;
}

bool Dim::contains(Dim atom) const {
  return any_atom(*this, [wanted = Polynomial::atom_of(atom)](const Atom& inner) { return &inner == wanted; });
}

bool Dim::depends_only_on_inputs() const {
  return !any_atom(*this, [](const Atom& atom) { return atom.is_symbol() && atom.kind != Kind::InputSize; });
}

Dim Dim::substitute(const std::function<std::optional<Dim>(Dim)>& replacement) const {
  if (is_constant()) return *this;
  Dim sum = constant_;
  for (const auto& [monomial, coefficient] : variable_->terms) {
    Dim term = coefficient;
    for (const Atom* atom : monomial) {
      Dim factor = atom->alone;
      if (const auto replaced = replacement(factor)) {
        factor = *replaced;
      } else {
        Dims operands = atom->operands;
        for (Dim& operand : operands) operand = operand.substitute(replacement);
        if (operands != atom->operands) factor = apply(atom->kind, operands);
      }
      term = term * factor;
    }
    sum = sum + term;
  }
  return sum;
}

std::optional<int64_t> Dim::evaluate(const std::function<std::optional<int64_t>(Dim)>& value_of) const {
  return substitute([&](Dim atom) -> std::optional<Dim> {
           return Polynomial::atom_of(atom)->is_symbol() ? value_of(atom) : std::nullopt;
         })
      .constant();
}

std::optional<Dim::Operation> Dim::last_operation() const {
  using Step = Operation::Kind;
  if (is_constant()) return std::nullopt;
  const auto& [monomial, coefficient] = *variable_->terms.begin();
  const Dim first_term = Polynomial::from_terms({{monomial, coefficient}});
  if (first_term != *this) return Operation{Step::Sum, first_term, *this - first_term};
  if (coefficient != 1) return Operation{Step::Product, Polynomial::from_terms({{monomial, 1}}), coefficient};
  const Atom& atom = *monomial[0];
  if (monomial.size() > 1) {
    return Operation{Step::Product, atom.alone, Polynomial::from_terms({{{monomial.begin() + 1, monomial.end()}, 1}})};
  }
  if (atom.is_symbol()) return std::nullopt;
  const Dims rest(atom.operands.begin() + 1, atom.operands.end());
  static const std::map<Kind, Step> steps{{Kind::FloorDiv, Step::Quotient},
                                          {Kind::Mod, Step::Remainder},
                                          {Kind::Min, Step::Minimum},
                                          {Kind::Max, Step::Maximum},
                                          {Kind::Broadcast, Step::Broadcast}};
  return Operation{steps.at(atom.kind), atom.operands[0], rest.size() == 1 ? rest[0] : apply(atom.kind, rest)};
}

std::string Dim::to_string() const {
  if (is_constant()) return std::to_string(constant_);
  std::string whole;
  for (const auto& [monomial, coefficient] : Polynomial::terms_of(*this)) {
    std::vector<std::string> factors;
    const std::string magnitude = std::to_string(coefficient).substr(coefficient < 0 ? 1 : 0);
    if (magnitude != "1" || monomial.empty()) factors.push_back(magnitude);
    for (const Atom* atom : monomial) factors.push_back(atom_text(*atom));
    if (coefficient < 0) {
      whole += whole.empty() ? "-" : " - ";
    } else if (!whole.empty()) {
      whole += " + ";
    }
    whole += join(factors, "*");
  }
  return whole;
}

uint64_t Dim::hash() const { return hash_mix(is_constant() ? 0 : variable_->age, constant_); }

bool Dim::sorts_before(Dim other) const {
  const auto key = [](Dim dim) { return std::pair(dim.is_constant() ? 0 : dim.variable_->age, dim.constant_); };
  return key(*this) < key(other);
}

Dim operator+(Dim a, Dim b) { return a.is_constant() ? add_multiple(b, a, 1) : add_multiple(a, b, 1); }
Dim operator-(Dim a, Dim b) { return add_multiple(a, b, -1); }

Dim operator*(Dim a, Dim b) {
  if (a == 1 || b == 1) return a == 1 ? b : a;
  if (int64_t result = 0; a.is_constant() && b.is_constant()) {
    return __builtin_mul_overflow(*a.constant(), *b.constant(), &result) ? Dim::unknown_integer() : result;
  }
  // Layout rules multiply the same few sizes again and again.
  struct Product {
    Dim a;
    Dim b;
    Dim result;
  };
  thread_local std::vector<Product> recent(1024);
  Product& slot = recent[hash_mix(a.hash(), b.hash()) % recent.size()];
  if (slot.a == a && slot.b == b) return slot.result;
  const Dim result = multiply_terms(a, b);
  // Past the limits each product is a new symbol, whatever happens to be remembered.
  if (!result.is_atom()) slot = {a, b, result};
  return result;
}

Dim product(std::span<const Dim> factors) { return std::ranges::fold_left(factors, Dim(1), std::multiplies{}); }

std::optional<std::vector<int64_t>> constants(std::span<const Dim> dims) {
  std::vector<int64_t> values;
  for (const Dim dim : dims) {
    if (!dim.is_constant()) return std::nullopt;
    values.push_back(*dim.constant());
  }
  return values;
}

std::string to_string(std::span<const Dim> dims) {
  std::vector<std::string> parts;
  for (const Dim dim : dims) parts.push_back(dim.to_string());
  return "[" + join(parts, ", ") + "]";
}

}  // namespace onnxsmith
