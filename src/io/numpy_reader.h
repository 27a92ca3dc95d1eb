#pragma once

#include "ir/attribute.h"

namespace onnxsmith {

Tensor read_npy(const Path& path);
/// The arrays of a .npz archive, stored or compressed, with their names.
std::vector<NamedTensor> read_npz(const Path& path);

}  // namespace onnxsmith
