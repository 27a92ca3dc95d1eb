#include "base/staging.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <cstring>
#include <random>

#include "base/error.h"
#include "base/hash.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

/// Present while the published model refers to a file inside the staging folder.
constexpr const char* referred_marker = ".referred-to";
/// Present while the old folder may lie inside the staging folder. It holds the FolderMerge.
constexpr const char* merge_record = ".merging";
/// Where the old folder goes on a file system that cannot swap names.
constexpr const char* set_aside = ".replaced";

// Flags of renameat2, which older C libraries do not name.
constexpr unsigned no_replace = 1;
constexpr unsigned exchange = 2;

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
  remove_staging_in_signal_handler();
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

/// It ends in a checksum, so that no folder of the user's is taken for one of ours.
std::string folder_name(const Path& destination, std::string_view random) {
  const std::string start = folder_prefix(destination) + std::string(random);
  return text("{}{:08x}", start, static_cast<uint32_t>(hash_text(start)));
}

Path new_folder(const Path& parent, const Path& destination) {
  while (true) {
    Path folder = parent / folder_name(destination, text("{:08x}", std::random_device()()));
    if (::mkdir(folder.c_str(), S_IRWXU) == 0) return folder;
    if (errno != EEXIST) fail_with_errno(destination, "write to its folder");
  }
}

Path lock_path(const Path& destination) {
  return fs::absolute(destination).parent_path() / (folder_prefix(destination) + "lock");
}

/// A file that exists only while it is held. The folder itself is not locked, since a caller may be holding that.
class DestinationLock {
 public:
  explicit DestinationLock(const Path& destination) : path_(lock_path(destination)) {
    // The one before us removes the file that we waited on.
    for (struct stat held{}, named{}; !file_ || ::stat(path_.c_str(), &named) != 0 || named.st_ino != held.st_ino;) {
      int descriptor = ::open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
      // It may be another user's.
      if (descriptor < 0 && errno == EACCES)
        descriptor = ::open(path_.c_str(), O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
      if (descriptor < 0) fail_with_errno(destination, "lock it");
      file_ = std::make_unique<File>(descriptor, path_);
      while (::flock(descriptor, LOCK_EX) != 0 && errno == EINTR) {
      }
      ::fstat(descriptor, &held);
    }
  }
  DestinationLock(const DestinationLock&) = delete;
  DestinationLock& operator=(const DestinationLock&) = delete;
  ~DestinationLock() { ::unlink(path_.c_str()); }

 private:
  Path path_;
  std::unique_ptr<File> file_;
};

bool is_taken(const Path& path) { return fs::exists(fs::symlink_status(path)); }

[[noreturn]] void refuse_taken(const Path& path) {
  throw FileError(path,
                  "something was saved there during this run, so nothing was written; choose another name, or "
                  "pass --overwrite");
}

bool rename_with(unsigned flags, const Path& from, const Path& to) {
  return ::syscall(SYS_renameat2, AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), flags) == 0;
}

void move_file(const Path& from, const Path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) fail_with_errno(to, "put the file in place");
}

/// Network file systems lack the flag but have links, which do not replace either.
void move_to_free_name(const Path& from, const Path& to) {
  if (rename_with(no_replace, from, to) || (errno != EEXIST && ::link(from.c_str(), to.c_str()) == 0)) return;
  if (is_taken(to)) refuse_taken(to);
  move_file(from, to);
}

/// A file that replaces another keeps its permissions.
void take_permissions(const Path& staged, const Path& replaced) {
  std::error_code ignored;
  if (const auto old = fs::symlink_status(replaced, ignored); fs::is_regular_file(old)) {
    fs::permissions(staged, old.permissions() | fs::perms::owner_read, ignored);
  }
}

/// Returns whether it did.
bool flush_unless_hurried(const std::vector<Path>& staged, bool is_hurried) {
  constexpr uint64_t quickly_flushed = 16'000'000;
  uint64_t bytes = 0;
  for (const Path& path : staged) bytes += fs::is_regular_file(path) ? fs::file_size(path) : 0;
  if (is_hurried && bytes > quickly_flushed) return false;
  for (const Path& path : staged) flush_to_disk(path);
  return true;
}

/// Goes on where a swap of folders was broken off. Returns whether the staging folder now holds only our own files.
bool finish_swap(const Path& staging, const Path& destination) {
  if (!fs::exists(staging / merge_record)) return true;
  try {
    const FolderMerge merge(File::open(staging / merge_record)->read_all());
    if (fs::exists(staging / set_aside) && !is_taken(destination)) move_file(staging / set_aside, destination);
    for (const Path& old : {staging / destination.filename(), staging / set_aside}) {
      if (merge.is_old_folder(old)) merge.dismantle(old, destination);
    }
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

void remove_abandoned(const Path& destination, bool even_if_referred_to) {
  const std::string prefix = folder_prefix(destination);
  std::error_code ignored;
  for (const Path& entry : fs::directory_iterator(fs::absolute(destination).parent_path(), ignored)) {
    const std::string name = entry.filename();
    if (!name.starts_with(prefix)) continue;
    const bool is_ours = name == folder_name(destination, name.substr(prefix.size(), 8));
    const bool was_referred_to = fs::exists(entry / referred_marker, ignored);
    if (was_referred_to ? !even_if_referred_to : !is_ours) continue;
    const int descriptor = ::open(entry.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0) continue;
    const File closer(descriptor, entry);
    if (::flock(descriptor, LOCK_EX | LOCK_NB) == 0 && finish_swap(entry, destination)) fs::remove_all(entry, ignored);
  }
}

}  // namespace

void remove_abandoned_staging(const Path& destination) {
  std::optional<DestinationLock> lock;
  std::error_code ignored;
  if (fs::exists(lock_path(destination), ignored)) lock.emplace(destination);
  remove_abandoned(destination, false);
}

void check_writable(const Path& destination) {
  Path parent = fs::absolute(destination);
  std::error_code absent;
  do {
    if (parent.filename().native().size() > NAME_MAX)
      throw FileError(destination, "cannot create: the name is too long");
    parent = parent.parent_path();
  } while (!fs::exists(fs::symlink_status(parent, absent)));
  // Permissions do not tell: root has them all, and a disk may be read-only.
  ::rmdir(new_folder(parent, destination).c_str());
}

Staging::Staging(Path destination)
    : destination_(std::move(destination)), parent_(fs::absolute(destination_).parent_path()) {
  std::error_code error;
  fs::create_directories(parent_, error);
  if (error) throw FileError(destination_, "cannot create its folder: " + error.message());
  remove_abandoned_staging(destination_);
  // Until it is locked, another run may take the new folder for an abandoned one.
  while (folder_.empty() || !fs::exists(folder_)) {
    if (descriptor_ >= 0) ::close(descriptor_);
    folder_ = new_folder(parent_, destination_);
    descriptor_ = ::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    ::flock(descriptor_, LOCK_EX);
  }
  remove_on_signal(folder_, descriptor_);
}

void remove_staging_in_signal_handler() {
  if (const int folder = doomed_descriptor.exchange(-1); folder >= 0) {
    remove_contents(folder);
    ::rmdir(doomed_folder.data());
  }
}

void Staging::spare_on_signal() const {
  if (doomed_descriptor == descriptor_) doomed_descriptor = -1;
}

Staging::~Staging() {
  spare_on_signal();
  std::error_code ignored;
  if (!must_stay_) fs::remove_all(folder_, ignored);
  ::close(descriptor_);
}

void Staging::publish(const Publishing& how, const std::optional<Companion>& companion) {
  std::vector<Path> staged{path(destination_.filename())};
  if (companion) staged.push_back(path(companion->name));
  const auto place_of = [&](const Path& file) { return destination_.parent_path() / file.filename(); };
  // The slow part comes before the lock.
  const bool is_flushed = flush_unless_hurried(staged, how.is_hurried);
  const DestinationLock lock(destination_);
  if (how.check) how.check();
  const bool replaces = std::ranges::any_of(staged, is_taken, place_of);
  for (const Path& file : replaces ? staged : std::vector<Path>{}) {
    const Path place = place_of(file);
    if (!how.overwrites && is_taken(place)) refuse_taken(place);
    if (fs::exists(place) && !fs::is_regular_file(place)) throw FileError(place, "is not a regular file");
    take_permissions(file, place);
    flush_to_disk(file);
  }
  spare_on_signal();
  if (!how.overwrites) {
    publish_fresh(companion);
  } else if (companion && is_taken(destination_) && fs::exists(parent_ / companion->name)) {
    replace_pair(*companion);
  } else {
    if (companion) move_file(path(companion->name), parent_ / companion->name);
    if (companion && replaces) flush_to_disk(parent_);
    move_file(staged[0], destination_);
  }
  if (is_flushed || replaces) flush_to_disk(parent_);
  must_stay_ = false;
  remove_abandoned(destination_, true);
}

void Staging::publish_fresh(const std::optional<Companion>& companion) const {
  if (companion) move_to_free_name(path(companion->name), destination_.parent_path() / companion->name);
  try {
    move_to_free_name(path(destination_.filename()), destination_);
  } catch (const FileError&) {
    if (companion) fs::remove(parent_ / companion->name);
    throw;
  }
}

void Staging::publish_folder(const FileGoes& goes, const Publishing& how) {
  const Path staged = path(destination_.filename());
  std::vector<Path> contents(fs::recursive_directory_iterator(staged), {});
  contents.push_back(staged);
  const bool is_flushed = flush_unless_hurried(contents, how.is_hurried);
  const DestinationLock lock(destination_);
  if (how.check) how.check();
  if (!is_taken(destination_) || (fs::is_directory(destination_) && fs::is_empty(destination_))) {
    if (is_taken(destination_)) fs::permissions(staged, fs::status(destination_).permissions() | fs::perms::owner_all);
    // No rename replaces a file, or a folder with something in it, by a folder.
    move_file(staged, destination_);
    if (is_flushed) flush_to_disk(parent_);
    return;
  }
  if (!goes) refuse_taken(destination_);
  if (!fs::is_directory(fs::symlink_status(destination_))) throw FileError(destination_, "is no longer a folder");
  if (!is_flushed) flush_unless_hurried(contents, false);
  swap_folders(FolderMerge(destination_, staged, goes));
}

void Staging::swap_folders(const FolderMerge& merge) {
  const Path staged = path(destination_.filename());
  const std::string record = merge.record();
  File::create(path(merge_record), destination_)->write(0, std::as_bytes(std::span(record)));
  flush_to_disk(path(merge_record));
  flush_to_disk(folder_);
  spare_on_signal();
  const bool is_swapped = rename_with(exchange, staged, destination_);
  // Network file systems cannot swap names.
  if (!is_swapped) move_file(destination_, path(set_aside));
  must_stay_ = true;
  if (!is_swapped) move_file(staged, destination_);
  flush_to_disk(parent_);
  merge.dismantle(is_swapped ? staged : path(set_aside), destination_);
  must_stay_ = false;
}

// Two names cannot change in one step. So the main file first becomes a bridge, which refers to the new
// companion where it is staged; then the old companion is unused and can be replaced.
void Staging::replace_pair(const Companion& companion) {
  const Path bridge = path(".bridge");
  const Path second_name = path(".companion");
  companion.write_main(bridge, folder_.filename() / companion.name);
  take_permissions(bridge, destination_);
  flush_to_disk(bridge);
  if (::link(path(companion.name).c_str(), second_name.c_str()) != 0) {
    std::error_code error;
    fs::copy_file(path(companion.name), second_name, error);
    if (error) throw FileError(parent_ / companion.name, "cannot write: " + error.message());
    flush_to_disk(second_name);
  }
  File::create(path(referred_marker), destination_);
  flush_to_disk(folder_);
  move_file(bridge, destination_);
  must_stay_ = true;
  flush_to_disk(parent_);
  move_file(second_name, parent_ / companion.name);
  flush_to_disk(parent_);
  move_file(path(destination_.filename()), destination_);
}

}  // namespace onnxsmith
