#include "assess/sentence_folder.h"

#include <map>

#include "base/error.h"
#include "io/json_file.h"

namespace onnxsmith {
namespace {

using enum Summary::Kind;

using Words = std::vector<std::string>;

constexpr const char* way_out = "'onnxsmith export' builds any such head from the checkpoint";

Summary::Kind read_pooling(const Path& file) {
  const std::map<std::string, Summary::Kind> kinds{
      {"mean", Mean},      {"mean_tokens", Mean},     {"max", Maximum},        {"max_tokens", Maximum},
      {"cls", FirstToken}, {"cls_token", FirstToken}, {"lasttoken", LastToken}};
  constexpr std::string_view old_prefix = "pooling_mode_";
  const Json settings = read_json_object(file);
  Words modes;
  for (const auto& [key, value] : settings.items()) {
    if (key.starts_with(old_prefix) && value == true) modes.push_back(key.substr(old_prefix.size()));
  }
  if (const Json named = settings.value("pooling_mode", Json()); !named.empty())
    modes = named.is_array() ? named.get<Words>() : Words{named.get<std::string>()};
  if (modes.empty()) modes = {"mean"};
  if (modes.size() > 1 || !kinds.contains(modes[0]))
    throw FileError(file, text("--pooling has no '{}'; {}", join(modes, "' with '"), way_out));
  if (!settings.value("include_prompt", true))
    throw FileError(file, "it leaves the prompt out of the pooling, which only sentence-transformers can do");
  return kinds.at(modes[0]);
}

Summary read_modules(const Path& file) {
  const Path folder = file.parent_path();
  Summary summary;
  for (const Json& module : Json::parse(File::open(file)->read_all())) {
    const std::string type = module.at("type").get<std::string>();
    const std::string kind = type.starts_with("sentence_transformers.") ? type.substr(type.rfind('.') + 1) : type;
    if (kind == "Pooling" && summary.empty()) {
      summary.kind = read_pooling(folder / module.at("path").get<std::string>() / "config.json");
    } else if (kind == "Normalize" && summary.pools()) {
      summary.normalizes = true;
    } else if (kind != "Dropout" && (kind != "Transformer" || !summary.empty())) {
      throw FileError(file, text("--pooling cannot add its {} module; {}", kind, way_out));
    }
  }
  if (summary.empty()) throw FileError(file, "it has no Pooling module");
  const Path tokenizer = folder / "tokenizer_config.json";
  if (summary.kind == FirstToken && std::filesystem::exists(tokenizer) &&
      read_json_member(tokenizer, "padding_side") == "left")
    throw FileError(tokenizer,
                    text("it pads on the left, so the first token is not at the first position; {}", way_out));
  return summary;
}

}  // namespace

Summary pooling_beside(const Path& model) {
  const Path own = std::filesystem::absolute(model).lexically_normal().parent_path();
  for (const Path& folder : {own, own.parent_path()}) {
    const Path file = folder / "modules.json";
    try {
      if (std::filesystem::exists(file)) return read_modules(file);
    } catch (const Json::exception& error) {
      throw FileError(file, text("it, or the settings that it names, cannot be read ({})", error.what()));
    }
  }
  throw FileError(model,
                  "--pooling auto: there is no modules.json beside it or one folder up; give mean, first, last or max");
}

}  // namespace onnxsmith
