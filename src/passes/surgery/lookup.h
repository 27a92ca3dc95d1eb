#pragma once

#include <unordered_set>

#include "ir/model.h"

namespace onnxsmith {

/// The tensors of a model and of its subgraphs by name. Those of an inlined function are named "call/tensor".
class TensorIndex {
 public:
  explicit TensorIndex(const Model& model);

  bool has(const std::string& name) const { return names_.contains(name); }
  /// Null unless the name, or the end of a name after a "/", means exactly one tensor. The main graph goes first.
  Value* find(const std::string& name) const;
  /// Refuses instead, with the nearest names. `flag` starts the message.
  Value& get(const std::string& name, std::string_view flag) const;
  /// Takes several names with commas between as well.
  Values get_all(const std::vector<std::string>& lists, std::string_view flag) const;

 private:
  Values meanings_of(const std::string& name) const;

  Values values_;
  std::unordered_set<std::string> names_;
};

/// The names in a list with commas between, unless the whole is a name itself.
std::vector<std::string> split_names(const std::string& list, const std::function<bool(const std::string&)>& is_name);

}  // namespace onnxsmith
