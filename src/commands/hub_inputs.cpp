#include "commands/hub_inputs.h"

#include "base/error.h"
#include "base/system.h"
#include "io/callback.h"
#include "io/model_reader.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view prefix = "hf://";

/// With the prefix, or a bare owner/name[@revision].
bool is_hub_name(const Path& typed) {
  const std::string word = typed.string();
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || std::string_view("_-./@").contains(c); };
  const bool names_file = typed.extension() == ".onnx" || typed.extension() == ".gguf" || names_text_model(typed);
  return word.starts_with(prefix) || (std::ranges::count(word, '/') == 1 && std::ranges::all_of(word, is_plain) &&
                                      std::isalnum(static_cast<unsigned char>(word[0])) != 0 && typed.has_filename() &&
                                      !names_file && !fs::exists(fs::symlink_status(typed)));
}

/// Beside the builder's -m, -i counts. A GGUF file that is not here is one of that model's on the hub.
std::string builders_input(const Request& request) {
  const Path file = request.path("input");
  const Path model = request.word("model_name");
  if (file.extension() != ".gguf" || file.is_absolute() || fs::exists(file) || is_hub_name(file) || !is_hub_name(model))
    return file;
  return text("{}{}/{}", model.string().starts_with(prefix) ? "" : prefix, model.string(),
              file.lexically_normal().string());
}

void download(Request& request, Key<> key, const Path& name, const char* verb) {
  if (!is_hub_name(name)) return;
  Json asked{{"name", name.string()}};
  if (request.is_for(command::import)) asked["cache_dir"] = request.path("cache_dir").string();
  request.add(key, call_python(verb, asked, errors_go_to_terminal() ? Errors::Shown : Errors::Kept).at("path"));
}

}  // namespace

Request with_hub_inputs(Request request) {
  if (!request.is_for(command::import)) {
    // The Python package has fetched what has the prefix.
    if (!request.path("input").string().starts_with(prefix))
      download(request, "input", request.path("input"), "models");
    return request;
  }
  download(request, "input", builders_input(request), "checkpoint");
  download(request, "lora", request.path("lora"), "checkpoint");
  return request;
}

}  // namespace onnxsmith
