#pragma once

#include <nlohmann/json.hpp>

#include "base/file.h"

namespace onnxsmith {

using Json = nlohmann::ordered_json;

/// Reads a file that holds one JSON object, with Python's NaN and Infinity too. A refusal gives line and column.
Json read_json_object(const Path& path);

Json parse_json_object(std::string_view source);
/// One member of such a file, or null; the others are not kept in memory.
Json read_json_member(const Path& path, const std::string& key);

/// Indented, with bytes that are not UTF-8 replaced: names in a model need not be valid.
std::string json_text(const Json& json);
/// The same in ASCII, so that no name reaches a terminal as a control code.
std::string printable_json(const Json& json);
void write_json(const Json& json, const Path& path);

}  // namespace onnxsmith
