#include "request/option.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/error.h"

namespace onnxsmith {
namespace {

/// Each step of a prefix is 1000, or 1024 with an i.
std::map<std::string, double> size_units() {
  std::map<std::string, double> units{{"b", 1}};
  for (int power = 1; power <= 4; ++power) {
    const std::string prefix(1, "kmgt"[power - 1]);
    units[prefix] = units[prefix + "b"] = std::pow(1000.0, power);
    units[prefix + "i"] = units[prefix + "ib"] = std::pow(1024.0, power);
  }
  return units;
}

std::string allowed_numbers(const Option& option) {
  const char* kind = option.type == Option::Integer ? "a whole number" : "a number";
  if (std::isinf(option.value.lowest)) return text("give {}", kind);
  return std::isinf(option.value.highest) ? text("give {} from {} up", kind, option.value.lowest)
                                          : text("choose from {} to {}", option.value.lowest, option.value.highest);
}

}  // namespace

Words Option::flags() const {
  std::string own = text("--{}", key);
  std::ranges::replace(own, '_', '-');
  return spellings.empty() ? Words{own} : split(spellings, ",");
}

std::string Option::flag() const {
  const Words all = flags();
  return *std::ranges::find_if(all, [](const std::string& each) { return each.size() > 2; });
}

Words Option::choices() const {
  if (value.listed_by) return value.listed_by();
  return value.shown.contains('|') && !is(Open) ? split(value.shown, "|") : Words{};
}

std::string Option::checked(std::string word, std::string_view name) const {
  const std::string typed = word;
  if (const Words known = type == Switch ? Words{"true", "false"} : choices(); !known.empty()) {
    if (!CLI::IsMember(known, CLI::ignore_case)(word).empty())
      refuse("{} cannot be '{}'{}", name, typed, suggestion(typed, known));
  } else if (type == Size) {
    try {
      if (CLI::AsNumberWithUnit(size_units())(word).empty() && parse_real(word).value_or(-1) >= 0) return word;
    } catch (const CLI::ValidationError&) {  // NOLINT(bugprone-empty-catch): refused below
    }
    refuse("{} {}: write a size such as 2G or 512MB", name, typed);
  } else if (type == Integer || type == Real) {
    if (word.starts_with('+')) word.erase(0, 1);
    const double number = type == Real || parse_integer(word) ? parse_real(word).value_or(NAN) : NAN;
    if (!std::isfinite(number) || number < value.lowest || number > value.highest)
      refuse("{} {}: {}", name, typed, allowed_numbers(*this));
  }
  return word;
}

}  // namespace onnxsmith
