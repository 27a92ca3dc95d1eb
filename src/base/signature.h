#pragma once

// Which files a command wrote into a folder, kept in an extended attribute of each: a list among the files would be
// uploaded and committed with them. A file system without attributes, or a copy, only makes a file look like the
// user's.

#include "base/file.h"

namespace onnxsmith {

/// `name` is its path within the output folder.
void sign_file(const Path& file, std::string_view writer, const Path& name);

enum class Signature : uint8_t {
  /// Or another writer's, or one for another name.
  None,
  Edited,
  Intact
};

Signature signature_of(const Path& file, std::string_view writer, const Path& name);

}  // namespace onnxsmith
