#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "analysis/assumptions.h"
#include "base/error.h"
#include "ops/operands.h"
#include "ops/private_ops.h"
#include "passes/lower/forms.h"
#include "passes/lower/projections.h"
#include "rewrite/builder.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

constexpr const char* packed_kind = "com.microsoft::Attention";
constexpr const char* multi_head_kind = "com.microsoft::MultiHeadAttention";
constexpr const char* grouped_kind = "com.microsoft::GroupQueryAttention";

/// Whether a bias holds nothing but zeros and one finite number, which is so low that no score changes it.
bool has_one_absorbing_fill(const Value* bias) {
  constexpr double absorbing = -1e20;
  const Node* node = bias->producer();
  while (node && (is_layout(*node) || node->is_any({"Expand", "Slice"}))) node = node->input(0)->producer();
  if (!node || !node->is("Where")) return false;
  const auto [fill, kept] =
      std::minmax({constant_scalar(node->input(1)).value_or(1), constant_scalar(node->input(2)).value_or(1)});
  return kept == 0 && fill <= absorbing && std::isfinite(fill);
}

/// Chooses and emits the form of one private attention node.
class AttentionLowering {
 public:
  AttentionLowering(Node& node, Rewriter& rewriter, const Lowering& lowering)
      : node_(node),
        rewriter_(rewriter),
        lowering_(lowering),
        layout_(rewriter, node.inputs()),
        query_(node.input(0)),
        key_(node.input(1)),
        value_(node.input(2)),
        bias_(node.input(3)),
        sinks_(node.input(6)),
        heads_(node.int_or("heads", 1)),
        kv_heads_(node.int_or("kv_heads", 1)),
        batch_((*query_->facts.shape)[0]),
        queries_((*query_->facts.shape)[1]),
        new_keys_((*key_->facts.shape)[key_->rank() - 2]),
        keys_(has_cache() ? new_keys_ + (*node.input(4)->facts.shape)[2] : new_keys_) {
    layout_.nothing_is_empty = true;
    if (bias_) mask_ = read_mask(bias_, queries_, keys_, lowering.promise, rewriter.model(), rewriter.relations());
    if (mask_.is_empty) bias_ = nullptr;
  }

  bool run() {
    // In integers no row can be told to be masked whole, and `shrink_mask_fills` assumes that none is.
    const bool has_dead_rows = std::isinf(mask_.lowest_peak) && !lowering_.target.provider_chip;
    if (bias_ && node_.int_or("zeroes_dead_rows", 0) != 0 && has_dead_rows) revive_dead_rows();
    // Beside a sink a row cannot be shifted, and need not be: the sink takes the weight of one that is masked whole.
    if (bias_ && !sinks_ && final_type() != query_->type()) level_rows();
    Values outputs;
    for (const auto form :
         {&AttentionLowering::grouped, &AttentionLowering::sinks_as_keys, &AttentionLowering::interleaved,
          &AttentionLowering::packed, &AttentionLowering::multi_head, &AttentionLowering::standard}) {
      if (outputs.empty()) outputs = (this->*form)();
    }
    if (outputs.empty()) {
      outputs = primitive();
    } else {
      rewriter_.assume(op::not_empty_assumption);
    }
    if (live_rows_) outputs[0] = keep_rows(outputs[0], live_rows_);
    outputs.resize(3);
    return rewriter_.replace(node_, outputs);
  }

 private:
  bool has_cache() const { return node_.input(4) != nullptr; }
  bool is_capped() const { return node_.float_or("softcap", 0) != 0; }
  bool is_plain() const { return !is_capped() && !sinks_; }
  ElementType final_type() const { return lowering_.final_type(query_->type()); }
  bool runs(const char* kind) const { return lowering_.target.runs(kind, final_type(), rewriter_.opset()); }
  const Limits& limits(const char* kind) const { return lowering_.target.kernel(kind)->limits; }
  Dim width_of(const Value* tensor, int64_t heads) const {
    return floor_div(tensor->facts.shape->back(), tensor->rank() == 4 ? 1 : heads);
  }
  Value* number(double value) const { return rewriter_.scalar(query_->type(), value); }
  /// The kernels' own causal flag lines the queries up with the new keys.
  bool is_flag_enough(const char* kind) const {
    return bias_ && mask_.is_causal && new_keys_ == queries_ && key_->rank() == 3 && limits(kind).has_causal_flag;
  }

  static Value* must(Value* value) {
    ensure(value != nullptr, "the sizes of an attention node cannot be computed");
    return value;
  }

  /// Kernels broadcast a bias over batch and heads only.
  Value* full_bias(const char* kind) {
    if (bias_ == nullptr) return nullptr;
    const Dims shape = limits(kind).broadcasts_score_bias ? *bias_->facts.shape : Dims{batch_, heads_};
    return must(layout_.expand(bias_, {shape[0] == 1 ? 1 : batch_, shape[1] == 1 ? 1 : heads_, queries_, keys_}));
  }

  /// A row of minus infinity would give NaN; it is computed without its mask and zeroed afterwards.
  void revive_dead_rows() {
    const auto peak = [&](Value* x) { return emit_with_axes(rewriter_, "ReduceMax", x, {3}, 18); };
    const auto is_finite = [&](Value* x) { return rewriter_.emit("Greater", {x, number(-HUGE_VAL)}); };
    // OpenVINO's ReduceMax gives no less than the lowest finite number.
    live_rows_ =
        lowering_.target.is_standard_only && !lowering_.target.chip
            ? rewriter_.emit("Greater", {peak(emit_cast(rewriter_, is_finite(bias_), query_->type())), number(0)})
            : is_finite(peak(bias_));
    bias_ = rewriter_.emit("Where", {live_rows_, bias_, number(0)});
  }

  /// Half precision has no fill that absorbs a score, and loses scores beside a large one. So each row of the bias is
  /// shifted to peak at zero, which changes no weight, and a row that was absorbed whole gets a query of zeros.
  void level_rows() {
    constexpr double harmless = -16;
    const bool sees_first_key = !lowering_.promise.masks.empty();
    if (mask_.lowest_peak >= harmless || (sees_first_key && mask_.hides_future)) return;
    Value* peak = emit_with_axes(rewriter_, "ReduceMax", bias_, {3}, 18);
    bias_ = rewriter_.emit("Sub", {bias_, peak});
    const bool is_plain_padding = sees_first_key && (*peak->facts.shape)[2] == 1;
    if (mask_.lowest_peak < absorbing_bias && !is_plain_padding)
      query_ = keep_rows(query_, rewriter_.emit("Greater", {peak, number(absorbing_bias)}));
  }

  /// Zeroes the rows of a tensor [B, S, heads * width] where `kept`, which is [B, N, S, 1], is false.
  Value* keep_rows(Value* result, Value* kept) {
    const Dims live = *kept->facts.shape;
    const Dims shape = *result->facts.shape;
    Value* factors = emit_cast(rewriter_, kept, query_->type());
    if (live[1] == 1) return rewriter_.emit("Mul", {result, must(layout_.reshape(factors, {live[0], live[2], 1}))});
    Value* by_head = must(layout_.reshape(result, {batch_, queries_, heads_, width_of(result, heads_)}));
    return must(layout_.reshape(rewriter_.emit("Mul", {by_head, layout_.transpose(factors, swap_middle)}), shape));
  }

  Attributes attributes(const char* causal_flag = nullptr) const {
    Attributes all{*node_.attribute("scale")};
    if (causal_flag) all.push_back(Attribute::of_int(causal_flag, 1));
    if (is_capped()) all.push_back(*node_.attribute("softcap"));
    return all;
  }

  Values emit(const char* kind, Values inputs, Attributes attributes, size_t outputs) {
    return rewriter_.emit_node(kind, std::move(inputs), std::move(attributes), outputs).outputs();
  }

  /// Whether a row that is masked whole gives all its weight to the sink.
  bool has_ordinary_sinks() const {
    return sinks_ && sinks_->constant() && magnitude_of(*sinks_->constant()).peak < -masking_bias / 10;
  }

  /// GroupQueryAttention never looks ahead, which the original does in a row that is masked whole.
  bool dead_rows_agree() const {
    if (mask_.lowest_peak > masking_bias || has_ordinary_sinks() || live_rows_ || queries_ == 1) return true;
    // Padding on the right leaves each query the first key, unless a window hides that.
    const PaddingPromise unpadded{Padding::None, lowering_.promise.masks};
    return !unpadded.masks.empty() &&
           read_mask(node_.input(3), queries_, keys_, unpadded, rewriter_.model(), rewriter_.relations()).is_causal;
  }

  bool dead_rows_attend_evenly() const {
    return !sinks_ && (*node_.input(3)->facts.shape)[1] == 1 && has_one_absorbing_fill(node_.input(3));
  }

  /// Gives such rows the mean of all values, which are read only if there is one.
  Value* average_dead_rows(Value* result, Value* values) {
    const Builder b(rewriter_);
    Value* peak = emit_with_axes(rewriter_, "ReduceMax", node_.input(3), {3}, 18);
    const Dims rows = *peak->facts.shape;
    Value* dead = b("Less", {must(layout_.reshape(peak, {rows[0], rows[2], 1})), number(masking_bias)});
    Value* any = b("ReduceMax", {b.cast(dead, ElementType::Int32)}, {Attribute::of_int("keepdims", 0)});
    Value* count =
        b("Add", {b("Mul", {b.cast(any, ElementType::Int64), must(layout_.sizes({keys_ - 1}))}), b.ints({1})});
    Value* mean =
        emit_with_axes(rewriter_, "ReduceMean", b("Slice", {values, b.ints({0}), count, b.ints({2})}), {2}, 18);
    Value* each = b("Expand", {mean, b.ints({1, 1, heads_ / kv_heads_, 1})});
    Value* patched = b("Where", {dead, b.reshape(each, {0, 1, -1}), result});
    patched->facts.shape = node_.output()->facts.shape;
    return patched;
  }

  Values grouped() {
    const auto width = width_of(query_, heads_).constant();
    const bool fits = (has_cache() || !is_plain()) && new_keys_ == queries_ && width && *width % 8 == 0 &&
                      width_of(value_, kv_heads_) == *width;
    if (!runs(grouped_kind) || !fits || !bias_ || !mask_.hides_future) return {};
    const bool is_promised =
        lowering_.promise.padding != Padding::Any && (mask_.is_causal || !lowering_.promise.masks.empty());
    const bool limits_batch = has_cache() && batch_ != 1 && queries_ != 1;
    const bool averages = !dead_rows_agree() && dead_rows_attend_evenly();
    if (!is_promised && (is_plain() || limits_batch || !(dead_rows_agree() || averages))) return {};
    if ((is_capped() && !limits(grouped_kind).has_softcap) || (sinks_ && !lowering_.target.takes_sinks())) return {};
    if (!limits(grouped_kind).has_cache || (!mask_.is_causal && !limits(grouped_kind).has_score_bias)) return {};
    // Every row counts as full, and the mask goes in as a bias: that is exact at padded positions too.
    Value* total = emit_cast(rewriter_, must(layout_.sizes({keys_})), ElementType::Int32);
    Value* last =
        must(layout_.expand(rewriter_.emit("Sub", {total, rewriter_.scalar(ElementType::Int32, 1)}), {batch_}));
    Attributes all = attributes();
    all.append_range(std::array{Attribute::of_int("num_heads", heads_), Attribute::of_int("kv_num_heads", kv_heads_)});
    if (limits_batch) {
      rewriter_.assume(decoding_statement);
      rewriter_.inference().require_equal((batch_ - 1) * (queries_ - 1), 0);
    }
    Values outputs = emit(grouped_kind,
                          {query_, by_position(key_), by_position(value_), node_.input(4), node_.input(5), last,
                           layout_.reshape(total, {}), nullptr, nullptr, nullptr,
                           mask_.is_causal ? nullptr : full_bias(grouped_kind), sinks_},
                          all, 3);
    if (averages) outputs[0] = average_dead_rows(outputs[0], outputs[2]);
    return outputs;
  }

  /// For kernels without sinks: one more key and value of zeros, whose bias is the sink.
  Values sinks_as_keys() {
    if (!sinks_ || is_capped() || !(runs(multi_head_kind) || runs("Attention"))) return {};
    const Builder b(rewriter_);
    const Values present = with_cache();
    Values inputs{query_};
    for (Value* each : present) {
      Dims shape = *each->facts.shape;
      shape[2] = 1;
      inputs.push_back(b.concat({each, must(layout_.expand(number(0), shape))}, 2));
    }
    const Dim samples = bias_ && (*bias_->facts.shape)[0] != 1 ? batch_ : 1;
    inputs.push_back(
        b.concat({must(layout_.expand(bias_ ? bias_ : number(0), {samples, heads_, queries_, keys_})),
                  must(layout_.expand(layout_.reshape(sinks_, {1, heads_, 1, 1}), {samples, heads_, queries_, 1}))},
                 3));
    return {rewriter_.emit(op::attention, inputs, node_.attributes), present[0], present[1]};
  }

  Values with_cache() {
    Values all{by_head(key_, kv_heads_), by_head(value_, kv_heads_)};
    for (size_t i = 0; i < 2 && has_cache(); ++i)
      all[i] = rewriter_.emit("Concat", {node_.input(4 + i), all[i]}, {Attribute::of_int("axis", 2)});
    return all;
  }

  /// GPU kernels read queries, keys and values fastest from one product whose columns alternate head by head.
  Values interleaved() {
    const auto width = width_of(query_, heads_).constant();
    if (!runs(multi_head_kind) || !limits(multi_head_kind).has_packed_operands ||
        final_type() != ElementType::Float16 || bias_ || has_cache() || !is_plain() || heads_ != kv_heads_ || !width ||
        width_of(value_, heads_) != *width)
      return {};
    for (const int64_t count : {3, 2}) {
      const Values all{query_, key_, value_};
      const auto shared =
          lowering_.merges_projections && rewriter_.is_enabled(count == 3 ? packed_qkv_rule : packed_kv_rule)
              ? share_projection({all.end() - count, all.end()}, {&node_}, rewriter_)
              : std::nullopt;
      if (!shared) continue;
      // The operator that holds the projection adds the bias on its way.
      if (count == 3 && shared->has_bias && !lowering_.prefers_multi_head) return {};
      const auto interleave = [&](const Tensor& columns) {
        const Tensor parts = columns.reshaped({columns.count() / columns.dims().back(), count, heads_, *width});
        return rewriter_.constant(transposed(parts, swap_middle).reshaped(columns.dims()));
      };
      Value* product = rewriter_.emit("MatMul", {shared->x, interleave(shared->weights)});
      product->producer()->name = product->name = shared->name;
      if (shared->has_bias) product = rewriter_.emit("Add", {product, interleave(shared->bias)});
      Value* operands = must(layout_.reshape(product, {(*product->facts.shape)[0], new_keys_, heads_, count, *width}));
      Attributes with_heads = attributes();
      with_heads.push_back(Attribute::of_int("num_heads", heads_));
      return emit(multi_head_kind, count == 3 ? Values{operands} : Values{query_, operands}, with_heads, 1);
    }
    return {};
  }

  /// OpenVINO reads this operator too, and ignores its scale. So the weights take what differs from the default.
  bool fold_scale(SharedProjection& shared) const {
    const double factor =
        node_.float_or("scale", 1) * std::sqrt(static_cast<double>(shared.widths[0]) / static_cast<double>(heads_));
    constexpr double largest = 1 << 10;
    if (!lowering_.target.provider.empty() || final_type() != ElementType::Float || std::abs(factor - 1) < 1e-6 ||
        !(std::abs(std::log(factor)) < std::log(largest)))
      return false;
    std::vector<float> factors(shared.bias.count(), 1);
    std::fill_n(factors.begin(), shared.widths[0], static_cast<float>(factor));
    shared.weights = scaled(shared.weights, factors, 1);
    shared.bias = scaled(shared.bias, factors, 1);
    return true;
  }

  Values packed() {
    // This form is the faster by about 15%.
    if (!bias_ && keys_.highest() > lowering_.target.longest_packed_attention) return {};
    if (!runs(packed_kind) || lowering_.prefers_multi_head || has_cache() || !is_plain() || heads_ != kv_heads_)
      return {};
    auto shared = share_projection({query_, key_, value_}, {&node_}, rewriter_);
    if (!shared || (lowering_.target.packs_attention_only_with_bias && !bias_ && !shared->has_bias)) return {};
    Attributes all = attributes(is_flag_enough(packed_kind) ? "unidirectional" : nullptr);
    if (fold_scale(*shared)) std::erase_if(all, [](const Attribute& each) { return each.name == "scale"; });
    all.push_back(Attribute::of_int("num_heads", heads_));
    if (shared->widths[2] != shared->widths[0]) all.push_back(Attribute::of_ints("qkv_hidden_sizes", shared->widths));
    return emit(packed_kind,
                {shared->x, rewriter_.constant(shared->weights), rewriter_.constant(shared->bias), nullptr, nullptr,
                 is_flag_enough(packed_kind) ? nullptr : full_bias(packed_kind)},
                all, 1);
  }

  /// The bias of a product that a Split deals out to exactly the queries, keys and values goes into the kernel.
  Value* take_projection_bias(Values& operands) {
    const Node* split = operands[0]->made_by("Split");
    const auto is_private = [&](const Value* operand) { return operand->only_reader() == &node_; };
    const auto biased = split && split->outputs() == operands && std::ranges::all_of(operands, is_private)
                            ? as_biased(split->input(0))
                            : std::nullopt;
    if (!biased || normalize_axis(split->int_or("axis", 0), 3) != 2) return nullptr;
    operands = rewriter_.emit_node("Split", {biased->x, split->input(1)}, split->attributes, 3).outputs();
    return biased->bias;
  }

  /// Keys that the caller has stored head by head are those of an encoder, in a decoding step with one query.
  bool scales_queries_first() const {
    return lowering_.target.has_slow_scaled_query && key_->is_input() && key_->rank() == 4 && heads_ == kv_heads_ &&
           final_type() == ElementType::Float && rewriter_.is_enabled(scaled_queries_rule);
  }

  Values multi_head() {
    if (!runs(multi_head_kind) || !is_plain()) return {};
    const int64_t group = heads_ / kv_heads_;
    const bool uses_flag = is_flag_enough(multi_head_kind) && group == 1;
    Values inputs{query_, key_, value_};
    for (Value*& operand : std::span(inputs).subspan(1)) {
      if (operand->rank() == 4 && !limits(multi_head_kind).has_keys_by_head) operand = by_position(operand);
    }
    Value* projection_bias = group == 1 ? take_projection_bias(inputs) : nullptr;
    Value* bias = uses_flag ? nullptr : full_bias(multi_head_kind);
    const auto regroup = [&](const Dims& shape, const Ints& order, const Dims& merged, Value* tensor) {
      return must(layout_.view(tensor, View::contiguous(shape).transposed(order), merged));
    };
    // The kernel has no grouped heads. Heads that share their keys become more queries of one head, which spares
    // copying the whole cache for each.
    const Dim width = width_of(query_, heads_);
    // They come one head after the other, which is how a bias for each head is stored.
    if (group > 1) {
      inputs[0] = regroup({batch_, queries_, kv_heads_, group, width}, {0, 3, 1, 2, 4},
                          {batch_, queries_ * group, width * kv_heads_}, query_);
      const Dims own = bias ? *bias->facts.shape : Dims{};
      const Dim bias_heads = bias && own[1] != 1 ? kv_heads_ : 1;
      if (bias) {
        const View rows = View::contiguous({own[0], bias_heads, own[1] == 1 ? 1 : group, queries_, keys_})
                              .expanded({own[0], bias_heads, group, queries_, keys_})
                              .value();
        bias = must(layout_.view(bias, rows, {own[0], bias_heads, queries_ * group, keys_}));
      }
    }
    inputs.append_range(Values{projection_bias, nullptr, bias, node_.input(4), node_.input(5)});
    Attributes all = attributes(uses_flag ? "unidirectional" : nullptr);
    all.push_back(Attribute::of_int("num_heads", kv_heads_));
    if (scales_queries_first()) {
      inputs[0] = rewriter_.emit("Mul", {query_, number(node_.float_or("scale", 1))});
      *std::ranges::find(all, "scale", &Attribute::name) = Attribute::of_float("scale", 1);
    }
    Values outputs = emit(multi_head_kind, inputs, all, node_.outputs().size());
    if (group > 1)
      outputs[0] = regroup({batch_, group, queries_, kv_heads_, width_of(value_, kv_heads_)}, {0, 2, 3, 1, 4},
                           *node_.output()->facts.shape, outputs[0]);
    return outputs;
  }

  Value* by_head(Value* tensor, int64_t heads) {
    const Dims& shape = *tensor->facts.shape;
    if (shape.size() == 4) return tensor;
    return must(layout_.view(
        tensor, View::contiguous({shape[0], shape[1], heads, width_of(tensor, heads)}).transposed(swap_middle)));
  }

  Value* by_position(Value* tensor) {
    const Dims shape = *tensor->facts.shape;
    if (shape.size() == 3) return tensor;
    return must(layout_.view(tensor, View::contiguous(shape).transposed(swap_middle),
                             {shape[0], shape[2], shape[1] * shape[3]}));
  }

  /// `by_position` for [B, heads, S, width], whose sizes inference may not have followed.
  Value* as_result(Value* tensor) {
    tensor->facts.shape = {batch_, heads_, queries_, width_of(value_, kv_heads_)};
    return by_position(tensor);
  }

  Values standard() {
    // Runtimes disagree on whether the cap comes before or after the mask.
    if (!runs("Attention") || sinks_ || (is_capped() && bias_)) return {};
    const bool needs_bias = bias_ && !is_flag_enough("Attention");
    Value* bias = needs_bias ? full_bias("Attention") : nullptr;
    if (bias && final_type() == ElementType::Float) {
      // Newer runtimes take a row of the lowest float for an empty one, where the original attends evenly.
      constexpr double lowest = std::numeric_limits<float>::lowest();
      bias = rewriter_.emit("Where", {rewriter_.emit("Equal", {bias, number(lowest)}), number(lowest / 2), bias});
    } else if (bias && query_->type() != ElementType::Float) {
      // In fp16, scores vanish beside the fill of a fully masked row. Shifting a row changes no weight.
      bias = rewriter_.emit("Sub", {bias, emit_with_axes(rewriter_, "ReduceMax", bias, {3}, 18)});
    }
    Attributes all = attributes(bias_ && !needs_bias ? "is_causal" : nullptr);
    if (heads_ != kv_heads_ && bias && (*bias->facts.shape)[1] != 1) {
      // Some releases take a mask with a head for each key only.
      const auto [key, value, present_key, present_value] = ungrouped();
      return {as_result(emit("Attention", {by_head(query_, heads_), key, value, bias}, all, 1)[0]), present_key,
              present_value};
    }
    if (key_->rank() == 4)
      return {as_result(emit("Attention", {by_head(query_, heads_), key_, value_, bias}, all, 1)[0])};
    all.append_range(
        std::array{Attribute::of_int("q_num_heads", heads_), Attribute::of_int("kv_num_heads", kv_heads_)});
    return emit("Attention", {query_, key_, value_, bias, node_.input(4), node_.input(5)}, all, node_.outputs().size());
  }

  /// Keys and values with their cache and a head for each query's, and then both with their own heads.
  std::array<Value*, 4> ungrouped() {
    const Values own = with_cache();
    std::array<Value*, 4> all{nullptr, nullptr, own[0], own[1]};
    for (size_t i = 0; i < 2; ++i) {
      Value* present = own[i];
      const Dim width = present->facts.shape->back();
      const View each = View::contiguous({batch_, kv_heads_, 1, keys_, width})
                            .expanded({batch_, kv_heads_, heads_ / kv_heads_, keys_, width})
                            .value();
      all[i] = must(layout_.view(present, each, {batch_, heads_, keys_, width}));
    }
    return all;
  }

  Values primitive() {
    const auto [key, value, present_key, present_value] = ungrouped();
    const double cap = is_capped() ? node_.float_or("softcap", 0) : 1;
    Value* scale = number(node_.float_or("scale", 1) / cap);
    // The queries are fewer than the scores, and their weights may take the scale.
    const bool scales_first = lowering_.target.respells_attention;
    Value* query = by_head(scales_first ? rewriter_.emit("Mul", {query_, scale}) : query_, heads_);
    Value* scores = rewriter_.emit("MatMul", {query, layout_.transpose(key, {0, 1, 3, 2})});
    if (!scales_first) scores = rewriter_.emit("Mul", {scores, scale});
    if (is_capped()) scores = rewriter_.emit("Mul", {rewriter_.emit("Tanh", {scores}), number(cap)});
    if (bias_) scores = rewriter_.emit("Add", {scores, bias_});
    if (sinks_) {
      Value* column = must(layout_.expand(layout_.reshape(sinks_, {1, heads_, 1, 1}), {batch_, heads_, queries_, 1}));
      scores = rewriter_.emit("Concat", {scores, column}, {Attribute::of_int("axis", 3)});
    }
    Value* weights = rewriter_.emit("Softmax", {scores}, {Attribute::of_int("axis", 3)});
    weights->producer()->name = node_.name;
    if (sinks_) weights = must(emit_slice(rewriter_, weights, {{.axis = 3, .start = 0, .end = -1, .step = 1}}));
    return {as_result(rewriter_.emit("MatMul", {weights, value})), present_key, present_value};
  }

  Node& node_;
  Rewriter& rewriter_;
  const Lowering& lowering_;
  LayoutEmitter layout_;
  Value* query_;
  Value* key_;
  Value* value_;
  Value* bias_;
  Value* sinks_;
  int64_t heads_;
  int64_t kv_heads_;
  Dim batch_;
  Dim queries_;
  Dim new_keys_;
  Dim keys_;
  MaskForm mask_;
  /// [B, N, S, 1], set when some rows have to be zeroed.
  Value* live_rows_ = nullptr;
};

}  // namespace

bool lower_attention(Node& attention, Rewriter& rewriter, const Lowering& lowering) {
  return AttentionLowering(attention, rewriter, lowering).run();
}

}  // namespace onnxsmith
