#pragma once

#include "ir/model.h"

namespace onnxsmith {

/// The operator types of `--force-fp32-ops`. They name nodes of the original, whatever those become, and fused forms.
class ForcedOperators {
 public:
  /// Marks the nodes of this type, so it comes before any rewrite.
  void add(std::string type, Model& original);
  /// The type for whose sake the node stays in fp32, or null.
  const std::string* type_of(const Node& node) const;
  /// The types that name no node, in the original or now.
  std::vector<std::string> unmatched(const Model& model) const;

 private:
  uint64_t bits_of(const Node& node) const;

  std::vector<std::string> types_;
  uint64_t in_original_ = 0;
};

}  // namespace onnxsmith
