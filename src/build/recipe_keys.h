#pragma once

#include <span>
#include <string_view>

namespace onnxsmith {

/// A setting that a recipe may give a component.
struct RecipeKey {
  enum class Type : uint8_t { Flag, Word, Number, Words, Path, Paths, Table };
  /// The steps that take it as a flag.
  enum Step : uint8_t { None = 0, Export = 1, Import = 2, Edit = 4, Optimize = 8 };

  std::string_view name;
  Type type;
  unsigned steps = None;
  /// Where that is not the name with dashes. One that starts with --no is given for false.
  std::string_view flag;
  /// A value that is the same as none.
  std::string_view usual;
  /// All that it may be, with commas between; anything when empty.
  std::string_view choices;
};

std::span<const RecipeKey> component_keys();
/// Those of a component's `edit` table, and of each of its `shape_sets`.
std::span<const RecipeKey> edit_keys();
std::span<const RecipeKey> size_keys();

}  // namespace onnxsmith
