#include "build/recipe_keys.h"

#include <algorithm>

namespace onnxsmith {
namespace {

constexpr auto own_keys = std::to_array<Option>({
    {"export", Option::Word},
    {"import", Option::Word},
    {"onnx", Option::File},
    {"optimized", Option::File},
    {"component", Option::Word},
    {"export_if_missing", Option::Switch},
    {"keep_fp32", Option::Switch},
});

/// Of the rows that share a key, the first says what values it takes.
std::vector<RecipeKey> keys_where(unsigned (*steps_of)(const Option&)) {
  std::vector<RecipeKey> keys;
  for (const Option& option : option_table) {
    if (!option.is_keyword() || option.is(Option::PerRun) || steps_of(option) == 0) continue;
    auto key = std::ranges::find(keys, option.key, &RecipeKey::name);
    if (key == keys.end()) key = keys.insert(key, {&option});
    key->steps |= steps_of(option);
  }
  return keys;
}

}  // namespace

std::span<const RecipeKey> component_keys() {
  static const auto keys = [] {
    std::vector<RecipeKey> all;
    for (const Option& option : own_keys) all.push_back({&option});
    all.append_range(keys_where([](const Option& option) {
      const unsigned steps = command::exporting | command::import | command::optimize;
      return option.commands & (option.is(Option::AlsoForEdits) ? steps | command::edit : steps);
    }));
    return all;
  }();
  return keys;
}

std::span<const RecipeKey> edit_keys() {
  static const auto keys =
      keys_where([](const Option& option) { return option.commands == command::edit ? command::edit : 0; });
  return keys;
}

std::span<const RecipeKey> size_keys() {
  static const auto keys = keys_where(
      [](const Option& option) { return option.key == "dims" || option.key == "shapes" ? command::optimize : 0; });
  return keys;
}

}  // namespace onnxsmith
