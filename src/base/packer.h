#pragma once

#include <cstring>
#include <ranges>
#include <string>
#include <type_traits>
#include <utility>

namespace onnxsmith {

/// Lays values out as bytes for a copy of this process, or reads them back, so that one list of fields serves both
/// directions. A type that is neither plain data nor a container needs a function `pack(Packer&, T&)`.
class Packer {
 public:
  Packer() = default;
  explicit Packer(std::string message) : bytes_(std::move(message)), reading_(true) {}
  const std::string& bytes() const { return bytes_; }

  template <class... Values>
  Packer& operator()(Values&... values) {
    (transfer(values), ...);
    return *this;
  }

 private:
  template <class T>
  void transfer(T& value) {
    if constexpr (std::ranges::range<T>) {
      size_t size = value.size();
      transfer(size);
      value.resize(size);
      for (auto& element : value) transfer(element);
    } else if constexpr (!std::is_trivially_copyable_v<T>) {
      pack(*this, value);
    } else if (reading_) {
      std::memcpy(static_cast<void*>(&value), &bytes_.at(std::exchange(position_, position_ + sizeof(T))), sizeof(T));
    } else {
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof(T));
    }
  }

  std::string bytes_;
  bool reading_ = false;
  size_t position_ = 0;
};

}  // namespace onnxsmith
