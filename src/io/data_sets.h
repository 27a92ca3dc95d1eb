#pragma once

#include <map>

#include "base/file.h"
#include "ir/attribute.h"

namespace onnxsmith {

/// The bytes of input data that are held; the rest waits in a temporary file.
inline constexpr uint64_t data_in_memory = uint64_t{4} << 20U;

/// What one run's inputs are of all that were given, and what they serve for.
struct Portion {
  /// The texts, sounds or pictures in its first rows, where the others only fill the batch. 0 for all rows.
  int64_t items = 0;
  /// For pairs: each row's query, by number.
  Ints queries;
  bool is_checked = true;
  bool calibrates = true;
  /// For speed and quality.
  bool is_measured = true;
  /// A decoder's step after a cache.
  bool is_step = false;
};

/// The inputs of one run, as stored. A tensor without a name goes by its position.
struct DataSet {
  std::string origin;
  std::vector<NamedTensor> tensors;
  /// By the places of the tensors that they stand for, as decode_container gives them.
  std::map<size_t, std::vector<NamedTensor>> containers;
  Portion portion;
};

/// Whether it is for read_data_sets, rather than texts, sounds or pictures. Refuses a path that does not exist.
bool holds_tensors(const Path& path);

/// Reads a .npz, a .npy, a test_data_set_N folder of input_K.pb files, a folder of NAME.npy files, or a folder that
/// holds several such folders or .npz files.
std::vector<DataSet> read_data_sets(const Path& path);

/// Writes FOLDER/PREFIX_K.pb for each tensor, as ONNX's test data has them.
void write_test_tensors(const std::vector<NamedTensor>& tensors, const Path& folder, std::string_view prefix);

/// The same numbers in another type of their family, floats or integers, if they fit. NumPy makes float64 and int64
/// unless told otherwise.
std::optional<Tensor> in_element_type(const Tensor& tensor, ElementType type);

}  // namespace onnxsmith
