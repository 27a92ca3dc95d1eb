#pragma once

#include <map>

#include "base/file.h"

namespace onnxsmith::test {

/// Reads a file and uses what it holds. Anything but an InputError is a fault.
using Reader = void (*)(const Path&);

/// By the name of their folder in `corpus`.
const std::map<std::string, Reader>& readers();

}  // namespace onnxsmith::test
