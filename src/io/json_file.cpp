#include "io/json_file.h"

#include <optional>

#include "base/error.h"

namespace onnxsmith {
namespace {

/// Schedulers' configurations hold -Infinity, which Python writes although JSON has no such word.
void replace_python_numbers(std::string& source) {
  bool in_string = false;
  for (size_t at = 0; at < source.size(); ++at) {
    if (in_string && source[at] == '\\') {
      ++at;
    } else if (source[at] == '"') {
      in_string = !in_string;
    }
    for (const std::string_view word : {"-Infinity", "Infinity", "NaN"}) {
      if (!in_string && source.compare(at, word.size(), word) == 0) source.replace(at, word.size(), "null");
    }
  }
}

Json parse(std::string source, const std::optional<std::string>& only_key) {
  constexpr int deepest = 200;
  replace_python_numbers(source);
  const auto is_kept = [&](int depth, Json::parse_event_t event, Json& parsed) {
    if (depth > deepest) refuse("nests too deeply");
    return !only_key || depth != 1 || event != Json::parse_event_t::key || parsed == *only_key;
  };
  try {
    Json json = Json::parse(source, is_kept, true, true);
    if (!json.is_object()) refuse("holds no JSON object");
    return json;
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    refuse("is not valid JSON: {}", message.substr(message.find(']') + 2));
  }
}

Json read(const Path& path, const std::optional<std::string>& only_key) {
  constexpr uint64_t largest = uint64_t{256} << 20U;
  const auto file = File::open(path);
  if (file->size() > largest) throw FileError(path, "is too large for a JSON file");
  return about_file(path, [&] { return parse(file->read_all(), only_key); });
}

}  // namespace

Json read_json_object(const Path& path) { return read(path, std::nullopt); }
Json parse_json_object(std::string source) { return parse(std::move(source), std::nullopt); }
Json read_json_member(const Path& path, const std::string& key) { return read(path, key).value(key, Json()); }

std::string json_text(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

void write_json(const Json& json, const Path& path) {
  const std::string contents = json_text(json);
  File::create(path, path.filename())->write(0, std::as_bytes(std::span(contents)));
}

}  // namespace onnxsmith
