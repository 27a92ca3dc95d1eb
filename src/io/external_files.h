#pragma once

#include <map>
#include <string>

#include "tensor/tensor.h"

namespace onnxsmith {

/// Opens the data files that a model names, each once, and only from the model's own folder.
class ExternalFiles {
 public:
  /// With ListOnly no file is opened, and `open` returns null.
  enum class Mode : uint8_t { Open, ListOnly };
  explicit ExternalFiles(const Path& model_path, Mode mode = Mode::Open);

  std::shared_ptr<const File> open(const std::string& location);
  std::vector<Path> opened() const;
  std::vector<std::string> locations() const;

 private:
  Mode mode_;
  Path folder_;
  /// Where the model file really is. A Hugging Face cache links the model and its data into one folder of blobs.
  Path linked_folder_;
  std::map<std::string, std::shared_ptr<const File>> files_;
};

}  // namespace onnxsmith
