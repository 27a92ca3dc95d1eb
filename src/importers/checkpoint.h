#pragma once

#include <functional>
#include <map>
#include <set>

#include "tensor/tensor.h"

namespace onnxsmith {

/// The weights of a Hugging Face folder, in one safetensors file or several. It remembers which were asked for, since
/// one that is left over belongs to a layer that we would have left out.
class Checkpoint {
 public:
  explicit Checkpoint(Path folder);
  /// From files of another format.
  Checkpoint(std::vector<Path> files, std::map<std::string, Tensor> tensors)
      : folder_(files.at(0)), files_(std::move(files)), tensors_(std::move(tensors)) {}

  const std::vector<Path>& files() const { return files_; }
  bool has(const std::string& name) const { return tensors_.contains(name); }
  std::vector<std::string> names() const;

  /// As it is stored. Refuses a tensor that is missing or holds no floats.
  const Tensor& stored(const std::string& name) const;
  /// In Float. Refuses other sizes too.
  Tensor take(const std::string& name, const Ints& dims);

  void set(const std::string& name, Tensor tensor) { tensors_[name] = std::move(tensor); }
  /// Whether two names stand for the very same bytes.
  bool are_tied(const std::string& a, const std::string& b) const { return &stored(a).source() == &stored(b).source(); }

  /// Refuses two tensors that get one name.
  void rename(const std::function<std::string(std::string)>& name_for);

  /// The tensors whose names start so are not needed.
  void skip(const std::string& prefix) { skipped_.insert(prefix); }
  bool is_skipped(const std::string& name) const;
  void refuse_leftovers() const;

 private:
  void add_file(const Path& file);

  Path folder_;
  std::vector<Path> files_;
  std::map<std::string, Tensor> tensors_;
  std::set<std::string> taken_;
  std::set<std::string> skipped_;
};

}  // namespace onnxsmith
