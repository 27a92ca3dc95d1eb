#include "algebra/size_names.h"

#include <algorithm>
#include <map>

#include "algebra/polynomial.h"
#include "base/text.h"

namespace onnxsmith {
namespace {

std::string_view name_of(Dim size) {
  const Atom* atom = Polynomial::atom_of(size, Atom::Kind::InputSize);
  return atom ? std::string_view(atom->name) : "";
}

}  // namespace

std::string_view plain_name(std::string_view name) {
  const size_t mark = name.find_last_not_of("0123456789|");
  const bool is_numbered = mark != std::string_view::npos && mark > 0 && mark + 1 < name.size() && name[mark] == '#';
  return is_numbered ? name.substr(0, mark) : name;
}

std::string plain_name(Dim size) { return std::string(plain_name(name_of(size))); }

bool are_namesakes(Dim a, Dim b) {
  return a != b && !name_of(a).empty() && plain_name(name_of(a)) == plain_name(name_of(b));
}

bool has_numbered_name(Dim dim) {
  return std::ranges::any_of(dim.symbols(), [](Dim symbol) { return plain_name(name_of(symbol)) != name_of(symbol); });
}

std::string declared_name(Dim dim) {
  const Dims operands = broadcast_operands(dim);
  if (operands.size() == 1) return std::string(name_of(dim));
  const std::string plain = plain_name(operands[0]);
  std::vector<std::string> numbers;
  for (const Dim operand : operands) {
    if (plain.empty() || plain_name(operand) != plain) return "";
    numbers.emplace_back(name_of(operand) == plain ? "1" : name_of(operand).substr(plain.size() + 1));
  }
  return plain + "#" + join(numbers, "|");
}

Dim substitute(Dim dim, const SizeMap& map) {
  if (map.empty()) return dim;
  return dim.substitute([&](Dim atom) { return map.contains(atom) ? std::optional(map.at(atom)) : std::nullopt; });
}

SizeMap first_namesakes(const Dims& symbols) {
  std::map<std::string_view, Dim> by_name;
  SizeMap firsts;
  for (const Dim symbol : symbols) {
    if (name_of(symbol).empty()) continue;
    const Dim first = by_name.emplace(plain_name(name_of(symbol)), symbol).first->second;
    if (first != symbol) firsts.emplace(symbol, first);
  }
  return firsts;
}

Dims broadcast_operands(Dim dim) {
  const Atom* atom = Polynomial::atom_of(dim, Atom::Kind::Broadcast);
  return atom ? atom->operands : Dims{dim};
}

std::vector<std::pair<Dim, Dim>> namesakes_between(Dim a, Dim b) {
  if (a == b || a.is_constant() || b.is_constant()) return {};
  Dims symbols = a.symbols();
  symbols.append_range(b.symbols());
  std::ranges::sort(symbols, [](Dim x, Dim y) { return x.sorts_before(y); });
  symbols.erase(std::ranges::unique(symbols).begin(), symbols.end());
  const auto is_enough = [&](const SizeMap& map) { return substitute(a, map) == substitute(b, map); };
  SizeMap needed = first_namesakes(symbols);
  if (needed.empty() || !is_enough(needed)) return {};
  // In height * batch against height * batch#2, a width that is named like the height has no part.
  for (auto later = symbols.begin(); later != symbols.end(); ++later) {
    for (const Dim earlier : std::span(symbols.begin(), later)) {
      if (are_namesakes(earlier, *later) && is_enough({{*later, earlier}})) return {{earlier, *later}};
    }
  }
  std::vector<std::pair<Dim, Dim>> pairs;
  for (const Dim symbol : symbols) {
    auto entry = needed.extract(symbol);
    if (entry.empty() || is_enough(needed)) continue;
    pairs.emplace_back(entry.mapped(), symbol);
    needed.insert(std::move(entry));
  }
  return pairs;
}

}  // namespace onnxsmith
