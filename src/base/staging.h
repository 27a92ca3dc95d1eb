#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/file.h"

namespace onnxsmith {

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

  /// Moves the files into place. At every instant the destination is the whole old output or the whole new one.
  void publish(const std::optional<Companion>& companion);
  /// The same for an output that is a folder.
  void publish_folder();

 private:
  void replace_pair(const Companion& companion);
  void remove_abandoned(bool even_if_referred_to) const;
  void spare_on_signal() const;

  Path destination_;
  Path parent_;
  Path folder_;
  int descriptor_ = -1;
  bool referred_to_ = false;
};

}  // namespace onnxsmith
