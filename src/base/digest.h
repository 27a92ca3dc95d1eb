#pragma once

#include <string>

#include "base/file.h"

namespace onnxsmith {

// 128-bit hashes in hexadecimal, for telling contents apart. They do not resist forgery.

std::string digest_of_text(std::string_view characters);

/// Reads the file on all cores.
std::string digest_of_file(const Path& path);

}  // namespace onnxsmith
