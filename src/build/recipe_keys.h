#pragma once

#include <span>

#include "request/options.h"

namespace onnxsmith {

/// A setting that a recipe may give: an option of its steps, or one of a few of its own.
struct RecipeKey {
  const Option* option;
  /// The commands that get it as a flag.
  unsigned steps = 0;

  std::string_view name() const { return option->key; }
};

std::span<const RecipeKey> component_keys();
/// Those of a component's `edit` table, and of each of its `shape_sets`.
std::span<const RecipeKey> edit_keys();
std::span<const RecipeKey> size_keys();

}  // namespace onnxsmith
