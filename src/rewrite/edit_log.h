#pragma once

#include <set>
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
  /// The removed nodes by their names, or by their outputs' names.
  std::vector<std::string> removed_names;
};

using EditLog = std::vector<Edit>;

/// "a, b, and 3 more", or "nothing".
std::string list_text(std::vector<std::string> names);
std::string kinds_text(std::vector<std::string> kinds);

/// Switches rules off once the log holds so many edits, which lets a search find the edit that does harm.
struct EditLimit {
  size_t edits = SIZE_MAX;
  std::set<std::string, std::less<>> rules;
};

}  // namespace onnxsmith
