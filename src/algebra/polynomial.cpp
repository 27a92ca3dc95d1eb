#include "algebra/polynomial.h"

#include <algorithm>
#include <deque>
#include <limits>
#include <mutex>
#include <unordered_map>

#include "base/hash.h"

namespace onnxsmith {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
// Past these limits a result is just "unknown", which bounds the work and the recursion on any graph.
constexpr size_t most_terms = 64;
constexpr size_t highest_degree = 12;
constexpr int deepest_nesting = 8;

struct Interner {
  std::mutex mutex;
  std::deque<Atom> atoms;
  std::deque<Polynomial> polynomials;
  std::unordered_multimap<uint64_t, const Atom*> atom_index;
  std::unordered_multimap<uint64_t, const Polynomial*> polynomial_index;
};

Interner& interner() {
  static Interner instance;
  return instance;
}

/// Bounds too large for a double to hold exactly are given up, so that rounding never proves anything.
Interval loosen(Interval bounds) {
  constexpr double exact = 0x1p52;
  return {bounds.low < -exact ? -infinity : std::min(bounds.low, exact),
          bounds.high > exact ? infinity : std::max(bounds.high, -exact)};
}

Interval times(Interval a, Interval b) {
  const auto mul = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const auto corners = {mul(a.low, b.low), mul(a.low, b.high), mul(a.high, b.low), mul(a.high, b.high)};
  return loosen({std::min(corners), std::max(corners)});
}

Polynomial describe(Terms terms, uint64_t age) {
  Polynomial result{std::move(terms), {0, 0}, age, 0};
  for (const auto& [monomial, coefficient] : result.terms) {
    Interval term = loosen({static_cast<double>(coefficient), static_cast<double>(coefficient)});
    for (const Atom* atom : monomial) {
      term = times(term, atom->bounds);
      result.depth = std::max(result.depth, atom->depth);
    }
    result.bounds = loosen({result.bounds.low + term.low, result.bounds.high + term.high});
  }
  return result;
}

/// With the tables locked.
const Polynomial* intern(Terms terms) {
  uint64_t hash = 0;
  for (const auto& [monomial, coefficient] : terms) {
    hash = hash_mix(hash, coefficient);
    for (const Atom* atom : monomial) hash = hash_mix(hash, atom->age);
  }
  Interner& table = interner();
  for (auto [entry, end] = table.polynomial_index.equal_range(hash); entry != end; ++entry) {
    if (entry->second->terms == terms) return entry->second;
  }
  const Polynomial* added = &table.polynomials.emplace_back(describe(std::move(terms), table.polynomials.size() + 1));
  table.polynomial_index.emplace(hash, added);
  return added;
}

}  // namespace

bool MonomialOrder::operator()(const Monomial& a, const Monomial& b) const {
  if (a.size() != b.size()) return a.size() > b.size();
  return std::ranges::lexicographical_compare(a, b, {}, &Atom::age, &Atom::age);
}

bool accumulate(Terms& terms, const Monomial& monomial, int64_t a, int64_t b) {
  int64_t amount = 0;
  const auto term = terms.try_emplace(monomial, 0).first;
  if (__builtin_mul_overflow(a, b, &amount) || __builtin_add_overflow(term->second, amount, &term->second)) {
    return false;
  }
  if (term->second == 0) terms.erase(term);
  return true;
}

Monomial multiply(const Monomial& a, const Monomial& b) {
  Monomial result;
  std::ranges::merge(a, b, std::back_inserter(result), {}, &Atom::age, &Atom::age);
  return result;
}

Terms Polynomial::terms_of(Dim dim) {
  Terms terms = dim.is_constant() ? Terms{} : dim.variable_->terms;
  if (dim.constant_ != 0) terms[{}] = dim.constant_;
  return terms;
}

Dim Polynomial::with_constant(Dim dim, int64_t constant) {
  dim.constant_ = constant;
  return dim;
}

Dim Polynomial::from_terms(Terms terms) {
  Dim result;
  if (const auto constant = terms.extract(Monomial{})) result.constant_ = constant.mapped();
  if (terms.empty()) return result;
  if (terms.size() > most_terms || terms.begin()->first.size() > highest_degree) return Dim::unknown_integer();
  const std::scoped_lock lock(interner().mutex);
  result.variable_ = intern(std::move(terms));
  return result;
}

const Atom* Polynomial::add_atom(Atom atom) {
  std::deque<Atom>& atoms = interner().atoms;
  atom.age = atoms.size() + 1;
  Atom& added = atoms.emplace_back(std::move(atom));
  added.alone.variable_ = intern({{{&added}, 1}});
  return &added;
}

Dim Polynomial::new_symbol(Atom::Kind kind, std::string name) {
  const Interval bounds{kind == Atom::Kind::UnknownInteger ? -infinity : 0, infinity};
  const std::scoped_lock lock(interner().mutex);
  return add_atom({kind, {}, bounds, std::move(name)})->alone;
}

Dim Polynomial::opaque(Atom::Kind kind, Dims operands, Interval bounds) {
  auto hash = static_cast<uint64_t>(kind);
  int depth = 0;
  for (const Dim operand : operands) {
    hash = hash_mix(hash, operand.hash());
    depth = std::max(depth, operand.is_constant() ? 0 : operand.variable_->depth + 1);
  }
  if (depth > deepest_nesting) return bounds.low >= 0 ? Dim::unknown_size() : Dim::unknown_integer();
  Interner& table = interner();
  const std::scoped_lock lock(table.mutex);
  for (auto [entry, end] = table.atom_index.equal_range(hash); entry != end; ++entry) {
    if (entry->second->kind == kind && entry->second->operands == operands) return entry->second->alone;
  }
  const Atom* atom =
      add_atom({.kind = kind, .operands = std::move(operands), .bounds = loosen(bounds), .depth = depth});
  table.atom_index.emplace(hash, atom);
  return atom->alone;
}

const Atom* Polynomial::atom_of(Dim dim) {
  if (dim.is_constant() || dim.constant_ != 0 || dim.variable_->terms.size() != 1) return nullptr;
  const auto& [monomial, coefficient] = *dim.variable_->terms.begin();
  return coefficient == 1 && monomial.size() == 1 ? monomial[0] : nullptr;
}

const Atom* Polynomial::atom_of(Dim dim, Atom::Kind kind) {
  const Atom* atom = atom_of(dim);
  return atom != nullptr && atom->kind == kind ? atom : nullptr;
}

double Dim::lowest() const {
  const auto constant = static_cast<double>(constant_);
  return is_constant() ? constant : loosen({constant, constant}).low + variable_->bounds.low;
}

double Dim::highest() const {
  const auto constant = static_cast<double>(constant_);
  return is_constant() ? constant : loosen({constant, constant}).high + variable_->bounds.high;
}

}  // namespace onnxsmith
