#include "io/wire_reader.h"

#include <algorithm>
#include <cstring>

namespace onnxsmith {

std::string_view WireInput::view(uint64_t begin, uint64_t end) {
  constexpr uint64_t window_bytes = 16384;
  if (begin == end) return {};
  if (begin < window_start_ || end > window_start_ + window_.size()) {
    window_start_ = begin;
    window_.resize(std::max(end - begin, std::min(window_bytes, size_ - begin)));
    file_->read(begin, std::as_writable_bytes(std::span(window_)));
  }
  return std::string_view(window_).substr(begin - window_start_, end - begin);
}

void Field::expect(Wire expected) const {
  if (wire != expected) throw WireError(false);
}

uint64_t Field::varint_at(uint64_t& at) const {
  constexpr uint64_t longest = 10;
  const std::string_view bytes = input->view(at, std::min(end, at + longest));
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const auto byte = static_cast<uint8_t>(bytes[i]);
    value |= uint64_t{byte & 0x7fU} << (7 * i);
    if (byte < 0x80) {
      at += i + 1;
      return value;
    }
  }
  throw WireError(at + bytes.size() == input->size());
}

Field Field::child_at(uint64_t at) const {
  Field field{.input = input, .tag_begin = at};
  const uint64_t tag = varint_at(at);
  field.number = tag >> 3U;
  field.wire = static_cast<Wire>(tag & 7U);
  if (field.number == 0) throw WireError(false);
  uint64_t length = 0;
  if (field.wire == Wire::Varint) {
    uint64_t after = at;
    varint_at(after);
    length = after - at;
  } else if (field.wire == Wire::Sized) {
    length = varint_at(at);
  } else if (field.wire == Wire::Fixed32 || field.wire == Wire::Fixed64) {
    length = field.wire == Wire::Fixed32 ? 4 : 8;
  } else {
    throw WireError(false);
  }
  if (length > end - at) throw WireError(end == input->size());
  field.begin = at;
  field.end = at + length;
  return field;
}

int64_t Field::integer() const {
  expect(Wire::Varint);
  uint64_t at = begin;
  return static_cast<int64_t>(varint_at(at));
}

std::string Field::string() const {
  expect(Wire::Sized);
  return std::string(input->view(begin, end));
}

void Field::append_to(std::vector<int64_t>& integers) const {
  if (wire != Wire::Sized) expect(Wire::Varint);
  for (uint64_t at = begin; at < end;) integers.push_back(static_cast<int64_t>(varint_at(at)));
}

void Field::append_to(std::vector<float>& floats) const {
  if (wire != Wire::Sized) expect(Wire::Fixed32);
  if (size() % sizeof(float) != 0) throw WireError(false);
  if (size() == 0) return;
  const size_t before = floats.size();
  floats.resize(before + size() / sizeof(float));
  std::memcpy(&floats[before], input->view(begin, end).data(), size());
}

}  // namespace onnxsmith
