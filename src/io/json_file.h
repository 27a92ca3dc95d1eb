#pragma once

#include <nlohmann/json.hpp>

#include "base/file.h"

namespace onnxsmith {

using Json = nlohmann::ordered_json;

/// Reads a file that holds one JSON object, with Python's NaN and Infinity as null. A refusal gives line and column.
Json read_json_object(const Path& path);

/// Indented, with bytes that are not UTF-8 replaced: names in a model need not be valid.
std::string json_text(const Json& json);
void write_json(const Json& json, const Path& path);

}  // namespace onnxsmith
