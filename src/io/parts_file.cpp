#include "io/parts_file.h"

#include <algorithm>

#include "base/error.h"
#include "base/paths.h"
#include "io/json_file.h"

namespace onnxsmith {
namespace {

constexpr const char* format_name = "onnxsmith-parts";
constexpr int format_version = 1;

std::vector<std::string> names_at(const Json& object, const char* key) {
  const bool is_list = object.contains(key) && object[key].is_array();
  if (!is_list || !std::ranges::all_of(object[key], &Json::is_string)) refuse("'{}' must be a list of names", key);
  return object[key];
}

}  // namespace

Path parts_file_at(const Path& path) {
  if (std::filesystem::is_directory(path))
    return std::filesystem::exists(path / parts_file_name) ? path / parts_file_name : Path();
  return path.extension() == ".json" ? path : Path();
}

Parts read_parts(const Path& path) {
  const Json json = read_json_object(path);
  return about_file(path, [&] {
    if (json.value("format", Json()) != format_name) refuse("not a parts file: its 'format' is not '{}'", format_name);
    if (const Json version = json.value("version", Json()); version != format_version)
      refuse("its version is {}, and this onnxsmith reads version {}", version.dump(), format_version);
    Parts parts{names_at(json, "inputs"), names_at(json, "outputs")};
    if (const Json list = json.value("parts", Json()); !list.is_array() || list.empty())
      refuse("'parts' must list at least one part");
    for (const Json& part : json["parts"]) {
      if (!part.contains("file") || !part["file"].is_string()) refuse("part {} has no 'file'", parts.parts.size() + 1);
      if (!stays_inside(part["file"].get<std::string>()))
        refuse("it names {}, which is outside its folder", part["file"].dump());
      parts.parts.push_back({part["file"].get<std::string>(), names_at(part, "inputs"), names_at(part, "outputs")});
    }
    return parts;
  });
}

void write_parts(const Parts& parts, const Path& path) {
  Json json{{"format", format_name}, {"version", format_version}, {"inputs", parts.inputs}, {"outputs", parts.outputs}};
  for (const auto& [file, inputs, outputs, device] : parts.parts) {
    json["parts"].push_back({{"file", file.string()}, {"inputs", inputs}, {"outputs", outputs}});
    if (!device.empty()) json["parts"].back()["device"] = device;
  }
  write_json(json, path);
}

}  // namespace onnxsmith
