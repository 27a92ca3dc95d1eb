#pragma once

#include <cstdint>

namespace onnxsmith {

/// What this process could still take, within its control group's limit.
uint64_t available_memory();
uint64_t resident_memory();
/// Gives the free pages of the heap back to the system.
void release_free_memory();
/// From now on, allocations beyond `bytes` more fail.
void limit_growth(uint64_t bytes);

}  // namespace onnxsmith
