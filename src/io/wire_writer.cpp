#include "io/wire_writer.h"

#include <array>
#include <bit>

namespace onnxsmith {

void Message::add_varint(uint64_t value) {
  for (; value >= 0x80; value >>= 7U) bytes_ += static_cast<char>(value | 0x80U);
  bytes_ += static_cast<char>(value);
}

void Message::add_sized(int number, uint64_t size) {
  add_varint(number * 8 + 2);
  add_varint(size);
}

void Message::add_integer(int number, int64_t value) {
  add_varint(number * uint64_t{8});
  add_varint(value);
}

void Message::add_float(int number, float value) {
  add_varint(number * 8 + 5);
  bytes_.append_range(std::bit_cast<std::array<char, sizeof value>>(value));
}

void Message::add_string(int number, std::string_view value) {
  add_sized(number, value.size());
  bytes_ += value;
}

void Message::add_string_if_any(int number, std::string_view value) {
  if (!value.empty()) add_string(number, value);
}

void Message::add_message(int number, const Message& inner) {
  add_sized(number, inner.size());
  for (const Hole& hole : inner.holes_) holes_.push_back({bytes_.size() + hole.position, hole.tensor});
  bytes_ += inner.bytes_;
  hole_bytes_ += inner.hole_bytes_;
}

void Message::add_tensor_bytes(int number, const Tensor& tensor) {
  constexpr uint64_t smallest_hole = 1024;
  add_sized(number, tensor.byte_size());
  if (tensor.byte_size() < smallest_hole) {
    for (const std::byte byte : tensor.bytes()) bytes_ += static_cast<char>(byte);
  } else {
    holes_.push_back({bytes_.size(), tensor});
    hole_bytes_ += tensor.byte_size();
  }
}

std::string Message::flatten() const {
  std::string whole;
  whole.reserve(size());
  size_t copied = 0;
  for (const auto& [position, tensor] : holes_) {
    whole.append(bytes_, copied, position - copied);
    copied = position;
    whole.resize(whole.size() + tensor.byte_size());
    tensor.read(0, std::as_writable_bytes(std::span(whole).last(tensor.byte_size())));
  }
  return whole.append(bytes_, copied);
}

}  // namespace onnxsmith
