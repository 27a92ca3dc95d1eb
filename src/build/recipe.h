#pragma once

#include <map>

#include "io/json_file.h"

namespace onnxsmith {

/// A recipe with its variables filled in and its paths made absolute. Settings are objects of RecipeKeys.
struct Recipe {
  struct Variant {
    /// Empty for a recipe without variants.
    std::string name;
    Json settings = Json::object();
    /// Settings by component.
    Json components = Json::object();
  };

  Path output;
  Json defaults = Json::object();
  /// Settings by name. Empty means all that `export` gives.
  Json components = Json::object();
  std::vector<Variant> variants;

  /// The more particular wins: the defaults, the variant, the component, and the variant's word on that component.
  Json settings_of(const Variant& variant, const std::string& component) const;
};

/// `variables` are NAME=VALUE as typed. Refusals give the line.
Recipe read_recipe(const Path& file, const std::vector<std::string>& variables);

}  // namespace onnxsmith
