#include "analysis/masks.h"

#include "analysis/element_bounds.h"

namespace onnxsmith {

MaskForm read_mask(const Value* bias, Dim queries, Dim keys, const PaddingPromise& promise, const Model& model,
                   const SizeRelations& relations) {
  ElementBounds bounds(relations);
  for (const Value* input : model.graph->inputs()) {
    if (promise.of(input->name) == Padding::Any) continue;
    bounds.inputs[input] = promise.padding == Padding::None ? Bounds::of(1.0) : Bounds{0, 1};
    const Dim length = input->facts.shape->back();
    if (length.is_input_size() && !keys.contains(length) && keys != queries && keys.contains(queries))
      bounds.equal_sizes[length] = keys;
  }
  const Dim query = Dim::unknown_size();
  const Dim key = Dim::unknown_size();
  const Dim ahead = key - query - (keys - queries);
  const Dims& shape = *bias->facts.shape;
  const auto position = [&](size_t axis, Dim own, Dim extent) {
    const bool is_sure = shape[axis] == extent || (shape[axis] != 1 && !bounds.equal_sizes.empty());
    return shape[axis] == 1 ? Dim(0) : (is_sure ? own : Dim::unknown_size());
  };
  const auto where = [&](Dim premise, Dim at_key) {
    bounds.premises = {premise, queries - 1 - query, keys - 1 - key};
    return bounds.at(
        bias, {Dim::unknown_size(), Dim::unknown_size(), position(2, query, queries), position(3, at_key, keys)});
  };
  const Bounds past = where(0 - ahead, key);
  const Bounds future = where(ahead - 1, key);
  const bool sees_itself = provably_le(queries, keys);
  MaskForm form;
  form.is_empty = past.is(0) && (future.is(0) || queries == 1);
  form.hides_future = sees_itself && (future.high <= unreachable_bias || queries == 1);
  form.is_causal = form.hides_future && past.is(0);
  form.lowest_peak = sees_itself ? where(0, query + keys - queries).low : std::min(past.low, future.low);
  return form;
}

}  // namespace onnxsmith
