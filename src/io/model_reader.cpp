#include "io/model_reader.h"

#include <array>

#include "io/onnx_decoder.h"
#include "io/tensor_decoder.h"
#include "io/text_format.h"

namespace onnxsmith {
namespace {

/// Names the files that are commonly mistaken for a model.
void refuse_other_formats(std::string_view start) {
  if (start.empty()) refuse("the file is empty");
  if (is_lfs_pointer(start)) refuse("this is a Git LFS pointer, not the model; run 'git lfs pull'");
  constexpr auto signatures = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"PK\x03\x04", "a zip archive, such as a PyTorch checkpoint"},
      {"\x1f\x8b", "a gzip archive"},
      {"GGUF", "a GGUF model"},
      {"<!DOCTYPE", "a web page"},
      {"<!doctype", "a web page"},
      {"<html", "a web page"},
      {"{", "JSON"},
  });
  for (const auto& [signature, what] : signatures) {
    if (start.starts_with(signature)) refuse("not an ONNX model: it looks like {}", what);
  }
  if (start.size() > 10 && start.substr(4, 6) == std::string_view("\0\0\0\0{\"", 6)) {
    refuse("not an ONNX model: it looks like a safetensors checkpoint");
  }
  if (start.size() > 8 && start.substr(4, 4) == "ORTM")
    refuse("not an ONNX model: it is in ONNX Runtime's .ort format");
}

ModelFile read_with(const Path& path, ExternalFiles& external) {
  return about_file(path, [&] {
    if (path.string().starts_with("hf://")) refuse("downloads need the onnxsmith command that pip installs");
    WireInput input(File::open(path));
    const std::string start(input.view(0, std::min<uint64_t>(input.size(), 64)));
    refuse_other_formats(start);
    const bool starts_like_model = start[0] == '\x08';  // the tag of ir_version, which writers put first
    const bool is_text = !starts_like_model && (names_text_model(path) || trim(start).starts_with('<'));
    constexpr uint64_t largest_text = uint64_t{2} << 30U;
    if (is_text && input.size() > largest_text) refuse("it is too large for ONNX text");
    if (is_text) input = WireInput(binary_from_text(input.file()->read_all()));
    try {
      Model model = decode_model(input, &external);
      return ModelFile{std::move(model), is_text, external.opened()};
    } catch (const WireError& error) {
      if (!starts_like_model) refuse("not an ONNX model");
      if (error.truncated)
        refuse("the file is truncated: it ends after {} bytes, in the middle of the model", input.size());
      refuse("the file is damaged, or is not an ONNX model");
    }
  });
}

}  // namespace

bool names_text_model(const Path& path) { return path.extension() == ".onnxtxt" || path.extension() == ".onnxtext"; }

ModelFile read_model(const Path& path) {
  if (path.empty()) refuse("the model's path is empty");
  ExternalFiles external(path);
  return read_with(path, external);
}

std::vector<std::string> read_data_locations(const Path& path) {
  ExternalFiles external(path, ExternalFiles::Mode::ListOnly);
  read_with(path, external);
  return external.locations();
}

}  // namespace onnxsmith
