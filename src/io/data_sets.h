#pragma once

#include <map>

#include "io/picture.h"
#include "ir/attribute.h"

namespace onnxsmith {

/// The bytes of input data that are held; the rest waits in a temporary file.
inline constexpr uint64_t data_in_memory = uint64_t{4} << 20U;

/// The inputs of one run, as stored. A tensor without a name goes by its position.
struct DataSet {
  std::string origin;
  std::vector<NamedTensor> tensors;
  /// By the places of the tensors that they stand for.
  std::map<size_t, Picture> pictures;
  /// Likewise, as decode_container gives them.
  std::map<size_t, std::vector<NamedTensor>> containers;
};

/// Reads a .npz, a .npy, a test_data_set_N folder of input_K.pb files, a folder of NAME.npy files, a picture, a
/// .txt with the files of one set on each line, or a folder that holds several such folders, .npz files or pictures.
std::vector<DataSet> read_data_sets(const Path& path, const Normalization& pixels = {});

/// The files that such a .txt names; none for another path.
std::vector<Path> files_listed_in(const Path& path);

/// Writes FOLDER/PREFIX_K.pb for each tensor, as ONNX's test data has them.
void write_test_tensors(const std::vector<NamedTensor>& tensors, const Path& folder, std::string_view prefix);

/// The same numbers in another type of their family, floats or integers, if they fit. NumPy makes float64 and int64
/// unless told otherwise.
std::optional<Tensor> in_element_type(const Tensor& tensor, ElementType type);

}  // namespace onnxsmith
