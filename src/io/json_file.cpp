#include "io/json_file.h"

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

}  // namespace

Json read_json_object(const Path& path) {
  constexpr uint64_t largest = uint64_t{256} << 20U;
  constexpr int deepest = 200;
  const auto file = File::open(path);
  if (file->size() > largest) throw FileError(path, "is too large for a JSON file");
  std::string source = file->read_all();
  replace_python_numbers(source);
  const auto limit_depth = [&](int depth, Json::parse_event_t, Json&) {
    if (depth > deepest) throw FileError(path, "nests too deeply");
    return true;
  };
  try {
    Json json = Json::parse(source, limit_depth, true, true);
    if (!json.is_object()) throw FileError(path, "holds no JSON object");
    return json;
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw FileError(path, text("is not valid JSON: {}", message.substr(message.find(']') + 2)));
  }
}

std::string json_text(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

void write_json(const Json& json, const Path& path) {
  const std::string contents = json_text(json);
  File::create(path, path.filename())->write(0, std::as_bytes(std::span(contents)));
}

}  // namespace onnxsmith
