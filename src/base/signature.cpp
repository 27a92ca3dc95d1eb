#include "base/signature.h"

#include <sys/stat.h>
#include <sys/xattr.h>

#include <array>

#include "base/hash.h"
#include "base/text.h"

namespace onnxsmith {
namespace {

/// Another format gets another name.
constexpr const char* attribute = "user.onnxsmith.v1";

std::string origin(std::string_view writer, const Path& name) {
  return text("{} {:016x} ", writer, hash_text(name.native()));
}

std::string state_of(const Path& file) {
  struct stat status{};
  ::lstat(file.c_str(), &status);
  return text("{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

}  // namespace

void sign_file(const Path& file, std::string_view writer, const Path& name) {
  const std::string value = origin(writer, name) + state_of(file);
  ::lsetxattr(file.c_str(), attribute, value.data(), value.size(), 0);
}

Signature signature_of(const Path& file, std::string_view writer, const Path& name) {
  std::array<char, 128> buffer{};
  const ssize_t length = ::lgetxattr(file.c_str(), attribute, buffer.data(), buffer.size());
  const std::string_view value(buffer.data(), std::max<ssize_t>(length, 0));
  if (!value.starts_with(origin(writer, name))) return Signature::None;
  return value == origin(writer, name) + state_of(file) ? Signature::Intact : Signature::Edited;
}

}  // namespace onnxsmith
