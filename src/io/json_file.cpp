#include "io/json_file.h"

#include <cstdlib>
#include <optional>

#include <algorithm>
#include <array>
#include "base/error.h"

namespace onnxsmith {
namespace {

/// Marks a string that stands for one of Python's numbers.
constexpr std::string_view number_mark = "\x7fnumber ";

/// Schedulers' configurations hold -Infinity, which Python writes although JSON has no such word.
std::string without_python_numbers(std::string_view source) {
  constexpr auto words = std::to_array<std::string_view>({"-Infinity", "Infinity", "NaN"});
  std::string plain;
  for (bool in_string = false; !source.empty();) {
    const auto* word = std::ranges::find_if(words, [&](auto each) { return !in_string && source.starts_with(each); });
    const std::string_view next =
        word != words.end() ? *word : source.substr(0, in_string && source[0] == '\\' ? 2 : 1);
    in_string = in_string != (next == "\"");
    if (word != words.end()) {
      plain += text("\"{}{}\"", number_mark, next);
    } else {
      plain += next;
    }
    source.remove_prefix(next.size());
  }
  return plain;
}

Json parse(std::string_view source, const std::optional<std::string>& only_key) {
  constexpr int deepest = 200;
  // An object that keeps its order is searched from its start for each new key.
  constexpr int64_t most_keys = 100'000;
  std::array<int64_t, deepest + 2> keys{};
  bool is_wanted = true;
  const auto is_kept = [&](int depth, Json::parse_event_t event, Json& parsed) {
    if (depth > deepest) refuse("nests too deeply");
    if (event == Json::parse_event_t::object_start) keys.at(depth + 1) = 0;
    if (const auto* word = parsed.get_ptr<const std::string*>();
        event == Json::parse_event_t::value && word != nullptr && word->starts_with(number_mark))
      parsed = std::strtod(word->substr(number_mark.size()).c_str(), nullptr);
    if (event != Json::parse_event_t::key) return true;
    if (depth == 1) is_wanted = !only_key || parsed == *only_key;
    if (is_wanted && ++keys.at(depth) > most_keys)
      refuse("has an object with more than {} keys", human_count(most_keys));
    return is_wanted;
  };
  try {
    Json json = Json::parse(without_python_numbers(source), is_kept, true, true);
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
Json parse_json_object(std::string_view source) { return parse(source, std::nullopt); }
Json read_json_member(const Path& path, const std::string& key) { return read(path, key).value(key, Json()); }

std::string json_text(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

std::string printable_json(const Json& json) { return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n"; }

void write_json(const Json& json, const Path& path) {
  const std::string contents = json_text(json);
  File::create(path, path.filename())->write(0, std::as_bytes(std::span(contents)));
}

}  // namespace onnxsmith
