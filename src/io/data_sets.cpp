#include "io/data_sets.h"

#include <algorithm>
#include <ranges>

#include "io/containers.h"
#include "io/model_writer.h"
#include "io/numpy_reader.h"
#include "io/tensor_decoder.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

std::string ending_of(const Path& file) { return in_lower_case(file.extension()); }

namespace fs = std::filesystem;

/// Tells most tensors apart without reading their data.
bool may_be_container(WireInput& input) {
  bool has_only_its_fields = true;
  Field::whole(input).for_each([&](const Field& field) {
    has_only_its_fields =
        has_only_its_fields && field.number <= 7 && (field.number != 1 || field.wire == Field::Wire::Sized);
  });
  return has_only_its_fields;
}

void add_pb(const Path& path, DataSet& set) {
  about_file(path, [&] {
    WireInput input(File::open(path));
    ExternalFiles external(path);
    try {
      const auto parts = may_be_container(input) ? decode_container(input.file()->read_all()) : std::nullopt;
      if (!parts) return set.tensors.push_back(decode_tensor(Field::whole(input), &external));
      set.containers[set.tensors.size()] = *parts;
      NamedTensor& added = set.tensors.emplace_back();
      Field::whole(input).for_each([&](const Field& field) {
        if (field.number == 1) added.name = field.string();
      });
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

bool is_stored_input(const Path& file) {
  return ending_of(file) == ".pb" && file.stem().string().starts_with("input_");
}

DataSet read_folder(const Path& folder) {
  DataSet set{folder};
  for (const Path& entry : entries_of(folder)) {
    if (is_stored_input(entry)) add_pb(entry, set);
    if (ending_of(entry) == ".npy") set.tensors.push_back({read_npy(entry), entry.stem()});
  }
  return set;
}

DataSet spilled(DataSet set, Spill& spill) {
  for (NamedTensor& each : set.tensors) {
    if (each.tensor.count() > 0) each.tensor = spill.store(each.tensor);
  }
  return set;
}

bool is_set(const Path& folder) { return folder.filename().string().starts_with("test_data_set"); }

}  // namespace

bool holds_tensors(const Path& path) {
  const auto is_arrays = [](const Path& file) { return ending_of(file) == ".npz" || ending_of(file) == ".npy"; };
  if (!fs::is_directory(path)) {
    File::open(path);
    return is_arrays(path) || ending_of(path) == ".pb";
  }
  return is_set(path) || std::ranges::any_of(entries_of(path), [&](const Path& entry) {
           return is_arrays(entry) || is_stored_input(entry) || (is_set(entry) && fs::is_directory(entry));
         });
}

std::vector<DataSet> read_data_sets(const Path& path) {
  if (!fs::is_directory(path)) {
    if (ending_of(path) == ".npz") return {{path, read_npz(path)}};
    if (ending_of(path) == ".npy") return {{path, {{read_npy(path), path.stem()}}}};
    if (DataSet set{path}; ending_of(path) == ".pb") {
      add_pb(path, set);
      return {set};
    }
    File::open(path);
    throw FileError(path, "expected a .npz, .npy or .pb file, or a folder");
  }
  std::vector<DataSet> sets;
  Spill spill(data_in_memory);
  for (const Path& entry : entries_of(path)) {
    if (ending_of(entry) == ".npz") sets.push_back(spilled({entry, read_npz(entry)}, spill));
    if (is_set(entry) && fs::is_directory(entry)) sets.push_back(spilled(read_folder(entry), spill));
  }
  if (DataSet own = read_folder(path); !own.tensors.empty() || is_set(path)) sets.push_back(std::move(own));
  if (sets.empty()) throw FileError(path, "holds no test_data_set_N folder, input_K.pb, .npz or .npy file");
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
