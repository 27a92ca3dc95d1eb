#include "target/kernel_registry.h"

#include <algorithm>

#include "base/text.h"

namespace onnxsmith {

KernelRegistry::KernelRegistry(std::string_view table) {
  constexpr size_t first_parameter = 5;
  for (const std::string& line : split(table, "\n")) {
    const auto words = split(line, " ");
    if (words.size() < first_parameter) continue;
    const auto number = [&](size_t i) { return parse_integer(words[i]).value(); };
    Row& row = rows_[words[0]].emplace_back(number(1), number(2), number(3), number(4));
    for (const std::string& word : std::span(words).subspan(first_parameter)) {
      const auto names = split(word, "=,");
      for (const std::string& name : std::span(names).subspan(1))
        row.types[names[0]].push_back(element_type_named(name).value_or(ElementType::Unknown));
    }
  }
}

std::span<const KernelRegistry::Row> KernelRegistry::rows_of(std::string_view kind) const {
  const auto found = rows_.find(kind);
  return found == rows_.end() ? std::span<const Row>() : found->second;
}

bool KernelRegistry::has(std::string_view kind, int64_t version, RuntimeVersion release,
                         const BoundTypes& types) const {
  return std::ranges::any_of(rows_of(kind), [&](const Row& row) {
    const auto is_taken = [&](const auto& bound) {
      return !row.types.contains(bound.first) || std::ranges::contains(row.types.at(bound.first), bound.second);
    };
    return row.is_in(release) && row.first_version <= version && version <= row.last_version &&
           std::ranges::all_of(types, is_taken);
  });
}

bool KernelRegistry::has_type(std::string_view kind, ElementType type, RuntimeVersion release) const {
  return std::ranges::any_of(rows_of(kind), [&](const Row& row) {
    const auto has_it = [&](const auto& parameter) { return std::ranges::contains(parameter.second, type); };
    return row.is_in(release) && (row.types.empty() || std::ranges::any_of(row.types, has_it));
  });
}

std::optional<int> KernelRegistry::first_release(std::string_view kind) const {
  if (rows_of(kind).empty()) return std::nullopt;
  return std::ranges::min(rows_of(kind), {}, &Row::first_release).first_release;
}

const KernelRegistry& cuda_registry() {
  static const KernelRegistry registry(
#include "target/registries/cuda.inc"
  );
  return registry;
}

const KernelRegistry& dml_registry() {
  static const KernelRegistry registry(
#include "target/registries/dml.inc"
  );
  return registry;
}

const KernelRegistry& webgpu_registry() {
  static const KernelRegistry registry(
#include "target/registries/webgpu.inc"
  );
  return registry;
}

}  // namespace onnxsmith
