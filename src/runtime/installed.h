#pragma once

// What the user's Python has installed. It lists the folders of its packages in ONNXSMITH_PACKAGES.

#include "base/file.h"
#include "target/runtime_version.h"

namespace onnxsmith {

/// The library of the onnxruntime package. Empty without one, and for one that is older than both ours and `meant_for`,
/// since it might not load a result that is right.
Path installed_runtime(RuntimeVersion meant_for);

// These also look beside the package that `runtime` belongs to, and are empty if there is none.

/// The library of a plugin provider, by its short name.
Path installed_plugin(const std::string& provider, const Path& runtime);
/// OpenVINO's own C library.
Path installed_openvino(const Path& runtime);

}  // namespace onnxsmith
