#pragma once

#include <cstdint>

namespace onnxsmith {

/// What this process could still take, within its control group's limit.
uint64_t available_memory();
uint64_t resident_memory();
/// From now on large blocks are mapped by themselves, so that freeing them leaves no holes in the heap.
void map_large_blocks();

/// From now on freed memory is used again while the process holds less than `bytes`. Getting fresh pages for each
/// tensor takes longer than computing it.
void reuse_freed_memory(uint64_t bytes);

/// Keeps a loop whose rounds need equal memory from growing. The few bytes that a round keeps pin holes of a large
/// tensor's size in the heap, and releasing those after every round would spend a third of the time on page faults.
class HeapTrimmer {
 public:
  HeapTrimmer();
  void end_round();

 private:
  /// Resident after the first round since the last release; zero before it.
  uint64_t needed_ = 0;
};

/// From now on, allocations beyond `bytes` more fail.
void limit_growth(uint64_t bytes);

}  // namespace onnxsmith
