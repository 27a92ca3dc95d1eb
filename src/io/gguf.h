#pragma once

#include <map>

#include "io/json_file.h"
#include "tensor/tensor.h"

namespace onnxsmith {

/// An array among the metadata. A vocabulary is large, so the items stay in the file until they are asked for.
class GgufArray {
 public:
  GgufArray(FileRange items, uint32_t type, uint64_t count) : items_(std::move(items)), type_(type), count_(count) {}

  uint64_t size() const { return count_; }
  /// Each refuses items of the other kind. Booleans count as numbers.
  std::vector<std::string> strings() const;
  std::vector<double> numbers() const;

 private:
  FileRange items_;
  uint32_t type_;
  uint64_t count_;
};

/// llama.cpp's format, in versions 2 and 3.
struct Gguf {
  /// More than one for a model that is split.
  std::vector<Path> files;
  /// The metadata that are no arrays.
  Json values = Json::object();
  std::map<std::string, GgufArray> arrays;
  /// With the axes in row-major order. Their bytes stay in the files, and quantized ones read as Float.
  std::map<std::string, Tensor> tensors;
};

/// Any part of a split model stands for all of them.
Gguf read_gguf(const Path& path);

}  // namespace onnxsmith
