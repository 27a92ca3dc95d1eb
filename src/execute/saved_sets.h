#pragma once

#include "base/staging.h"
#include "io/data_sets.h"
#include "runtime/runtime.h"

namespace onnxsmith {

/// Lets work in a sandbox hand tensors back.
class SavedSets {
 public:
  SavedSets() : scratch_(std::filesystem::temp_directory_path() / "onnxsmith-sets") {}

  void save(const std::string& group, size_t number, const Feeds& feeds) const;
  std::vector<DataSet> read(const std::string& group) const;

 private:
  Staging scratch_;
};

}  // namespace onnxsmith
