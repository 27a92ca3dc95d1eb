#include "importers/chat_template.h"

#include <map>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "base/links.h"
#include "base/text.h"
#include "importers/settings.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;
using Templates = std::map<std::string, std::string>;

constexpr const char* key = "chat_template";
constexpr const char* nothing = "{{ '' }}";

Templates templates_in(Settings& settings) {
  const Json& stored = settings.value(key);
  if (stored.is_string()) return {{"default", stored}};
  Templates all;
  for (const auto& [place, entry] : stored.items()) {
    const Json name = entry.is_object() ? entry.value("name", Json()) : Json(place);
    const Json body = entry.is_object() ? entry.value("template", Json()) : entry;
    if (!name.is_string() || !body.is_string() || stored.is_array() != entry.is_object())
      settings.refuse_key(key, "must be a template, or a list of those with their names");
    all[name] = body;
  }
  return all;
}

Templates templates_at(const Path& file) {
  Templates all;
  if (fs::exists(file)) all["default"] = File::open(file)->read_all();
  std::error_code absent;
  for (const Path& other : fs::directory_iterator(file.parent_path() / "additional_chat_templates", absent)) {
    if (other.extension() != ".jinja") continue;
    refuse_outside_links(other, file.parent_path());
    all[other.stem()] = File::open(other)->read_all();
  }
  return all;
}

/// Just after the tag that opens at `start`, whose strings may hold anything.
size_t end_of_tag(std::string_view body, size_t start) {
  const char kind = body[start + 1];
  const std::string closing{kind == '{' ? '}' : kind, '}'};
  char quote = 0;
  for (size_t i = start + 2; i < body.size(); ++i) {
    if (quote == 0 && body.substr(i).starts_with(closing)) return i + 2;
    if (quote != 0 && body[i] == '\\') {
      ++i;
    } else if (body[i] == quote) {
      quote = 0;
    } else if (quote == 0 && kind != '#' && (body[i] == '"' || body[i] == '\'')) {
      quote = body[i];
    }
  }
  return body.size();
}

/// transformers has Jinja drop the indent before a statement or a comment, and the newline after it.
/// onnxruntime-genai does not, so they are taken out of the template.
std::string with_blocks_trimmed(std::string_view body) {
  const auto opens = [&](size_t at, std::string_view kinds, std::string_view marks = "") {
    return at != std::string_view::npos && at + 2 < body.size() && body[at] == '{' && kinds.contains(body[at + 1]) &&
           (marks.empty() || marks.contains(body[at + 2]));
  };
  std::string trimmed;
  for (size_t at = 0; at < body.size();) {
    if (at == 0 || body[at - 1] == '\n') {
      const size_t tag = body.find_first_not_of(" \t", at);
      if (opens(tag, "%#") && !opens(tag, "%#", "+-")) at = tag;
    }
    const bool is_block = opens(at, "%#");
    const size_t start = std::exchange(at, opens(at, "{%#") ? end_of_tag(body, at) : at + 1);
    if (!body.substr(start).starts_with("\r\n")) trimmed += body.substr(start, at - start);
    if (!is_block || body[at - 3] == '+' || body[at - 3] == '-') continue;
    const size_t newline = body.substr(at).starts_with("\r\n") ? at + 1 : at;
    if (!body.substr(newline).starts_with('\n') || opens(body.find_first_not_of(" \t\r\n", at), "{%#", "-")) continue;
    at = newline + 1;
    // Or transformers would take the next one too.
    if (at < body.size() && (body[at] == '\n' || body[at] == '\r')) trimmed += nothing;
  }
  return trimmed;
}

/// Jinja drops a template's last newline, and the white space next to a tag, which the empty strings prevent.
std::string as_branch(std::string_view body) {
  if (body.ends_with('\n')) body.remove_suffix(1);
  return text("{0}{1}{0}", nothing, body);
}

}  // namespace

std::string read_chat_template(const Path& config_file, const Path& template_file, std::vector<std::string>& warnings) {
  Settings settings = Settings::if_present(config_file);
  Templates all = templates_at(template_file);
  if (all.empty()) all = templates_in(settings);
  if (all.empty()) {
    Settings processor = Settings::if_present(Path(template_file).replace_extension(".json"));
    all = templates_in(processor);
  }
  for (std::string& body : all | std::views::values) body = with_blocks_trimmed(body);
  if (all.size() < 2) return all.empty() ? "" : all.begin()->second;
  const auto names = [&] { return join(all | std::views::keys | std::ranges::to<std::vector>(), ", "); };
  const auto usual = all.extract("default");
  if (!usual) throw FileError(config_file, text("none of its chat templates is named default: {}", names()));
  const auto for_tools = all.extract("tool_use");
  if (!all.empty())
    warnings.push_back(
        text("onnxruntime-genai cannot choose a chat template by name, so these are left out: {}", names()));
  if (!for_tools) return usual.mapped();
  return "{% if tools %}" + as_branch(for_tools.mapped()) + "{% else %}" + as_branch(usual.mapped()) + "{% endif %}";
}

void settle_chat_template(const std::string& chat_template, const Path& folder) {
  const Path file = folder / "chat_template.jinja";
  const Path config_file = folder / "tokenizer_config.json";
  Json settings = fs::exists(config_file) ? read_json_object(config_file) : Json::object();
  const bool is_in_config = settings.value(key, Json()) == chat_template;
  if (is_in_config && !fs::exists(file)) return;
  fs::remove(file);
  if (!chat_template.empty()) File::create(file, file.filename())->write(0, std::as_bytes(std::span(chat_template)));
  if (is_in_config || settings.erase(key) == 0) return;
  fs::remove(config_file);
  write_json(settings, config_file);
}

}  // namespace onnxsmith
