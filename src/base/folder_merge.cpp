#include "base/folder_merge.h"

#include <sys/stat.h>
#include <unistd.h>

#include <ranges>

#include "base/error.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

/// All zeros for a file that is not there.
struct stat status_of(const Path& path) {
  struct stat status{};
  ::lstat(path.c_str(), &status);
  return status;
}

std::string identity(const struct stat& status, const Path& name) {
  return text("{} {}", status.st_ino, name.native());
}

/// Read in full first, since the callers change the folder.
std::vector<Path> names_in(const Path& folder) {
  std::vector<Path> names;
  for (const Path& entry : fs::directory_iterator(folder)) names.push_back(entry.filename());
  return names;
}

}  // namespace

FolderMerge::FolderMerge(const Path& old, const Path& staged, const FileGoes& goes) { merge(old, staged, "", goes); }

FolderMerge::FolderMerge(std::string_view record) {
  for (const auto entry : std::views::split(record, '\0')) seen_.emplace(std::string_view(entry));
}

std::string FolderMerge::record() const { return join({seen_.begin(), seen_.end()}, std::string(1, '\0')); }

bool FolderMerge::has_seen(const Path& old, const Path& name) const {
  return seen_.contains(identity(status_of(old / name), name));
}

void FolderMerge::merge(const Path& old, const Path& staged, const Path& inner, const FileGoes& goes) {
  const struct stat folder = status_of(old / inner);
  seen_.insert(identity(folder, inner));
  const bool is_added = fs::create_directory(staged / inner);
  bool has_lost_files = false;
  for (const Path& entry : names_in(old / inner)) {
    const Path name = inner / entry;
    const struct stat status = status_of(old / name);
    const fs::file_status ours = fs::symlink_status(staged / name);
    if (S_ISDIR(status.st_mode)) {
      if (fs::exists(ours) && !fs::is_directory(ours))
        throw FileError(old / name, "is a folder, and the result has a file of that name; move it away");
      if (status.st_dev != folder.st_dev)
        throw FileError(old / name, "is another file system, which cannot be carried over; choose another output");
      merge(old, staged, name, goes);
      has_lost_files = has_lost_files || !fs::exists(staged / name);
    } else if (goes(name, fs::exists(ours) && !fs::is_directory(ours))) {
      if (S_ISREG(status.st_mode) && fs::is_regular_file(ours))
        ::chmod((staged / name).c_str(), status.st_mode | S_IRUSR);
      has_lost_files = true;
      seen_.insert(identity(status, name));
    } else if (fs::exists(ours)) {
      throw FileError(old / name, text("is a {}, and the result has a folder of that name; move it away",
                                       S_ISLNK(status.st_mode) ? "link" : "file"));
    } else if (::link((old / name).c_str(), (staged / name).c_str()) == 0) {
      seen_.insert(identity(status, name));
    } else if (folder.st_uid != ::geteuid() && ::access((old / inner).c_str(), W_OK) != 0) {
      throw FileError(old / name, "is another user's, and cannot be carried over; choose another output");
    }
  }
  if (is_added && has_lost_files && ::rmdir((staged / inner).c_str()) == 0) return;
  // Only root may keep another's ownership.
  std::ignore = ::chown((staged / inner).c_str(), folder.st_uid, folder.st_gid);
  ::chmod((staged / inner).c_str(), folder.st_mode | S_IRWXU);
  flush_to_disk(staged / inner);
}

void FolderMerge::dismantle(const Path& old, const Path& fresh, const Path& inner) const {
  std::error_code not_the_owner;
  fs::permissions(old / inner, fs::perms::owner_all, fs::perm_options::add, not_the_owner);
  for (const Path& entry : names_in(old / inner)) {
    const Path name = inner / entry;
    if (!has_seen(old, name)) {
      fs::create_directories(fresh / inner);
      fs::rename(old / name, fresh / name);
    } else if (fs::is_directory(fs::symlink_status(old / name))) {
      dismantle(old, fresh, name);
    } else {
      fs::remove(old / name, not_the_owner);
    }
  }
  fs::remove(old / inner, not_the_owner);
}

}  // namespace onnxsmith
