#pragma once

#include <map>

#include "base/signature.h"
#include "base/staging.h"

namespace onnxsmith {

/// A command's output folder, which does not have its name yet. docs/files.md has the rules for what was there before.
class StagedFolder {
 public:
  struct Options {
    /// Whose files they are, such as "export".
    std::string writer;
    Publishing publishing;
    /// For a folder that holds nothing else: whether a name at its top is of the kind that this command writes.
    std::function<bool(const std::string& name)> is_own;
    /// It is a part of a result, and the rest from earlier runs stays.
    bool is_partial = false;
    /// Without --overwrite, it still replaces the files that are as this writer left them.
    bool replaces_own = false;
  };

  /// `destination` is from check_folder_destination.
  StagedFolder(const Path& destination, Options options);

  Path path() const { return staging_.path(staging_.destination().filename()); }
  /// A place for files that should vanish with this object.
  Path scratch_path(const std::string& name) const { return staging_.path(".scratch-" + name); }

  /// The name of each file in the result, and the file that it will be a copy of, if any.
  using Files = std::map<Path, Path>;
  /// Refuses now what publishing would. Returns the files in the way that may be the user's, which it sets aside.
  std::vector<Path> check_ahead(const Files& files) const;

  /// Returns warnings.
  std::vector<std::string> publish();

 private:
  Signature signature(const Path& name) const;
  /// A model that will stay in the folder and reads this data file; empty if there is none.
  Path staying_reader(const Path& name, const Files& files) const;
  /// Keeps the file under a free name, and returns a warning.
  std::string set_aside(const Path& name) const;

  Options options_;
  Staging staging_;
};

}  // namespace onnxsmith
