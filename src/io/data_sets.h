#pragma once

#include "ir/attribute.h"

namespace onnxsmith {

/// The inputs of one run, as stored. A tensor without a name goes by its position.
struct DataSet {
  std::string origin;
  std::vector<NamedTensor> tensors;
};

/// Reads a .npz, a .npy, a test_data_set_N folder of input_K.pb files, a folder of NAME.npy files, or a folder
/// that holds several such folders or .npz files.
std::vector<DataSet> read_data_sets(const Path& path);

}  // namespace onnxsmith
