#include "passes/quantize/int8_layers.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "analysis/raw_values.h"
#include "analysis/statistics.h"
#include "base/text.h"
#include "ops/traits.h"
#include "passes/quantize/workload.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

using enum Int8Layer::Form;
using Activations = QuantizeOptions::Activations;

std::vector<size_t> weight_inputs(const Node& node) {
  if (is_recurrent(node)) return {1, 2};
  if (node.is("Gather") && node.int_or("axis", 0) == 0 && !node.input(1)->constant()) return {0};
  if (is_matrix_product(node) || node.is_any({"Conv", "ConvTranspose"})) return {1};
  return {};
}

/// Whether the operand holds a row for each output channel.
bool is_by_column(const Node& reader) { return !is_matrix_product(reader) || reader.int_or("transB", 0) != 0; }

/// A kernel adds up a convolution tap by tap, and within a tap channel by channel.
Tensor as_matrix(const StoredMatrix& found, const Node& reader) {
  const Tensor& stored = found.stored;
  if (stored.rank() == 2) return found.is_transposed == is_by_column(reader) ? stored : transposed(stored, {1, 0});
  const Ints& dims = stored.dims();
  const int64_t columns = is_recurrent(reader) ? dims[0] * dims[1] : dims[0];
  const int64_t rows = stored.count() / columns;
  const Tensor by_column =
      reader.is("Conv") ? transposed(stored.reshaped({columns, dims[1], rows / dims[1]}), {0, 2, 1}) : stored;
  return transposed(by_column.reshaped({columns, rows}), {1, 0});
}

/// Other tables hold numbers that were computed and not trained, such as cosines, which then multiply something.
bool is_embedding_table(const Node& lookup, const Tensor& table) {
  constexpr int64_t fewest_rows = 32;
  constexpr int64_t narrowest = 16;
  if (table.dims()[0] < fewest_rows || table.dims()[1] < narrowest) return false;
  for (std::vector<const Value*> pending{lookup.output()}; !pending.empty();) {
    const Value* value = pending.back();
    pending.pop_back();
    for (const auto [reader, index] : value->uses()) {
      if (op_type_of(reader->kind()) == "RotaryEmbedding") return false;
      const Value* factor = reader->is("Mul") ? reader->input(1 - index) : nullptr;
      if (factor && factor->rank() > 0 && factor->facts.shape->back() != 1) return false;
      if (index == 0 && (only_moves_data(*reader) || reader->is("Cast")) && reader->output())
        pending.push_back(reader->output());
    }
  }
  return all_finite(table);
}

class Chooser {
 public:
  Chooser(const Model& model, const QuantizeOptions& options, const Selection& selection)
      : model_(model),
        options_(options),
        selection_(selection),
        workload_(model),
        raw_(options.spares_raw_inputs ? find_raw_values(model) : RawValues{}) {
    for_each_node(*model.graph, [&](const Node& node) {
      const double share = workload_.share_of(node);
      if (node.is_any({"Conv", "ConvTranspose"})) convolving_ += share;
      if (const auto table = node.is("Gather") ? matrix_behind(node.input(0)) : std::nullopt)
        largest_table_ = std::max(largest_table_, table->stored.count());
      if (share > 0) most_rows_ = std::max(most_rows_, workload_.rows_of(node));
    });
  }

  Int8Layers run() {
    for_each_node(*model_.graph, [&](Node& node) {
      for (const size_t index : weight_inputs(node)) consider({&node, index});
    });
    tie_copies();
    std::map<std::string, int> namesakes;
    for (Int8Layer& layer : found_.chosen) {
      // Sibling subgraphs may use the same names.
      if (const int count = ++namesakes[layer.name]; count > 1) layer.name += text("_{}", count);
    }
    return std::move(found_);
  }

 private:
  /// Without a form, the weights stay in float; without a reason as well, they are left to other formats.
  struct Choice {
    std::optional<Int8Layer::Form> form;
    std::string reason;
  };

  /// Below this share of the work, a layer's speed is not worth a loss.
  static constexpr double minor = 0.1;

  bool is_automatic() const { return options_.activations == Activations::Auto; }

  bool is_small(const Tensor& weights) const { return static_cast<double>(weights.count()) < 0.015 * parameters_; }

  void consider(Use use) {
    const Node& node = *use.node;
    const Value* operand = node.input(use.index);
    const auto origin = weights_behind(operand);
    const bool takes_matrix = is_matrix_product(node) || node.is("Gather");
    if (!origin || (origin->stored.rank() == 2) != takes_matrix || !options_.takes(node) ||
        !selection_.selects(node, origin->stored))
      return;
    const Tensor weights = as_matrix(*origin, node);
    const auto [form, reason] = choose(node, *operand, *origin, weights);
    if (form || !reason.empty() || (node.is("Gather") && operand->type() == ElementType::Float))
      found_.settled.insert(&node);
    if (!form) {
      if (!reason.empty()) found_.skipped.push_back({node.describe(), reason, origin->stored.byte_size()});
      return;
    }
    const bool is_flipped = takes_matrix && origin->is_transposed != is_by_column(node);
    const auto [place, is_new] = places_.try_emplace(
        {origin->value, is_flipped, takes_matrix ? "" : text("{} {}", node.kind(), node.int_or("group", 1))},
        found_.chosen.size());
    const std::string& name = origin->value->name;
    if (is_new) found_.chosen.push_back({weights, name.empty() ? node.output()->name + "_weights" : name});
    add_reader(found_.chosen[place->second], use, *form, reason);
  }

  /// Of several forms for one matrix, the more precise serves all.
  void add_reader(Int8Layer& layer, Use use, Int8Layer::Form form, const std::string& reason) const {
    if (!use.node->is("Gather") && (layer.is_table() || form > layer.form))
      std::tie(layer.form, layer.reason) = std::pair(form, reason);
    layer.readers.push_back(use);
    layer.work += workload_.share_of(*use.node) / (is_recurrent(*use.node) ? 2 : 1);
  }

  Choice choose(const Node& node, const Value& operand, const StoredMatrix& origin, const Tensor& weights) {
    const bool takes_blocks = options_.has_blocks && (is_matrix_product(node) || node.is("Gather"));
    if (operand.type() != ElementType::Float)
      return {{}, takes_blocks ? "" : text("integer kernels work with fp32, and it has {}", name_of(operand.type()))};
    if (origin.value->is_input()) return {{}, "its weights are also an input; see --freeze-initializers"};
    if (node.is("Gather")) return for_table(node, origin, weights);
    if (is_matrix_product(node) && takes_blocks_for_speed(node)) return {};
    const bool is_named = !options_.included.empty() || std::ranges::contains(options_.added_nodes, node.name);
    if (reads_raw_input(node))
      return {is_named && !options_.is_standard ? std::optional(WeightsOnly) : std::nullopt,
              "it reads a raw model input, whose range is unknown, ahead of a norm, a logarithm or a threshold"};
    // Longer sums could overflow 32 bits.
    constexpr int64_t longest_sum = 1 << 16;
    if (weights.dims()[0] > longest_sum) return {WeightsOnly, "its sums are too long for 32 bits"};
    if (is_matrix_product(node)) return for_product(node, weights);
    return is_recurrent(node) ? for_recurrence(node) : for_convolution(node, weights);
  }

  bool takes_blocks_for_speed(const Node& product) const {
    return is_automatic() && options_.has_blocks && workload_.is_stepwise(product);
  }

  bool reads_raw_input(const Node& node) const {
    const auto raw = raw_.find(node.input(0));
    if (raw == raw_.end()) return false;
    // Real inputs show the range, and a scale for each row adapts to it.
    const bool knows_range = options_.has_data && !is_matrix_product(node);
    return raw->second.need > (knows_range ? RawValue::Need::Range : RawValue::Need::RangeThroughLayers);
  }

  Choice for_table(const Node& lookup, const StoredMatrix& origin, const Tensor& weights) const {
    // An NPU gives the rows the scale of the whole table.
    if (options_.bits_everywhere > 0) return {};
    const bool is_asked_for = options_.takes_embeddings || !options_.included.empty();
    if (is_asked_for) return {WeightsOnly};
    if (!is_embedding_table(lookup, origin.is_transposed ? weights : origin.stored)) return {};
    // As for positions: every sample reads the same few rows, so their errors do not average out.
    constexpr int64_t far_smaller = 8;
    if (far_smaller * weights.count() < largest_table_ && is_small(weights))
      return {{}, "the table is too small to be worth its error"};
    return {WeightsOnly};
  }

  Choice for_product(const Node& node, const Tensor& weights) const {
    constexpr int64_t narrowest = 16;
    constexpr int64_t large = 1 << 20;
    constexpr double far_fewer = 16;
    const bool shrinks = weights.dims()[0] >= narrowest && !is_small(weights);
    if (is_automatic() && std::ranges::min(weights.dims()) < narrowest)
      return {shrinks ? std::optional(WeightsOnly) : std::nullopt, "it is too narrow to gain from integers"};
    const double rows = workload_.rows_of(node);
    const bool gets_few_rows = is_automatic() && rows <= Workload::few_rows && far_fewer * rows < most_rows_;
    if (gets_few_rows && weights.count() < large) return {WeightsOnly, "it gets too few rows to gain from integers"};
    // So few show little of the range, and a scale for each costs nothing.
    if (gets_few_rows && !options_.is_standard) return {Dynamic};
    const bool may_be_static = options_.has_data && options_.activations != Activations::Dynamic &&
                               node.int_or("transA", 0) == 0 && !node.input(0)->constant();
    // A caller may give a raw input another scale than the data had.
    return {may_be_static && (!is_automatic() || options_.is_standard || !raw_.contains(node.input(0))) ? Static
                                                                                                        : Dynamic};
  }

  Choice for_convolution(const Node& node, const Tensor& weights) {
    // One that need not round its result loses less.
    const bool matters = convolving_ >= (options_.has_post_ops && options_.has_data ? minor / 2 : minor);
    if (!options_.has_data || options_.activations == Activations::Dynamic) {
      found_.needs_data = found_.needs_data || matters;
      return {{}, "convolutions are quantized with static scales, which need real inputs from --data"};
    }
    if (node.is("ConvTranspose")) return {WeightsOnly, "no integer kernel has this kind of ConvTranspose"};
    if (node.input(2) && !weights_behind(node.input(2), 1)) return {WeightsOnly, "its bias is not a constant"};
    if (!is_automatic()) return {Static};
    if (!matters) return {WeightsOnly, "convolutions take too little of the model's time to gain from integers"};
    // An integer convolution rounds its result too, and clips what is beyond the data, such as a sure detection.
    constexpr double negligible = 0.02;
    const auto feeds_last = [&] { return is_last_layer(node) || feeds_softmax(node); };
    if (workload_.share_of(node) < negligible && feeds_last()) {
      constexpr int64_t tiny = 256;
      return {weights.count() < tiny ? std::nullopt : std::optional(WeightsOnly),
              "it gives the model's results, and takes little time"};
    }
    return {Static};
  }

  static bool feeds_softmax(const Node& node) {
    const Node* reader = node.output()->only_reader();
    while (reader && only_moves_data(*reader) && reader->output()) reader = reader->output()->only_reader();
    return reader && reader->is("Softmax");
  }

  /// The kernel has one scale for all samples, so it gets them one by one, which only a wide layer gains from.
  Choice for_recurrence(const Node& node) const {
    const bool has_kernel = node.is("LSTM") && !options_.is_standard && node.int_or("layout", 0) == 0 &&
                            node.input(0)->rank() == 3 && weights_behind(node.input(1)) &&
                            weights_behind(node.input(2));
    if (!has_kernel) return {WeightsOnly, text("there is no integer kernel for this {}", node.kind())};
    const Dim batch = (*node.input(0)->facts.shape)[1];
    const int64_t narrowest = batch == 1 ? 128 : (batch.is_constant() ? 512 : 256);
    if (is_automatic() && node.int_or("hidden_size", 0) < narrowest)
      return {WeightsOnly, "it is too narrow to gain from integers"};
    return {Dynamic};
  }

  /// Exporters store a tied head as a transposed copy of the embedding. A table goes with a head that takes blocks.
  void tie_copies() {
    std::vector<std::pair<const Node*, WeightMatrix>> heads;
    for_each_node(*model_.graph, [&](const Node& node) {
      const auto origin = is_matrix_product(node) ? matrix_behind(node.input(1)) : std::nullopt;
      if (origin && selection_.selects(node, origin->stored))
        heads.emplace_back(&node, WeightMatrix(as_matrix(*origin, node), ""));
    });
    for (Int8Layer& table : found_.chosen) {
      if (table.readers.empty() || !table.is_table()) continue;
      const WeightMatrix rows(table.weights, table.name);
      const auto head = std::ranges::find_if(heads, [&](const auto& each) { return each.second.has_values_of(rows); });
      if (head == heads.end()) continue;
      const auto layer = std::ranges::find_if(found_.chosen, [&](const Int8Layer& each) {
        return std::ranges::contains(each.readers, head->first, &Use::node);
      });
      if (layer != found_.chosen.end()) {
        layer->readers.append_range(std::exchange(table.readers, {}));
      } else if (takes_blocks_for_speed(*head->first)) {
        for (const Use use : std::exchange(table.readers, {})) found_.settled.erase(use.node);
        found_.leaves_table = true;
      }
    }
    std::erase_if(found_.chosen, [](const Int8Layer& layer) { return layer.readers.empty(); });
  }

  const Model& model_;
  const QuantizeOptions& options_;
  const Selection& selection_;
  Workload workload_;
  RawValues raw_;
  double convolving_ = 0;
  double most_rows_ = 0;
  int64_t largest_table_ = 0;
  double parameters_ = static_cast<double>(take_statistics(model_).parameters);
  /// By the weights, and the way in which they are read.
  std::map<std::tuple<const Value*, bool, std::string>, size_t> places_;
  Int8Layers found_;
};

}  // namespace

bool Int8Layer::is_table() const {
  return std::ranges::all_of(readers, [](Use use) { return use.node->is("Gather"); });
}

Values Int8Layer::inputs() const {
  Values all;
  for (const Use use : readers) {
    const Node& node = *use.node;
    const bool multiplies = node.is("Conv") || (is_matrix_product(node) && node.int_or("transA", 0) == 0);
    if (multiplies && !node.input(0)->constant() && !std::ranges::contains(all, node.input(0)))
      all.push_back(node.input(0));
  }
  return all;
}

Int8Layers find_int8_layers(const Model& model, const QuantizeOptions& options, const Selection& selection) {
  return options.has_integer_kernels() ? Chooser(model, options, selection).run() : Int8Layers{};
}

std::vector<Int8Layer> find_integer_products(const Model& model, QuantizeOptions options, const Selection& selection) {
  if (!options.takes_products) return {};
  options.operators = {"MatMul"};
  options.takes_embeddings = options.spares_raw_inputs = false;
  std::vector<Int8Layer> layers = find_int8_layers(model, options, selection).chosen;
  std::erase_if(layers, [](const Int8Layer& layer) { return layer.form == WeightsOnly; });
  return layers;
}

Tensor as_operand(const Tensor& matrix, const Use& reader, const Ints& operand_dims) {
  if (!is_by_column(*reader.node)) return matrix;
  const Tensor by_column = flipped(matrix);
  if (!reader.node->is("Conv")) return by_column.reshaped(operand_dims);
  const int64_t taps = matrix.dims()[0] / operand_dims[1];
  return transposed(by_column.reshaped({operand_dims[0], taps, operand_dims[1]}), {0, 2, 1}).reshaped(operand_dims);
}

}  // namespace onnxsmith
