#pragma once

#include "base/file.h"

namespace onnxsmith {

/// An absolute path without links or a slash at its end.
Path real_folder(const Path& path);

/// For two real paths.
bool is_within(const Path& path, const Path& folder);

/// Whether a name that a file gives, put after a folder, names something in that folder. Links are not looked at.
bool stays_inside(const Path& name);

}  // namespace onnxsmith
