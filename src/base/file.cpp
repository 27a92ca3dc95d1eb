#include "base/file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/error.h"

namespace onnxsmith {

void fail_with_errno(const std::string& file, std::string_view action) {
  throw FileError(file, text("cannot {}: {}", action, std::generic_category().message(errno)));
}

std::shared_ptr<const File> File::open(const Path& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer instead of being refused below.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) fail_with_errno(path, "open");
  auto file = std::make_shared<File>(descriptor, path);
  struct stat status{};
  if (::fstat(descriptor, &status) != 0) fail_with_errno(path, "read");
  if (S_ISDIR(status.st_mode)) throw FileError(path, "is a folder, not a file");
  if (!S_ISREG(status.st_mode)) throw FileError(path, "is not a regular file");
  return file;
}

std::shared_ptr<File> File::create(const Path& path, const Path& shown_as) {
  const int descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor < 0) fail_with_errno(shown_as, "create");
  return std::make_shared<File>(descriptor, shown_as);
}

std::shared_ptr<File> File::scratch() {
  std::string name = std::filesystem::temp_directory_path() / "onnxsmith-XXXXXX";
  const int descriptor = ::mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) fail_with_errno(name, "create a temporary file");
  ::unlink(name.c_str());
  return std::make_shared<File>(descriptor, name);
}

File::~File() { ::close(descriptor_); }

uint64_t File::size() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) fail_with_errno(name_, "read");
  return status.st_size;
}

void File::read(uint64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const ssize_t done = ::pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
    if (done < 0 && errno == EINTR) continue;
    if (done < 0) fail_with_errno(name_, "read");
    if (done == 0) throw FileError(name_, "the file became shorter while it was being read");
    out = out.subspan(done);
    offset += done;
  }
}

std::string File::read_all() const {
  std::string contents(size(), '\0');
  read(0, std::as_writable_bytes(std::span(contents)));
  return contents;
}

void File::write(uint64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t done = ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (done < 0 && errno == EINTR) continue;
    if (done < 0) fail_with_errno(name_, "write");
    bytes = bytes.subspan(done);
    offset += done;
  }
}

void File::reserve(uint64_t size) {
  if (size == 0 || ::fallocate(descriptor_, 0, 0, static_cast<off_t>(size)) == 0) return;
  const bool no_room = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
  if (no_room || ::ftruncate(descriptor_, static_cast<off_t>(size)) != 0) {
    fail_with_errno(name_, "write " + human_quantity(static_cast<double>(size), "B"));
  }
}

bool File::copy_from(const File& source, uint64_t source_offset, uint64_t offset, uint64_t length) {
  auto from = static_cast<off_t>(source_offset);
  auto to = static_cast<off_t>(offset);
  while (length > 0) {
    const ssize_t done = ::copy_file_range(source.descriptor_, &from, descriptor_, &to, length, 0);
    if (done <= 0) return false;
    length -= done;
  }
  return true;
}

void link_or_copy(const Path& from, const Path& to) {
  std::filesystem::create_directories(to.parent_path());
  std::error_code error;
  std::filesystem::create_hard_link(from, to, error);
  if (error) std::filesystem::copy(from, to, std::filesystem::copy_options::copy_symlinks);
}

void flush_to_disk(const Path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  // A folder may take files without being readable.
  if (descriptor < 0 && errno == EACCES) return;
  if (descriptor < 0) fail_with_errno(path, "open");
  const File closer(descriptor, path);
  if (::fsync(descriptor) != 0 && errno != EINVAL) fail_with_errno(path, "flush to disk");
}

void allow_many_open_files() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace onnxsmith
