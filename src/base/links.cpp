#include "base/links.h"

#include <set>

#include "base/error.h"
#include "base/paths.h"

namespace onnxsmith {
namespace {

namespace fs = std::filesystem;

/// The cache has REPOSITORY/snapshots/REVISION, with links into REPOSITORY/blobs, or on into a store that its
/// repositories share. Only the path above `folder` is looked at, since a stranger chooses all that is below.
bool is_blob_of_snapshot(const Path& real, const Path& folder) {
  for (Path revision = folder; revision.has_relative_path(); revision = revision.parent_path()) {
    if (revision.parent_path().filename() != "snapshots") continue;
    const Path repository = revision.parent_path().parent_path();
    if (real.parent_path() == repository / "blobs") return true;
    if (repository.filename().string().contains("--") && is_within(real, repository.parent_path() / "blobs"))
      return true;
  }
  return false;
}

/// A clone's settings may hold a password. git-annex keeps large files there, though.
bool is_in_git(const Path& inner) {
  const std::string name = "/" + inner.string() + "/";
  return name.contains("/.git/") && !name.contains("/.git/annex/objects/");
}

void refuse_within(const Path& path, const Path& folder, int depth, std::set<Path>& visited) {
  std::error_code unreadable;
  const bool is_folder = fs::is_directory(path, unreadable);
  if (is_folder && depth == 0) return;
  if (leads_outside(path, folder))
    throw FileError(path, text("links to {}, outside the model's files; put a copy in its place, or remove the link",
                               fs::canonical(path).string()));
  if (!is_folder || !visited.insert(fs::canonical(path)).second) return;
  for (const Path& entry : fs::directory_iterator(path, unreadable)) {
    if (!entry.filename().string().starts_with('.')) refuse_within(entry, folder, depth - 1, visited);
  }
}

}  // namespace

bool leads_outside(const Path& path, const Path& folder) {
  std::error_code missing;
  const Path real = fs::canonical(path, missing);
  if (missing) return false;
  const Path root = real_folder(folder.empty() ? "." : folder);
  return is_within(real, root) ? is_in_git(real.lexically_relative(root)) : !is_blob_of_snapshot(real, root);
}

void refuse_outside_links(const Path& path, const Path& folder, int depth) {
  std::set<Path> visited;
  refuse_within(path, folder, depth, visited);
}

}  // namespace onnxsmith
