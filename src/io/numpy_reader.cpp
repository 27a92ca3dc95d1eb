#include "io/numpy_reader.h"

#include <zip.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

std::string_view part(std::string_view bytes, uint64_t at, uint64_t size) {
  if (at > bytes.size() || size > bytes.size() - at) refuse("the file is truncated or damaged");
  return bytes.substr(at, size);
}

uint64_t little_endian(std::string_view bytes, uint64_t at, size_t width) {
  uint64_t value = 0;
  std::memcpy(&value, part(bytes, at, width).data(), width);
  return value;
}

/// What follows `key` in the header's dictionary, between `open` and `close`.
std::string_view header_entry(std::string_view header, std::string_view key, char open, char close) {
  const size_t start = header.find(open, header.find(':', header.find(key)));
  const size_t end = start == std::string_view::npos ? start : header.find(close, start + 1);
  if (end == std::string_view::npos) refuse("the array's header has no {}", key);
  return header.substr(start + 1, end - start - 1);
}

/// NumPy pads each string with zeros to `length` UTF-32 code points.
std::vector<std::string> decode_strings(std::string_view data, int64_t count, uint64_t length) {
  part(data, 0, count * length * 4);
  std::vector<std::string> strings(count);
  for (uint64_t i = 0; i < count * length; ++i) {
    const uint64_t code = little_endian(data, i * 4, 4);
    if (code == 0) continue;
    const unsigned trailing = unsigned{code >= 0x80} + unsigned{code >= 0x800} + unsigned{code >= 0x10000};
    std::string& string = strings[i / length];
    string += static_cast<char>((trailing == 0 ? 0 : 0xff80U >> trailing) | (code >> (6 * trailing)));
    for (unsigned k = trailing; k-- > 0;) string += static_cast<char>(0x80U | ((code >> (6 * k)) & 0x3fU));
  }
  return strings;
}

Tensor decode_npy(std::string_view bytes, bool may_be_extra = false) {
  using enum ElementType;
  static const std::map<std::string_view, ElementType> types{
      {"f2", Float16}, {"f4", Float}, {"f8", Double},    {"i1", Int8},       {"i2", Int16},
      {"i4", Int32},   {"i8", Int64}, {"u1", Uint8},     {"u2", Uint16},     {"u4", Uint32},
      {"u8", Uint64},  {"b1", Bool},  {"c8", Complex64}, {"c16", Complex128}};
  if (!bytes.starts_with("\x93NUMPY")) refuse("not a NumPy array");
  const size_t length_width = little_endian(bytes, 6, 1) == 1 ? 2 : 4;
  const std::string_view header = part(bytes, 8 + length_width, little_endian(bytes, 8, length_width));
  const std::string_view data = bytes.substr(8 + length_width + header.size());
  const std::string_view descr = header_entry(header, "descr", '\'', '\'');
  const bool column_major = header_entry(header, "fortran_order", ':', ',').contains("True");
  Ints dims;
  for (const std::string& size : split(header_entry(header, "shape", '(', ')'), ",")) {
    if (!trim(size).empty()) dims.push_back(parse_integer(size).value_or(-1));
  }
  const auto count = element_count(dims);
  if (!count || *count > (int64_t{1} << 32U)) refuse("the array's shape is damaged");
  if (descr.starts_with("<U") && !column_major) {
    const int64_t length = std::clamp<int64_t>(parse_integer(descr.substr(2)).value_or(1), 1, 1 << 24);
    return Tensor::from_strings(dims, decode_strings(data, *count, length));
  }
  const auto type = types.find(descr.substr(std::min<size_t>(descr.size(), 1)));
  if (type == types.end() || descr[0] == '>') {
    if (may_be_extra) return {};
    refuse("arrays of dtype '{}' are not supported; save plain numbers", descr);
  }
  const auto raw = std::as_bytes(std::span(part(data, 0, packed_size(type->second, *count))));
  Tensor tensor = Tensor::from_bytes(type->second, dims, {raw.begin(), raw.end()});
  if (!column_major || *count == 0) return tensor;
  Ints reversal(dims.size());
  std::iota(reversal.rbegin(), reversal.rend(), 0);
  return transposed(tensor.reshaped({dims.rbegin(), dims.rend()}), reversal).loaded();
}

/// `unread` is what the entries so far have left of the archive: ones that share their bytes could multiply them.
NamedTensor read_entry(zip_t* archive, uint64_t index, uint64_t& unread) {
  constexpr uint64_t best_ratio = 1032;  // of the deflate format
  zip_stat_t entry;
  if (zip_stat_index(archive, index, 0, &entry) != 0 || entry.comp_size > unread ||
      entry.size > entry.comp_size * best_ratio)
    refuse("the archive is damaged");
  unread -= entry.comp_size;
  const std::string name = entry.name;
  if (!name.ends_with(".npy")) refuse("the archive holds '{}', which is not a NumPy array", name);
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(archive, index, 0), zip_fclose);
  if (!file) refuse("'{}' cannot be unpacked: {}", name, zip_strerror(archive));
  // The checksum is compared on reading past the end.
  std::string bytes(entry.size + 1, '\0');
  if (std::cmp_not_equal(zip_fread(file.get(), bytes.data(), bytes.size()), entry.size) ||
      zip_fread(file.get(), &bytes.back(), 1) != 0)
    refuse("the archive is damaged");
  bytes.pop_back();
  return {decode_npy(bytes, zip_get_num_entries(archive, 0) > 1), name.substr(0, name.size() - 4)};
}

}  // namespace

Tensor read_npy(const Path& path) {
  return about_file(path, [&] { return decode_npy(File::open(path)->read_all()); });
}

std::vector<NamedTensor> read_npz(const Path& path) {
  return about_file(path, [&] {
    const auto file = File::open(path);
    if (file->size() > INT32_MAX) refuse("archives over 2 GB are not supported; use .npy files");
    const std::string bytes = file->read_all();
    zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
    const std::unique_ptr<zip_t, void (*)(zip_t*)> archive(
        bytes.starts_with("PK") ? zip_open_from_source(source, ZIP_RDONLY, nullptr) : nullptr, zip_discard);
    if (!archive) {
      zip_source_free(source);
      refuse("not a whole .npz archive, or a damaged one");
    }
    std::vector<NamedTensor> arrays;
    uint64_t unread = bytes.size();
    for (int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i)
      arrays.push_back(read_entry(archive.get(), i, unread));
    return arrays;
  });
}

}  // namespace onnxsmith
