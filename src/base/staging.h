#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/folder_merge.h"

namespace onnxsmith {

struct Publishing {
  bool overwrites = false;
  /// A large output that replaces nothing is then not flushed to disk, which takes longer than writing it.
  bool is_hurried = false;
  /// Runs under the destination's lock, and may throw.
  std::function<void()> check;
};

/// Removes the outermost live Staging, unless it is being published.
void remove_staging_in_signal_handler();

/// A hidden folder beside an output, where its files are written and checked before they get their names.
/// It is removed on destruction and on SIGINT, SIGTERM and SIGHUP; after SIGKILL the next run removes it.
class Staging {
 public:
  explicit Staging(Path destination);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  /// Where to write the file that will be published as `name`, or a file that is only needed meanwhile.
  Path path(const std::string& name) const { return folder_ / name; }
  const Path& destination() const { return destination_; }

  /// A second file, which the main one refers to by name.
  struct Companion {
    std::string name;
    /// Writes the main file anew at `path`, referring to the companion as `location`.
    std::function<void(const Path& path, const std::string& location)> write_main;
  };

  /// Moves the files into place, under a lock that other runs respect. At every instant the destination is the whole
  /// old output or the whole new one.
  void publish(const Publishing& how, const std::optional<Companion>& companion = std::nullopt);
  /// The same for an output that is a folder. Without `goes`, the destination must be absent or empty.
  void publish_folder(const FileGoes& goes = {}, const Publishing& how = {});

 private:
  void publish_fresh(const std::optional<Companion>& companion) const;
  void replace_pair(const Companion& companion);
  void swap_folders(const FolderMerge& merge);
  void spare_on_signal() const;

  Path destination_;
  Path parent_;
  Path folder_;
  int descriptor_ = -1;
  /// The output refers to a file in here, or the old folder lies here.
  bool must_stay_ = false;
};

/// Clears up after runs for this destination that were killed.
void remove_abandoned_staging(const Path& destination);

/// Refuses a path at which no file could be made. Leaves nothing behind.
void check_writable(const Path& destination);

}  // namespace onnxsmith
