#include <algorithm>
#include <cmath>

#include "analysis/attention_roles.h"
#include "analysis/element_bounds.h"
#include "analysis/masks.h"
#include "base/text.h"
#include "ops/operands.h"
#include "ops/private_ops.h"
#include "passes/raise/raise.h"
#include "rewrite/emit_layout.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

using Kind = ScoreStep::Kind;

/// Adding any score to a number this low changes nothing, so filling with it is the same as adding it.
constexpr double absorbing = -1e30;

/// A block that can be written as softmax(cap(scale * q k) + bias) v.
struct Block {
  AttentionPath path;
  AttentionRoles roles;
  ElementType type;
  double scale = 1;
  double softcap = 0;
  bool zeroes_dead_rows = false;
};

bool is_mask(const ScoreStep& step) {
  return step.kind == Kind::Add || step.kind == Kind::Fill || step.kind == Kind::Floor;
}

/// A fill that scores could still be felt beside can become an absorbing one only if no other mask competes.
bool is_only_mask(const ScoreStep& fill, const AttentionPath& path, const SizeRelations& relations) {
  return std::ranges::all_of(path.steps, [&](const ScoreStep& step) {
    if (!is_mask(step) || (step.kind == Kind::Fill && step.number == fill.number)) return true;
    if (step.kind != Kind::Add || &step > &fill) return false;
    // A bias of unknown range counts as part of the scores, which are assumed to stay above the fill.
    const Bounds bounds = ElementBounds(relations).anywhere(step.operand);
    return std::isinf(bounds.high) || std::max(-bounds.low, bounds.high) < -masking_bias / 10;
  });
}

double later_scale(const ScoreStep& step, const AttentionPath& path) {
  double scale = 1;
  for (const ScoreStep& later : std::span(&step, std::to_address(path.steps.end())))
    scale *= later.kind == Kind::Scale ? later.number : 1;
  return scale;
}

bool is_moderate_fill(const ScoreStep& step) { return step.kind == Kind::Fill && step.number > absorbing; }

/// Empty when fused attention can do the step where it stands.
std::string objection_to(ScoreStep& step, Block& block, const SizeRelations& relations) {
  const std::span before(block.path.steps.data(), &step);
  const bool is_biased = std::ranges::any_of(before, is_mask);
  if (step.kind == Kind::Scale) (block.softcap != 0 ? block.softcap : block.scale) *= step.number;
  if (step.kind == Kind::Scale && step.number < 0) return "its scores are scaled by a negative number";
  if ((step.kind == Kind::ScaleBy || step.kind == Kind::ScaleRows) && (is_biased || block.softcap != 0))
    return "a factor that is not one constant number also scales its mask";
  if (step.kind == Kind::Tanh && (is_biased || block.softcap != 0)) return "it caps its scores after masking them";
  if (step.kind == Kind::Tanh) block.softcap = 1;
  if (step.kind == Kind::Floor && step.number > (block.type == ElementType::Float ? absorbing : -6e4))
    return "it clamps its scores";
  if (is_moderate_fill(step)) {
    if (step.number * later_scale(step, block.path) > masking_bias) {
      return text(
          "it replaces masked scores with {:g}, which is too close to real scores for an additive mask to give the "
          "same result",
          step.number * later_scale(step, block.path));
    }
    if (!is_only_mask(step, block.path, relations)) {
      return text(
          "it replaces masked scores with {:g} and has a second mask, and no single additive mask gives the same "
          "result",
          step.number);
    }
  }
  // Half precision has no number low enough to absorb a score.
  if (step.kind == Kind::Fill && std::isfinite(step.number)) block.type = ElementType::Float;
  if (step.kind == Kind::Add && step.operand->type() != block.type) block.type = ElementType::Float;
  if (step.kind == Kind::ZeroWhere) {
    const auto masks = [&](const ScoreStep& each) {
      return each.kind == Kind::Fill && each.operand == step.operand && each.fills_where == step.fills_where;
    };
    const auto fill = std::ranges::find_if(before, masks);
    const auto is_neutral = [](const ScoreStep& each) { return each.kind == Kind::Softmax || each.kind == Kind::Cast; };
    if (fill == before.end() || !std::all_of(fill + 1, before.end(), is_neutral))
      return "it masks its attention weights after the Softmax";
    fill->number = -std::numeric_limits<double>::infinity();
  }
  block.zeroes_dead_rows |= step.kind == Kind::ZeroNaNs || step.kind == Kind::ZeroWhere;
  return "";
}

OrReason<Block> recognise(Node& softmax, int64_t opset, const SizeRelations& relations) {
  auto path = find_attention_path(softmax);
  if (!path) return std::unexpected(path.error());
  auto roles = assign_roles(*path, opset, relations);
  if (!roles) return std::unexpected(roles.error());
  Block block{*std::move(path), *std::move(roles)};
  block.type = block.roles.query.source->type();
  block.scale = block.roles.query.scale * block.roles.key.scale;
  if (!has_float_kernels(block.type)) return std::unexpected(text("it computes in {}", name_of(block.type)));
  if (block.roles.value.source->type() != block.type) block.type = ElementType::Float;
  auto operand = block.roles.operands.begin();
  for (ScoreStep& step : block.path.steps) {
    const bool varies_by_key = step.has_tensor() && !(operand++)->axes[3].empty();
    if (step.kind == Kind::ScaleRows && varies_by_key)
      return std::unexpected("it multiplies its scores by a tensor that varies from key to key");
    if (std::string objection = objection_to(step, block, relations); !objection.empty())
      return std::unexpected(std::move(objection));
  }
  return block;
}

class BlockEmitter {
 public:
  BlockEmitter(const Block& block, Rewriter& rewriter)
      : block_(block),
        rewriter_(rewriter),
        layout_(rewriter, {block.roles.query.source, block.roles.key.source, block.roles.value.source}) {
    layout_.nothing_is_empty = true;
  }

  Value* emit() {
    const AttentionRoles& roles = block_.roles;
    // A cache, which is stored head by head, goes in as it is.
    const bool by_head = (is_stored_by_head(roles.key) || is_stored_by_head(roles.value)) &&
                         roles.key.view.shape() == roles.value.view.shape();
    Values inputs{operand(roles.query, false), operand(roles.key, by_head), operand(roles.value, by_head)};
    if (std::ranges::contains(inputs, nullptr) || !apply_steps(inputs[0])) return nullptr;
    if (block_.scale < 0) inputs[0] = rewriter_.emit("Neg", {inputs[0]});
    inputs.push_back(bias_);
    if (roles.sinks) {
      Value* sinks = layout_.view(roles.sinks->source, roles.sinks->view);
      if (sinks == nullptr) return nullptr;
      inputs.append_range(Values{nullptr, nullptr, emit_cast(rewriter_, sinks, block_.type)});
    }
    const auto heads = [](const Traced& traced) { return extent_of(traced.view.axes[2]).constant().value(); };
    Value* fused = rewriter_.emit(
        op::attention, inputs,
        {Attribute::of_int("heads", heads(roles.query)), Attribute::of_int("kv_heads", heads(roles.key)),
         Attribute::of_float("scale",
                             static_cast<float>(std::abs(block_.scale) * (block_.softcap != 0 ? block_.softcap : 1))),
         Attribute::of_float("softcap", static_cast<float>(block_.softcap)),
         Attribute::of_int("zeroes_dead_rows", block_.zeroes_dead_rows && bias_ ? 1 : 0)});
    return layout_.view(emit_cast(rewriter_, fused, block_.path.context->output()->type()), roles.result);
  }

 private:
  static bool is_stored_by_head(const Traced& traced) {
    const auto is_kept = [](const Value* value) { return !value->producer() || value->is_output(); };
    const Node* joined = traced.source->made_by("Concat");
    return traced.source->facts.shape == traced.view.transposed(swap_middle).shape() &&
           traced.view.transposed(swap_middle).is_whole(traced.source_count()) &&
           (is_kept(traced.source) || (joined && joined->input(0)->is_input()));
  }

  Value* operand(const Traced& traced, bool by_head) {
    const Dims shape = traced.view.shape();
    Value* value = by_head ? layout_.view(traced.source, traced.view.transposed(swap_middle))
                           : layout_.view(traced.source, traced.view, {shape[0], shape[1], shape[2] * shape[3]});
    return value ? emit_cast(rewriter_, value, block_.type) : nullptr;
  }

  /// A factor for each head or query goes on the queries.
  bool scale_rows(Value*& query, const ScoreStep& step, const View& factors) {
    if (!factors.axes[3].empty()) return false;
    const Dims flat = *query->facts.shape;
    Value* by_head = layout_.reshape(query, block_.roles.query.view.shape());
    Value* factor = layout_.view(layout_.expand(step.operand, settled_shape(step)), factors.transposed(swap_middle));
    if (!by_head || !factor) return false;
    query =
        layout_.reshape(rewriter_.emit(step.node->kind(), {by_head, emit_cast(rewriter_, factor, block_.type)}), flat);
    return query != nullptr;
  }

  /// Does to the bias, starting from zero, what the steps do to the scores.
  bool apply_steps(Value*& query) {
    auto view = block_.roles.operands.begin();
    const auto number = [&](double value) { return rewriter_.scalar(block_.type, value); };
    for (const ScoreStep& step : block_.path.steps) {
      if (step.kind == Kind::ScaleBy) {
        query = rewriter_.emit(step.node->kind(),
                               {query, emit_cast(rewriter_, layout_.reshape(step.operand, {}), block_.type)});
      }
      if (step.kind == Kind::Scale && bias_) bias_ = rewriter_.emit("Mul", {bias_, number(step.number)});
      if (step.kind == Kind::Floor && bias_) bias_ = rewriter_.emit("Max", {bias_, number(step.number)});
      if (step.kind == Kind::ScaleRows && !scale_rows(query, step, *view++)) return false;
      if (step.kind != Kind::Add && step.kind != Kind::Fill) continue;
      Value* term = layout_.view(layout_.expand(step.operand, settled_shape(step)), *view++);
      if (term == nullptr) return false;
      if (step.kind == Kind::Fill) {
        Value* kept = bias_ ? bias_ : number(0);
        Value* fill =
            number(is_moderate_fill(step) ? absorbing / std::min(1.0, later_scale(step, block_.path)) : step.number);
        bias_ = rewriter_.emit("Where", step.fills_where ? Values{term, fill, kept} : Values{term, kept, fill});
      } else {
        term = emit_cast(rewriter_, step.number < 0 ? rewriter_.emit("Neg", {term}) : term, block_.type);
        bias_ = bias_ ? rewriter_.emit("Add", {bias_, term}) : term;
      }
    }
    return true;
  }

  const Block& block_;
  Rewriter& rewriter_;
  LayoutEmitter layout_;
  Value* bias_ = nullptr;
};

bool raise_attention(Node& softmax, Rewriter& rewriter) {
  const auto block = recognise(softmax, rewriter.opset(), rewriter.relations());
  if (!block || (block->path.scores->input(1)->constant() && block->path.context->input(1)->constant())) return false;
  rewriter.move_to(*block->path.context);
  Value* result = BlockEmitter(*block, rewriter).emit();
  if (result == nullptr) return false;
  if (std::ranges::any_of(block->path.steps, is_moderate_fill))
    rewriter.assume(
        "real attention scores are much larger than the value (such as -10000) that replaces masked scores");
  return rewriter.replace(block->path.context->output(), result);
}

/// Keys and values that are an input joined with new positions are a cache, which the fused operators append to.
bool absorb_cache(Node& attention, Rewriter& rewriter) {
  const auto as_cache = [&](const Value* joined) -> Node* {
    Node* concat = joined->rank() == 4 ? joined->made_by("Concat") : nullptr;
    const auto is_harmless = [&](Use use) {
      return use.node == &attention || use.node == &attention.graph().sink() || only_measures(*use.node);
    };
    const bool fits = concat && concat->inputs().size() == 2 && normalize_axis(concat->int_or("axis", 0), 4) == 2 &&
                      concat->input(0)->is_input() && &concat->graph() == &attention.graph();
    return fits && std::ranges::all_of(joined->uses(), is_harmless) ? concat : nullptr;
  };
  Node* keys = as_cache(attention.input(1));
  Node* values = as_cache(attention.input(2));
  if (!keys || !values || keys == values || !same_shape(keys->input(0), values->input(0)) ||
      !same_shape(keys->input(1), values->input(1)))
    return false;
  Values inputs{attention.input(0), nullptr,          nullptr,           attention.input(3),
                keys->input(0),     values->input(0), attention.input(6)};
  for (const Node* concat : {keys, values}) {
    // The mask may depend on the joined length, which then must not depend on this node.
    const auto measurer =
        std::ranges::find_if(concat->output()->uses(), [](Use use) { return only_measures(*use.node); });
    if (measurer != concat->output()->uses().end())
      return measure_elsewhere(*measurer->node, concat->inputs(), rewriter);
    const Dims& shape = *concat->input(1)->facts.shape;
    LayoutEmitter layout(rewriter, {});
    layout.nothing_is_empty = true;
    Value* fresh = layout.view(concat->input(1), View::contiguous(shape).transposed(swap_middle),
                               {shape[0], shape[2], shape[1] * shape[3]});
    if (fresh == nullptr) return false;
    inputs[concat == keys ? 1 : 2] = fresh;
  }
  const Node& cached = rewriter.emit_node(op::attention, inputs, attention.attributes, 3);
  rewriter.replace(attention.output(), cached.output(0));
  rewriter.replace(keys->output(), cached.output(1));
  return rewriter.replace(values->output(), cached.output(2));
}

}  // namespace

Recogniser attention_recogniser() {
  return {op::attention,
          {{"fuse-attention", {"Softmax"}, Exactness::Rounding, raise_attention},
           {"fuse-attention", {op::attention}, Exactness::Exact, absorb_cache}}};
}

std::string why_not_attention(Node& softmax, int64_t opset, const SizeRelations& relations) {
  const auto block = recognise(softmax, opset, relations);
  if (!block) return block.error();
  if (block->softcap != 0) {
    return "it caps its scores with tanh, which only GroupQueryAttention does reliably; that needs --target cpu, a "
           "causal mask, and with a KV cache --assume right-padded";
  }
  return "";
}

}  // namespace onnxsmith
