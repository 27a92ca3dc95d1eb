#pragma once

#include "commands/running.h"

namespace onnxsmith {

std::string to_text(const RunResult& result);
std::string to_json(const RunResult& result);
std::string to_text(const Benchmark& result);
std::string to_json(const Benchmark& result);

}  // namespace onnxsmith
