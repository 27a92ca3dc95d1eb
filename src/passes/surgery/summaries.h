#pragma once

#include <map>

#include "rewrite/rewriter.h"

namespace onnxsmith {

/// What the caller would do with a model's first output [samples, positions, features], moved into the model.
struct Summary {
  enum class Kind : uint8_t { None, LastPosition, Mean, Maximum, FirstToken, LastToken };
  Kind kind = Kind::None;
  bool normalizes = false;
  /// The input that marks padding, as the user names it or as pooling finds it, and its mark.
  std::string mask;
  int64_t mark = 0;

  bool empty() const { return kind == Kind::None && !normalizes; }
  bool pools() const { return kind > Kind::LastPosition; }
  /// False where the mask is shorter or has more rows, as it may in a model that broadcasts its inputs.
  bool fits(const Tensor& output, const std::map<std::string, Tensor>& feeds) const;
  /// The new output for an old one, by plain arithmetic that shares nothing with the nodes.
  Tensor expected(const Tensor& output, const std::map<std::string, Tensor>& feeds) const;
};

/// Replaces the first output, and sets the summary's mask. A pooled output is called `sentence_embedding` unless it
/// `keeps_name`. Returns warnings.
std::vector<std::string> summarize_output(Rewriter& rewriter, Summary& summary, bool keeps_name);

}  // namespace onnxsmith
