#include "base/system.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

namespace onnxsmith {

void fill_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
}

bool errors_go_to_terminal() { return ::isatty(STDERR_FILENO) != 0; }

void set_environment(const char* name, const std::string& value) {
  ::setenv(name, value.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): there are no threads yet
}

void discard_printing() {
  const int nowhere = ::open("/dev/null", O_WRONLY | O_CLOEXEC);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(nowhere, stream);
  ::close(nowhere);
}

PrintingAsErrors::PrintingAsErrors() : output_(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) {
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
}

PrintingAsErrors::~PrintingAsErrors() {
  std::fflush(stdout);
  ::dup2(output_, STDOUT_FILENO);
  ::close(output_);
}

void* open_library(const Path& path) { return ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL); }
void* find_symbol(void* library, const char* name) { return ::dlsym(library, name); }

bool matches_pattern(const std::string& pattern, const std::string& name) {
  return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

Path make_temporary_folder(const std::string& prefix) {
  std::string name = std::filesystem::temp_directory_path() / (prefix + "XXXXXX");
  if (::mkdtemp(name.data()) == nullptr) fail_with_errno(name, "create the folder");
  return name;
}

void check_may_write(const Path& path) {
  if (::access(path.c_str(), W_OK) != 0) fail_with_errno(path, "write");
}

FileIdentity identity_of(const Path& path) {
  using namespace std::chrono_literals;
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) fail_with_errno(path, "read it");
  const auto changed = std::chrono::seconds(status.st_ctim.tv_sec) + std::chrono::nanoseconds(status.st_ctim.tv_nsec);
  return {text("{:x}-{:x}", status.st_dev, status.st_ino),
          text("{} {} {}.{}", status.st_size, changed.count(), status.st_mtim.tv_sec, status.st_mtim.tv_nsec),
          std::chrono::system_clock::time_point(changed + (status.st_ctim.tv_nsec == 0 ? 2000ms : 20ms))};
}

FileLock lock_file(const Path& path, LockMode mode) {
  std::filesystem::create_directories(path.parent_path());
  const int descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0) fail_with_errno(path, "write");
  auto file = std::make_shared<File>(descriptor, path);
  const int operation = mode == LockMode::Shared ? LOCK_SH : LOCK_EX;
  if (::flock(descriptor, operation + (mode == LockMode::ExclusiveIfFree ? LOCK_NB : 0)) == 0) return file;
  if (errno != EWOULDBLOCK) fail_with_errno(path, "lock it");
  return nullptr;
}

}  // namespace onnxsmith
