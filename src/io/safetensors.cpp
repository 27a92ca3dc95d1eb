#include "io/safetensors.h"

#include <algorithm>

#include "base/error.h"
#include "io/json_file.h"
#include "io/tensor_decoder.h"

namespace onnxsmith {
namespace {

ElementType type_named(const Json& name) {
  using enum ElementType;
  static const std::map<std::string, ElementType> types{
      {"F64", Double}, {"F32", Float}, {"F16", Float16}, {"BF16", Bfloat16},        {"I64", Int64},
      {"I32", Int32},  {"I16", Int16}, {"I8", Int8},     {"U64", Uint64},           {"U32", Uint32},
      {"U16", Uint16}, {"U8", Uint8},  {"BOOL", Bool},   {"F8_E4M3", Float8E4M3FN}, {"F8_E5M2", Float8E5M2}};
  const auto found = name.is_string() ? types.find(name.get<std::string>()) : types.end();
  if (found == types.end()) refuse("its type {} is not known", name.dump());
  return found->second;
}

Ints sizes_at(const Json& entry, const char* key) {
  const auto is_size = [](const Json& each) { return each.is_number_unsigned() && each.get<uint64_t>() <= INT64_MAX; };
  if (!entry.contains(key) || !entry[key].is_array() || !std::ranges::all_of(entry[key], is_size))
    refuse("its '{}' is not a list of sizes", key);
  return entry[key];
}

Tensor tensor_at(const Json& entry, const std::shared_ptr<const File>& file, uint64_t data_start) {
  const Ints dims = sizes_at(entry, "shape");
  const Ints range = sizes_at(entry, "data_offsets");
  const ElementType type = type_named(entry.value("dtype", Json()));
  const auto count = element_count(dims);
  if (!count || range.size() != 2 || std::cmp_not_equal(range[1] - range[0], packed_size(type, *count)))
    refuse("its shape {} does not fit its byte range", dims_text(dims));
  if (std::cmp_greater(range[1], file->size() - data_start)) refuse("the file ends before it does; download it again");
  return Tensor::from_file(type, dims, {file, data_start + range[0]});
}

}  // namespace

std::map<std::string, Tensor> read_safetensors(const Path& path) {
  constexpr uint64_t largest_header = 100'000'000;
  constexpr uint64_t longest_note = 64;
  return about_file(path, [&] {
    const auto file = File::open(path);
    std::string header(std::min(file->size(), longest_note), '\0');
    file->read(0, std::as_writable_bytes(std::span(header)));
    if (is_lfs_pointer(header)) refuse("it is only a Git LFS pointer; run 'git lfs pull'");
    uint64_t length = UINT64_MAX;
    if (header.size() >= sizeof length) file->read(0, std::as_writable_bytes(std::span(&length, 1)));
    if (length > largest_header || length + sizeof length > file->size())
      refuse("not a safetensors file, or cut short");
    header.resize(length);
    file->read(sizeof length, std::as_writable_bytes(std::span(header)));
    const Json entries = parse_json_object(header);
    std::map<std::string, Tensor> tensors;
    for (const auto& [name, entry] : entries.items()) {
      try {
        if (name != "__metadata__") tensors[name] = tensor_at(entry, file, sizeof length + length);
      } catch (const InputError& error) {
        refuse("the tensor '{}': {}", name, error.what());
      }
    }
    return tensors;
  });
}

}  // namespace onnxsmith
