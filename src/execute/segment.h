#pragma once

#include "ir/model.h"
#include "runtime/runtime.h"

namespace onnxsmith {

/// Some consecutive nodes of a graph, loaded as a model of their own with their weights.
class Segment {
 public:
  using Lookup = std::function<Tensor(const Value&)>;

  /// `results` are outputs of the nodes. `example` gives what they read in one of the runs. The runtime optimizes
  /// only around weights that it takes for constants, which those up to `largest_constant` bytes become.
  Segment(Runtime& runtime, const Model& whole, std::span<const Node* const> nodes, const Values& results,
          const Lookup& example, Session::Level level, uint64_t largest_constant);

  /// One for each result.
  std::vector<Output> run(const Lookup& tensor_of) const;

 private:
  /// What varies from run to run, by its name in the segment.
  std::vector<std::pair<std::string, const Value*>> inputs_;
  std::optional<Session> session_;
};

}  // namespace onnxsmith
