#pragma once

#include <unordered_map>
#include <unordered_set>

#include "ir/model.h"
#include "runtime/runtime.h"

namespace onnxsmith {

/// An omitted input is empty.
using Operands = std::vector<std::optional<Tensor>>;
/// Sees what a node has computed for one set of feeds, and may change it.
using Steering = std::function<void(size_t set, const Node&, const Operands&, std::vector<Tensor>& results)>;

/// Values to be shown as they are computed: inside an If when it takes their branch, inside a Loop on its first trips.
struct Watch {
  /// Each with the bytes that the watcher holds for it until it is done.
  std::unordered_map<const Value*, uint64_t> values;
  std::function<void(const Value&, const Tensor&)> see;
  /// Told when a value will not be seen again.
  std::function<void(const Value&)> done;
  bool discards_outputs = false;
  std::unordered_set<const Node*> steered;
  Steering steer;
};

using Runs = std::vector<std::vector<Output>>;

/// Runs an inferred model a few nodes at a time, so that the weights and results of one step take about `budget`
/// bytes. Each step serves all sets of feeds, so weights are read once; large results that wait go to disk.
Runs run_in_segments(Runtime& runtime, const Model& model, std::span<const Feeds> feeds, uint64_t budget,
                     const Watch& watch = {}, Session::Level level = Session::Level::Unoptimized);

}  // namespace onnxsmith
