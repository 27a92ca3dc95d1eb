#include "io/gguf.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "io/tensor_decoder.h"
#include "tensor/coded_ops.h"

namespace onnxsmith {
namespace {

enum ValueType : uint8_t { U8, I8, U16, I16, U32, I32, F32, Boolean, Text, Array, U64, I64, F64 };

constexpr const char* cut_short = "the file is cut short or damaged; download it again";

/// Reads forwards through a buffer, and never asks for more than the file has.
class Cursor {
 public:
  explicit Cursor(const FileRange& start) : file_(start.file), size_(file_->size()), position_(start.offset) {}

  FileRange here() const { return {file_, position_}; }
  uint64_t left() const { return size_ - position_; }

  void skip(uint64_t length) {
    if (length > left()) refuse(cut_short);
    position_ += length;
  }

  std::string_view take(uint64_t length) {
    constexpr uint64_t read_ahead = 1 << 16;
    const uint64_t start = position_;
    skip(length);
    if (buffer_.empty() || position_ > buffer_start_ + buffer_.size()) {
      buffer_.resize(std::min(size_ - start, std::max(length, read_ahead)));
      file_->read(buffer_start_ = start, std::as_writable_bytes(std::span(buffer_)));
    }
    return std::string_view(buffer_).substr(start - buffer_start_, length);
  }

  template <class Number>
  Number next() {
    Number number{};
    const std::string_view bytes = take(sizeof number);
    std::memcpy(&number, bytes.data(), bytes.size());
    return number;
  }

  std::string string() {
    constexpr uint64_t longest = 1 << 26;
    const auto length = next<uint64_t>();
    if (length > longest) refuse("it is damaged: a string claims {} bytes", length);
    return std::string(take(length));
  }

  Json value(uint32_t type) {
    // clang-format off
    switch (type) {
      case U8: return next<uint8_t>();
      case I8: return next<int8_t>();
      case U16: return next<uint16_t>();
      case I16: return next<int16_t>();
      case U32: return next<uint32_t>();
      case I32: return next<int32_t>();
      case U64: return next<uint64_t>();
      case I64: return next<int64_t>();
      case F32: return next<float>();
      case F64: return next<double>();
      case Boolean: return next<uint8_t>() != 0;
      case Text: return string();
      case Array: refuse("it has an array of arrays, which is not read");
      default: refuse("it is damaged: its metadata have a value of type {}", type);
    }
    // clang-format on
  }

 private:
  std::shared_ptr<const File> file_;
  uint64_t size_;
  uint64_t position_;
  std::string buffer_;
  uint64_t buffer_start_ = 0;
};

uint64_t count_of(Cursor& cursor, uint64_t most, std::string_view what) {
  const auto count = cursor.next<uint64_t>();
  if (count > most) refuse("it is damaged: it claims {} {}", count, what);
  return count;
}

void check_signature(Cursor cursor) {
  constexpr uint64_t longest_note = 64;
  const std::string_view start = cursor.take(std::min(cursor.left(), longest_note));
  if (is_lfs_pointer(start)) refuse("it is only a Git LFS pointer; run 'git lfs pull'");
  if (!start.starts_with("GGUF")) refuse("not a GGUF file");
}

void read_metadata(Cursor& cursor, uint64_t count, Gguf& gguf) {
  constexpr uint64_t most_items = 1 << 22;
  for (uint64_t i = 0; i < count; ++i) {
    const std::string key = cursor.string();
    if (gguf.values.contains(key) || gguf.arrays.contains(key)) refuse("it has the key '{}' twice", key);
    if (const auto type = cursor.next<uint32_t>(); type != Array) {
      const Json value = cursor.value(type);
      // A Json string that is not UTF-8 throws when it is shown.
      gguf.values[key] = value.is_string() ? Json::parse(json_text(value)) : value;
      continue;
    }
    const auto type = cursor.next<uint32_t>();
    const uint64_t items = count_of(cursor, most_items, "items in an array");
    gguf.arrays.try_emplace(key, cursor.here(), type, items);
    for (uint64_t item = 0; item < items; ++item) cursor.value(type);
  }
}

std::string tensor_type_name(uint32_t type) {
  static const std::map<uint32_t, std::string> names{
      {0, "F32"},      {1, "F16"},     {2, "Q4_0"},     {3, "Q4_1"},   {6, "Q5_0"},    {7, "Q5_1"},   {8, "Q8_0"},
      {9, "Q8_1"},     {10, "Q2_K"},   {11, "Q3_K"},    {12, "Q4_K"},  {13, "Q5_K"},   {14, "Q6_K"},  {15, "Q8_K"},
      {16, "IQ2_XXS"}, {17, "IQ2_XS"}, {18, "IQ3_XXS"}, {19, "IQ1_S"}, {20, "IQ4_NL"}, {21, "IQ3_S"}, {22, "IQ2_S"},
      {23, "IQ4_XS"},  {24, "I8"},     {25, "I16"},     {26, "I32"},   {27, "I64"},    {28, "F64"},   {29, "IQ1_M"},
      {30, "BF16"},    {34, "TQ1_0"},  {35, "TQ2_0"},   {39, "MXFP4"}, {40, "NVFP4"}};
  return names.contains(type) ? names.at(type) : text("number {}", type);
}

struct TensorEntry {
  std::string name;
  Ints dims;
  std::string type;
  uint64_t offset = 0;
};

TensorEntry read_entry(Cursor& cursor) {
  constexpr uint32_t highest_rank = 4;
  TensorEntry entry{cursor.string()};
  const auto rank = cursor.next<uint32_t>();
  if (rank < 1 || rank > highest_rank) refuse("it is damaged: the tensor '{}' claims {} axes", entry.name, rank);
  for (uint32_t i = 0; i < rank; ++i) entry.dims.insert(entry.dims.begin(), cursor.next<int64_t>());
  entry.type = tensor_type_name(cursor.next<uint32_t>());
  entry.offset = cursor.next<uint64_t>();
  return entry;
}

Tensor tensor_at(const TensorEntry& entry, const FileRange& data, uint64_t data_bytes) {
  using enum ElementType;
  static const std::map<std::string, ElementType> floats{{"F32", Float}, {"F16", Float16}, {"BF16", Bfloat16}};
  const BlockCodec* codec = ggml_codec(entry.type);
  if (!codec && !floats.contains(entry.type))
    refuse("the tensor '{}' is of type {}, which is not read; take another file of this model, such as Q4_0 or Q8_0",
           entry.name, entry.type);
  const int64_t count = element_count(entry.dims).value_or(0);
  if (count == 0 || (codec && entry.dims.back() % codec->weights != 0))
    refuse("it is damaged: the tensor '{}' cannot be {} in {}", entry.name, dims_text(entry.dims), entry.type);
  const uint64_t bytes = codec ? count / codec->weights * codec->bytes : packed_size(floats.at(entry.type), count);
  if (entry.offset > data_bytes || bytes > data_bytes - entry.offset)
    refuse("the file ends before the tensor '{}' does; download it again", entry.name);
  const FileRange range{data.file, data.offset + entry.offset};
  if (!codec) return Tensor::from_file(floats.at(entry.type), entry.dims, range);
  return decoded(Tensor::from_file(Uint8, {static_cast<int64_t>(bytes)}, range), *codec, entry.dims);
}

uint64_t unsigned_at(const Gguf& gguf, const char* key, uint64_t fallback) {
  const Json value = gguf.values.value(key, Json(fallback));
  if (!value.is_number_integer() || value < 0) refuse("it is damaged: '{}' is no count", key);
  return value;
}

Gguf read_part(const Path& path) {
  constexpr uint64_t most_keys = 1 << 12;
  constexpr uint64_t most_tensors = 1 << 18;
  Cursor cursor({File::open(path)});
  check_signature(cursor);
  cursor.skip(4);
  const auto version = cursor.next<uint32_t>();
  if (std::byteswap(version) == 3) refuse("it is big-endian, which is not read");
  if (version != 2 && version != 3) refuse("it is in version {} of GGUF; 2 and 3 are read", version);
  const uint64_t tensors = count_of(cursor, most_tensors, "tensors");
  Gguf gguf{{path}};
  read_metadata(cursor, count_of(cursor, most_keys, "keys"), gguf);
  std::vector<TensorEntry> entries;
  for (uint64_t i = 0; i < tensors; ++i) entries.push_back(read_entry(cursor));
  const uint64_t alignment = unsigned_at(gguf, "general.alignment", 32);
  if (!std::has_single_bit(alignment)) refuse("it is damaged: its alignment is {}", alignment);
  if (tensors > 0) cursor.skip((alignment - cursor.here().offset % alignment) % alignment);
  for (const TensorEntry& entry : entries) {
    if (!gguf.tensors.emplace(entry.name, tensor_at(entry, cursor.here(), cursor.left())).second)
      refuse("it has the tensor '{}' twice", entry.name);
  }
  return gguf;
}

Gguf read_parts(const Path& path, uint64_t own_number, uint64_t count) {
  const auto ending = [&](uint64_t number) { return text("-{:05}-of-{:05}.gguf", number + 1, count); };
  std::string stem = path.string();
  if (own_number >= count || !stem.ends_with(ending(own_number)))
    refuse("it is one of {} parts, so its name must end in {}", count, ending(own_number));
  stem.resize(stem.size() - ending(own_number).size());
  Gguf whole;
  for (uint64_t number = 0; number < count; ++number) {
    const Path file = stem + ending(number);
    about_file(file, [&] {
      if (!std::filesystem::exists(file)) refuse("this part of the model is missing");
      Gguf part = read_part(file);
      if (unsigned_at(part, "split.no", 0) != number || unsigned_at(part, "split.count", 1) != count)
        refuse("it is not the part that its name says");
      if (number == 0) return void(whole = std::move(part));
      whole.files.push_back(file);
      whole.tensors.merge(part.tensors);
      if (!part.tensors.empty()) refuse("another part holds '{}' too", part.tensors.begin()->first);
    });
  }
  if (unsigned_at(whole, "split.tensors.count", whole.tensors.size()) != whole.tensors.size())
    refuse("its parts do not belong together");
  return whole;
}

}  // namespace

std::vector<std::string> GgufArray::strings() const {
  if (type_ != Text && count_ > 0) refuse("an array has numbers where strings belong");
  Cursor cursor(items_);
  std::vector<std::string> all(count_);
  std::ranges::generate(all, [&] { return cursor.string(); });
  return all;
}

std::vector<double> GgufArray::numbers() const {
  if (type_ == Text && count_ > 0) refuse("an array has strings where numbers belong");
  Cursor cursor(items_);
  std::vector<double> all(count_);
  std::ranges::generate(all, [&] {
    const Json item = cursor.value(type_);
    return item.is_boolean() ? (item == true ? 1.0 : 0.0) : item.get<double>();
  });
  return all;
}

Gguf read_gguf(const Path& path) {
  return about_file(path, [&] {
    Gguf gguf = read_part(path);
    const uint64_t parts = unsigned_at(gguf, "split.count", 1);
    return parts > 1 ? read_parts(path, unsigned_at(gguf, "split.no", 0), parts) : gguf;
  });
}

}  // namespace onnxsmith
