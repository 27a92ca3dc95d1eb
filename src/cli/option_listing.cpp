#include "build/recipe_keys.h"
#include "cli/commands.h"
#include "io/json_file.h"

namespace onnxsmith::cli {

std::string option_listing() {
  constexpr std::array types{"switch", "word", "integer", "real", "size", "file", "numbers", "list", "files", "table"};
  Json listing = Json::object();
  for (const Command& command : commands()) {
    for (const Option* option : options_of(command)) {
      if (command.summary.empty() || option->help.empty()) continue;
      const auto is_among = [&](std::span<const RecipeKey> keys) {
        return std::ranges::any_of(
            keys, [&](const RecipeKey& key) { return key.name() == option->key && (key.steps & command.bit) != 0; });
      };
      const std::string key(option->key);
      listing[command.name].push_back(
          {{"keyword", option->is_keyword() ? key : ""},
           {"recipe_key", is_among(edit_keys()) ? "edit." + key : (is_among(component_keys()) ? key : "")},
           {"flags", option->flags()},
           {"type", types.at(option->type)},
           {"value", option->value.shown},
           {"choices", option->choices()},
           {"default", option->value.usual},
           {"required", option->is(Option::Required)},
           {"help", option->help}});
    }
  }
  return json_text(listing);
}

}  // namespace onnxsmith::cli
