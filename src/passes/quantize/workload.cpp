#include "passes/quantize/workload.h"

#include <algorithm>
#include <utility>

#include "ops/traits.h"
#include "passes/quantize/selection.h"

namespace onnxsmith {
namespace {

bool is_convolution(const Node& node) { return node.is_any({"Conv", "ConvTranspose"}); }

std::optional<Tensor> weights_of(const Node& node) {
  if (!is_convolution(node) && !is_recurrent(node) && !is_matrix_product(node)) return std::nullopt;
  return weights_behind(node.input(1)).transform([](const StoredMatrix& found) { return found.stored; });
}

/// Whether an output is reached from `start` through the uses that `passes` accepts.
bool reaches_output(const Value* start, const std::function<Values(Use)>& passes) {
  std::unordered_set<const Value*> seen;
  for (std::vector pending{start}; !pending.empty();) {
    const Value* value = pending.back();
    pending.pop_back();
    if (value != start && value->is_output()) return true;
    for (const Use use : value->uses()) {
      for (const Value* next : passes(use)) {
        if (next && seen.insert(next).second) pending.push_back(next);
      }
    }
  }
  return false;
}

/// A cache is an input that comes out again with more in it.
bool has_cache(const Model& model) {
  const auto extends = [](const Node& node) {
    return is_fused_attention(node) || node.is_any({"Concat", "ScatterND", "ScatterElements", "TensorScatter"});
  };
  const auto passes = [&](Use use) {
    const Values& outputs = use.node->outputs();
    if (is_fused_attention(*use.node)) return use.index < 3 ? Values{} : Values(outputs.begin() + 1, outputs.end());
    return only_moves_data(*use.node) || extends(*use.node) ? outputs : Values{};
  };
  bool decodes = false;
  for_each_node(*model.graph, [&](const Node& node) {
    const bool gets_one_token =
        node.is("MatMul") && node.input(0)->rank() == 3 && (*node.input(0)->facts.shape)[1] == 1;
    decodes = decodes || gets_one_token || is_fused_attention(node) || node.is("Softmax");
  });
  if (!decodes) return false;
  bool found = false;
  for_each_graph(*model.graph, [&](const Graph& graph) {
    found = found || std::ranges::any_of(graph.inputs(), [&](const Value* input) {
              return is_float(input->type()) && input->rank() >= 3 && reaches_output(input, passes);
            });
  });
  return found;
}

}  // namespace

Workload::Workload(const Model& model) : model_(model), has_cache_(has_cache(model)) {
  for (const Value* input : model.graph->inputs()) {
    if (input->rank() > 0) batch_sizes_.insert(input->facts.shape->front());
  }
  // A waveform has hundreds of samples for each frame, so the usual length would leave some layers no frame at all.
  constexpr int64_t samples = 65536;
  bool takes_waveform = false;
  for_each_node(*model.graph, [&](const Node& node) {
    if (!weights_of(node) || rows_of(node) > 1) return;
    const int64_t usual = std::exchange(typical_, samples);
    takes_waveform = takes_waveform || rows_of(node) > few_rows;
    typical_ = usual;
  });
  if (takes_waveform) typical_ = samples;
  for_each_node(*model.graph, [&](const Node& node) {
    if (!weights_of(node)) return;
    total_ += multiplications(node);
    const Value* x = node.input(0);
    const bool is_few = is_matrix_product(node) && x->rank() > 0 &&
                        product(std::span(*x->facts.shape).first(x->rank() - 1)).highest() <= few_rows;
    has_few_rows_ = has_few_rows_ && is_few;
  });
}

double Workload::size_of(std::span<const Dim> dims) const {
  double size = 1;
  for (const Dim dim : dims) {
    const auto extent = dim.evaluate([&](Dim symbol) { return batch_sizes_.contains(symbol) ? 1 : typical_; });
    size *= static_cast<double>(std::max<int64_t>(extent.value_or(typical_), 1));
  }
  return size;
}

double Workload::rows_of(const Node& node) const {
  const Value* counted = node.is("ConvTranspose") || is_recurrent(node) ? node.input(0) : node.output();
  Dims dims = counted && counted->rank() > 1 ? *counted->facts.shape : Dims{};
  if (dims.empty()) return size_of(std::array{counted && counted->rank() >= 0 ? Dim(1) : Dim::unknown_size()});
  dims.erase(is_convolution(node) ? dims.begin() + 1 : dims.end() - 1);
  return size_of(dims);
}

double Workload::multiplications(const Node& node) const {
  const auto weights = weights_of(node);
  const auto recurrence = weights && is_recurrent(node) ? weights_behind(node.input(2)) : std::nullopt;
  return rows_of(node) *
         static_cast<double>((weights ? weights->count() : 0) + (recurrence ? recurrence->stored.count() : 0));
}

double Workload::share_of(const Node& node) const { return total_ > 0 ? multiplications(node) / total_ : 0; }

bool Workload::is_stepwise(const Node& product) const {
  const Value* x = product.input(0);
  const Values& outputs = model_.graph->outputs();
  // An encoder's states come whole, however few tokens attend to them.
  const bool reads_memory = x->is_input() && x->rank() == 3 && !outputs.empty() && outputs[0]->rank() == 3 &&
                            (*x->facts.shape)[1] != (*outputs[0]->facts.shape)[1];
  return has_few_rows_ || (has_cache_ && !reads_memory);
}

bool is_last_layer(const Node& node) {
  const auto passes = [](Use use) {
    const bool stops = weights_of(*use.node) || use.node->is_any({"Shape", "Size"});
    return stops ? Values{} : use.node->outputs();
  };
  return node.output()->is_output() || reaches_output(node.output(), passes);
}

}  // namespace onnxsmith
