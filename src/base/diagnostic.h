#pragma once

#include <cstdint>
#include <string>

namespace onnxsmith {

/// A warning or a reason. The text is for people; code asks the kind.
struct Diagnostic {
  enum class Kind : uint8_t { Other, OutOfMemory, UnmatchedPattern };

  Diagnostic() = default;
  // NOLINTBEGIN(google-explicit-constructor): most messages have no kind
  Diagnostic(std::string message, Kind of_kind = Kind::Other) : text(std::move(message)), kind(of_kind) {}
  Diagnostic(const char* message) : text(message) {}
  // NOLINTEND(google-explicit-constructor)

  bool empty() const { return text.empty(); }
  bool is_out_of_memory() const { return kind == Kind::OutOfMemory; }
  bool operator==(const Diagnostic&) const = default;

  std::string text;
  Kind kind = Kind::Other;
};

}  // namespace onnxsmith
