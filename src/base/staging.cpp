#include "base/staging.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <cstring>

#include "base/error.h"
#include "base/hash.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

/// Present while the published model refers to a file inside the staging folder.
constexpr const char* referred_marker = ".referred-to";

// What the signal handler removes: the outermost live Staging, unless it is being published.
std::atomic<int> doomed_descriptor = -1;
std::array<char, PATH_MAX> doomed_folder{};

/// Uses system calls only, as a signal handler must.
void remove_contents(int folder) {
  alignas(dirent64) std::array<char, 2048> entries{};
  for (long length = 0; (length = ::syscall(SYS_getdents64, folder, entries.data(), entries.size())) > 0;) {
    for (long at = 0; at < length; at += reinterpret_cast<const dirent64*>(&entries[at])->d_reclen) {
      const char* name = reinterpret_cast<const dirent64*>(&entries[at])->d_name;
      if (std::strcmp(name, ".") == 0 || std::strcmp(name, "..") == 0 || ::unlinkat(folder, name, 0) == 0) continue;
      if (const int inner = ::openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW); inner >= 0) {
        remove_contents(inner);
        ::close(inner);
        ::unlinkat(folder, name, AT_REMOVEDIR);
      }
    }
  }
}

extern "C" void remove_and_die(int signal) {
  if (const int folder = doomed_descriptor.exchange(-1); folder >= 0) {
    remove_contents(folder);
    ::rmdir(doomed_folder.data());
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void remove_on_signal(const Path& folder, int descriptor) {
  if (doomed_descriptor >= 0) return;
  doomed_folder.fill('\0');
  folder.string().copy(doomed_folder.data(), doomed_folder.size() - 1);
  doomed_descriptor = descriptor;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, remove_and_die) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // a file size limit then fails like a full disk
}

std::string folder_prefix(const Path& destination) {
  return text(".onnxsmith-{:08x}-", static_cast<uint32_t>(hash_text(destination.filename().string())));
}

void move_file(const Path& from, const Path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) fail_with_errno(to, "put the file in place");
}

/// A file that replaces another keeps its permissions and must be on disk first.
void prepare_replacement(const Path& staged, const Path& replaced) {
  std::error_code ignored;
  if (const auto old = fs::symlink_status(replaced, ignored); fs::is_regular_file(old)) {
    fs::permissions(staged, old.permissions() | fs::perms::owner_read, ignored);
  }
  flush_to_disk(staged);
}

}  // namespace

Staging::Staging(Path destination)
    : destination_(std::move(destination)), parent_(fs::absolute(destination_).parent_path()) {
  std::error_code error;
  fs::create_directories(parent_, error);
  if (error) throw FileError(destination_, "cannot create its folder: " + error.message());
  remove_abandoned(false);
  // Until it is locked, another run may take the new folder for an abandoned one.
  while (folder_.empty() || !fs::exists(folder_)) {
    if (descriptor_ >= 0) ::close(descriptor_);
    std::string name = parent_ / (folder_prefix(destination_) + "XXXXXX");
    if (::mkdtemp(name.data()) == nullptr) fail_with_errno(destination_, "write to its folder");
    folder_ = name;
    descriptor_ = ::open(name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    ::flock(descriptor_, LOCK_EX);
  }
  remove_on_signal(folder_, descriptor_);
}

void Staging::spare_on_signal() const {
  if (doomed_descriptor == descriptor_) doomed_descriptor = -1;
}

Staging::~Staging() {
  spare_on_signal();
  std::error_code ignored;
  if (!referred_to_) fs::remove_all(folder_, ignored);
  ::close(descriptor_);
}

void Staging::remove_abandoned(bool even_if_referred_to) const {
  const std::string prefix = folder_prefix(destination_);
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(parent_, ignored)) {
    if (!entry.path().filename().string().starts_with(prefix) || entry.path() == folder_) continue;
    if (!even_if_referred_to && fs::exists(entry.path() / referred_marker, ignored)) continue;
    const int descriptor = ::open(entry.path().c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0) continue;
    if (::flock(descriptor, LOCK_EX | LOCK_NB) == 0) fs::remove_all(entry.path(), ignored);
    ::close(descriptor);
  }
}

void Staging::publish(const std::optional<Companion>& companion) {
  const Path main = path(destination_.filename());
  const bool replacing = fs::exists(fs::symlink_status(destination_));
  if (replacing) {
    prepare_replacement(main, destination_);
    if (companion) prepare_replacement(path(companion->name), parent_ / companion->name);
  }
  spare_on_signal();
  if (companion && replacing && fs::exists(parent_ / companion->name)) {
    replace_pair(*companion);
  } else {
    if (companion) move_file(path(companion->name), parent_ / companion->name);
    if (companion && replacing) flush_to_disk(parent_);
    move_file(main, destination_);
  }
  if (replacing) flush_to_disk(parent_);
  referred_to_ = false;
  remove_abandoned(true);
}

void Staging::publish_folder() {
  const Path staged = path(destination_.filename());
  if (!fs::exists(destination_) || fs::is_empty(destination_)) return move_file(staged, destination_);
  for (const auto& entry : fs::recursive_directory_iterator(staged)) flush_to_disk(entry.path());
  fs::permissions(staged, fs::status(destination_).permissions() | fs::perms::owner_all);
  flush_to_disk(staged);
  spare_on_signal();
  constexpr unsigned exchange = 2;  // RENAME_EXCHANGE, which older C libraries do not name
  if (::syscall(SYS_renameat2, AT_FDCWD, staged.c_str(), AT_FDCWD, destination_.c_str(), exchange) != 0) {
    // Network file systems cannot swap names. The old folder stays here, marked, until the new one is in place.
    File::create(path(referred_marker), destination_);
    move_file(destination_, path(".replaced"));
    referred_to_ = true;
    move_file(staged, destination_);
    referred_to_ = false;
  }
  flush_to_disk(parent_);
}

// Two names cannot change in one step. So the main file first becomes a bridge, which refers to the new
// companion where it is staged; then the old companion is unused and can be replaced.
void Staging::replace_pair(const Companion& companion) {
  const Path bridge = path(".bridge");
  const Path second_name = path(".companion");
  companion.write_main(bridge, folder_.filename() / companion.name);
  prepare_replacement(bridge, destination_);
  if (::link(path(companion.name).c_str(), second_name.c_str()) != 0) {
    std::error_code error;
    fs::copy_file(path(companion.name), second_name, error);
    if (error) throw FileError(parent_ / companion.name, "cannot write: " + error.message());
    flush_to_disk(second_name);
  }
  File::create(path(referred_marker), destination_);
  flush_to_disk(folder_);
  move_file(bridge, destination_);
  referred_to_ = true;
  flush_to_disk(parent_);
  move_file(second_name, parent_ / companion.name);
  flush_to_disk(parent_);
  move_file(path(destination_.filename()), destination_);
}

}  // namespace onnxsmith
