#pragma once

#include "ir/graph.h"

namespace onnxsmith {

/// The values that some operator knows for an input, such as an encoder's categories.
struct Categories {
  /// Along the input's last axis; none means all.
  Ints columns;
  std::vector<std::string> words;
  std::vector<double> numbers;
  /// A text is cut into words before they are looked up.
  bool are_tokens = false;
};

std::vector<Categories> categories_of(const Value& input);

}  // namespace onnxsmith
