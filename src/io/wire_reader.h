#pragma once

// Protobuf's wire format, read straight from a file so that large fields can be stepped over unread.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/file.h"

namespace onnxsmith {

/// The bytes are not protobuf, or end too soon.
class WireError : public InputError {
 public:
  explicit WireError(bool truncated) : InputError("malformed protobuf"), truncated(truncated) {}
  bool truncated;
};

/// A file or a string, seen through a small window.
class WireInput {
 public:
  explicit WireInput(std::shared_ptr<const File> file) : file_(std::move(file)), size_(file_->size()) {}
  explicit WireInput(std::string bytes) : window_(std::move(bytes)), size_(window_.size()) {}

  uint64_t size() const { return size_; }
  /// Null for a string.
  const std::shared_ptr<const File>& file() const { return file_; }
  /// Valid until the next call.
  std::string_view view(uint64_t begin, uint64_t end);

 private:
  std::shared_ptr<const File> file_;
  std::string window_;
  uint64_t window_start_ = 0;
  uint64_t size_;
};

/// One field of a message, or a whole input taken as a message.
struct Field {
  enum class Wire : uint8_t { Varint = 0, Fixed64 = 1, Sized = 2, Fixed32 = 5 };

  WireInput* input = nullptr;
  uint64_t number = 0;
  Wire wire = Wire::Sized;
  uint64_t tag_begin = 0;
  uint64_t begin = 0;  // of the payload
  uint64_t end = 0;

  static Field whole(WireInput& input) { return {.input = &input, .end = input.size()}; }
  uint64_t size() const { return end - begin; }

  int64_t integer() const;
  std::string string() const;
  /// Repeated fields, packed or not.
  void append_to(std::vector<int64_t>& integers) const;
  void append_to(std::vector<float>& floats) const;
  /// Appends the field with its tag, to be written back unchanged.
  void keep_in(std::string& extras) const { extras += input->view(tag_begin, end); }

  /// Calls `visit` with each field of the message that this field holds.
  template <class Visit>
  void for_each(Visit visit) const {
    expect(Wire::Sized);
    for (uint64_t at = begin; at < end;) {
      const Field field = child_at(at);
      at = field.end;
      visit(field);
    }
  }

  /// Reads the varint at `at`, which must end inside this field, and advances past it.
  uint64_t varint_at(uint64_t& at) const;
  void expect(Wire expected) const;

 private:
  Field child_at(uint64_t at) const;
};

}  // namespace onnxsmith
