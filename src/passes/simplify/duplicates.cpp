#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "base/hash.h"
#include "ops/schema.h"
#include "passes/simplify/rule_sets.h"

namespace onnxsmith {
namespace {

bool same_attribute(const Attribute& a, const Attribute* b) {
  const auto bits = [](float x) { return std::bit_cast<uint32_t>(x); };
  return b && a.type == b->type && a.ints == b->ints && a.strings == b->strings && a.sparse.empty() &&
         std::ranges::equal(a.floats, b->floats, {}, bits, bits) &&
         std::ranges::equal(a.tensors, b->tensors, {}, &NamedTensor::tensor, &NamedTensor::tensor);
}

bool computes_the_same(const Node& a, const Node& b) {
  const auto is_present = [](const Value* value) { return value != nullptr; };
  const bool commutes = a.is("Add") || a.is("Mul");
  return &a.graph() == &b.graph() && a.kind() == b.kind() && a.attributes.size() == b.attributes.size() &&
         (a.inputs() == b.inputs() || (commutes && a.inputs() == Values{b.input(1), b.input(0)})) &&
         std::ranges::equal(a.outputs(), b.outputs(), {}, is_present, is_present) &&
         std::ranges::all_of(a.attributes,
                             [&](const Attribute& each) { return same_attribute(each, b.attribute(each.name)); });
}

uint64_t fingerprint(const Node& node) {
  const bool commutes = node.is("Add") || node.is("Mul");
  uint64_t hash = hash_text(node.kind(), std::hash<const Graph*>{}(&node.graph()));
  uint64_t position = 0;
  for (const Value* input : node.inputs())
    hash += hash_mix(commutes ? 1 : ++position, std::hash<const Value*>{}(input));
  for (const Attribute& each : node.attributes) {
    hash += hash_bytes(std::as_bytes(std::span(each.ints)), hash_bytes(std::as_bytes(std::span(each.floats))));
  }
  return hash;
}

class SeenNodes {
 public:
  void clear() { nodes_.clear(); }

  bool merge(Node& node, Rewriter& rewriter) {
    // Compilers for quantized models expect each consumer to have a DequantizeLinear of its own.
    if (node.is("DequantizeLinear") || !is_pure(node, rewriter.model().opsets)) return false;
    // Sharing a sequence between two outputs would need an Identity, which old opsets lack for them.
    if (node.output() && !node.output()->facts.other_type.empty() && node.output()->is_output()) return false;
    const uint64_t hash = fingerprint(node);
    for (auto [entry, end] = nodes_.equal_range(hash); entry != end;) {
      const Node& earlier = *entry->second;
      entry = earlier.is_erased() ? nodes_.erase(entry) : std::next(entry);
      if (&earlier == &node) return false;
      if (!earlier.is_erased() && computes_the_same(earlier, node)) return rewriter.replace(node, earlier.outputs());
    }
    nodes_.emplace(hash, &node);
    return false;
  }

 private:
  std::unordered_multimap<uint64_t, const Node*> nodes_;
};

/// Splits each group by a hash of the tensors' first bytes, and drops those left alone.
std::vector<Values> refine(const std::vector<Values>& groups, uint64_t most_bytes) {
  std::vector<Values> refined;
  for (const Values& group : groups) {
    std::map<uint64_t, Values> by_hash;
    for (Value* value : group) by_hash[value->constant()->hash(most_bytes)].push_back(value);
    for (auto& [hash, same] : by_hash) {
      if (same.size() > 1) refined.push_back(std::move(same));
    }
  }
  return refined;
}

void merge_weights(const Values& group, Rewriter& rewriter) {
  Graph& main = *rewriter.model().graph;
  const Tensor tensor = *group[0]->constant();
  Value* kept = group[0];
  for (Value* duplicate : std::span(group).subspan(1)) {
    if (*duplicate->constant() != tensor) continue;
    rewriter.edit(merge_weights_rule, Exactness::Exact, main.sink(), [&] {
      // Weights that two subgraphs share move to where both can see them.
      if (&kept->graph() != &main && &kept->graph() != &duplicate->graph()) {
        Value* hoisted = main.add_constant(tensor);
        rewriter.replace(std::exchange(kept, hoisted), hoisted);
      }
      return rewriter.replace(duplicate, kept);
    });
  }
}

}  // namespace

void merge_duplicate_weights(Rewriter& rewriter) {
  if (!rewriter.is_enabled(merge_weights_rule)) return;
  Values large;
  for_each_graph(*rewriter.model().graph, [&](Graph& graph) {
    for (Value* value : graph.initializers()) {
      if (!value->constant() || value->uses().empty()) continue;
      if (value->constant()->byte_size() > Rewriter::largest_shared) {
        large.push_back(value);
      } else if (Value* first = rewriter.share(value); first != value) {
        rewriter.edit(merge_weights_rule, Exactness::Exact, graph.sink(),
                      [&] { return rewriter.replace(value, first); });
      }
    }
  });
  // Nearly all weights differ in their sizes or first bytes, so almost nothing is read.
  constexpr uint64_t first_bytes = 4096;
  for (const Values& group : refine(refine(refine({large}, 0), first_bytes), UINT64_MAX))
    merge_weights(group, rewriter);
}

Rules duplicate_rules() {
  const auto seen = std::make_shared<SeenNodes>();
  return {{"merge-duplicate-nodes",
           {},
           Exactness::Exact,
           [seen](Node& node, Rewriter& rewriter) { return seen->merge(node, rewriter); },
           [seen] { seen->clear(); }}};
}

}  // namespace onnxsmith
