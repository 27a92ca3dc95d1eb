#pragma once

#include "request/request.h"

namespace onnxsmith {

/// Downloads what the request names on the Hugging Face hub, and names those files instead. A path that exists is
/// never taken for such a name.
Request with_hub_inputs(Request request);

}  // namespace onnxsmith
