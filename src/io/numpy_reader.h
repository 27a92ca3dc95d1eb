#pragma once

#include "ir/attribute.h"

namespace onnxsmith {

Tensor read_npy(const Path& path);
/// The arrays of a .npz archive, stored or compressed, with their names. Among several, one of Python objects or
/// dates is a tensor of unknown type, since it may be no input.
std::vector<NamedTensor> read_npz(const Path& path);

}  // namespace onnxsmith
