#pragma once

#include <functional>
#include <map>
#include <optional>

#include "base/system.h"
#include "io/json_file.h"

namespace onnxsmith {

/// A file and the digest of what it holds.
struct Stored {
  Path path;
  std::string digest;
};

/// By their relative names.
using Files = std::map<std::string, Stored>;

/// Results of steps by the digest of all that they depend on. Processes and machines may share one.
class Cache {
 public:
  struct Entry {
    std::string key;
    /// What the step was, and its report.
    Json record;
    Files files;
  };

  struct Listing {
    std::string key;
    std::string label;
    uint64_t bytes = 0;
    double days_unused = 0;
    bool is_damaged = false;
  };

  /// By default $ONNXSMITH_CACHE, or onnxsmith in the user's cache folder.
  explicit Cache(const Path& folder);

  const Path& folder() const { return folder_; }

  /// A file is read only if it has changed since it was last asked about.
  std::string digest(const Path& path) const;
  void forget_digest(const Path& path) const;
  /// A file, or all that a folder holds.
  Files files_at(const Path& path) const;

  bool has(const std::string& key) const;
  /// Empty when the entry is absent or damaged.
  std::optional<Entry> find(const std::string& key) const;
  /// Has `make` fill a folder and return the record, unless another process has done so meanwhile.
  Entry find_or_make(const std::string& key, const std::function<Json(const Path&)>& make) const;
  void discard(const std::string& key) const;

  /// A small note under a name, to tell later what has changed. Null when there is none.
  Json recall(const std::string& name) const;
  void remember(const std::string& name, const Json& note) const;

  FileLock lock(const std::string& name) const { return lock_file(root_ / "locks" / name, LockMode::Exclusive); }
  /// Keeps `prune` away for as long as the lock lives.
  FileLock use() const;
  /// The most recently used first. With `checks`, damage is looked for.
  std::vector<Listing> list(bool checks) const;
  /// Removes what is damaged, unfinished, unused for `days`, or beyond `bytes`, and returns the entries among that.
  std::vector<Listing> prune(double days, uint64_t bytes) const;

 private:
  Path entry_folder(const std::string& key) const { return root_ / "entries" / key; }
  std::optional<Entry> read(const std::string& key) const;

  Path folder_;
  Path root_;
};

}  // namespace onnxsmith
