#pragma once

#include "importers/gguf_tokenizer.h"
#include "importers/settings.h"

namespace onnxsmith {

/// By its name or, since Ollama's have none to tell, by its first bytes.
bool is_gguf(const Path& path);

/// A GGUF file as the Hugging Face checkpoint that it was converted from.
class GgufCheckpoint {
 public:
  explicit GgufCheckpoint(const Path& path);

  const std::vector<Path>& files() const { return gguf_.files; }
  Settings config() const { return {config_, files()[0]}; }
  std::map<std::string, Tensor> weights() const;
  TextFiles text_files(std::vector<std::string>& warnings) const;
  /// Makes a folder with those, and returns it.
  Path write_text_files(const Path& folder, std::vector<std::string>& warnings) const;

 private:
  Gguf gguf_;
  Json config_;
};

}  // namespace onnxsmith
