#pragma once

#include "ir/model.h"
#include "runtime/runtime.h"

namespace onnxsmith {

/// A sequence, a map or an optional that the caller feeds.
inline bool is_container_input(const Value& value) {
  return value.is_input() && !value.graph().owner() && !value.facts.other_type.empty();
}
/// The feeds that make up such an input, by what follows its name.
Feeds parts_in(const Feeds& feeds, const std::string& input);

/// Some consecutive nodes of a graph, loaded as a model of their own with their weights.
class Segment {
 public:
  using Lookup = std::function<Tensor(const Value&)>;

  /// `results` are outputs of the nodes. `example` gives what they read in one of the runs. The runtime optimizes
  /// only around weights that it takes for constants, which those up to `largest_constant` bytes become.
  Segment(Runtime& runtime, const Model& whole, std::span<const Node* const> nodes, const Values& results,
          const Lookup& example, Session::Level level, uint64_t largest_constant);

  /// One for each result. `given` is what the whole model is fed.
  std::vector<Output> run(const Lookup& tensor_of, const Feeds& given) const;

 private:
  /// What varies from run to run, by its name in the segment.
  std::vector<std::pair<std::string, const Value*>> inputs_;
  std::optional<Session> session_;
};

}  // namespace onnxsmith
