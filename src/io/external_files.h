#pragma once

#include <map>
#include <string>

#include "tensor/tensor.h"

namespace onnxsmith {

/// Opens the data files that a model names, each once, and only from the model's own folder.
class ExternalFiles {
 public:
  explicit ExternalFiles(const Path& model_path);

  std::shared_ptr<const File> open(const std::string& location);
  std::vector<Path> opened() const;

 private:
  Path folder_;
  /// Where the model file really is. A Hugging Face cache links the model and its data into one folder of blobs.
  Path linked_folder_;
  std::map<std::string, std::shared_ptr<const File>> files_;
};

}  // namespace onnxsmith
