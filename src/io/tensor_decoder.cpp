#include "io/tensor_decoder.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

#include "io/onnx_fields.h"

namespace onnxsmith {
namespace {

constexpr uint64_t largest_loaded = 1024;

/// The bytes that each varint of int32_data, int64_data or uint64_data stands for.
uint64_t varint_width(ElementType type) { return std::max(bits_of(type) / 8, 1); }

/// Packed varints, decoded on demand. The first read indexes them, since they differ in length.
class VarintSource final : public TensorSource {
 public:
  VarintSource(const Field& field, uint64_t width, uint64_t count, std::string name)
      : file_(field.input->file()),
        begin_(field.begin),
        end_(field.end),
        width_(width),
        count_(count),
        name_(std::move(name)) {}

  void read(uint64_t offset, std::span<std::byte> out) const override {
    if (out.empty()) return;
    WireInput input(file_);
    const Field field{.input = &input, .begin = begin_, .end = end_};
    index(field);
    const uint64_t first = offset / width_;
    uint64_t at = marks_[first / spacing];
    for (uint64_t skip = first % spacing; skip > 0; --skip) field.varint_at(at);
    for (size_t done = 0; done < out.size(); done += width_) {
      const uint64_t value = field.varint_at(at);
      std::memcpy(&out[done], &value, width_);
    }
  }

 private:
  static constexpr uint64_t spacing = 4096;

  void index(const Field& field) const {
    const std::scoped_lock lock(mutex_);
    if (!marks_.empty()) return;
    std::vector<uint64_t> marks;
    uint64_t found = 0;
    for (uint64_t at = begin_; at < end_; field.varint_at(at)) {
      if (found++ % spacing == 0) marks.push_back(at);
    }
    if (found != count_) {
      throw FileError(file_->name(),
                      text("tensor '{}': its sizes call for {} values, but it holds {}", name_, count_, found));
    }
    marks_ = std::move(marks);
  }

  std::shared_ptr<const File> file_;
  uint64_t begin_;
  uint64_t end_;
  uint64_t width_;
  uint64_t count_;
  std::string name_;
  mutable std::mutex mutex_;
  mutable std::vector<uint64_t> marks_;
};

class TensorDecoder {
 public:
  explicit TensorDecoder(const Field& message) {
    message.for_each([&](const Field& field) { take(field); });
  }

  NamedTensor finish(ExternalFiles* external) {
    try {
      result_.tensor = build(external);
    } catch (const FileError&) {
      throw;
    } catch (const InputError& error) {
      refuse("tensor '{}': {}", result_.name, error.what());
    }
    return std::move(result_);
  }

 private:
  void take(const Field& field) {
    using namespace fields::tensor;
    switch (field.number) {
      case dims:
        return field.append_to(dims_);
      case data_type:
        type_ = static_cast<ElementType>(field.integer());
        break;
      case name:
        result_.name = field.string();
        break;
      case raw_data:
        field.expect(Field::Wire::Sized);
        raw_ = field;
        break;
      case float_data:
      case double_data:
        return fixed_.push_back(field);
      case int32_data:
      case int64_data:
      case uint64_data:
        return varints_.push_back(field);
      case string_data:
        return strings_.push_back(field.string());
      case data_location:
        is_external_ = field.integer() == 1;
        break;
      case external_data: {
        std::string key;
        std::string value;
        field.for_each([&](const Field& part) { (part.number == fields::entry::key ? key : value) = part.string(); });
        external_[key] = value;
        break;
      }
      default:
        field.keep_in(result_.extras);
    }
  }

  Tensor build(ExternalFiles* external) {
    if (!is_known(type_)) refuse("unknown element type {}", static_cast<int>(type_));
    const auto count = element_count(dims_);
    if (!count) refuse("its sizes {} are impossible", dims_text(dims_));
    if (type_ == ElementType::String) {
      expect_amount(*count, strings_.size(), "strings");
      return Tensor::from_strings(dims_, std::move(strings_));
    }
    const uint64_t size = packed_size(type_, *count);
    if (is_external_) return from_external(external, size);
    if (raw_ && (raw_->size() > 0 || (fixed_.empty() && varints_.empty()))) return from_pieces({*raw_}, size);
    return varints_.empty() ? from_pieces(fixed_, size) : from_varints(size);
  }

  void expect_amount(uint64_t wanted, uint64_t found, std::string_view unit) const {
    if (wanted == found) return;
    refuse("its sizes ({} of {}) call for {} {}, but it holds {}", dims_text(dims_), name_of(type_), wanted, unit,
           found);
  }

  Tensor from_pieces(const std::vector<Field>& pieces, uint64_t size) const {
    uint64_t found = 0;
    for (const Field& piece : pieces) found += piece.size();
    expect_amount(size, found, "bytes");
    if (pieces.size() == 1 && size > largest_loaded && pieces[0].input->file()) {
      return Tensor::from_file(type_, dims_, {pieces[0].input->file(), pieces[0].begin});
    }
    Bytes bytes;
    for (const Field& piece : pieces)
      bytes.append_range(std::as_bytes(std::span(piece.input->view(piece.begin, piece.end))));
    return Tensor::from_bytes(type_, dims_, std::move(bytes));
  }

  Tensor from_varints(uint64_t size) const {
    constexpr uint64_t largest_decoded = 65536;
    const uint64_t width = varint_width(type_);
    const Field& first = varints_[0];
    if (width > sizeof(int64_t)) refuse("it holds integers, not {}", name_of(type_));
    const bool plausible = size / width <= first.size() && first.size() <= size / width * 10;
    if (varints_.size() == 1 && first.size() > largest_decoded && first.input->file() && plausible) {
      return {type_, dims_, std::make_shared<VarintSource>(first, width, size / width, result_.name)};
    }
    Ints values;
    for (const Field& field : varints_) field.append_to(values);
    expect_amount(size / width, values.size(), "values");
    Bytes bytes(size);
    for (size_t i = 0; i < values.size(); ++i) std::memcpy(&bytes[i * width], &values[i], width);
    return Tensor::from_bytes(type_, dims_, std::move(bytes));
  }

  uint64_t external_number(const std::string& key, uint64_t fallback) {
    if (!external_.contains(key)) return fallback;
    const auto number = parse_integer(external_[key]);
    if (!number || *number < 0) refuse("its external data has the {} '{}'", key, external_[key]);
    return *number;
  }

  Tensor from_external(ExternalFiles* external, uint64_t size) {
    if (external == nullptr) refuse("its data is in an external file, which cannot be found from here");
    const std::string& location = external_["location"];
    const auto file = external->open(location);
    if (file == nullptr) return Tensor::vector({});
    const uint64_t offset = external_number("offset", 0);
    expect_amount(size, external_number("length", size), "bytes");
    if (WireInput start(file); offset + size > start.size()) {
      if (is_lfs_pointer(start.view(0, std::min<uint64_t>(start.size(), 64)))) {
        refuse("its external data file '{}' is a Git LFS pointer; run 'git lfs pull'", location);
      }
      refuse("its external data file '{}' is too short: {} bytes, but {} are needed", location, start.size(),
             offset + size);
    }
    return Tensor::from_file(type_, dims_, {file, offset});
  }

  NamedTensor result_;
  ElementType type_ = ElementType::Unknown;
  Ints dims_;
  std::optional<Field> raw_;
  std::vector<Field> fixed_;
  std::vector<Field> varints_;
  std::vector<std::string> strings_;
  bool is_external_ = false;
  std::map<std::string, std::string> external_;
};

}  // namespace

bool is_lfs_pointer(std::string_view start) { return start.starts_with("version https://git-lfs"); }

NamedTensor decode_tensor(const Field& message, ExternalFiles* external) {
  return TensorDecoder(message).finish(external);
}

SparseTensor decode_sparse_tensor(const Field& message, ExternalFiles* external) {
  const NamedTensor none{Tensor::vector({})};
  SparseTensor sparse{none, none};
  message.for_each([&](const Field& field) {
    if (field.number == fields::sparse::values) sparse.values = decode_tensor(field, external);
    if (field.number == fields::sparse::indices) sparse.indices = decode_tensor(field, external);
    if (field.number == fields::sparse::dims) field.append_to(sparse.dims);
  });
  if (!element_count(sparse.dims)) refuse("sparse tensor '{}' has impossible sizes", sparse.values.name);
  return sparse;
}

}  // namespace onnxsmith
