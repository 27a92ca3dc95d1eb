#pragma once

// A stranger's model may come with links to any file of the user's, which must not get into an output.

#include <climits>

#include "base/file.h"

namespace onnxsmith {

/// Whether `path` ends up outside `folder`, or in its .git. Not so for the blobs of a Hugging Face snapshot.
bool leads_outside(const Path& path, const Path& folder);

/// Refuses a file of the model in `folder` that does, or a folder that holds one under a name that is not hidden.
/// With a `depth` of 1 only the files directly in `path` count.
void refuse_outside_links(const Path& path, const Path& folder, int depth = INT_MAX);

}  // namespace onnxsmith
