#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace onnxsmith {

using Path = std::filesystem::path;

/// An open file, read and written by position so that threads can share it. Failures are FileErrors.
class File {
 public:
  static std::shared_ptr<const File> open(const Path& path);
  /// `shown_as` is the name for messages, since a staged file's own name means nothing to the user.
  static std::shared_ptr<File> create(const Path& path, const Path& shown_as);
  /// A nameless file that vanishes when closed.
  static std::shared_ptr<File> scratch();

  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const std::string& name() const { return name_; }
  int descriptor() const { return descriptor_; }
  uint64_t size() const;
  void read(uint64_t offset, std::span<std::byte> out) const;
  std::string read_all() const;
  void write(uint64_t offset, std::span<const std::byte> bytes);
  /// Claims the space now, so that a full disk shows before the work is done.
  void reserve(uint64_t size);
  /// Copies inside the kernel. Returns false where the file systems cannot, and the caller copies by hand.
  bool copy_from(const File& source, uint64_t source_offset, uint64_t offset, uint64_t length);

 private:
  int descriptor_;
  std::string name_;
};

/// For a file whose old place is about to go: a link costs nothing. Makes the folders that `to` needs.
void link_or_copy(const Path& from, const Path& to);

/// Waits until a file's or a folder's contents are on disk.
void flush_to_disk(const Path& path);

/// Lifts the soft limit on open files: a model may keep each tensor in a file of its own.
void allow_many_open_files();

/// Throws a FileError that says `action` failed and, from errno, why.
[[noreturn]] void fail_with_errno(const std::string& file, std::string_view action);

}  // namespace onnxsmith
