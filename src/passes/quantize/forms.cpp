// The operators that read a quantized matrix.

#include "base/error.h"
#include "passes/lower/workarounds.h"
#include "passes/quantize/quantize.h"
#include "rewrite/builder.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

class LayerWriter {
 public:
  LayerWriter(Rewriter& rewriter, const Layer& layer, const QuantizedMatrix& stored, const QuantizeOptions& options)
      : rewriter_(rewriter), b_(rewriter), layer_(layer), stored_(stored), format_(stored.format), options_(options) {}

  Value* write() {
    options_.is_standard ? store_for_standard() : store_for_runtime();
    for (Node* node : layer_.products)
      rewriter_.edit(rule, Exactness::Lossy, *node, [&] { return replace_product(*node); });
    for (Node* node : layer_.lookups)
      rewriter_.edit(rule, Exactness::Lossy, *node,
                     [&] { return rewriter_.replace(node->output(), emit_lookup(*node)); });
    return operands_[0];
  }

 private:
  static constexpr const char* rule = "quantize";

  /// The readers' own graph if they share one, and else the main one.
  Graph& home() const {
    std::set<Graph*> graphs;
    for (const auto* readers : {&layer_.products, &layer_.lookups}) {
      for (const Node* node : *readers) graphs.insert(&node->graph());
    }
    return graphs.size() == 1 && options_.is_standard ? **graphs.begin() : *rewriter_.model().graph;
  }

  /// In this order, which the writer is fastest in.
  void store(const Tensor& levels, const Tensor& scales, const std::optional<Tensor>& zero_points) {
    Graph& graph = home();
    operands_ = {graph.add_constant(levels, text("{}_Q{}", layer_.name, format_.bits)),
                 graph.add_constant(scales, layer_.name + "_scales"),
                 zero_points ? graph.add_constant(*zero_points, layer_.name + "_zero_points") : nullptr};
  }

  int64_t row_bytes() const { return stored_.rows * format_.bits / 8; }

  void store_for_runtime() {
    Tensor packed = stored_.packed;
    if (layer_.products.empty()) {
      packed = packed.reshaped({stored_.columns(), packed.count() / stored_.columns()});
      if (packed.dims()[1] != row_bytes()) packed = sliced(in_scratch_file(packed), 1, 0, row_bytes());
    }
    store(packed, stored_.scales, stored_.zero_points);
  }

  void store_for_standard() {
    using enum ElementType;
    const ElementType type =
        format_.symmetric ? (format_.bits == 4 ? Int4 : Int8) : (format_.bits == 4 ? Uint4 : Uint8);
    const Tensor levels = levels_by_row(in_scratch_file(stored_.packed), stored_.rows, type);
    const Tensor scales = transposed(in_scratch_file(stored_.scales), {1, 0});
    store(levels, scales, stored_.zero_points.transform([&](const Tensor& zeros) {
      return levels_by_row(in_scratch_file(zeros), format_.blocks(stored_.rows), type);
    }));
  }

  /// Each reader gets a node of its own, as runtimes need in order to fuse the two. It stands beside its constants,
  /// since ONNX Runtime refuses a model in which that fusion would have to look outside a subgraph.
  Value* emit_dequantized(Node& reader) const {
    Node* position = &reader;
    while (&position->graph() != &operands_[0]->graph()) position = position->graph().owner();
    rewriter_.move_to(*position);
    Value* weights = b_("DequantizeLinear", operands_,
                        {Attribute::of_int("axis", 0), Attribute::of_int("block_size", format_.block)});
    rewriter_.move_to(reader);
    return weights;
  }

  Value* emit_product(Node& node, Value* x) const {
    if (options_.is_standard) return b_("MatMul", {x, emit_dequantized(node)});
    Attributes attributes{Attribute::of_int("K", stored_.rows), Attribute::of_int("N", stored_.columns()),
                          Attribute::of_int("bits", format_.bits), Attribute::of_int("block_size", format_.block)};
    if (options_.accuracy_level) attributes.push_back(Attribute::of_int("accuracy_level", *options_.accuracy_level));
    return b_(product_kind, {x, operands_[0], operands_[1], operands_[2]}, attributes);
  }

  /// GPU kernels take no bias, and the CPU provider folds an Add in by itself.
  bool replace_product(Node& node) const {
    const auto times = [&](Value* x, const char* factor) {
      return x && node.float_or(factor, 1) != 1 ? b_("Mul", {x, b_.number(x, node.float_or(factor, 1))}) : x;
    };
    Value* product =
        emit_product(node, node.int_or("transA", 0) != 0 ? b_.transpose(node.input(0), {1, 0}) : node.input(0));
    product->producer()->name = node.name;
    Value* bias = node.float_or("beta", 1) == 0 ? nullptr : node.input(2);
    return rewriter_.replace(node.output(), b_.plus(times(product, "alpha"), times(bias, "beta")));
  }

  Value* emit_lookup(Node& node) const {
    if (options_.is_standard) return b_("Gather", {b_.transpose(emit_dequantized(node), {1, 0}), node.input(1)});
    Value* table = operands_[0];
    if (table->rank() == 3) table = b_.reshape(table, {stored_.columns(), stored_.packed.count() / stored_.columns()});
    if (table->facts.shape->back() != row_bytes()) table = b_.slice(table, 1, 0, row_bytes());
    Attributes attributes{Attribute::of_int("block_size", format_.block), Attribute::of_int("gather_axis", 0),
                          Attribute::of_int("quantize_axis", 1)};
    if (format_.bits != 4) attributes.push_back(Attribute::of_int("bits", format_.bits));
    return b_("com.microsoft::GatherBlockQuantized", {table, node.input(1), operands_[1], operands_[2]}, attributes);
  }

  Rewriter& rewriter_;
  Builder b_;
  const Layer& layer_;
  const QuantizedMatrix& stored_;
  const BlockFormat& format_;
  const QuantizeOptions& options_;
  /// Levels, scales, and zero points or null.
  Values operands_;
};

}  // namespace

Value* store_quantized(Rewriter& rewriter, const Layer& layer, const QuantizedMatrix& stored, const Target& target,
                       const QuantizeOptions& options) {
  const auto fitted = options.is_standard ? stored : fitted_to_product(stored, target);
  ensure(fitted.has_value(), "a layer was chosen that the target's kernel would misread");
  return LayerWriter(rewriter, layer, *fitted, options).write();
}

}  // namespace onnxsmith
