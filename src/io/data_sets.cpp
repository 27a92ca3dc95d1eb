#include "io/data_sets.h"

#include <algorithm>

#include "io/model_writer.h"
#include "io/numpy_reader.h"
#include "io/tensor_decoder.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

NamedTensor read_pb(const Path& path) {
  return about_file(path, [&] {
    WireInput input(File::open(path));
    ExternalFiles external(path);
    try {
      return decode_tensor(Field::whole(input), &external);
    } catch (const WireError&) {
      refuse("not an ONNX tensor");
    }
  });
}

/// Sorted so that input_10 follows input_9.
std::vector<Path> entries_of(const Path& folder) {
  std::error_code error;
  std::vector<Path> entries(fs::directory_iterator(folder, error), {});
  if (error) throw FileError(folder, "cannot read the folder: " + error.message());
  std::erase_if(entries, [](const Path& entry) { return entry.filename().string().starts_with('.'); });
  std::ranges::sort(entries, {}, [](const Path& entry) { return std::pair(entry.native().size(), entry); });
  return entries;
}

DataSet read_folder(const Path& folder) {
  DataSet set{folder};
  for (const Path& entry : entries_of(folder)) {
    if (entry.extension() == ".pb" && entry.stem().string().starts_with("input_"))
      set.tensors.push_back(read_pb(entry));
    if (entry.extension() == ".npy") set.tensors.push_back({read_npy(entry), entry.stem()});
  }
  return set;
}

}  // namespace

std::vector<DataSet> read_data_sets(const Path& path) {
  if (!fs::is_directory(path)) {
    if (path.extension() == ".npz") return {{path, read_npz(path)}};
    if (path.extension() == ".npy") return {{path, {{read_npy(path), path.stem()}}}};
    if (path.extension() == ".pb") return {{path, {read_pb(path)}}};
    File::open(path);
    throw FileError(path, "expected a .npz, .npy or .pb file, or a folder");
  }
  const auto is_set = [](const Path& folder) { return folder.filename().string().starts_with("test_data_set"); };
  std::vector<DataSet> sets;
  for (const Path& entry : entries_of(path)) {
    if (entry.extension() == ".npz") sets.push_back({entry, read_npz(entry)});
    if (is_set(entry) && fs::is_directory(entry)) sets.push_back(read_folder(entry));
  }
  if (DataSet own = read_folder(path); !own.tensors.empty() || is_set(path)) sets.push_back(std::move(own));
  if (sets.empty()) throw FileError(path, "holds no test_data_set_N folder and no input_K.pb, .npz or .npy file");
  return sets;
}

void write_test_tensors(const std::vector<NamedTensor>& tensors, const Path& folder, std::string_view prefix) {
  fs::create_directories(folder);
  for (size_t i = 0; i < tensors.size(); ++i)
    write_tensor(tensors[i].tensor, tensors[i].name, folder / text("{}_{}.pb", prefix, i));
}

std::optional<Tensor> in_element_type(const Tensor& tensor, ElementType type) {
  if (tensor.type() == type) return tensor;
  if (is_float(type) && is_float(tensor.type())) return Tensor::from_doubles(type, tensor.dims(), tensor.doubles());
  if (!is_integer(type) || !is_integer(tensor.type())) return std::nullopt;
  const Ints values = tensor.integers();
  if (!std::ranges::all_of(values, [&](int64_t x) { return can_hold(type, x); })) return std::nullopt;
  return Tensor::from_integers(type, tensor.dims(), values);
}

}  // namespace onnxsmith
