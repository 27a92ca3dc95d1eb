#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "algebra/polynomial.h"

namespace onnxsmith {
namespace {

using Kind = Atom::Kind;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr int64_t lowest_integer = std::numeric_limits<int64_t>::min();

int64_t integer_floor_div(int64_t a, int64_t b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

/// Splits a dividend into quotient * divisor + rest, where the rest's constant lies in [0, divisor).
std::pair<Dim, Terms> take_multiples(Dim dividend, int64_t divisor) {
  Terms quotient;
  Terms rest;
  for (const auto& [monomial, coefficient] : Polynomial::terms_of(dividend)) {
    const bool divides = monomial.empty() || coefficient % divisor == 0;
    const int64_t remainder = coefficient % divisor + (coefficient % divisor < 0 ? divisor : 0);
    accumulate(quotient, monomial, divides ? integer_floor_div(coefficient, divisor) : 0, 1);
    accumulate(rest, monomial, divides ? remainder : coefficient, 1);
  }
  return {Polynomial::from_terms(std::move(quotient)), std::move(rest)};
}

Dim floor_div_by_constant(Dim dividend, int64_t divisor) {
  auto [quotient, rest_terms] = take_multiples(dividend, divisor);
  int64_t common = divisor;
  for (const auto& [monomial, coefficient] : rest_terms) {
    if (!monomial.empty()) common = std::gcd(common, coefficient % divisor);
  }
  for (auto& [monomial, coefficient] : rest_terms) coefficient /= common;
  divisor /= common;
  const Dim rest = Polynomial::from_terms(std::move(rest_terms));
  if (rest.is_constant()) return quotient;
  // (x // a + k) // b == (x + k * a) // (a * b), which keeps stacked strides flat.
  const Atom* inner = Polynomial::atom_of(Polynomial::with_constant(rest, 0), Kind::FloorDiv);
  if (inner != nullptr && inner->operands[1].constant().value_or(0) > 0) {
    const Dim step = inner->operands[1];
    return quotient + floor_div(inner->operands[0] + step * Polynomial::constant_part(rest), step * divisor);
  }
  const auto bound = [&](double limit) { return std::floor(limit / static_cast<double>(divisor)); };
  const Interval bounds{bound(rest.lowest()), bound(rest.highest())};
  if (bounds.low == bounds.high) return quotient + static_cast<int64_t>(bounds.low);
  return quotient + Polynomial::opaque(Kind::FloorDiv, {rest, divisor}, bounds);
}

}  // namespace

std::optional<Dim> exact_div(Dim dividend, Dim divisor) {
  constexpr int most_steps = 64;
  if (divisor == 0) return std::nullopt;
  if (divisor == 1) return dividend;
  if (dividend.is_constant() && dividend != lowest_integer) {
    const int64_t value = *dividend.constant();
    if (value == 0) return 0;
    if (!divisor.is_constant() || value % *divisor.constant() != 0) return std::nullopt;
    return value / *divisor.constant();
  }
  const Terms by = Polynomial::terms_of(divisor);
  const auto& [lead, lead_coefficient] = *by.begin();
  Terms rest = Polynomial::terms_of(dividend);
  Terms quotient;
  for (int step = 0; !rest.empty(); ++step) {
    const auto [monomial, coefficient] = *rest.begin();
    if (step == most_steps || coefficient == lowest_integer || coefficient % lead_coefficient != 0 ||
        !std::ranges::includes(monomial, lead, {}, &Atom::age, &Atom::age)) {
      return std::nullopt;
    }
    Monomial factor;
    std::ranges::set_difference(monomial, lead, std::back_inserter(factor), {}, &Atom::age, &Atom::age);
    const int64_t times = coefficient / lead_coefficient;
    quotient[factor] = times;
    for (const auto& [part, amount] : by) {
      if (!accumulate(rest, multiply(factor, part), -times, amount)) return std::nullopt;
    }
  }
  return Polynomial::from_terms(std::move(quotient));
}

Dim floor_div(Dim dividend, Dim divisor) {
  if (divisor == 0 || (dividend == lowest_integer && divisor == -1)) return Dim::unknown_integer();
  if (dividend.is_constant() && divisor.is_constant()) {
    return integer_floor_div(*dividend.constant(), *divisor.constant());
  }
  if (const auto quotient = exact_div(dividend, divisor)) return *quotient;
  if (divisor.constant().value_or(0) > 0) return floor_div_by_constant(dividend, *divisor.constant());
  const bool nonnegative = dividend.lowest() >= 0 && divisor.lowest() >= 0;
  return Polynomial::opaque(Kind::FloorDiv, {dividend, divisor},
                            nonnegative ? Interval{0, dividend.highest()} : Interval{-infinity, infinity});
}

Dim ceil_div(Dim dividend, Dim positive_divisor) { return floor_div(dividend - 1, positive_divisor) + 1; }

Dim floor_mod(Dim dividend, Dim divisor) {
  if (divisor == 0) return Dim::unknown_integer();
  if (exact_div(dividend, divisor)) return 0;
  if (divisor.constant().value_or(0) > 0) {
    dividend = Polynomial::from_terms(take_multiples(dividend, *divisor.constant()).second);
    if (dividend.is_constant() || (dividend.lowest() >= 0 && dividend.highest() < divisor.lowest())) return dividend;
  } else if (dividend.is_constant() && divisor.is_constant()) {
    return dividend - floor_div(dividend, divisor) * divisor;
  }
  return Polynomial::opaque(Kind::Mod, {dividend, divisor},
                            {std::min(0.0, divisor.lowest()), std::max(0.0, divisor.highest() - 1)});
}

}  // namespace onnxsmith
