#include "execute/segment_runner.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/memory.h"
#include "execute/segment.h"
#include "inputs/size_solver.h"
#include "ops/operands.h"
#include "tensor/lazy_ops.h"
#include "tensor/sparse_ops.h"

namespace onnxsmith {
namespace {

bool is_tensor(const Value* value) { return is_known(value->type()); }

constexpr int64_t most_watched_trips = 64;

std::optional<Tensor> row_of(const Tensor& whole, int64_t axis, int64_t index) {
  const auto along = normalize_axis(axis, whole.rank());
  if (!along || index >= whole.dims()[*along] || !can_rearrange(whole)) return std::nullopt;
  Ints dims = whole.dims();
  dims.erase(dims.begin() + *along);
  return sliced(whole, *along, index, 1).reshaped(dims).loaded();
}

Tensor stacked(const std::vector<Tensor>& rows) {
  Ints dims = rows[0].dims();
  Bytes bytes;
  std::vector<std::string> words;
  for (const Tensor& row : rows) {
    if (row.dims() != dims) throw RunError("the shape of a Loop's output changes from trip to trip");
    row.type() == ElementType::String ? words.append_range(row.strings()) : bytes.append_range(row.bytes());
  }
  dims.insert(dims.begin(), std::ssize(rows));
  return rows[0].type() == ElementType::String ? Tensor::from_strings(dims, words)
                                               : Tensor::from_bytes(rows[0].type(), dims, bytes);
}

/// The state of one set of feeds.
struct Lane {
  size_t set = 0;
  const Feeds* feeds = nullptr;
  std::unordered_map<const Value*, std::vector<Tensor>> live;

  std::vector<Tensor> tensors_of(const Value& value) const {
    if (const auto found = live.find(&value); found != live.end()) return found->second;
    if (is_container_input(value))
      return parts_in(*feeds, value.name) | std::views::values | std::ranges::to<std::vector>();
    if (const auto& sparse = value.sparse_initializer; sparse && is_numeric(sparse->values.tensor.type()))
      return {densified(sparse->values.tensor, sparse->indices.tensor, sparse->dims)};
    if (!value.initializer)
      throw RunError(text("'{}' is missing, or of a type that cannot be run in segments", value.name));
    return {value.initializer->tensor};
  }
  Tensor tensor_of(const Value& value) const { return tensors_of(value).at(0); }
  int64_t integer(const Value& value) const {
    return tensor_of(value).count() == 1 ? tensor_of(value).integers()[0] : 0;
  }
  void forget(const Graph& graph) {
    std::erase_if(live, [&](const auto& entry) { return &entry.first->graph() == &graph; });
  }
};
using Lanes = std::vector<Lane*>;

class SegmentRunner {
 public:
  SegmentRunner(Runtime& runtime, const Model& model, uint64_t budget, const Watch& watch, Session::Level level)
      : runtime_(runtime), model_(model), budget_(budget), watch_(watch), level_(level) {}

  Runs run(std::span<const Feeds> feeds) {
    Graph& graph = *model_.graph;
    std::vector<Lane> states(feeds.size());
    Lanes lanes;
    for (size_t i = 0; i < feeds.size(); ++i) {
      lanes.push_back(&(states[i] = {i, &feeds[i]}));
      for (const Value* input : graph.inputs()) {
        if (feeds[i].contains(input->name) && !is_container_input(*input))
          keep(states[i], *input, {feeds[i].at(input->name)});
      }
    }
    report_done(graph.inputs());
    run_graph(graph, lanes);
    Runs runs(feeds.size());
    for (size_t i = 0; i < feeds.size() && !watch_.discards_outputs; ++i) {
      for (size_t k = 0; k < graph.ports.size(); ++k)
        runs[i].push_back({graph.ports[k].name, states[i].tensors_of(*graph.outputs()[k])});
    }
    return runs;
  }

 private:
  /// For each value, the position of the last node of one graph that needs it.
  using LastReaders = std::unordered_map<const Value*, size_t>;

  void keep(Lane& lane, const Value& value, std::vector<Tensor> tensors, bool is_needed = true) {
    if (is_tensor(&value) && tensors.size() == 1) {
      if (watch_.values.contains(&value)) watch_.see(value, tensors[0]);
      for (int64_t axis = 0; value.rank() == tensors[0].rank() && axis < value.rank(); ++axis) {
        int64_t& largest = sizes_[(*value.facts.shape)[axis]];
        largest = std::max(largest, tensors[0].dims()[axis]);
      }
    }
    if (is_needed) lane.live[&value] = std::move(tensors);
  }

  void report_done(const Values& values) const {
    for (const Value* value : values) {
      if (watch_.done && loop_depth_ == 0 && watch_.values.contains(value)) watch_.done(*value);
    }
  }

  /// A size that is not known yet is taken to be that of a sizeable activation.
  uint64_t bytes_of(const Value* value) const {
    constexpr uint64_t unknown_share = 64;
    if (value == nullptr) return 0;
    if (value->initializer) return value->initializer->tensor.byte_size();
    Ints dims;
    for (const Dim dim : value->facts.shape.value_or(Dims{-1})) dims.push_back(evaluate(dim, sizes_).value_or(-1));
    const auto count = is_tensor(value) ? element_count(dims) : std::nullopt;
    const auto watched = watch_.values.find(value);
    return (count ? packed_size(value->type(), *count) : budget_ / unknown_share) +
           (watched == watch_.values.end() ? 0 : watched->second);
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

  void run_graph(Graph& graph, const Lanes& lanes) {
    std::vector<const Node*> nodes;
    LastReaders last_readers;
    for (const Node& node : graph) {
      for (const Value* input : dependencies(node)) last_readers[input] = nodes.size();
      nodes.push_back(&node);
    }
    for (const Value* output : graph.owner() || !watch_.discards_outputs ? graph.outputs() : Values{})
      last_readers[output] = nodes.size();
    for (size_t first = 0, end = 0; first < nodes.size() && !lanes.empty(); first = end) {
      end = segment_end(nodes, first, last_readers);
      const auto is_needed = [&](const Value* value) {
        return last_readers.contains(value) && last_readers.at(value) >= end;
      };
      const Node& head = *nodes[first];
      const bool is_entered = end == first + 1 && can_enter(head);
      if (is_entered && head.is("Scan")) watch_steps(head, lanes);
      if (is_entered && head.is("If")) {
        run_branches(head, lanes);
      } else if (const Lanes left = is_entered && head.is("Loop") ? run_trips(head, lanes) : lanes; !left.empty()) {
        run_segment(std::span(nodes).subspan(first, end - first), left, is_needed);
      }
      for (Lane* lane : lanes)
        std::erase_if(lane->live,
                      [&](const auto& entry) { return &entry.first->graph() == &graph && !is_needed(entry.first); });
      for (const Node* node : std::span(nodes).subspan(first, end - first)) report_done(node->outputs());
    }
  }

  /// Whether the runner goes into the node's subgraphs itself.
  bool can_enter(const Node& node) const {
    const bool is_loop = node.is("Loop") || (node.is("Scan") && model_.opset() >= 9);
    if (!node.is("If") && !(is_loop && !watch_.values.empty()) && !(node.is("Loop") && holds_steered(node)))
      return false;
    const auto all_are_tensors = [](const Values& values) { return std::ranges::all_of(values, is_tensor); };
    const auto is_at_hand = [](const Value* value) { return is_tensor(value) || is_container_input(*value); };
    return std::ranges::all_of(dependencies(node), is_at_hand) &&
           std::ranges::all_of(node.subgraphs(), [&](const Graph* inner) {
             return all_are_tensors(inner->outputs()) && all_are_tensors(inner->inputs());
           });
  }

  bool holds_steered(const Node& loop) const {
    return std::ranges::any_of(watch_.steered,
                               [&](const Node* each) { return is_inside(each->graph(), *loop.subgraph("body")); });
  }

  bool stands_alone(const Node& node) const { return watch_.steered.contains(&node) || can_enter(node); }
  /// The basic optimizations do the same to small weights as to large ones, which take long to load as constants.
  uint64_t largest_constant() const {
    constexpr uint64_t small = uint64_t{256} << 10U;
    return level_ == Session::Level::Default ? budget_ : (is_optimized() ? small : 0);
  }
  bool is_optimized() const { return level_ != Session::Level::Unoptimized; }

  size_t segment_end(const std::vector<const Node*>& nodes, size_t first, const LastReaders& last_readers) const {
    // The time that the runtime takes to load a graph grows with the square of its size.
    constexpr uint64_t most_nodes = 256;
    if (stands_alone(*nodes[first])) return first + 1;
    uint64_t cost = 0;
    // Only tensors can be handed from one segment to the next.
    size_t earliest_end = first + 1;
    // The runtime fuses a node with its only reader, so a cut should part as few such pairs as it can.
    std::multiset<size_t> only_readers;
    size_t best_end = 0;
    size_t fewest_parted = SIZE_MAX;
    for (size_t i = first; i < nodes.size(); ++i) {
      if (i >= earliest_end && stands_alone(*nodes[i])) return i;
      cost += std::max(cost_of(*nodes[i]), budget_ / most_nodes);
      if (i >= earliest_end && 2 * cost > budget_ && (only_readers.size() <= fewest_parted || !is_optimized()))
        std::tie(best_end, fewest_parted) = std::pair(i, only_readers.size());
      if (i >= earliest_end && cost > budget_) return best_end;
      only_readers.erase(i);
      for (const Value* output : nodes[i]->outputs()) {
        if (!output || !last_readers.contains(output)) continue;
        if (!is_tensor(output)) earliest_end = std::max(earliest_end, last_readers.at(output) + 1);
        if (output->only_reader()) only_readers.insert(last_readers.at(output));
      }
    }
    return nodes.size();
  }

  void run_branches(const Node& node, const Lanes& lanes) {
    for (const bool condition : {true, false}) {
      Lanes taking = lanes;
      std::erase_if(taking, [&](const Lane* lane) { return (lane->integer(*node.input(0)) != 0) != condition; });
      Graph& branch = *node.subgraph(condition ? "then_branch" : "else_branch");
      run_graph(branch, taking);
      for (Lane* lane : taking) {
        for (size_t i = 0; i < node.outputs().size(); ++i) {
          if (node.output(i)) keep(*lane, *node.output(i), lane->tensors_of(*branch.outputs().at(i)));
        }
        lane->forget(branch);
      }
    }
  }

  /// Only for the watch: the results come from running the node as a whole.
  void watch_steps(const Node& scan, const Lanes& lanes) {
    Graph& body = *scan.subgraph("body");
    const int64_t states = std::ssize(scan.inputs()) - scan.int_or("num_scan_inputs", 0);
    const Ints axes = scan.ints_or("scan_input_axes", Ints(scan.inputs().size()));
    if (states < 0 || body.inputs().size() != scan.inputs().size() || std::ssize(body.outputs()) < states) return;
    ++loop_depth_;
    for (Lane* lane : lanes) {
      for (int64_t step = 0; step < most_watched_trips; ++step) {
        std::vector<Tensor> operands;
        for (int64_t i = 0; i < std::ssize(scan.inputs()); ++i) {
          const Tensor whole = lane->tensor_of(i < states && step > 0 ? *body.outputs()[i] : *scan.input(i));
          if (const auto operand = i < states ? whole : row_of(whole, axes.at(i - states), step))
            operands.push_back(*operand);
        }
        if (operands.size() < body.inputs().size()) break;
        for (size_t i = 0; i < operands.size(); ++i) keep(*lane, *body.inputs()[i], {operands[i]});
        run_graph(body, {lane});
      }
      lane->forget(body);
    }
    if (--loop_depth_ == 0) in_loops_.clear();
  }

  /// Shows the watch the first trips, and runs all of a loop that is steered. Returns the lanes that are not done so.
  Lanes run_trips(const Node& loop, const Lanes& lanes) {
    const bool is_whole = holds_steered(loop);
    Graph& body = *loop.subgraph("body");
    const size_t states = loop.inputs().size() - 1;
    if (body.inputs().size() != states + 1 || body.outputs().size() < states) return lanes;
    Lanes left;
    ++loop_depth_;
    for (Lane* lane : lanes) {
      const int64_t trips = std::min(is_whole ? INT64_MAX : most_watched_trips,
                                     loop.input(0) ? lane->integer(*loop.input(0)) : INT64_MAX);
      // The condition, the carried values, and what each trip adds to the other outputs.
      std::vector<std::vector<Tensor>> results(body.outputs().size());
      results[0] = {loop.input(1) ? lane->tensor_of(*loop.input(1)) : Tensor::filled(ElementType::Bool, {}, 1)};
      for (size_t i = 1; i < states; ++i) results[i] = {lane->tensor_of(*loop.input(i + 1))};
      int64_t trip = 0;
      for (; trip < trips && results[0][0].integers() == Ints{1}; ++trip) {
        keep(*lane, *body.inputs()[0], {Tensor::filled(ElementType::Int64, {}, static_cast<double>(trip))});
        for (size_t i = 0; i < states; ++i) keep(*lane, *body.inputs()[i + 1], results[i]);
        run_graph(body, {lane});
        for (size_t i = 0; i < (is_whole ? results.size() : states); ++i) {
          if (i < states) results[i].clear();
          results[i].push_back(lane->tensor_of(*body.outputs()[i]));
        }
      }
      lane->forget(body);
      // Only the runtime knows the shapes of outputs without any trip.
      if (!is_whole || trip == 0) left.push_back(lane);
      for (size_t i = 1; is_whole && trip > 0 && i < results.size(); ++i) {
        if (loop.output(i - 1)) keep(*lane, *loop.output(i - 1), {i < states ? results[i][0] : stacked(results[i])});
      }
    }
    if (--loop_depth_ == 0) in_loops_.clear();
    return left;
  }

  void run_segment(std::span<const Node* const> nodes, const Lanes& lanes,
                   const std::function<bool(const Value*)>& is_needed) {
    const bool is_steered = nodes.size() == 1 && watch_.steered.contains(nodes[0]);
    Values results;
    for (const Node* node : nodes) {
      std::ranges::copy_if(node->outputs(), std::back_inserter(results), [&](const Value* output) {
        return output && (is_needed(output) || watch_.values.contains(output) || is_steered);
      });
    }
    if (results.empty()) return;
    const auto lookup_in = [](const Lane* lane) {
      return [lane](const Value& value) { return lane->tensor_of(value); };
    };
    std::optional<Segment> once;
    std::optional<Segment>& segment = loop_depth_ > 0 ? in_loops_[{nodes.front(), nodes.back()}] : once;
    if (!segment) segment.emplace(runtime_, model_, nodes, results, lookup_in(lanes[0]), level_, largest_constant());
    // Skip connections and caches wait for many segments, and so do all lanes but one.
    Spill spill(lanes.size() > 1 ? budget_ / 8 : budget_);
    HeapTrimmer trimmer;
    for (Lane* lane : lanes) {
      auto outputs = segment->run(lookup_in(lane), *lane->feeds);
      if (is_steered) steer(*nodes[0], *lane, outputs);
      for (size_t i = 0; i < results.size(); ++i)
        keep(*lane, *results[i], std::move(outputs[i].tensors), is_needed(results[i]));
      for (auto& [value, tensors] : lane->live) {
        for (Tensor& tensor : is_needed(value) ? std::span(tensors) : std::span<Tensor>()) tensor = spill.store(tensor);
      }
      trimmer.end_round();
    }
  }

  void steer(const Node& node, const Lane& lane, std::vector<Output>& outputs) const {
    Operands operands;
    for (const Value* input : node.inputs())
      operands.push_back(input ? std::optional(lane.tensor_of(*input)) : std::nullopt);
    std::vector<Tensor> results;
    for (const Output& output : outputs) results.push_back(output.tensors.at(0));
    watch_.steer(lane.set, node, operands, results);
    for (auto&& [output, result] : std::views::zip(outputs, results)) output.tensors = {result};
  }

  Runtime& runtime_;
  const Model& model_;
  uint64_t budget_;
  const Watch& watch_;
  Session::Level level_;
  /// The largest in any lane.
  SizeValues sizes_;
  int loop_depth_ = 0;
  /// By their first and last nodes. Each trip runs them again.
  std::map<std::pair<const Node*, const Node*>, std::optional<Segment>> in_loops_;
};

}  // namespace

Runs run_in_segments(Runtime& runtime, const Model& model, std::span<const Feeds> feeds, uint64_t budget,
                     const Watch& watch, Session::Level level) {
  // To optimize a segment, the runtime parses, widens and repacks its weights.
  constexpr uint64_t copies = 3;
  if (level != Session::Level::Unoptimized) budget /= copies;
  return SegmentRunner(runtime, model, budget, watch, level).run(feeds);
}

}  // namespace onnxsmith
