#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tensor/tensor.h"

namespace onnxsmith {

/// A protobuf message being built. Large tensors stay in it as holes, to be streamed when it is written.
class Message {
 public:
  struct Hole {
    size_t position;  // within bytes()
    Tensor tensor;
  };

  void add_integer(int number, int64_t value);
  void add_float(int number, float value);
  void add_string(int number, std::string_view value);
  void add_string_if_any(int number, std::string_view value);
  void add_message(int number, const Message& inner);
  void add_tensor_bytes(int number, const Tensor& tensor);
  void add_encoded(std::string_view fields) { bytes_ += fields; }

  uint64_t size() const { return bytes_.size() + hole_bytes_; }
  const std::string& bytes() const { return bytes_; }
  const std::vector<Hole>& holes() const { return holes_; }
  /// The whole message with its holes filled.
  std::string flatten() const;

 private:
  void add_varint(uint64_t value);
  void add_sized(int number, uint64_t size);

  std::string bytes_;
  std::vector<Hole> holes_;
  uint64_t hole_bytes_ = 0;
};

}  // namespace onnxsmith
