#include "importers/gguf_checkpoint.h"

#include "base/error.h"
#include "importers/gguf_config.h"
#include "importers/gguf_weights.h"

namespace onnxsmith {

bool is_gguf(const Path& path) {
  if (!std::filesystem::is_regular_file(path)) return false;
  const auto file = File::open(path);
  std::string start(std::min<uint64_t>(file->size(), 4), '\0');
  file->read(0, std::as_writable_bytes(std::span(start)));
  return start == "GGUF" || path.extension() == ".gguf";
}

GgufCheckpoint::GgufCheckpoint(const Path& path)
    : gguf_(read_gguf(path)), config_(about_file(files()[0], [&] { return config_of(gguf_); })) {}

std::map<std::string, Tensor> GgufCheckpoint::weights() const {
  return about_file(files()[0], [&] { return weights_of(gguf_, config_); });
}

TextFiles GgufCheckpoint::text_files(std::vector<std::string>& warnings) const {
  return about_file(files()[0], [&] { return text_files_of(gguf_, config_["max_position_embeddings"], warnings); });
}

Path GgufCheckpoint::write_text_files(const Path& folder, std::vector<std::string>& warnings) const {
  std::filesystem::create_directories(folder);
  for (const auto& [name, contents] : text_files(warnings))
    File::create(folder / name, name)->write(0, std::as_bytes(std::span(contents)));
  return folder;
}

}  // namespace onnxsmith
