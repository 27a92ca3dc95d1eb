#pragma once

#include <functional>
#include <string>

namespace onnxsmith {

/// Told the stage of the work and how much of that stage is done, from 0 to 1. Any thread may call it.
using Progress = std::function<void(std::string_view stage, double done)>;

inline void no_progress(std::string_view /*stage*/, double /*done*/) {}

/// For one part of a larger job.
inline Progress with_prefix(Progress whole, std::string part) {
  return [whole = std::move(whole), part = std::move(part)](std::string_view stage, double done) {
    whole(part + ": " + std::string(stage), done);
  };
}

}  // namespace onnxsmith
