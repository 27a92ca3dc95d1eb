#include <algorithm>

#include "algebra/polynomial.h"

namespace onnxsmith {
namespace {

using Kind = Atom::Kind;

/// Proves dim >= 0 from its bounds, or by putting in place of one opaque term something that bounds it.
bool provably_nonnegative(Dim dim, int effort) {
  if (dim.lowest() >= 0) return true;
  if (effort == 0 || dim.is_constant() || dim.highest() < 0) return false;
  for (const auto& [monomial, coefficient] : Polynomial::variable_part(dim)->terms) {
    if (monomial.size() != 1 || monomial[0]->is_symbol()) continue;
    const Atom& atom = *monomial[0];
    const Dim others = dim - atom.alone * coefficient;
    const auto holds_for = [&](Dim operand) {
      return provably_nonnegative(others + operand * coefficient, effort - 1);
    };
    if (atom.kind == Kind::Min || atom.kind == Kind::Max) {
      const bool one_suffices = (atom.kind == Kind::Max) == (coefficient > 0);
      return one_suffices ? std::ranges::any_of(atom.operands, holds_for)
                          : std::ranges::all_of(atom.operands, holds_for);
    }
    if (atom.kind == Kind::FloorDiv && atom.operands[1].constant().value_or(0) > 0) {
      const Dim divisor = atom.operands[1];  // x - d + 1 <= d * (x // d) <= x
      const Dim scaled = coefficient > 0 ? atom.operands[0] - divisor + 1 : atom.operands[0];
      return provably_nonnegative(others * divisor + scaled * coefficient + divisor - 1, effort - 1);
    }
  }
  return false;
}

Dims sorted(Dims dims) {
  std::ranges::sort(dims, [](Dim a, Dim b) { return a.sorts_before(b); });
  dims.erase(std::ranges::unique(dims).begin(), dims.end());
  return dims;
}

/// min(limit, size) broadcasts against size to size: it is the same, or 1, or the run fails.
bool is_clamped(Dim clamped, Dim size) {
  const Atom* atom = Polynomial::atom_of(clamped, Kind::Min);
  if (atom == nullptr || !std::ranges::contains(atom->operands, size)) return false;
  return atom->operands[atom->operands[0] == size ? 1 : 0].lowest() >= 1;
}

}  // namespace

bool provably_le(Dim a, Dim b) {
  constexpr int effort = 3;
  if (a.is_constant() && b.is_constant()) return *a.constant() <= *b.constant();
  return a == b || provably_nonnegative(b - a, effort);
}

std::optional<bool> is_less(Dim a, Dim b) {
  if (provably_le(b, a)) return false;
  if ((a.is_constant() && b.is_constant()) || provably_le(a + 1, b)) return true;
  return std::nullopt;
}

std::optional<bool> is_equal(Dim a, Dim b) {
  if (a == b) return true;
  if (is_less(a, b) == true || is_less(b, a) == true) return false;
  return std::nullopt;
}

Dim min(Dim a, Dim b) {
  if (provably_le(a, b)) return a;
  if (provably_le(b, a)) return b;
  return Polynomial::opaque(Kind::Min, sorted({a, b}),
                            {std::min(a.lowest(), b.lowest()), std::min(a.highest(), b.highest())});
}

Dim max(Dim a, Dim b) {
  if (provably_le(a, b)) return b;
  if (provably_le(b, a)) return a;
  return Polynomial::opaque(Kind::Max, sorted({a, b}),
                            {std::max(a.lowest(), b.lowest()), std::max(a.highest(), b.highest())});
}

Dim broadcast(Dim a, Dim b) {
  constexpr size_t most_operands = 8;
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  if (a.is_constant() || b.is_constant()) return a.is_constant() ? a : b;
  Dims operands;
  for (const Dim side : {a, b}) {
    const Atom* nested = Polynomial::atom_of(side, Kind::Broadcast);
    operands.append_range(nested != nullptr ? nested->operands : Dims{side});
  }
  const Dims all = sorted(std::move(operands));
  Dims kept;
  Interval bounds{1, 1};
  for (const Dim operand : all) {
    if (std::ranges::any_of(all, [&](Dim size) { return is_clamped(operand, size); })) continue;
    kept.push_back(operand);
    bounds = {operand.lowest() >= 1 ? bounds.low : 0, std::max(bounds.high, operand.highest())};
  }
  if (kept.size() > most_operands) return Dim::unknown_size();
  return kept.size() == 1 ? kept[0] : Polynomial::opaque(Kind::Broadcast, std::move(kept), bounds);
}

}  // namespace onnxsmith
