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

DataSet read_folder(const Path& folder) {
  DataSet set{folder};
  for (const Path& entry : entries_of(folder)) {
    if (ending_of(entry) == ".pb" && entry.stem().string().starts_with("input_")) add_pb(entry, set);
    if (ending_of(entry) == ".npy") set.tensors.push_back({read_npy(entry), entry.stem()});
  }
  return set;
}

/// One tensor from each file, without names.
DataSet read_files(const std::string& origin, const std::vector<Path>& files, const Normalization& pixels) {
  DataSet set{origin};
  for (const Path& file : files) {
    File::open(file);
    if (!names_picture(file) && ending_of(file) != ".npy") throw FileError(file, "expected a .png, .jpg or .npy file");
    if (names_picture(file)) set.pictures[set.tensors.size()] = {file, pixels};
    set.tensors.push_back({names_picture(file) ? Tensor() : read_npy(file)});
  }
  return set;
}

/// For each line of a list such as Rockchip's dataset.txt.
std::vector<std::vector<Path>> lines_of_list(const Path& path) {
  const std::string content = File::open(path)->read_all();
  std::vector<std::vector<Path>> lines;
  for (const std::string& written :
       split(std::string_view(content).substr(content.starts_with("\xEF\xBB\xBF") ? 3 : 0), "\n")) {
    const std::string line(trim(written));
    std::error_code too_long;
    std::vector<Path>& files = lines.emplace_back();
    for (const std::string& name : split(line, fs::is_regular_file(path.parent_path() / line, too_long) ? "" : " \t")) {
      if (!name.empty()) files.push_back(path.parent_path() / name);
    }
  }
  return lines;
}

DataSet spilled(DataSet set, Spill& spill) {
  for (NamedTensor& each : set.tensors) {
    if (each.tensor.count() > 0) each.tensor = spill.store(each.tensor);
  }
  return set;
}

std::vector<DataSet> read_list(const Path& path, const Normalization& pixels) {
  std::vector<DataSet> sets;
  Spill spill(data_in_memory);
  int number = 0;
  for (const std::vector<Path>& files : lines_of_list(path)) {
    const std::string origin = text("{}, line {}", path.string(), ++number);
    try {
      if (!files.empty()) sets.push_back(spilled(read_files(origin, files, pixels), spill));
    } catch (const InputError& error) {
      throw FileError(origin, error.what());
    }
  }
  if (sets.empty()) throw FileError(path, "lists no files");
  return sets;
}

}  // namespace

std::vector<DataSet> read_data_sets(const Path& path, const Normalization& pixels) {
  if (!fs::is_directory(path)) {
    if (names_picture(path)) return {read_files(path, {path}, pixels)};
    if (ending_of(path) == ".txt") return read_list(path, pixels);
    if (ending_of(path) == ".npz") return {{path, read_npz(path)}};
    if (ending_of(path) == ".npy") return {{path, {{read_npy(path), path.stem()}}}};
    if (DataSet set{path}; ending_of(path) == ".pb") {
      add_pb(path, set);
      return {set};
    }
    File::open(path);
    throw FileError(path, "expected a .npz, .npy, .pb, .png, .jpg or .txt file, or a folder");
  }
  const auto is_set = [](const Path& folder) { return folder.filename().string().starts_with("test_data_set"); };
  std::vector<DataSet> sets;
  Spill spill(data_in_memory);
  for (const Path& entry : entries_of(path)) {
    if (ending_of(entry) == ".npz") sets.push_back(spilled({entry, read_npz(entry)}, spill));
    if (is_set(entry) && fs::is_directory(entry)) sets.push_back(spilled(read_folder(entry), spill));
  }
  if (DataSet own = read_folder(path); !own.tensors.empty() || is_set(path)) sets.push_back(std::move(own));
  for (const Path& entry : sets.empty() ? entries_of(path) : std::vector<Path>{}) {
    if (names_picture(entry)) sets.push_back(read_files(entry, {entry}, pixels));
  }
  if (sets.empty()) throw FileError(path, "holds no test_data_set_N folder, picture, input_K.pb, .npz or .npy file");
  return sets;
}

std::vector<Path> files_listed_in(const Path& path) {
  if (ending_of(path) != ".txt") return {};
  return lines_of_list(path) | std::views::join | std::ranges::to<std::vector>();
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
