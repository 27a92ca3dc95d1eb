#include "verify/quantization_audit.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/selections.h"
#include "base/text.h"
#include "rewrite/builder.h"
#include "tensor/lazy_ops.h"
#include "tensor/quantize_ops.h"
#include "verify/unrounding.h"

namespace onnxsmith {
namespace {

bool is_gather(const Node& node) { return op_type_of(node.kind()).starts_with("Gather"); }

/// The constant behind the weights of a product or a lookup.
const Value* levels_of(const Node& node) {
  const std::string_view op = op_type_of(node.kind());
  if (op != "MatMul" && op != "MatMulNBits" && op != "Gather" && op != "GatherBlockQuantized") return nullptr;
  const Value* value = node.input(is_gather(node) ? 0 : 1);
  const auto passes_on = [](const Node& step) {
    return std::ranges::contains(std::array{"Cast", "DequantizeLinear", "Reshape", "Slice", "Transpose"}, step.kind());
  };
  while (value->producer() && passes_on(*value->producer())) value = value->producer()->input(0);
  return value->constant() ? value : nullptr;
}

/// As the file has it, whatever the quantizer meant to write.
QuantizedMatrix stored_in(const Node& reader, const Value& levels, int64_t rows) {
  const BlockFormat format{static_cast<int>(reader.int_or("bits", 4)), reader.int_or("block_size", 0)};
  QuantizedMatrix stored{format, rows, *levels.constant(), *reader.input(2)->constant()};
  if (reader.input(3)) stored.zero_points = *reader.input(3)->constant();
  return stored;
}

std::vector<std::pair<Node*, const Value*>> quantized_readers(const Model& model, const FloatSources& weights) {
  std::vector<std::pair<Node*, const Value*>> readers;
  for_each_node(*model.graph, [&](Node& node) {
    if (const Value* levels = levels_of(node);
        levels && weights.contains(levels->name) && weights.at(levels->name).kind == FloatSource::Kind::Blocks)
      readers.emplace_back(&node, levels);
  });
  return readers;
}

Value* weights_for(const Node& node, const Tensor& tensor) {
  return node.graph().add_constant(converted(tensor, node.output()->type()));
}

/// Puts the float layer after a quantized node, and lets the readers have that.
Value* bypass(Node& node, const Tensor& source, Rewriter& rewriter) {
  rewriter.move_to(*node.next());
  const Builder b(rewriter);
  const auto by_column = source.source().transposed_form(source.dims());
  Value* exact = is_gather(node)
                     ? b("Gather", {weights_for(node, by_column.value_or(transposed(source, {1, 0}))), node.input(1)})
                     : b.plus(b("MatMul", {node.input(0), weights_for(node, source)}), node.input(5));
  node.output()->replace_uses_with(exact);
  return exact;
}

/// An expert that no token chooses must be checked too, so each gets one more row, which its readers do not see.
void add_probe_row(Node& product, const Node& dispatch, Rewriter& rewriter) {
  const Builder b(rewriter);
  rewriter.move_to(product);
  Value* probe = b.cast(b.slice(dispatch.input(0), 0, 0, 1), product.input(0)->type());
  product.set_input(0, b.concat({product.input(0), probe}, 0));
  product.output()->facts.shape.reset();
  rewriter.move_to(*product.next());
  Value* own = b.slice(product.output(), 0, 0, -1);
  product.output()->replace_uses_with(own);
  own->producer()->set_input(0, product.output());
}

}  // namespace

void put_floats_back(Rewriter& rewriter, const FloatSources& weights, const std::set<std::string>& quantized) {
  for (const auto& [node, levels] : quantized_readers(rewriter.model(), weights)) {
    const FloatSource& source = weights.at(levels->name);
    if (quantized.contains(source.name)) continue;
    bypass(*node, source.weights, rewriter);
    node->graph().erase(*node);
  }
}

void QuantizationAudit::instrument(Node& node, const Value& levels, Rewriter& rewriter) {
  using enum Comparison::Kind;
  const Tensor& source = weights_.at(levels.name).weights;
  const std::string& matrix = weights_.at(levels.name).name;
  if (const Node* dispatch = is_gather(node) ? nullptr : dispatch_to(node)) add_probe_row(node, *dispatch, rewriter);
  Value* exact = bypass(node, source, rewriter);
  const Builder b(rewriter);
  // Gemm would need rank 2, and the runtime transposes faster than a recipe reads a transpose row by row.
  const auto times_transposed = [&](const Tensor& tensor) {
    return b.plus(b("MatMul", {node.input(0), b.transpose(weights_for(node, tensor), {1, 0})}), node.input(5));
  };
  const std::string layer = node.name.empty() ? matrix : node.name;
  comparisons_.push_back({Loss, layer, matrix, exact, node.output()});
  // DequantizeLinear is its own definition.
  if (domain_of(node.kind()).empty()) return;
  const Tensor unpacked = dequantized(stored_in(node, levels, source.dims()[0]));
  Value* plain =
      is_gather(node) ? b("Gather", {weights_for(node, unpacked), node.input(1)}) : times_transposed(unpacked);
  Attributes attributes = node.attributes;
  const bool has_level = std::erase_if(attributes, [](const Attribute& each) {
                           return each.name == "accuracy_level" && each.ints.at(0) > 1;
                         }) > 0;
  comparisons_.push_back(
      {Exact, layer, matrix, plain, has_level ? b(node.kind(), node.inputs(), attributes) : node.output()});
  if (has_level) comparisons_.push_back({AtItsLevel, layer, matrix, plain, node.output()});
}

Watch QuantizationAudit::instrument(Rewriter& rewriter) {
  saturating_ = saturating_layer(rewriter.model(), weights_);
  for (const auto& [layer, matrix, exact, rounded] : remove_rounding(rewriter, weights_)) {
    for (const auto kind : {Comparison::Kind::Loss, Comparison::Kind::AtItsLevel})
      comparisons_.push_back({kind, layer, matrix, exact, rounded});
  }
  for (const auto& [node, levels] : quantized_readers(rewriter.model(), weights_)) instrument(*node, *levels, rewriter);
  Watch watch{.see = [this](const Value& value, const Tensor& tensor) { see(value, tensor); }};
  for (size_t i = 0; i < comparisons_.size(); ++i) {
    for (const Value* value : {comparisons_[i].wanted, comparisons_[i].got}) {
      watch.values[value] = 0;
      comparisons_of_.emplace(value, i);
    }
  }
  return watch;
}

void QuantizationAudit::see(const Value& value, const Tensor& tensor) {
  for (auto [entry, end] = comparisons_of_.equal_range(&value); entry != end; ++entry) {
    Comparison& comparison = comparisons_[entry->second];
    const bool is_wanted = &value == comparison.wanted;
    std::deque<Tensor>& others = waiting_[{entry->second, is_wanted ? comparison.got : comparison.wanted}];
    if (others.empty()) {
      waiting_[{entry->second, &value}].push_back(tensor);
      continue;
    }
    comparison.distance.add(is_wanted ? tensor : others.front(), is_wanted ? others.front() : tensor);
    others.pop_front();
  }
}

std::string QuantizationAudit::fault() const {
  if (!saturating_.empty()) return text("the layer '{}' would saturate on processors without VNNI", saturating_);
  for (const auto& [kind, layer, matrix, wanted, got, distance, is_single] : comparisons_) {
    const double exact_limit = is_single ? 1e-4 : 1e-2;
    const double error = distance.relative_error();
    if (kind == Comparison::Kind::Exact && error > exact_limit)
      return text("the layer '{}' is off by {:.2g} from what its dequantized weights give", layer, error);
    if (kind == Comparison::Kind::Loss && std::isinf(error)) return text("the layer '{}' gives NaN or infinity", layer);
  }
  return "";
}

std::vector<LayerLoss> QuantizationAudit::layers() const {
  std::vector<LayerLoss> losses;
  for (const Comparison& each : comparisons_) {
    if (each.kind == Comparison::Kind::Loss && each.distance.wanted_square > 0)
      losses.push_back({each.layer, each.distance.relative_error()});
  }
  std::ranges::stable_sort(losses, std::greater{}, &LayerLoss::relative_error);
  return losses;
}

std::string QuantizationAudit::unreached() const {
  const auto found = std::ranges::find(comparisons_, 0, [](const Comparison& each) { return each.distance.count; });
  return found == comparisons_.end() ? "" : found->layer;
}

bool QuantizationAudit::keeps_floor() const {
  return std::ranges::all_of(comparisons_, [](const Comparison& each) {
    return each.kind != Comparison::Kind::Loss || each.distance.cosine() >= LossLimit::lowest_cosine;
  });
}

std::vector<LayerEffect> QuantizationAudit::own_errors() const {
  std::vector<LayerEffect> errors;
  std::map<std::string, size_t> places;
  for (const Comparison& each : comparisons_) {
    if (each.kind != Comparison::Kind::Loss) continue;
    const auto [place, is_new] = places.try_emplace(each.matrix, errors.size());
    if (is_new) errors.push_back({each.matrix});
    errors[place->second].excess += std::pow(each.distance.relative_error(), 2);
  }
  return errors;
}

std::pair<std::string, std::vector<LayerEffect>> QuantizationAudit::ruined_by_activations() const {
  // 8-bit activations cost a few percent, and more where a sum cancels.
  constexpr double ruinous = 0.3;
  std::pair<std::string, std::vector<LayerEffect>> found;
  for (const Comparison& each : comparisons_) {
    const double error = each.distance.relative_error();
    if (each.kind != Comparison::Kind::AtItsLevel || error <= ruinous) continue;
    if (found.second.empty())
      found.first = text("the layer '{}' is off by {:.2g} when its inputs are rounded to 8 bits", each.layer, error);
    found.second.push_back({each.matrix, INFINITY});
  }
  return found;
}

}  // namespace onnxsmith
