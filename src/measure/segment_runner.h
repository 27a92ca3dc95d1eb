#pragma once

#include <unordered_set>

#include "ir/model.h"
#include "runtime/engine.h"

namespace onnxsmith {

/// Values to be shown as they are computed: inside an If when it takes their branch, inside a Loop on its first trips.
struct Watch {
  std::unordered_set<const Value*> values;
  std::function<void(const Value&, const Tensor&)> see;
};

/// Runs an inferred model a few nodes at a time, so that the weights and results of one step take about `budget`
/// bytes. Weights are read as they are needed, and large results that wait for a later step go to disk.
std::vector<Output> run_in_segments(Engine& engine, const Model& model, const Feeds& feeds, uint64_t budget,
                                    const Watch& watch = {});

}  // namespace onnxsmith
