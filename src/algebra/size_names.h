#pragma once

// Exporters give one name to axes that may differ. Each such axis has its own symbol: the first is "batch", the next
// "batch#2", and so on. They are namesakes.

#include <string_view>
#include <unordered_map>

#include "algebra/dim.h"

namespace onnxsmith {

/// "batch" for "batch#2".
std::string_view plain_name(std::string_view name);
/// The name that the user knows an input size by; empty for any other Dim.
std::string plain_name(Dim size);
/// Two different input sizes of one plain name.
bool are_namesakes(Dim a, Dim b);
/// Whether its text tells namesakes apart, where a reader of plain names would not.
bool has_numbered_name(Dim dim);

/// What a file may call the size: an input size's name, or "batch#1|2" for namesakes broadcast together. Else empty.
std::string declared_name(Dim dim);

/// Symbols and what stands for them.
using SizeMap = std::unordered_map<Dim, Dim>;
Dim substitute(Dim dim, const SizeMap& map);
/// Takes each symbol to its first namesake in the list, if that is another.
SizeMap first_namesakes(const Dims& symbols);

/// The operands of a broadcast, or the Dim itself.
Dims broadcast_operands(Dim dim);

/// The namesakes that would have to be equal for `a` to equal `b`, the older one first. Empty if that is not enough.
std::vector<std::pair<Dim, Dim>> namesakes_between(Dim a, Dim b);

}  // namespace onnxsmith
