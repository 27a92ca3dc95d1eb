#pragma once

// Sequences, maps and optionals travel as tensors, each named by its place: "s[0]", "m[keys]" and "m[values]". An
// optional has the name of what it holds, or is left out.

#include "ir/attribute.h"

namespace onnxsmith {

/// The tensors of one value of this type whose sequences have `length` elements.
struct ContainerParts {
  struct Part {
    /// What follows the value's name.
    std::string place;
    DeclaredType type;
  };
  std::vector<Part> parts;
  bool is_optional = false;
};

ContainerParts parts_of(const DeclaredType& type, int length);

/// The tensors in an encoded SequenceProto, MapProto or OptionalProto, with their places for names. Empty for other
/// bytes. An optional counts as a sequence of one element at most.
std::optional<std::vector<NamedTensor>> decode_container(const std::string& bytes);

}  // namespace onnxsmith
