#include "ir/graph.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"

namespace onnxsmith {

Node* Value::made_by(std::string_view kind) const { return producer_ && producer_->is(kind) ? producer_ : nullptr; }

Node* Value::only_reader() const {
  if (uses_.empty()) return nullptr;
  Node* reader = uses_[0].node;
  const bool alone = std::ranges::all_of(uses_, [&](Use use) { return use.node == reader; });
  return alone && &reader->graph() == graph_ && reader != &graph_->sink() ? reader : nullptr;
}

bool Value::is_output() const {
  return std::ranges::any_of(uses_, [](Use use) { return use.node == &use.node->graph().sink(); });
}

void Value::replace_uses_with(Value* replacement) {
  ensure(replacement != this, "a value replaces itself");
  while (!uses_.empty()) uses_.back().node->set_input(uses_.back().index, replacement);
}

std::string make_kind(std::string_view domain, std::string_view op_type) {
  const bool standard = domain.empty() || domain == "ai.onnx";
  if (standard && !op_type.contains("::")) return std::string(op_type);
  return text("{}::{}", standard ? "" : domain, op_type);
}

std::string_view domain_of(std::string_view kind) { return kind.contains("::") ? kind.substr(0, kind.find("::")) : ""; }
std::string_view op_type_of(std::string_view kind) {
  return kind.contains("::") ? kind.substr(kind.find("::") + 2) : kind;
}

bool Node::has_used_extra_outputs() const {
  return outputs_.size() > 1 && std::any_of(outputs_.begin() + 1, outputs_.end(),
                                            [](Value* value) { return value && !value->uses().empty(); });
}

void Node::set_input(size_t index, Value* value) {
  if (index >= inputs_.size()) {
    inputs_.resize(index + 1);
    use_slots_.resize(index + 1);
  }
  if (Value* old = inputs_[index]) {
    const Use moved = old->uses_[use_slots_[index]] = old->uses_.back();
    moved.node->use_slots_[moved.index] = use_slots_[index];
    old->uses_.pop_back();
  }
  inputs_[index] = value;
  needs_inference = true;
  if (value == nullptr) return;
  use_slots_[index] = value->uses_.size();
  value->uses_.push_back({this, index});
}

Value* Node::add_output(bool present) {
  return outputs_.emplace_back(present ? &graph_->values_.emplace_back(graph_, this) : nullptr);
}

const Attribute* Node::attribute(std::string_view attribute_name) const {
  const auto found = std::ranges::find(attributes, attribute_name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

int64_t Node::int_or(std::string_view attribute_name, int64_t fallback) const {
  const Attribute* found = attribute(attribute_name);
  return found && !found->ints.empty() ? found->ints[0] : fallback;
}

float Node::float_or(std::string_view attribute_name, float fallback) const {
  const Attribute* found = attribute(attribute_name);
  return found && !found->floats.empty() ? found->floats[0] : fallback;
}

std::string Node::string_or(std::string_view attribute_name, std::string_view fallback) const {
  const Attribute* found = attribute(attribute_name);
  return found && !found->strings.empty() ? found->strings[0] : std::string(fallback);
}

Ints Node::ints_or(std::string_view attribute_name, const Ints& fallback) const {
  const Attribute* found = attribute(attribute_name);
  return found ? found->ints : fallback;
}

Graph* Node::subgraph(std::string_view attribute_name) const {
  const Attribute* found = attribute(attribute_name);
  return found && !found->graphs.empty() ? found->graphs[0].get() : nullptr;
}

std::vector<Graph*> Node::subgraphs() const {
  std::vector<Graph*> graphs;
  for (const Attribute& each : attributes) {
    for (const auto& graph : each.graphs) graphs.push_back(graph.get());
  }
  return graphs;
}

bool Node::is_any(std::initializer_list<std::string_view> kinds) const { return std::ranges::contains(kinds, kind_); }

std::string Node::describe() const {
  std::string words = text("{} node", op_type_of(kind_));
  if (!name.empty()) {
    words += text(" '{}'", name);
  } else if (output() && !output()->name.empty()) {
    words += text(" that makes '{}'", output()->name);
  }
  return printable_line(words);
}

Value* Graph::add_input(std::string input_name) {
  Value* value = inputs_.emplace_back(&values_.emplace_back(this, nullptr));
  value->name = std::move(input_name);
  value->is_input_ = true;
  return value;
}

Value* Graph::add_initializer(Value* input) {
  return initializers_.emplace_back(input ? input : &values_.emplace_back(this, nullptr));
}

Value* Graph::add_constant(Tensor tensor, std::string constant_name) {
  Value* value = add_initializer();
  value->name = std::move(constant_name);
  value->facts = facts_of(tensor);
  value->initializer = std::make_unique<NamedTensor>(std::move(tensor));
  return value;
}

void Graph::add_output(Value* value, Port port) {
  sink_.set_input(ports.size(), value);
  ports.push_back(std::move(port));
}

void Graph::clear_outputs() {
  for (size_t i = 0; i < ports.size(); ++i) sink_.set_input(i, nullptr);
  sink_.inputs_.clear();
  sink_.use_slots_.clear();
  ports.clear();
}

void Graph::remove_input(Value* input) {
  ensure(input->uses_.empty(), "removing an input that is still read");
  std::erase(inputs_, input);
  std::erase(initializers_, input);
}

size_t Graph::freeze_defaults() {
  return std::erase_if(inputs_, [](Value* value) {
    value->is_input_ = !value->initializer && !value->sparse_initializer;
    if (!value->is_input_) value->declaration.reset();
    return !value->is_input_;
  });
}

void Graph::drop_unused_constants() {
  std::erase_if(initializers_, [](Value* value) {
    if (value->is_input_ || !value->uses_.empty()) return false;
    value->initializer.reset();
    value->sparse_initializer.reset();
    return true;
  });
}

void Graph::unlink(Node& node) {
  node.previous_->next_ = node.next_;
  node.next_->previous_ = node.previous_;
}

void Graph::link(Node& node, Node& before) {
  node.previous_ = before.previous_;
  node.next_ = &before;
  before.previous_ = before.previous_->next_ = &node;
}

Node& Graph::insert(Node& before, std::string kind, const Values& inputs, size_t output_count) {
  ensure(before.graph_ == this && !before.erased_, "inserting before a node that is not in the graph");
  Node& node = nodes_.emplace_back(this, std::move(kind));
  link(node, before);
  ++size_;
  for (size_t i = 0; i < inputs.size(); ++i) node.set_input(i, inputs[i]);
  for (size_t i = 0; i < output_count; ++i) node.add_output();
  return node;
}

void Graph::move_before(Node& node, Node& before) {
  ensure(node.graph_ == this && before.graph_ == this, "moving a node between graphs");
  unlink(node);
  link(node, before);
}

void Graph::erase(Node& node) {
  const auto unused = [](Value* value) { return !value || value->uses_.empty(); };
  ensure(!node.erased_ && std::ranges::all_of(node.outputs_, unused), "erasing a node that is still read");
  const auto detach = [](Node& reader) {
    for (size_t i = 0; i < reader.inputs_.size(); ++i) reader.set_input(i, nullptr);
    reader.erased_ = true;
  };
  for (Graph* subgraph : node.subgraphs()) {
    for_each_graph(*subgraph, [&](Graph& inner) {
      for (Node& each : inner) detach(each);
      detach(inner.sink_);
    });
  }
  detach(node);
  unlink(node);
  --size_;
}

Graph::Iterator& Graph::Iterator::operator++() {
  const Node* sink = &node_->graph().sink();
  node_ = node_->next();
  // Inside an erased node every node counts as erased, yet they stay linked.
  while (node_ != sink && node_->is_erased() && !sink->is_erased()) node_ = node_->next();
  return *this;
}

Graph::Iterator Graph::Iterator::operator++(int) {
  const Iterator before = *this;
  ++*this;
  return before;
}

Values dependencies(const Node& node) {
  const auto is_outside = [&](const Value* value) {
    for (const Node* owner = value->graph().owner(); owner; owner = owner->graph().owner()) {
      if (owner == &node) return false;
    }
    return true;
  };
  Values found;
  const auto collect = [&](const Values& values) {
    std::ranges::copy_if(values, std::back_inserter(found), [&](Value* value) { return value && is_outside(value); });
  };
  collect(node.inputs());
  for (Graph* subgraph : node.subgraphs()) {
    for_each_graph(*subgraph, [&](Graph& inner) {
      for (const Node& each : inner) collect(each.inputs());
      collect(inner.outputs());
    });
  }
  return found;
}

bool is_inside(const Graph& inner, const Graph& outer) {
  return &inner == &outer || (inner.owner() && is_inside(inner.owner()->graph(), outer));
}

void sort_topologically(Graph& graph) {
  enum class State : uint8_t { Unseen, Open, Placed };
  std::unordered_map<const Node*, State> states(graph.size());
  std::vector<Node*> order;
  std::vector<std::pair<Node*, Values>> path;
  const auto open = [&](Node* node) {
    if (node == nullptr || &node->graph() != &graph || states[node] == State::Placed) return;
    if (states[node] == State::Open) refuse("the graph has a cycle through the {}", node->describe());
    states[node] = State::Open;
    path.emplace_back(node, dependencies(*node));
  };
  for (Node& start : graph) {
    for (open(&start); !path.empty();) {
      auto& [node, waiting] = path.back();
      if (waiting.empty()) {
        states[node] = State::Placed;
        order.push_back(node);
        path.pop_back();
      } else {
        Node* producer = waiting.back()->producer();
        waiting.pop_back();
        open(producer);
      }
    }
  }
  for (Node* node : order) graph.move_before(*node, graph.sink());
}

}  // namespace onnxsmith
