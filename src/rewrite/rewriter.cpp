#include "rewrite/rewriter.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "base/hash.h"
#include "ops/private_ops.h"
#include "ops/schema.h"

namespace onnxsmith {
namespace {

/// A node without outputs exists for an effect that we do not know.
bool is_dead(const Node& node) {
  const auto is_unused = [](const Value* output) { return !output || output->uses().empty(); };
  return !node.is_erased() && !node.outputs().empty() && std::ranges::all_of(node.outputs(), is_unused);
}

uint64_t key_of(const Graph& graph, const Tensor& tensor) {
  return hash_mix(tensor.hash(), std::hash<const Graph*>{}(&graph));
}

}  // namespace

bool can_stand_for(const Facts& a, const Facts& b) {
  if (is_known(a.type) && is_known(b.type) && a.type != b.type) return false;
  const auto left = a.static_shape();
  const auto right = b.static_shape();
  return !left || !right || left == right;
}

void Rewriter::infer_new(Node& node) {
  for (Graph* subgraph : node.subgraphs()) {
    inference_.enter(*subgraph);
    for (Node& inner : *subgraph) infer_new(inner);
    inference_.leave();
  }
  inference_.update(node);
}

Rewriter::Rewriter(const Rewriter& other, Model& copy, Inference& inference, const Places& places)
    : model_(copy),
      inference_(inference),
      disabled_(other.disabled_),
      limit_(other.limit_),
      log_(other.log_),
      assumptions_(other.assumptions_) {
  for (const auto& [hash, constant] : other.shared_constants_) {
    if (places.of(constant)) shared_constants_.emplace(hash, places.of(constant));
  }
}

Node& Rewriter::emit_node(std::string kind, Values inputs, Attributes attributes, size_t output_count) {
  while (!inputs.empty() && inputs.back() == nullptr) inputs.pop_back();
  Node& node = position_->graph().insert(*position_, std::move(kind), inputs, output_count);
  node.attributes = std::move(attributes);
  adopt(node);
  return node;
}

void Rewriter::adopt(Node& node) {
  const auto import_domain = [&](const Node& each) {
    const std::string_view domain = domain_of(each.kind());
    if (domain != op::private_domain && model_.opsets.version(domain) == 0)
      model_.opsets.set(domain, domain.empty() ? opset_of_ir_version(model_.ir_version) : 1);
  };
  import_domain(node);
  for (Graph* subgraph : node.subgraphs()) for_each_node(*subgraph, import_domain);
  infer_new(node);
  added_.push_back(&node);
}

Value* Rewriter::find_shared(const Graph& graph, const Tensor& tensor, uint64_t hash) const {
  for (auto [entry, end] = shared_constants_.equal_range(hash); entry != end; ++entry) {
    Value* known = entry->second;
    if (&known->graph() == &graph && known->constant() && *known->constant() == tensor) return known;
  }
  return nullptr;
}

Value* Rewriter::share(Value* small_constant) {
  const uint64_t hash = key_of(small_constant->graph(), *small_constant->constant());
  if (Value* known = find_shared(small_constant->graph(), *small_constant->constant(), hash)) return known;
  return shared_constants_.emplace(hash, small_constant)->second;
}

Value* Rewriter::constant(const Tensor& tensor) {
  Graph& graph = position_->graph();
  if (tensor.byte_size() > largest_shared) return graph.add_constant(tensor);
  const Tensor small = tensor.loaded();
  const uint64_t hash = key_of(graph, small);
  if (Value* known = find_shared(graph, small, hash)) return known;
  return shared_constants_.emplace(hash, graph.add_constant(small))->second;
}

Values Rewriter::splice(const Graph& source, GraphCopier& copier) {
  const Values outputs = copier.copy_before(source, *position_);
  for (const auto& [original, copy] : copier.values) {
    if (copy && copy->constant() && !copy->facts.shape) copy->facts = facts_of(*copy->constant());
  }
  for (Node* node : copier.nodes) {
    infer_new(*node);
    added_.push_back(node);
  }
  return outputs;
}

bool Rewriter::replace(Value* old, Value* replacement) {
  ensure(replacement != nullptr, "a value is replaced by nothing");
  // Branches that never run, and models that cannot run, may hold facts that contradict each other.
  const bool is_trusted = inference_.contradiction().empty() && old->graph().owner() == nullptr;
  if (is_trusted && !can_stand_for(old->facts, replacement->facts)) {
    throw std::logic_error(text("a rule changes the type or shape of '{}'", old->name));
  }
  if (replacement->name.empty()) {
    replacement->name = old->name;
    if (replacement->producer()) replacement->declaration = old->declaration;
  }
  Node* heir = replacement->producer();
  if (heir && old->producer() && heir->name.empty() && std::ranges::contains(added_, heir)) {
    heir->name = old->producer()->name;
    heir->extras = old->producer()->extras;
  }
  old->replace_uses_with(replacement);
  if (old->producer()) maybe_dead_.push_back(old->producer());
  return true;
}

bool Rewriter::replace(Node& node, const Values& replacements) {
  for (size_t i = 0; i < node.outputs().size(); ++i) {
    if (node.output(i) && !node.output(i)->uses().empty()) replace(node.output(i), replacements.at(i));
  }
  maybe_dead_.push_back(&node);
  return true;
}

bool Rewriter::set_input(Node& node, size_t index, Value* value) {
  if (node.input(index) && node.input(index)->producer()) maybe_dead_.push_back(node.input(index)->producer());
  node.set_input(index, value);
  rewired_.push_back(&node);
  return true;
}

bool Rewriter::remove_if_dead(Node& node) {
  if (is_dead(node)) maybe_dead_.push_back(&node);
  return is_dead(node);
}

std::optional<std::vector<Node*>> Rewriter::finish_edit(bool changed, std::string_view rule, Exactness exactness,
                                                        const Node& root) {
  if (!changed && added_.empty()) return std::nullopt;
  Edit record{std::string(rule), exactness, &root == &root.graph().sink() ? "initializers" : root.describe()};
  maybe_dead_.append_range(added_);
  const std::unordered_set<const Node*> fresh(added_.begin(), added_.end());
  uint64_t lineage = 0;
  while (!maybe_dead_.empty()) {
    Node& node = *maybe_dead_.back();
    maybe_dead_.pop_back();
    if (!is_dead(node)) continue;
    for (const Value* input : dependencies(node)) {
      if (input->producer()) maybe_dead_.push_back(input->producer());
    }
    if (!fresh.contains(&node)) {
      lineage |= node.lineage;
      record.removed.push_back(node.kind());
      const std::string& name = node.name.empty() && node.output() ? node.output()->name : node.name;
      record.removed_names.push_back(name.empty() ? std::string(op_type_of(node.kind())) : name);
    }
    node.graph().erase(node);
  }
  std::vector<Node*> added = std::exchange(added_, {});
  const std::vector<Node*> rewired = std::exchange(rewired_, {});
  if (!changed) return std::nullopt;
  for (Node* node : added) node->lineage |= lineage;
  for (Node* node : rewired) node->lineage |= lineage;
  std::erase_if(added, [](const Node* node) { return node->is_erased(); });
  for (const Node* node : added) record.added.push_back(node->kind());
  log_.push_back(std::move(record));
  return added;
}

}  // namespace onnxsmith
