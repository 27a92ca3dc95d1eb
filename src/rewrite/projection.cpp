#include "rewrite/projection.h"

#include <algorithm>

#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

/// `matrix` is [rows, all columns].
std::optional<Tensor> pick_columns(const Tensor& matrix, const View& columns) {
  const Dim rows = matrix.dims()[0];
  const View view{columns.offset, {normalized({{rows, matrix.dims()[1]}}), columns.axes[0]}};
  const auto box = box_of(view, matrix.count());
  const auto spelling = box ? shortest_spelling(box->view, product(box->lengths)) : std::nullopt;
  if (!spelling) return std::nullopt;
  Tensor result = matrix.reshaped(constants(box->shape).value());
  for (int64_t axis = 0; axis < result.rank(); ++axis) {
    result = sliced(result, axis, box->starts[axis].constant().value(), box->lengths[axis].constant().value());
  }
  return transposed(result.reshaped(constants(spelling->before).value()), spelling->permutation)
      .reshaped(constants(view.shape()).value());
}

bool is_private_constant(const Value* value, int64_t rank) {
  return value->constant() && value->rank() == rank && value->uses().size() == 1 && can_rearrange(*value->constant());
}

}  // namespace

std::optional<Projection> Projection::of(Value* value, const SizeRelations& relations) {
  if (value->rank() < 2 || !has_float_kernels(value->type())) return std::nullopt;
  const Traced traced = trace(value, relations, Through::ViewsAndOutputs);
  const Node* product = traced.source->producer();
  Value* bias = nullptr;
  if (product && product->is("Add")) {
    bias = product->input(product->input(0)->constant() ? 0 : 1);
    const Value* sum = other_operand(*product, bias);
    product = only_data_reader(sum) && same_shape(sum, traced.source) ? sum->made_by("MatMul") : nullptr;
  } else if (product && product->is("Gemm")) {
    bias = product->input(2);
    if (product->float_or("alpha", 1) != 1 || product->float_or("beta", 1) != 1 || product->int_or("transA", 0) != 0)
      return std::nullopt;
  }
  if (!product || !(product->is("MatMul") || product->is("Gemm")) || !is_private_constant(product->input(1), 2))
    return std::nullopt;
  Value* x = product->input(0);
  const Dim all_columns = traced.source->facts.shape->back();
  const bool has_plain_bias =
      !bias || (bias->constant() && has_trailing_shape(bias, {all_columns.constant().value_or(0)}));
  if (!has_plain_bias || x->rank() < 2 || !x->facts.shape->back().is_constant()) return std::nullopt;

  Projection projection{traced.source, x, product->input(1), bias, product->int_or("transB", 0) != 0};
  projection.columns = {traced.view.offset, {traced.view.axes.back()}};
  const Dim features = x->facts.shape->back();
  for (const Steps& axis : std::span(traced.view.axes).first(traced.view.axes.size() - 1)) {
    Steps& steps = projection.rows.axes.emplace_back();
    for (const Step& step : axis) {
      const auto rows = exact_div(step.stride, all_columns);
      if (!rows) return std::nullopt;
      steps.push_back({step.extent, *rows * features});
    }
  }
  projection.rows.axes.push_back(normalized({{features, 1}}));
  Dim last = projection.columns.offset;
  for (const Step& step : projection.columns.axes[0]) last = last + (step.extent - 1) * step.stride;
  const bool stays_in_row =
      last.is_constant() && is_less(last, all_columns) == true && extent_of(projection.columns.axes[0]).is_constant();
  return stays_in_row ? std::optional(projection) : std::nullopt;
}

std::optional<Tensor> Projection::picked_weights() const {
  return pick_columns(weights_are_transposed ? transposed(*weights->constant(), {1, 0}) : *weights->constant(),
                      columns);
}

std::optional<Tensor> Projection::picked_bias() const {
  if (bias == nullptr) return Tensor::filled(whole->type(), {width()}, 0);
  const auto picked = pick_columns(bias->constant()->reshaped({1, bias->constant()->count()}), columns);
  return picked.transform([&](const Tensor& row) { return row.reshaped({width()}); });
}

bool feeds_only(const Value* source, const std::vector<const Node*>& consumers) {
  return std::ranges::all_of(source->uses(), [&](Use use) {
    const Node& node = *use.node;
    if (only_measures(node) || std::ranges::contains(consumers, &node)) return true;
    const bool is_view =
        use.index == 0 && (is_layout(node) || node.is("Slice") || node.is("Split") || node.is("Gather"));
    return is_view && std::ranges::all_of(node.outputs(), [&](const Value* output) {
             return !output || feeds_only(output, consumers);
           });
  });
}

}  // namespace onnxsmith
