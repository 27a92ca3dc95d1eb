#pragma once

#include "base/progress.h"
#include "base/staging.h"
#include "ir/model.h"

namespace onnxsmith {

struct WriteOptions {
  /// Keep large tensors in a data file even when the model would fit in one file.
  bool external_data = false;
  Progress progress = no_progress;
  /// Of the data file, unless that is to be the model's with .data added.
  std::string data_name;
};

/// Where a model's external data goes.
Path data_path_for(const Path& model_path, const WriteOptions& options = {});
bool needs_data_file(const Model& model, const WriteOptions& options);

/// A model written beside its destination but not yet given that name. The same model always gives the same
/// bytes. Its names must be assigned, and it must outlive this object unchanged.
class StagedModel {
 public:
  StagedModel(const Model& model, const Path& destination, const WriteOptions& options);

  Path path() const { return staging_.path(staging_.destination().filename()); }
  /// A place for files that should vanish with this object.
  Path scratch_path(const std::string& name) const { return staging_.path(".scratch-" + name); }
  bool has_data_file() const { return has_data_file_; }
  const Path& data_path() const { return data_path_; }
  void publish(const Publishing& how);

 private:
  const Model& model_;
  Staging staging_;
  Path data_path_;
  bool has_data_file_;
};

/// Writes a binary model straight to `path`, for temporary files.
void write_unstaged(const Model& model, const Path& path);

/// Writes a binary model into a folder that is staged as a whole. Returns whether it has a data file.
bool write_into_folder(const Model& model, const Path& path, const WriteOptions& options);

/// Writes a TensorProto straight to `path`.
void write_tensor(const Tensor& tensor, const std::string& name, const Path& path);

}  // namespace onnxsmith
