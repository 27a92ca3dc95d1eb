#pragma once

#include <string>
#include <vector>

namespace onnxsmith {

enum class Exactness : uint8_t {
  /// The same bits.
  Exact,
  /// The same mathematics, rounded differently.
  Rounding,
  /// An approximation that the user asked for.
  Lossy,
};

/// One application of a rule.
struct Edit {
  std::string rule;
  Exactness exactness = Exactness::Exact;
  /// The node or value that the rule started from.
  std::string where;
  /// Operator kinds.
  std::vector<std::string> removed;
  std::vector<std::string> added;
};

using EditLog = std::vector<Edit>;

}  // namespace onnxsmith
