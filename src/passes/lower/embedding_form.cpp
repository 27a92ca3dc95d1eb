// LayerNorm over a sum of looked-up rows, as BERT starts, becomes EmbedLayerNormalization.

#include <algorithm>

#include "passes/lower/forms.h"
#include "passes/lower/indices.h"
#include "rewrite/emit_layout.h"

namespace onnxsmith {
namespace {

struct Lookup {
  Value* table;
  /// Null for the table's first rows in order.
  Value* ids;
};

void collect_terms(Value* sum, Values& terms) {
  const Node* add = terms.size() < 3 && only_data_reader(sum) ? sum->made_by("Add") : nullptr;
  if (add == nullptr) return terms.push_back(sum);
  for (Value* operand : add->inputs()) collect_terms(operand, terms);
}

std::optional<Lookup> as_lookup(Value* term, const Dims& shape, Rewriter& rewriter) {
  const auto is_table = [&](const Value* table) {
    return table->initializer && table->rank() == 2 && table->facts.shape->back() == shape[2];
  };
  if (const Node* gather = term->made_by("Gather"); gather && only_data_reader(term)) {
    const bool fits = gather->int_or("axis", 0) == 0 && is_table(gather->input(0)) && gather->input(1)->rank() >= 1 &&
                      gather->input(1)->rank() <= 2;
    return fits ? std::optional(Lookup{gather->input(0), gather->input(1)}) : std::nullopt;
  }
  // With a static length, the lookup of the positions has been folded.
  const auto rows = constants(std::span(shape).last(2));
  if (!rows || !term->constant() || term->uses().size() > 1 || !has_trailing_shape(term, *rows)) return std::nullopt;
  return Lookup{emit_reshape(rewriter, term, *rows), nullptr};
}

}  // namespace

bool lower_to_embedding(Node& norm, Rewriter& rewriter, const Lowering& lowering) {
  constexpr const char* kind = "com.microsoft::EmbedLayerNormalization";
  Value* sum = norm.input(0);
  if (!lowering.fuses_embeddings || !lowering.target.runs(kind, sum->type(), rewriter.opset()) || sum->rank() != 3 ||
      norm.int_or("axis", -1) != -1 || !norm.input(1) || !norm.input(2) || is_summing_norm_slow(*sum, lowering.target))
    return false;
  const Dims& shape = *sum->facts.shape;
  const Dims tokens{shape[0], shape[1]};
  Values terms;
  collect_terms(sum, terms);
  std::vector<Lookup> lookups;
  for (Value* term : terms.size() == 2 || terms.size() == 3 ? terms : Values{}) {
    const auto lookup = as_lookup(term, shape, rewriter);
    if (!lookup) return false;
    lookups.push_back(*lookup);
  }
  // Words first and positions, which may be shared by the batch, last.
  std::ranges::stable_sort(
      lookups, {}, [&](const Lookup& each) { return !each.ids ? 2 : (each.ids->facts.shape == tokens ? 0 : 1); });
  if (lookups.empty() || !lookups[0].ids || lookups[0].ids->facts.shape != tokens ||
      (lookups.size() == 3 && !lookups[1].ids))
    return false;

  LayoutEmitter layout(rewriter, {lookups[0].ids});
  const auto ids_of = [&](const Lookup& lookup, const Dims& wanted) {
    Value* ids =
        lookup.ids ? emit_nonnegative_indices(rewriter, lookup.ids, lookup.table->facts.shape->front()) : nullptr;
    ids = ids ? layout.expand(ids, wanted) : nullptr;
    return ids ? emit_cast(rewriter, ids, ElementType::Int32) : nullptr;
  };
  const Lookup& positions = lookups.back();
  const Lookup segments = lookups.size() == 3 ? lookups[1] : Lookup{};
  const bool is_shared = positions.ids && (positions.ids->rank() == 1 || positions.ids->facts.shape->front() == 1);
  const Values inputs{ids_of(lookups[0], tokens),
                      ids_of(segments, tokens),
                      lookups[0].table,
                      positions.table,
                      segments.table,
                      norm.input(1),
                      norm.input(2),
                      nullptr,
                      ids_of(positions, {is_shared ? 1 : shape[0], shape[1]})};
  if (!inputs[0] || (segments.ids && !inputs[1]) || (positions.ids && !inputs[8])) return false;
  return rewriter.replace(norm.output(), rewriter.emit_node(kind, inputs, {*norm.attribute("epsilon")}, 2).output());
}

}  // namespace onnxsmith
