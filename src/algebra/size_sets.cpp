#include "algebra/size_sets.h"

#include <algorithm>

#include "algebra/size_names.h"
#include "base/text.h"

namespace onnxsmith {

std::optional<int64_t> size_in(Dim dim, const SizeSet& set) {
  return dim.evaluate([&](Dim symbol) {
    auto found = symbol.is_input_size() ? set.find(symbol.to_string()) : set.end();
    if (found == set.end()) found = set.find(plain_name(symbol));
    return found == set.end() ? std::nullopt : std::optional(found->second);
  });
}

std::optional<int64_t> largest_size(Dim dim, const SizeSets& sets) {
  std::optional<int64_t> largest = dim.constant();
  for (const SizeSet& set : sets) {
    const auto size = size_in(dim, set);
    if (!size) return std::nullopt;
    largest = std::max(largest, size);
  }
  return largest;
}

std::string describe(const SizeSet& set) {
  std::vector<std::string> parts;
  for (const auto& [name, size] : set) parts.push_back(text("{}={}", name, size));
  return join(parts, ", ");
}

}  // namespace onnxsmith
