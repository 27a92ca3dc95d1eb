#include "passes/quantize/source_blocks.h"

#include <algorithm>

#include "base/text.h"
#include "rewrite/builder.h"
#include "tensor/coded_ops.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

/// [N, K].
Tensor by_column(const Layer& layer) {
  const Tensor& weights = layer.weights;
  return weights.source().transposed_form(weights.dims()).value_or(transposed(weights, {1, 0}));
}

/// For columns of one codec, or of floats.
BlockFormat format_for(const BlockCodec* codec, BlockFormat asked, bool follows_source) {
  if (follows_source) asked.bits = codec && codec->bits <= 4 ? 4 : 8;
  if (codec == nullptr || codec->level_bits > asked.bits) return asked;
  const BlockFormat own{codec->level_bits, asked.block, true, asked.scale_type};
  return holds_levels_of(own, *codec) ? own : asked;
}

/// Neighbouring columns that are stored alike.
struct Part {
  int64_t first;
  int64_t count;
  BlockFormat format;
  std::set<const BlockCodec*> codecs;
};

std::vector<Part> parts_of(const Layer& layer, bool follows_source) {
  const auto rows = has_coded_input(layer.weights) ? coded_rows(by_column(layer))
                                                   : std::vector<CodedRows>{{layer.weights.dims()[1], nullptr}};
  std::vector<Part> parts;
  std::pair<int, bool> last_kind;
  int64_t first = 0;
  for (const auto& [count, codec] : rows) {
    const BlockFormat format = format_for(codec, layer.format, follows_source);
    const std::pair kind(format.bits, codec && holds_levels_of(format, *codec));
    if (std::exchange(last_kind, kind) != kind) parts.push_back({first, 0, format});
    parts.back().count += count;
    parts.back().codecs.insert(codec);
    first += count;
  }
  return parts;
}

bool can_split(const Layer& layer, size_t parts) {
  // Queries, keys and values. Columns that take turns would make thousands.
  constexpr size_t most_parts = 3;
  return parts > 1 && parts <= most_parts && layer.lookups.empty() && layer.products.size() == 1 &&
         layer.products[0]->is("MatMul");
}

std::vector<Layer> split(Rewriter& rewriter, const Layer& layer, const std::vector<Part>& parts) {
  Node& node = *layer.products[0];
  std::vector<Layer> layers;
  rewriter.edit("quantize", Exactness::Exact, node, [&] {
    const Builder b(rewriter);
    Values results;
    for (const Part& part : parts) {
      const std::string suffix = text("_{}", layers.size());
      const Tensor weights = transposed(sliced(by_column(layer), 0, part.first, part.count), {1, 0});
      Value* stored = node.graph().add_constant(converted(weights, part.format.scale_type), layer.name + suffix);
      Node* product = results.emplace_back(b("MatMul", {node.input(0), stored}))->producer();
      product->name = node.name + suffix;
      layers.push_back(
          {weights, layer.name + suffix, part.format, {product}, {}, layer.needs_float_inputs, part.codecs});
    }
    return rewriter.replace(node.output(), b.concat(results, -1));
  });
  return layers;
}

}  // namespace

void follow_source_blocks(Rewriter& rewriter, Layers& layers, const QuantizeOptions& options, const Target& target) {
  if (std::ranges::none_of(layers.chosen, has_coded_input, &Layer::weights)) return;
  std::vector<Layer> all;
  for (Layer& layer : layers.chosen) {
    const bool has_own_bits = layer.format.bits != options.format.bits;
    const std::vector<Part> parts = parts_of(layer, options.follows_source && !has_own_bits);
    if (can_split(layer, parts.size())) {
      all.append_range(split(rewriter, layer, parts));
      continue;
    }
    if (parts.size() == 1) layer.format = parts[0].format;
    for (const Part& part : parts) {
      layer.format.bits = std::max(layer.format.bits, part.format.bits);
      layer.codecs.insert_range(part.codecs);
    }
    all.push_back(std::move(layer));
  }
  layers.chosen.clear();
  for (Layer& layer : all) {
    if (layer.format.bits == 4 || has_8_bits(options, target)) {
      layers.chosen.push_back(std::move(layer));
    } else {
      const Node* reader = layer.products.empty() ? layer.lookups[0] : layer.products[0];
      layers.skipped.push_back(
          {reader->describe(), "it needs 8 bits, which this runtime version lacks", layer.weights.byte_size()});
    }
  }
}

bool keeps_levels(const Layer& layer) {
  const auto fits = [&](const BlockCodec* codec) { return codec && holds_levels_of(layer.format, *codec); };
  return !layer.codecs.empty() && std::ranges::all_of(layer.codecs, fits);
}

QuantizedMatrix kept_levels(const Layer& layer) { return with_own_levels(by_column(layer), layer.format, layer.name); }

std::string source_format(const Layer& layer) {
  std::vector<std::string> names;
  for (const BlockCodec* codec : layer.codecs) {
    if (codec != nullptr) names.emplace_back(codec->name);
  }
  std::ranges::sort(names);
  return join(names, "+");
}

}  // namespace onnxsmith
