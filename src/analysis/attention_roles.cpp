#include "analysis/attention_roles.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "analysis/contraction.h"
#include "ops/operands.h"

namespace onnxsmith {
namespace {

using Kind = ScoreStep::Kind;
using Labels = Contraction::Labels;

// The tensors of a block, each as a view over the current shape of the scores plus one last axis for its width.
// Markers have stride 1 along the axes that they mark.
enum Member : uint8_t { left, right, left_rows, right_rows, normalised, sinks, values, result, first_operand };

Labels without(Labels labels, const Labels& removed) {
  std::erase_if(labels, [&](int label) { return std::ranges::contains(removed, label); });
  return labels;
}

View marker(const Dims& shape, const std::function<bool(size_t axis)>& is_marked) {
  View view;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    view.axes.push_back(normalized({{shape[axis], is_marked(axis) ? 1 : 0}}));
  view.axes.emplace_back();
  return view;
}

/// A constant as a view that stays in place along each axis on which its numbers repeat.
Traced with_repeats(Value* constant) {
  Traced traced = Traced::itself(constant);
  const Ints& dims = constant->constant()->dims();
  const std::vector<double> numbers = constant->constant()->doubles();
  int64_t stride = 1;
  for (size_t axis = dims.size(); axis-- > 0; stride *= dims[axis]) {
    const auto equals_first = [&](int64_t i) { return numbers[i] == numbers[i - i / stride % dims[axis] * stride]; };
    if (std::ranges::all_of(std::views::iota(int64_t{0}, std::ssize(numbers)), equals_first))
      traced.view.axes[axis] = normalized({{dims[axis], 0}});
  }
  return traced;
}

/// Carries all members through the layout changes between the two products, then cuts the axes into factors
/// along which every member has one stride.
class Bundle {
 public:
  Bundle(const AttentionPath& path, int64_t opset, const SizeRelations& relations, bool traces)
      : path_(path), opset_(opset), relations_(relations), traces_(traces) {}

  bool build() {
    return start() && std::ranges::all_of(path_.steps, [&](const ScoreStep& step) { return apply(step); }) &&
           finish() && refine();
  }

  size_t factor_count() const { return views[left].axes.size() - 1; }
  Step step(size_t member, size_t factor) const { return views[member].axes[factor][0]; }
  bool varies(size_t member, size_t factor) const { return step(member, factor).stride != 0; }

  std::vector<View> views{first_operand};
  std::array<Traced, first_operand> sources;
  double scale = 1;

 private:
  bool add_source(Member member, Value* value, const Labels& labels, const Labels& onto, const Labels& rest) {
    const Through through = member == values ? Through::Views : Through::ViewsAndScales;
    sources[member] = traces_ ? trace(value, relations_, through) : Traced::itself(value);
    const auto view = align(sources[member].view, labels, onto, shape_, rest);
    views[member] = view.value_or(View{});
    return view.has_value();
  }

  bool start() {
    const auto product = Contraction::of(*path_.scores);
    if (!product) return false;
    shape_ = *path_.scores->output()->facts.shape;
    scale = product->scale;
    const Labels summed = without(product->labels[0], product->output);
    for (const Member side : {left, right}) {
      if (!add_source(side, product->operands[side], product->labels[side], product->output, summed)) return false;
      const Labels own = without(product->labels[side], product->labels[1 - side]);
      views[left_rows + side] =
          marker(shape_, [&](size_t axis) { return !own.empty() && product->output[axis] == own.back(); });
    }
    return extent_of(views[left].axes.back()) == extent_of(views[right].axes.back());
  }

  bool apply(const ScoreStep& step) {
    const Node& node = *step.node;
    if (!node.output()->facts.shape) return false;
    if (step.kind == Kind::Layout) shape_ = *node.output()->facts.shape;
    if (step.kind == Kind::DropSink) {
      sources[sinks] = step.operand->constant() ? with_repeats(step.operand) : trace(step.operand, relations_);
      const auto view = sources[sinks].view.expanded(shape_);
      if (view) (views[sinks] = *view).axes.emplace_back();
      return view.has_value();
    }
    if (step.kind == Kind::Softmax) {
      views[sinks] = marker(shape_, [](size_t) { return false; });
      const auto first = normalize_axis(node.int_or("axis", opset_ < 13 ? 1 : -1), std::ssize(shape_));
      // Before opset 13, Softmax runs over all axes from `axis` on.
      views[normalised] = marker(shape_, [&](size_t axis) { return axis == first || (opset_ < 13 && axis > first); });
      // Over several axes there would be several sinks.
      const bool has_sink = std::ranges::contains(path_.steps, Kind::DropSink, &ScoreStep::kind);
      return first && (!has_sink || opset_ >= 13 || *first + 1 == std::ssize(shape_));
    }
    if (step.has_tensor()) {
      auto view = step.operand->facts.shape ? View::contiguous(settled_shape(step)).expanded(shape_) : std::nullopt;
      if (view) views.emplace_back(*view).axes.emplace_back();
      return view.has_value();
    }
    return step.kind != Kind::Layout ||
           std::ranges::all_of(views, [&](View& view) { return view.axes.empty() || rearrange(view, node); });
  }

  bool rearrange(View& view, const Node& node) const {
    const Steps width = view.axes.back();
    view.axes.pop_back();
    const auto next = view_through(*node.output(), view, relations_);
    if (next) (view = *next).axes.push_back(width);
    return next.has_value();
  }

  bool finish() {
    const auto product = Contraction::of(*path_.context);
    if (!product || product->scale != 1) return false;
    const Labels& onto = product->labels[path_.weights_operand];
    const size_t other = 1 - path_.weights_operand;
    const Labels width = without(product->output, onto);
    const auto output =
        align(View::contiguous(*path_.context->output()->facts.shape), product->output, onto, shape_, width);
    views[result] = output.value_or(View{});
    return output && add_source(values, product->operands[other], product->labels[other], onto, width) &&
           extent_of(views[values].axes.back()) == extent_of(views[result].axes.back());
  }

  bool refine() {
    for (size_t axis = 0; axis < factor_count();) {
      const auto finer = std::ranges::find_if(views, [&](const View& view) { return view.axes[axis].size() != 1; });
      if (finer == views.end()) {
        ++axis;
        continue;
      }
      Dims extents;
      for (const Step& each : finer->axes[axis]) extents.push_back(each.extent);
      for (View& view : views) {
        const auto cut = view.split(axis, extents);
        if (!cut) return false;
        view = *cut;
      }
    }
    return true;
  }

  const AttentionPath& path_;
  int64_t opset_;
  const SizeRelations& relations_;
  bool traces_;
  Dims shape_;
};

using Factors = std::vector<size_t>;

struct Groups {
  Factors batch;
  Factors kv_heads;
  Factors sharing_heads;  // the query heads that share one key and value head
  Factors queries;
  Factors keys;
};

/// Any split of the remaining factors into batch and heads is right. This one spares the queries a Transpose.
void choose_heads(const Bundle& bundle, Member query, Member key, const Factors& outer, Groups& groups) {
  const auto is_static = [&](size_t factor) {
    return bundle.step(query, factor).extent.is_constant() && bundle.varies(query, factor);
  };
  const auto is_shared = [&](size_t factor) { return !bundle.varies(key, factor) && !bundle.varies(values, factor); };
  const auto lies_within_row = [&](size_t factor) {
    return is_static(factor) && !groups.queries.empty() &&
           order_by_stride({bundle.step(query, factor), bundle.step(query, groups.queries.back())})[0] == 1;
  };
  Factors heads;
  std::ranges::copy_if(outer, std::back_inserter(heads), lies_within_row);
  const bool has_head_axis = outer.size() > 1 || bundle.sources[query].source->rank() > 3 || groups.queries.empty();
  if (heads.empty() && has_head_axis && !outer.empty() && is_static(outer.back())) {
    const bool with_previous = is_shared(outer.back()) && outer.size() > 1 && is_static(outer[outer.size() - 2]);
    heads.assign(outer.end() - (with_previous ? 2 : 1), outer.end());
  }
  for (const size_t factor : outer) {
    const bool is_head = std::ranges::contains(heads, factor);
    (!is_head ? groups.batch : (is_shared(factor) ? groups.sharing_heads : groups.kv_heads)).push_back(factor);
  }
}

Steps steps_of(const Bundle& bundle, size_t member, std::initializer_list<Factors> groups) {
  Steps steps;
  for (const Factors& group : groups) {
    for (const size_t factor : group) steps.push_back(bundle.step(member, factor));
  }
  return normalized(steps);
}

/// Lists the fused result's steps in the order in which the block's own result stores them.
std::optional<View> result_view(const Bundle& bundle, const Groups& groups, const Dims& shape) {
  Steps stored;
  for (const Factors& group : {groups.batch, groups.queries, groups.kv_heads, groups.sharing_heads}) {
    for (const size_t factor : group) stored.push_back(bundle.step(result, factor));
  }
  stored.append_range(bundle.views[result].axes.back());
  Steps fused = stored;
  Dim stride = 1;
  for (size_t i = fused.size(); i-- > 0;) fused[i].stride = std::exchange(stride, stride * fused[i].extent);
  if (!shortest_spelling({0, {stored}}, product(shape))) return std::nullopt;
  Steps ordered;
  for (const size_t i : order_by_stride(stored)) ordered.push_back(fused[i]);
  return View{0, {ordered}}.reshaped(shape);
}

OrReason<AttentionRoles> read_roles(const Bundle& bundle, const AttentionPath& path) {
  Groups groups;
  for (size_t factor = 0; factor < bundle.factor_count(); ++factor) {
    if (bundle.varies(normalised, factor) == bundle.varies(result, factor)) {
      return std::unexpected("its Softmax does not run over the keys that the values are summed over");
    }
    if (bundle.varies(normalised, factor)) groups.keys.push_back(factor);
  }
  const auto is_constant_over_keys = [&](Member side) {
    return std::ranges::none_of(groups.keys, [&](size_t f) { return bundle.varies(side, f); });
  };
  const Member query = is_constant_over_keys(left) ? left : right;
  const Member key = query == left ? right : left;
  if (!is_constant_over_keys(query))
    return std::unexpected("each query has its own set of keys, as in local attention");

  Factors outer;
  for (size_t factor = 0; factor < bundle.factor_count(); ++factor) {
    const bool is_query =
        bundle.varies(left_rows + query, factor) && !bundle.varies(key, factor) && !bundle.varies(values, factor);
    if (bundle.varies(result, factor)) (is_query ? groups.queries : outer).push_back(factor);
  }
  choose_heads(bundle, query, key, outer, groups);

  const auto operand = [&](Member member, const Factors& positions, const Factors& sharing) {
    const View view{bundle.views[member].offset,
                    {steps_of(bundle, member, {groups.batch}), steps_of(bundle, member, {positions}),
                     steps_of(bundle, member, {groups.kv_heads, sharing}), bundle.views[member].axes.back()}};
    return Traced{bundle.sources[member].source, view, bundle.sources[member].scale};
  };
  AttentionRoles roles{operand(query, groups.queries, groups.sharing_heads), operand(key, groups.keys, {}),
                       operand(values, groups.keys, {})};
  roles.query.scale *= bundle.scale;
  if (Value* source = bundle.sources[sinks].source) {
    const auto differs = [&](size_t factor) { return bundle.varies(sinks, factor); };
    if (std::ranges::any_of(std::views::join(std::array{groups.batch, groups.queries, groups.keys}), differs))
      return std::unexpected("its sinks differ from query to query, and fused attention has one for each head");
    roles.sinks = {source,
                   {bundle.views[sinks].offset, {steps_of(bundle, sinks, {groups.kv_heads, groups.sharing_heads})}}};
  }
  for (size_t member = first_operand; member < bundle.views.size(); ++member) {
    View& view = roles.operands.emplace_back(
        0, std::vector{steps_of(bundle, member, {groups.batch}),
                       steps_of(bundle, member, {groups.kv_heads, groups.sharing_heads}),
                       steps_of(bundle, member, {groups.queries}), steps_of(bundle, member, {groups.keys})});
    for (Steps& axis : view.axes) {
      if (axis.size() == 1 && axis[0].stride == 0) axis.clear();
    }
  }
  const auto view = result_view(bundle, groups, *path.context->output()->facts.shape);
  const auto can_be_cut = [](const Traced& each) { return box_of(each.view, each.source_count()).has_value(); };
  if (!view || !can_be_cut(roles.query) || !can_be_cut(roles.key) || !can_be_cut(roles.value))
    return std::unexpected("");
  roles.result = *view;
  return roles;
}

}  // namespace

Dims settled_shape(const ScoreStep& step) {
  Dims shape = *step.operand->facts.shape;
  const Dims& scores = *step.node->output()->facts.shape;
  for (size_t back = 1; back <= std::min(shape.size(), scores.size()); ++back) {
    if (Dim& dim = shape[shape.size() - back]; dim != 1) dim = scores[scores.size() - back];
  }
  return shape;
}

OrReason<AttentionRoles> assign_roles(const AttentionPath& path, int64_t opset, const SizeRelations& relations) {
  // Where the views behind an operand do not fit together, the operand as the product sees it still does.
  for (const bool traces : {true, false}) {
    Bundle bundle(path, opset, relations, traces);
    if (!bundle.build()) continue;
    auto roles = read_roles(bundle, path);
    if (roles || !roles.error().empty()) return roles;
  }
  return std::unexpected(
      "the sizes of its queries, keys and values are not known to match; name them alike in the export, or pin them");
}

}  // namespace onnxsmith
