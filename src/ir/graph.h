#pragma once

#include <deque>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/attribute.h"

namespace onnxsmith {

class Node;
class Value;
using Values = std::vector<Value*>;

struct Use {
  Node* node;
  size_t index;
};

/// A graph input, an initializer or a node's output. Its uses include graph outputs and subgraphs' captures.
class Value {
 public:
  Value(Graph* graph, Node* producer) : graph_(graph), producer_(producer) {}
  Value(const Value&) = delete;
  Value& operator=(const Value&) = delete;

  /// Only a wish until assign_names makes the names unique.
  std::string name;
  std::optional<Declaration> declaration;
  Facts facts;
  /// For a graph input this is only a default.
  std::unique_ptr<NamedTensor> initializer;
  std::unique_ptr<SparseTensor> sparse_initializer;

  Graph& graph() const { return *graph_; }
  Node* producer() const { return producer_; }
  /// The producer, if it is of this kind.
  Node* made_by(std::string_view kind) const;
  std::span<const Use> uses() const { return uses_; }
  /// The node that reads this value, if just one does, from the same graph, and it is no graph output.
  Node* only_reader() const;
  bool is_input() const { return is_input_; }
  bool is_output() const;
  /// The tensor, if this value is the same in every run.
  const Tensor* constant() const { return initializer && !is_input_ ? &initializer->tensor : nullptr; }
  ElementType type() const { return facts.type; }
  int64_t rank() const { return facts.rank(); }

  void replace_uses_with(Value* replacement);

 private:
  friend class Node;
  friend class Graph;
  Graph* graph_;
  Node* producer_;
  std::vector<Use> uses_;
  bool is_input_ = false;
};

/// "Add" in the standard domain, "com.microsoft::Gelu" elsewhere.
std::string make_kind(std::string_view domain, std::string_view op_type);
std::string_view domain_of(std::string_view kind);
std::string_view op_type_of(std::string_view kind);

class Node {
 public:
  Node(Graph* graph, std::string kind) : graph_(graph), kind_(std::move(kind)) {}
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  std::string name;
  std::string overload;
  Attributes attributes;
  Extras extras;
  /// Tells random operators apart across a model and its rewritten copies; 0 for all others.
  uint32_t draw = 0;
  /// Bits that pass on to whatever takes this node's place, so that users can speak of the original's operators.
  uint64_t lineage = 0;
  /// The outputs' facts may be improvable, since an input or an attribute has changed.
  bool needs_inference = true;

  const std::string& kind() const { return kind_; }
  bool is(std::string_view kind) const { return kind_ == kind; }
  bool is_any(std::initializer_list<std::string_view> kinds) const;
  Graph& graph() const { return *graph_; }
  bool is_erased() const { return erased_; }
  /// The next node in the graph; the last one's is the graph's sink. Valid on erased nodes too.
  Node* next() const { return next_; }

  /// Omitted inputs and outputs are null.
  const Values& inputs() const { return inputs_; }
  const Values& outputs() const { return outputs_; }
  Value* input(size_t index) const { return index < inputs_.size() ? inputs_[index] : nullptr; }
  Value* output(size_t index = 0) const { return index < outputs_.size() ? outputs_[index] : nullptr; }
  /// Whether an output after the first is read.
  bool has_used_extra_outputs() const;
  void set_input(size_t index, Value* value);
  Value* add_output(bool present = true);

  const Attribute* attribute(std::string_view attribute_name) const;
  int64_t int_or(std::string_view attribute_name, int64_t fallback) const;
  float float_or(std::string_view attribute_name, float fallback) const;
  std::string string_or(std::string_view attribute_name, std::string_view fallback) const;
  Ints ints_or(std::string_view attribute_name, const Ints& fallback = {}) const;
  Graph* subgraph(std::string_view attribute_name) const;
  std::vector<Graph*> subgraphs() const;

  /// "Add node 'name'", for messages.
  std::string describe() const;

 private:
  friend class Graph;
  Graph* graph_;
  std::string kind_;
  Values inputs_;
  std::vector<size_t> use_slots_;  // where each input lists this node, which makes unlinking O(1)
  Values outputs_;
  Node* previous_ = this;
  Node* next_ = this;
  bool erased_ = false;
};

/// A graph output as the outside sees it, whichever value feeds it.
struct Port {
  std::string name;
  Declaration declaration;
};

/// Nodes in topological order. Erased nodes and their values keep their addresses until the graph dies.
class Graph {
 public:
  explicit Graph(Node* owner = nullptr) : owner_(owner), sink_(this, "onnxsmith::Outputs") {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  std::string name;
  Extras extras;
  /// One for each output.
  std::vector<Port> ports;

  /// The node that has this graph as an attribute.
  Node* owner() const { return owner_; }
  const Values& inputs() const { return inputs_; }
  const Values& outputs() const { return sink_.inputs(); }
  /// Dense and sparse ones, and inputs' defaults.
  const Values& initializers() const { return initializers_; }
  /// A node after all others whose inputs are the graph's outputs.
  Node& sink() { return sink_; }
  size_t size() const { return size_; }

  Value* add_input(std::string input_name);
  /// Lists `input`, or a new value when it is null, as an initializer. The caller sets the tensor.
  Value* add_initializer(Value* input = nullptr);
  Value* add_constant(Tensor tensor, std::string constant_name = "");
  void add_output(Value* value, Port port);
  /// Leaves the graph without outputs.
  void clear_outputs();
  /// The input must be unused.
  void remove_input(Value* input);
  /// Turns inputs that have defaults into constants and returns how many there were.
  size_t freeze_defaults();
  void drop_unused_constants();

  Node& insert(Node& before, std::string kind, const Values& inputs, size_t output_count = 1);
  Node& append(std::string kind, const Values& inputs, size_t output_count = 1) {
    return insert(sink_, std::move(kind), inputs, output_count);
  }
  void move_before(Node& node, Node& before);
  /// The node's outputs must be unused.
  void erase(Node& node);

  class Iterator {
   public:
    using value_type = Node;
    using difference_type = std::ptrdiff_t;
    explicit Iterator(Node* node = nullptr) : node_(node) {}
    Node& operator*() const { return *node_; }
    Iterator& operator++();
    Iterator operator++(int);
    bool operator==(const Iterator&) const = default;

   private:
    Node* node_;
  };
  /// Nodes may be erased while iterating.
  Iterator begin() const { return Iterator(sink_.next_); }
  Iterator end() const { return Iterator(sink_.next_->previous_); }

 private:
  friend class Node;
  static void unlink(Node& node);
  static void link(Node& node, Node& before);

  Node* owner_;
  std::deque<Value> values_;
  std::deque<Node> nodes_;
  Node sink_;
  Values inputs_;
  Values initializers_;
  size_t size_ = 0;
};

/// Visits a graph, then the graphs inside its nodes.
template <class Visit>
void for_each_graph(Graph& graph, const Visit& visit) {
  visit(graph);
  for (const Node& node : graph) {
    for (Graph* inner : node.subgraphs()) for_each_graph(*inner, visit);
  }
}

template <class Visit>
void for_each_node(Graph& graph, const Visit& visit) {
  for_each_graph(graph, [&](Graph& inner) {
    for (Node& node : inner) visit(node);
  });
}

/// A node's inputs, and the values from outside it that its subgraphs read.
Values dependencies(const Node& node);

/// Whether `inner` is `outer` or lies inside one of its nodes.
bool is_inside(const Graph& inner, const Graph& outer);

/// Puts nodes in topological order, moving as few as it can. Refuses a cycle.
void sort_topologically(Graph& graph);

}  // namespace onnxsmith
