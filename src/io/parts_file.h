#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace onnxsmith {

/// What parts.json holds: models that run in turn. Each takes its inputs by name from those of the whole and from
/// the outputs of earlier parts.
struct Parts {
  struct Part {
    /// Relative to the folder of parts.json.
    Path file;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    /// "npu" or "cpu", where it is meant for one. Only written.
    std::string device;
  };

  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Part> parts;
};

inline constexpr const char* parts_file_name = "parts.json";

/// The parts file that a path names or, as a folder, holds; empty for anything else.
Path parts_file_at(const Path& path);

Parts read_parts(const Path& path);
void write_parts(const Parts& parts, const Path& path);

}  // namespace onnxsmith
