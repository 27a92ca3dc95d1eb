#pragma once

#include <functional>
#include <string_view>

namespace onnxsmith {

/// Told the stage of the work and how much of that stage is done, from 0 to 1. Any thread may call it.
using Progress = std::function<void(std::string_view stage, double done)>;

inline void no_progress(std::string_view /*stage*/, double /*done*/) {}

}  // namespace onnxsmith
