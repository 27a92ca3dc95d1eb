#pragma once

#include <functional>
#include <set>
#include <string>

#include "base/file.h"

namespace onnxsmith {

/// Whether a file of an old folder goes, by its path in there. One that the new folder has too cannot stay: for that,
/// it returns true or throws.
using FileGoes = std::function<bool(const Path& name, bool is_replaced)>;

/// Lets a new folder take an old one's name in one step, with all that is to stay still at its path.
class FolderMerge {
 public:
  /// Links what stays into `staged`. Changes nothing in `old`.
  FolderMerge(const Path& old, const Path& staged, const FileGoes& goes);
  /// From the record of a process that did not get to `dismantle`.
  explicit FolderMerge(std::string_view record);

  std::string record() const;
  bool is_old_folder(const Path& folder) const { return has_seen(folder, ""); }

  /// After the swap, removes the old folder. What was saved there meanwhile, or could not be linked, moves to `fresh`.
  void dismantle(const Path& old, const Path& fresh, const Path& inner = "") const;

 private:
  void merge(const Path& old, const Path& staged, const Path& inner, const FileGoes& goes);
  bool has_seen(const Path& old, const Path& name) const;

  /// The inode and name of each folder, and of each file that goes or has been linked.
  std::set<std::string> seen_;
};

}  // namespace onnxsmith
