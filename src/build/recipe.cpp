#include "build/recipe.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <ranges>

#include "build/recipe_keys.h"
#include "build/toml.h"
#include "passes/surgery/assignment.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

constexpr int64_t format_version = 1;
constexpr int64_t longest_value = 16384;

template <class Located>
[[noreturn]] void refuse_at(const Located& place, const std::string& cause) {
  refuse("line {}: {}", place.source().begin.line, cause);
}

const toml::table& as_table(const toml::node& node, std::string_view name) {
  if (!node.is_table()) refuse_at(node, text("'{}' must be a table", name));
  return *node.as_table();
}

void check_key(const toml::key& key, const Words& known) {
  const std::string name(key.str());
  if (!std::ranges::contains(known, name))
    refuse_at(key, text("there is no key '{}' here{}", name, suggestion(name, known)));
}

/// Names become folders and parts of file names.
std::string checked_name(const toml::key& key) {
  const std::string name(key.str());
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c > 0x7f || c == '_' || c == '-' || c == '.';
  };
  if (name.empty() || name.starts_with('.') || !std::ranges::all_of(name, is_plain))
    refuse_at(key, text("'{}' cannot be a name; use letters, digits, - and _", name));
  return name;
}

/// toml++ sorts keys, and users expect the order that they wrote.
std::vector<std::pair<const toml::key*, const toml::node*>> in_file_order(const toml::table& table) {
  std::vector<std::pair<const toml::key*, const toml::node*>> entries;
  for (const auto& [key, node] : table) entries.emplace_back(&key, &node);
  std::ranges::stable_sort(
      entries, [](const auto& a, const auto& b) { return a.first->source().begin < b.first->source().begin; });
  return entries;
}

class RecipeReader {
 public:
  RecipeReader(const toml::table& root, const Path& file, const Words& typed)
      : root_(root), folder_(fs::absolute(file).parent_path()) {
    if (const toml::node* declared = root.get("variables")) {
      for (const auto& [name, value] : as_table(*declared, "variables"))
        variables_[std::string(name.str())] = scalar(value, name.str());
    }
    const Words known = variables_ | std::views::keys | std::ranges::to<Words>();
    for (const auto& [name, value] : parse_assignments(typed, "--set", "NAME=VALUE", false)) {
      if (!variables_.contains(name)) refuse("--set: it has no variable '{}'{}", name, suggestion(name, known));
      variables_[name] = value;
      typed_.push_back(value);
    }
  }

  Recipe read() {
    for (const auto& [key, node] : root_)
      check_key(key, {"version", "output", "variables", "defaults", "components", "variants", "matrix"});
    if (!root_.contains("version")) refuse("it must start with version = {}", format_version);
    if (root_["version"].value<int64_t>() != format_version)
      refuse_at(*root_.get("version"), text("this onnxsmith reads recipes of version {}", format_version));
    Recipe recipe{.output = root_.contains("output") ? path(scalar(*root_.get("output"), "output")) : Path()};
    if (root_.contains("defaults"))
      recipe.defaults = settings(as_table(*root_.get("defaults"), "defaults"), component_keys());
    recipe.components = by_name(root_.get("components"), "components", component_keys());
    const toml::table none;
    for (const auto& [name, node] :
         in_file_order(root_.contains("variants") ? as_table(*root_.get("variants"), "variants") : none)) {
      const toml::table& table = as_table(*node, name->str());
      recipe.variants.push_back({checked_name(*name), settings(table, component_keys(), {"components"}),
                                 by_name(table.get("components"), "components", component_keys())});
    }
    if (recipe.variants.empty()) recipe.variants.emplace_back();
    for (const auto& [key, node] :
         in_file_order(root_.contains("matrix") ? as_table(*root_.get("matrix"), "matrix") : none))
      recipe.variants = multiplied(recipe.variants, *key, *node);
    return recipe;
  }

 private:
  std::string scalar(const toml::node& node, std::string_view name) const {
    if (node.is_boolean()) return *node.value<bool>() ? "true" : "false";
    if (node.is_integer()) return std::to_string(*node.value<int64_t>());
    if (node.is_floating_point()) return text("{}", *node.value<double>());
    if (!node.is_string()) refuse_at(node, text("'{}' must be a single value", name));
    std::string value = *node.value<std::string>();
    for (size_t open = value.find("${"); open != std::string::npos;) {
      const size_t close = value.find('}', open);
      const std::string variable = value.substr(open + 2, close - open - 2);
      if (close == std::string::npos || !variables_.contains(variable))
        refuse_at(node, text("there is no variable '{}'{}", variable,
                             suggestion(variable, variables_ | std::views::keys | std::ranges::to<Words>())));
      if (value.size() + variables_.at(variable).size() > longest_value)
        refuse_at(node, text("'{}' grows beyond {} characters", name, human_count(longest_value)));
      value.replace(open, close - open + 1, variables_.at(variable));
      open = value.find("${", open + variables_.at(variable).size());
    }
    return value;
  }

  /// From the recipe's folder, or from the working folder for what was typed after --set.
  Path path(const std::string& written) const {
    if (written.empty()) return {};
    if (written.starts_with("~/") && std::getenv("HOME")) return std::getenv("HOME") + written.substr(1);
    const bool is_typed = std::ranges::any_of(typed_, [&](const std::string& value) {
      return !value.empty() && (written == value || written.starts_with(value.ends_with('/') ? value : value + "/"));
    });
    return (is_typed ? fs::absolute(written) : folder_ / written).lexically_normal();
  }

  Words list(const toml::node& node, std::string_view name) const {
    Words all;
    if (!node.is_array()) return {scalar(node, name)};
    for (const toml::node& each : *node.as_array()) all.push_back(scalar(each, name));
    return all;
  }

  /// TOML reads a name with dots, such as hidden_states.1, as tables within tables.
  void flatten(const toml::table& table, const std::string& prefix, Json& entries) const {
    for (const auto& [key, node] : table) {
      const std::string name = prefix + std::string(key.str());
      node.is_table() ? flatten(*node.as_table(), name + ".", entries)
                      : void(entries[name] = join(list(node, name), ","));
    }
  }

  /// Null for an empty string, which takes back what a wider setting says.
  Json value(const Option& key, const toml::node& node) const {
    if (key.type == Option::Table) {
      Json entries = Json::object();
      flatten(as_table(node, key.key), "", entries);
      for (Json& each : entries) {
        const auto word = each.get<std::string>();
        if (key.key == "freeze" && (word.ends_with(".npy") || word.ends_with(".pb"))) each = path(word).string();
      }
      return entries;
    }
    if (key.type == Option::List || key.type == Option::Files) {
      Words all = list(node, key.key);
      std::erase(all, "");
      for (std::string& each : all) each = key.type == Option::Files ? path(each).string() : each;
      return all;
    }
    std::string word =
        node.is_array() && key.type == Option::Numbers ? join(list(node, key.key), ",") : scalar(node, key.key);
    if (word.empty()) return {};
    // TOML may spell a whole number as 32.0.
    if (key.type == Option::Integer || key.type == Option::Real)
      word = parse_real(word) ? text("{}", *parse_real(word)) : word;
    try {
      word = key.checked(word, text("'{}'", key.key));
    } catch (const InputError& error) {
      refuse_at(node, error.what());
    }
    if (key.type == Option::Switch) return word == "true";
    // What is to be exported or imported, and a processor, may be a name on the Hugging Face hub.
    const bool is_source = key.key == "export" || key.key == "import" || key.key == "processor";
    const bool is_local = is_source && (fs::exists(path(word)) || word.starts_with('.') || word.ends_with('/'));
    return (key.type == Option::File && !is_source) || is_local ? path(word).string() : word;
  }

  Json settings(const toml::table& table, std::span<const RecipeKey> keys, const Words& others = {}) const {
    const bool is_component = keys.data() == component_keys().data();
    Words known = others;
    if (is_component) known.append_range(Words{"edit", "shape_sets"});
    for (const RecipeKey& key : keys) known.emplace_back(key.name());
    Json all = Json::object();
    for (const auto& [key, node] : table) {
      check_key(key, known);
      if (key == "edit") all["edit"] = settings(as_table(node, "edit"), edit_keys());
      if (key == "shape_sets") all["shape_sets"] = by_name(&node, "shape_sets", size_keys());
      if (const auto found = std::ranges::find(keys, key.str(), &RecipeKey::name); found != keys.end())
        all[std::string(key.str())] = value(*found->option, node);
    }
    return all;
  }

  Json by_name(const toml::node* node, std::string_view title, std::span<const RecipeKey> keys) const {
    Json all = Json::object();
    if (node == nullptr) return all;
    for (const auto& [name, each] : in_file_order(as_table(*node, title)))
      all[checked_name(*name)] = settings(as_table(*each, name->str()), keys);
    return all;
  }

  std::vector<Recipe::Variant> multiplied(const std::vector<Recipe::Variant>& variants, const toml::key& key,
                                          const toml::node& node) const {
    constexpr size_t most_variants = 1024;
    Words known;
    for (const RecipeKey& each : component_keys()) {
      if (each.steps != 0 && each.option->type >= Option::Word && each.option->type <= Option::Real)
        known.emplace_back(each.name());
    }
    check_key(key, known);
    if (!node.is_array() || node.as_array()->empty())
      refuse_at(node, text("'{}' must list the values to try", key.str()));
    std::vector<Recipe::Variant> all;
    for (const Recipe::Variant& base : variants) {
      for (const toml::node& choice : *node.as_array()) {
        Recipe::Variant variant = base;
        variant.settings[std::string(key.str())] =
            value(*std::ranges::find(component_keys(), key.str(), &RecipeKey::name)->option, choice);
        variant.name +=
            (variant.name.empty() ? "" : "-") + checked_name(toml::key(scalar(choice, key.str()), choice.source()));
        if (std::ranges::contains(all, variant.name, &Recipe::Variant::name))
          refuse_at(choice, text("two variants would be named '{}'", variant.name));
        if (all.size() == most_variants) refuse_at(node, text("that makes more than {} variants", most_variants));
        all.push_back(std::move(variant));
      }
    }
    return all;
  }

  const toml::table& root_;
  Path folder_;
  std::map<std::string, std::string> variables_;
  Words typed_;
};

}  // namespace

Json Recipe::settings_of(const Variant& variant, const std::string& component) const {
  const Json none = Json::object();
  Json all = none;
  for (const Json& layer :
       {defaults, variant.settings, components.value(component, none), variant.components.value(component, none)}) {
    // A source takes the place of a wider one, except that an export can stand in for missing files.
    const auto names_source = [&](const char* key) { return layer.contains(key) && !layer[key].is_null(); };
    if (std::ranges::any_of(std::array{"export", "import", "onnx", "optimized"}, names_source)) {
      for (const char* key : {"import", "onnx", "optimized"}) all.erase(key);
    }
    all.merge_patch(layer);
  }
  return all;
}

Recipe read_recipe(const Path& file, const std::vector<std::string>& variables) {
  constexpr uint64_t largest = uint64_t{1} << 20U;
  constexpr int most_dots = 4096;
  return about_file(file, [&] {
    const auto opened = File::open(file);
    if (opened->size() > largest) refuse("it is too large for a recipe");
    const std::string source = opened->read_all();
    if (source.starts_with("\xFF\xFE") || source.starts_with("\xFE\xFF")) refuse("it is in UTF-16; save it as UTF-8");
    // Each may nest a table, and the parser recurses.
    if (std::ranges::count(source, '.') > most_dots) refuse("it has over {} dots, too many for a recipe", most_dots);
    try {
      const toml::table root = toml::parse(source);
      return RecipeReader(root, file, variables).read();
    } catch (const toml::parse_error& error) {
      refuse("line {}, column {}: {}", error.source().begin.line, error.source().begin.column, error.description());
    }
  });
}

}  // namespace onnxsmith
