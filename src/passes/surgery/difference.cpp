#include "passes/surgery/difference.h"

#include <algorithm>
#include <map>

#include "base/hash.h"
#include "io/onnx_encoder.h"

namespace onnxsmith {
namespace {

/// Gives each value a hash of all that it is computed from.
class Lineage {
 public:
  explicit Lineage(Graph& graph) {
    for (const Value* input : graph.inputs()) hashes_[input] = hash_text(input->name);
    trace(graph);
    Values values = graph.inputs();
    values.append_range(graph.initializers());
    for (const Node& node : graph) values.append_range(node.outputs());
    for (Value* value : values) {
      if (value == nullptr) continue;
      by_name[value->name] = value;
      // Twins would be two inputs of one piece, and one input of the other.
      Value* first = by_hash.emplace(of(value), value).first->second;
      if (first != value && !value->constant()) twins.emplace_back(value, first);
    }
  }

  uint64_t of(const Value* value) {
    if (value == nullptr) return 0;
    if (value->constant() && !hashes_.contains(value)) hashes_[value] = value->constant()->hash();
    return hashes_[value];
  }

  std::map<std::string, Value*> by_name;
  std::unordered_map<uint64_t, Value*> by_hash;
  std::vector<std::pair<Value*, Value*>> twins;

 private:
  void trace(const Graph& graph) {
    for (const Node& node : graph) {
      uint64_t hash = hash_text(node.kind() + encode_signature(node), node.draw);
      for (const Value* input : node.inputs()) hash = hash_mix(hash, of(input));
      for (const Graph* inner : node.subgraphs()) {
        for (const Value* input : inner->inputs()) hashes_[input] = hash = hash_mix(hash, 1);
        trace(*inner);
        for (const Value* output : inner->outputs()) hash = hash_mix(hash, of(output));
      }
      for (const Value* output : node.outputs()) hashes_[output] = hash = hash_mix(hash, 2);
    }
  }

  std::unordered_map<const Value*, uint64_t> hashes_;
};

}  // namespace

std::optional<DifferingPieces> cut_out_difference(Model& before, Model& after,
                                                  const std::function<bool(const std::string&)>& is_trusted) {
  Lineage old(*before.graph);
  Lineage fresh(*after.graph);
  Values old_outputs;
  Values new_outputs;
  ValueSet beyond;
  Values candidates = after.graph->initializers();
  for (const Node& node : *after.graph) candidates.append_range(node.outputs());
  for (Value* value : candidates) {
    if (value == nullptr) continue;
    const auto is_beyond = [&](const Value* input) { return beyond.contains(input); };
    if (value->producer() && std::ranges::any_of(dependencies(*value->producer()), is_beyond)) {
      beyond.insert(value);
    } else if (Value* namesake =
                   old.by_name.contains(value->name) && is_trusted(value->name) ? old.by_name[value->name] : nullptr;
               namesake && old.of(namesake) != fresh.of(value) && !value->is_input()) {
      beyond.insert(value);
      old_outputs.push_back(namesake);
      new_outputs.push_back(value);
    }
  }
  if (new_outputs.empty()) return std::nullopt;

  std::vector<uint64_t> shared;
  const auto find_shared = [&](Lineage& own, const Lineage& other, const Values& outputs) {
    for (const auto& [twin, first] : own.twins) twin->replace_uses_with(first);
    ancestors_of(outputs, [&](const Value* value) {
      const bool is_shared = !std::ranges::contains(outputs, value) && other.by_hash.contains(own.of(value));
      if (is_shared && !std::ranges::contains(shared, own.of(value))) shared.push_back(own.of(value));
      return is_shared;
    });
  };
  find_shared(old, fresh, old_outputs);
  find_shared(fresh, old, new_outputs);
  Values old_inputs;
  Values new_inputs;
  for (const uint64_t hash : shared) {
    if (old.by_hash[hash]->constant()) continue;
    old_inputs.push_back(old.by_hash[hash]);
    new_inputs.emplace_back(fresh.by_hash[hash])->name = old_inputs.back()->name;
  }
  return DifferingPieces{extract_piece(before, old_inputs, old_outputs), extract_piece(after, new_inputs, new_outputs)};
}

}  // namespace onnxsmith
