#include "measure/segment_runner.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "io/onnx_encoder.h"
#include "ir/copy.h"
#include "ir/names.h"
#include "measure/size_solver.h"

namespace onnxsmith {
namespace {

bool is_tensor(const Value* value) { return is_known(value->type()); }

/// Small constants go into the segment, where kernels that need them at load time find them.
bool is_fed(const Value& value) {
  constexpr uint64_t largest_inlined = 1024;
  return !value.sparse_initializer && (!value.constant() || value.constant()->byte_size() > largest_inlined);
}

class SegmentRunner {
 public:
  SegmentRunner(Engine& engine, const Model& model, uint64_t budget, const Watch& watch)
      : engine_(engine), model_(model), budget_(budget), watch_(watch) {}

  std::vector<Output> run(const Feeds& feeds) {
    Graph& graph = *model_.graph;
    for (const Value* input : graph.inputs()) {
      const auto fed = feeds.find(input->name);
      if (fed != feeds.end()) keep(*input, {fed->second});
      if (fed == feeds.end() && !input->initializer && !input->sparse_initializer)
        throw RunError(text("the input '{}' is missing", input->name));
    }
    run_graph(graph);
    std::vector<Output> outputs;
    for (size_t i = 0; i < graph.ports.size(); ++i)
      outputs.push_back({graph.ports[i].name, tensors_of(*graph.outputs()[i])});
    return outputs;
  }

 private:
  /// For each value, the position of the last node of one graph that needs it.
  using LastReaders = std::unordered_map<const Value*, size_t>;

  std::vector<Tensor> tensors_of(const Value& value) const {
    if (const auto found = live_.find(&value); found != live_.end()) return found->second;
    if (!value.initializer)
      throw RunError(text("'{}' is a sparse tensor, which cannot be run in segments", value.name));
    return {value.initializer->tensor};
  }

  Tensor tensor_of(const Value& value) const { return tensors_of(value).at(0); }

  void keep(const Value& value, std::vector<Tensor> tensors) {
    if (is_tensor(&value) && tensors.size() == 1) {
      if (watch_.values.contains(&value)) watch_.see(value, tensors[0]);
      for (int64_t axis = 0; value.rank() == tensors[0].rank() && axis < value.rank(); ++axis)
        sizes_[(*value.facts.shape)[axis]] = tensors[0].dims()[axis];
    }
    if (!value.uses().empty()) live_[&value] = std::move(tensors);
  }

  /// A size that is not known yet is taken to be that of a sizeable activation.
  uint64_t bytes_of(const Value* value) const {
    constexpr uint64_t unknown_share = 64;
    if (value == nullptr) return 0;
    if (value->initializer) return value->initializer->tensor.byte_size();
    Ints dims;
    for (const Dim dim : value->facts.shape.value_or(Dims{-1})) dims.push_back(evaluate(dim, sizes_).value_or(-1));
    const auto count = is_tensor(value) ? element_count(dims) : std::nullopt;
    return count ? packed_size(value->type(), *count) : budget_ / unknown_share;
  }

  uint64_t cost_of(const Node& node) const {
    uint64_t cost = 0;
    for (const Value* input : node.inputs()) cost += input && input->initializer ? bytes_of(input) : 0;
    for (const Value* output : node.outputs()) cost += bytes_of(output);
    for (const Graph* subgraph : node.subgraphs()) {
      for (const Node& inner : *subgraph) cost += cost_of(inner);
    }
    return cost;
  }

  void run_graph(Graph& graph) {
    std::vector<const Node*> nodes;
    LastReaders last_readers;
    for (const Node& node : graph) {
      for (const Value* input : dependencies(node)) last_readers[input] = nodes.size();
      nodes.push_back(&node);
    }
    for (const Value* output : graph.outputs()) last_readers[output] = nodes.size();
    const auto is_needed_from = [&](const Value* value, size_t position) {
      const auto found = last_readers.find(value);
      return found != last_readers.end() && found->second >= position;
    };
    for (size_t first = 0, end = 0; first < nodes.size(); first = end) {
      end = segment_end(nodes, first, last_readers);
      const bool is_alone = end == first + 1 && can_enter(*nodes[first]);
      if (is_alone && nodes[first]->is("Loop")) watch_trips(*nodes[first]);
      if (is_alone && nodes[first]->is("If")) {
        run_branch(*nodes[first]);
      } else {
        run_segment(std::span(nodes).subspan(first, end - first),
                    [&](const Value* value) { return is_needed_from(value, end); });
      }
      std::erase_if(live_, [&](const auto& entry) {
        return &entry.first->graph() == &graph && !is_needed_from(entry.first, end);
      });
      spill();
    }
  }

  /// Whether the runner goes into the node's subgraphs itself.
  bool can_enter(const Node& node) const {
    if (!node.is("If") && !(node.is("Loop") && !watch_.values.empty())) return false;
    const auto all_are_tensors = [](const Values& values) { return std::ranges::all_of(values, is_tensor); };
    return all_are_tensors(dependencies(node)) && std::ranges::all_of(node.subgraphs(), [&](const Graph* inner) {
             return all_are_tensors(inner->outputs()) && all_are_tensors(inner->inputs());
           });
  }

  size_t segment_end(const std::vector<const Node*>& nodes, size_t first, const LastReaders& last_readers) const {
    if (can_enter(*nodes[first])) return first + 1;
    uint64_t cost = 0;
    // Only tensors can be handed from one segment to the next.
    size_t earliest_end = first + 1;
    for (size_t i = first; i < nodes.size(); ++i) {
      cost += cost_of(*nodes[i]);
      if (i >= earliest_end && (cost > budget_ || can_enter(*nodes[i]))) return i;
      for (const Value* output : nodes[i]->outputs()) {
        if (output && !is_tensor(output) && last_readers.contains(output))
          earliest_end = std::max(earliest_end, last_readers.at(output) + 1);
      }
    }
    return nodes.size();
  }

  void run_branch(const Node& node) {
    const Tensor condition = tensor_of(*node.input(0));
    if (condition.count() != 1) throw RunError(text("the {} has no single condition", node.describe()));
    Graph& branch = *node.subgraph(condition.integers()[0] != 0 ? "then_branch" : "else_branch");
    run_graph(branch);
    for (size_t i = 0; i < node.outputs().size(); ++i) {
      if (node.output(i)) keep(*node.output(i), tensors_of(*branch.outputs().at(i)));
    }
    std::erase_if(live_, [&](const auto& entry) { return &entry.first->graph() == &branch; });
  }

  /// Only for the watch: the results come from running the node as a whole.
  void watch_trips(const Node& loop) {
    constexpr int64_t most_trips = 64;
    Graph& body = *loop.subgraph("body");
    const auto first_integer = [](const Tensor& tensor) { return tensor.count() == 1 ? tensor.integers()[0] : 0; };
    const int64_t trips = loop.input(0) ? std::min(most_trips, first_integer(tensor_of(*loop.input(0)))) : most_trips;
    std::vector<Tensor> carried{loop.input(1) ? tensor_of(*loop.input(1)) : Tensor::filled(ElementType::Bool, {}, 1)};
    for (size_t i = 2; i < loop.inputs().size(); ++i) carried.push_back(tensor_of(*loop.input(i)));
    if (body.inputs().size() != carried.size() + 1 || body.outputs().size() < carried.size()) return;
    for (int64_t trip = 0; trip < trips && first_integer(carried[0]) != 0; ++trip) {
      keep(*body.inputs()[0], {Tensor::filled(ElementType::Int64, {}, static_cast<double>(trip))});
      for (size_t i = 0; i < carried.size(); ++i) keep(*body.inputs()[i + 1], {carried[i]});
      run_graph(body);
      for (size_t i = 0; i < carried.size(); ++i) carried[i] = tensor_of(*body.outputs()[i]);
    }
    std::erase_if(live_, [&](const auto& entry) { return &entry.first->graph() == &body; });
  }

  void run_segment(std::span<const Node* const> nodes, const std::function<bool(const Value*)>& is_needed_later) {
    Model segment{model_.ir_version, model_.opsets};
    segment.ir_version = std::max<int64_t>(segment.ir_version, 4);
    Graph& graph = *segment.graph;
    GraphCopier copier;
    std::vector<std::pair<const Value*, Tensor>> inputs;
    Values results;
    for (const Node* node : nodes) {
      for (const Value* source : dependencies(*node)) {
        if (copier.values.contains(source)) continue;
        if (!is_fed(*source) && source->constant()) {
          copier.values[source] = graph.add_constant(*source->constant());
          continue;
        }
        Value* input = copier.values[source] = graph.add_input(source->name);
        const Tensor& tensor = inputs.emplace_back(input, tensor_of(*source)).second;
        input->declaration = {declare_tensor(tensor.type(), Dims(tensor.dims().begin(), tensor.dims().end()))};
        // One run's sizes would make the runtime refuse a branch that cannot run with them, and never does.
        for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
          const bool is_fixed =
              source->initializer || (source->rank() == tensor.rank() && (*source->facts.shape)[axis].is_constant());
          if (!is_fixed) (*input->declaration->type->shape)[axis] = {};
        }
      }
      copier.copy_node(*node, graph.sink());
      for (Value* output : node->outputs()) {
        if (output) copier.values[output]->declaration.reset();
        if (output && (is_needed_later(output) || watch_.values.contains(output))) results.push_back(output);
      }
    }
    if (results.empty()) return;
    for (size_t i = 0; i < results.size(); ++i) graph.add_output(copier.values[results[i]], {text("result {}", i)});
    assign_names(segment);
    Feeds feeds;
    for (auto& [input, tensor] : inputs) feeds[input->name] = std::move(tensor);
    auto outputs = Session(engine_, encode_model(segment).flatten(), Session::Threads::All).run(feeds);
    for (size_t i = 0; i < results.size(); ++i) keep(*results[i], std::move(outputs[i].tensors));
  }

  /// Skip connections and caches wait for many segments.
  void spill() {
    constexpr uint64_t smallest_spilled = uint64_t{1} << 20U;
    uint64_t held = 0;
    for (auto& [value, tensors] : live_) {
      for (Tensor& tensor : tensors) {
        if (tensor.type() == ElementType::String || tensor.byte_size() < smallest_spilled ||
            tensor.source().file_range())
          continue;
        if ((held += tensor.byte_size()) <= budget_) continue;
        const auto file = File::scratch();
        file->write(0, tensor.bytes());
        tensor = Tensor::from_file(tensor.type(), tensor.dims(), {file});
      }
    }
  }

  Engine& engine_;
  const Model& model_;
  uint64_t budget_;
  const Watch& watch_;
  std::unordered_map<const Value*, std::vector<Tensor>> live_;
  SizeValues sizes_;
};

}  // namespace

std::vector<Output> run_in_segments(Engine& engine, const Model& model, const Feeds& feeds, uint64_t budget,
                                    const Watch& watch) {
  return SegmentRunner(engine, model, budget, watch).run(feeds);
}

}  // namespace onnxsmith
