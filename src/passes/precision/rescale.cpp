// A stream is a set of nodes whose results can all be multiplied by one factor: weights bring the factor in and take
// it out again, and norms ignore it once their epsilon follows.

#include <algorithm>
#include <cmath>

#include "ops/traits.h"
#include "passes/precision/precision.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

constexpr ElementType fp32 = ElementType::Float;

bool is_standard_or_fused(const Node& node, std::initializer_list<std::string_view> operators) {
  const bool is_known_domain = domain_of(node.kind()).empty() || domain_of(node.kind()) == "com.microsoft";
  return is_known_domain && std::ranges::contains(operators, op_type_of(node.kind()));
}

bool is_scalable_constant(const Value* value) {
  return value && value->constant() && can_rearrange(*value->constant());
}

/// How a node takes a factor.
struct Role {
  /// The inputs that have the same factor as the node.
  std::vector<size_t> alike;
  /// An input with a factor of its own, and the constant that makes up for the difference.
  std::optional<size_t> operand;
  size_t weights = 0;
  /// Its first output has no factor, and its epsilon has the square.
  bool normalizes = false;
};

std::optional<Role> product_role(const Node& node) {
  if (node.is("Div")) return is_scalable_constant(node.input(1)) ? std::optional(Role{{0}}) : std::nullopt;
  for (const size_t i : {0, 1}) {
    if (is_scalable_constant(node.input(i))) return Role{{}, 1 - i, i};
  }
  // Of a gate and the projection that it multiplies, the projection takes the factor.
  for (const size_t i : {0, 1}) {
    const Node* source = node.input(i)->uses().size() == 1 ? node.input(i)->producer() : nullptr;
    if (source && (applies_weights(*source) || source->is("Add"))) return Role{{i}};
  }
  return std::nullopt;
}

std::optional<Role> role_of(const Node& node) {
  if (!node.output() || node.output()->type() != fp32) return std::nullopt;
  if (applies_weights(node)) return is_scalable_constant(node.input(1)) ? std::optional(Role{{2}, 0, 1}) : std::nullopt;
  if (node.is("Mul") || node.is("Div")) return product_role(node);
  if (node.is("Where")) return Role{{1, 2}};
  if (node.is("Pad")) return node.float_or("value", 0) == 0 ? std::optional(Role{{0, 2}}) : std::nullopt;
  if (is_standard_or_fused(node, {"Add", "Sub", "Sum", "Max", "Min", "Concat", "BiasAdd"}) ||
      (node.is("Clip") && node.attributes.empty())) {
    Role role;
    for (size_t i = 0; i < node.inputs().size(); ++i) role.alike.push_back(i);
    return role;
  }
  const bool is_linear =
      only_moves_data(node) ||
      is_standard_or_fused(node, {"Abs", "AveragePool", "GlobalAveragePool", "LeakyRelu", "MaxPool", "Neg", "PRelu",
                                  "ReduceMean", "ReduceSum", "Relu", "Resize", "Upsample"});
  if (is_linear && node.float_or("extrapolation_value", 0) == 0) return Role{{0}};
  if (is_standard_or_fused(node, {"SkipGroupNorm"})) return Role{.alike = {0, 3, 4}, .normalizes = true};
  // Their other outputs are statistics, but for the sum.
  const auto is_read = [](const Value* output) { return output && !output->uses().empty(); };
  if (is_read(node.output(1)) || is_read(node.output(2))) return std::nullopt;
  if (is_standard_or_fused(node, {"SkipLayerNormalization"})) return Role{.alike = {0, 1, 4}, .normalizes = true};
  if (is_standard_or_fused(node, {"SkipSimplifiedLayerNormalization"}))
    return Role{.alike = {0, 1, 3}, .normalizes = true};
  const bool is_norm =
      is_standard_or_fused(node, {"GroupNorm", "GroupNormalization", "InstanceNormalization", "LayerNormalization",
                                  "RMSNormalization", "SimplifiedLayerNormalization"});
  return is_norm ? std::optional(Role{.alike = {0}, .normalizes = true}) : std::nullopt;
}

class Rescaler {
 public:
  Rescaler(Rewriter& rewriter, const Ranges& ranges) : rewriter_(rewriter), ranges_(ranges) {
    for_each_node(*rewriter.model().graph, [&](Node& node) {
      if (auto role = role_of(node)) {
        index_[&node] = members_.size();
        members_.push_back({&node, *std::move(role), members_.size()});
      }
    });
    for (size_t i = 0; i < members_.size(); ++i) {
      for (const size_t input : members_[i].role.alike) {
        if (const auto source = carrier(members_[i].node->input(input))) members_[root(*source)].parent = root(i);
      }
    }
    for (size_t i = 0; i < members_.size(); ++i) survey(i);
  }

  std::vector<Fp16Report::Rescaled> run() {
    std::vector<Fp16Report::Rescaled> done;
    for (const auto& [first, stream] : streams_) {
      if (exponent(first) != 0) done.push_back({stream.hottest->describe(), stream.peak, exponent(first)});
    }
    // All factors are read off the graph before it changes.
    std::vector<std::map<size_t, int>> shifts;
    for (size_t i = 0; i < members_.size(); ++i) shifts.push_back(input_shifts(i));
    for (size_t i = 0; i < members_.size(); ++i) {
      rewriter_.edit(rescale_rule, Exactness::Exact, *members_[i].node, [&] { return apply(i, shifts[i]); });
    }
    for_each_graph(*rewriter_.model().graph, [](Graph& graph) { graph.drop_unused_constants(); });
    return done;
  }

 private:
  struct Member {
    Node* node;
    Role role;
    size_t parent;
  };
  struct Stream {
    double peak = 0;
    const Node* hottest = nullptr;
    /// Something reads one of its values as it is.
    bool is_pinned = false;
    /// Otherwise fp32 costs no more than the multiplications that would bring the factor in.
    bool has_weights = false;
  };

  size_t root(size_t i) {
    while (members_[i].parent != i) i = members_[i].parent = members_[members_[i].parent].parent;
    return i;
  }

  /// The member whose factor the value has.
  std::optional<size_t> carrier(const Value* value) const {
    const auto found = value && value->type() == fp32 ? index_.find(value->producer()) : index_.end();
    if (found == index_.end() || (members_[found->second].role.normalizes && value == value->producer()->output()))
      return std::nullopt;
    return found->second;
  }

  void survey(size_t i) {
    Stream& stream = streams_[root(i)];
    const Node& node = *members_[i].node;
    stream.has_weights = stream.has_weights || applies_weights(node);
    for (const Value* output : node.outputs()) {
      if (!carrier(output)) continue;
      const auto peak = ranges_.peaks.find(output);
      if (peak != ranges_.peaks.end() && peak->second > stream.peak)
        std::tie(stream.peak, stream.hottest) = std::pair(peak->second, &node);
      for (const auto [reader, position] : output->uses()) {
        const Role* role = index_.contains(reader) ? &members_[index_.at(reader)].role : nullptr;
        const bool adapts = role ? role->operand == position || std::ranges::contains(role->alike, position)
                                 : reader->is("Shape") || reader->is("Size");
        stream.is_pinned = stream.is_pinned || !adapts;
        stream.has_weights = stream.has_weights || applies_weights(*reader);
      }
    }
  }

  int exponent(std::optional<size_t> member) {
    // More room than other values get, since it is free; beyond the largest, a stream holds mask fills.
    constexpr double wanted_peak = safe_fp16_peak / 4;
    constexpr double largest_peak = 1e12;
    if (!member) return 0;
    const Stream& stream = streams_.at(root(*member));
    if (stream.is_pinned || !stream.has_weights || stream.peak <= safe_fp16_peak || stream.peak > largest_peak)
      return 0;
    return static_cast<int>(std::ceil(std::log2(stream.peak / wanted_peak)));
  }

  /// The power of two by which each input of a member has to be divided.
  std::map<size_t, int> input_shifts(size_t i) {
    const auto& [node, role, parent] = members_[i];
    std::map<size_t, int> shifts;
    for (const size_t input : role.alike) {
      if (node->input(input) && !carrier(node->input(input))) shifts[input] = exponent(i);
    }
    if (role.operand) shifts[role.weights] = exponent(i) - exponent(carrier(node->input(*role.operand)));
    std::erase_if(shifts, [](const auto& shift) { return shift.second == 0; });
    return shifts;
  }

  bool apply(size_t i, const std::map<size_t, int>& shifts) {
    Node& node = *members_[i].node;
    for (const auto& [input, shift] : shifts) rewriter_.set_input(node, input, divided(node.input(input), shift));
    // It no longer holds what the original's tensor of that name does.
    for (Value* output : exponent(i) == 0 ? Values{} : node.outputs()) {
      if (carrier(output) && !output->name.empty()) output->name += "/rescaled";
    }
    if (!members_[i].role.normalizes || exponent(i) == 0) return !shifts.empty();
    const float epsilon = node.float_or(
        "epsilon", node.kind().ends_with("LayerNormalization") && node.kind().contains("Skip") ? 1e-12F : 1e-5F);
    std::erase_if(node.attributes, [](const Attribute& each) { return each.name == "epsilon"; });
    node.attributes.push_back(Attribute::of_float("epsilon", std::ldexp(epsilon, -2 * exponent(i))));
    return true;
  }

  Value* divided(Value* value, int shift) {
    const float factor = std::ldexp(1.0F, -shift);
    if (!is_scalable_constant(value)) return rewriter_.emit("Mul", {value, rewriter_.scalar(fp32, factor)});
    Value*& known = constants_[{value, shift}];
    if (known == nullptr) known = value->graph().add_constant(scaled(*value->constant(), {factor}, 1), value->name);
    return known;
  }

  Rewriter& rewriter_;
  const Ranges& ranges_;
  std::vector<Member> members_;
  std::unordered_map<const Node*, size_t> index_;
  std::map<size_t, Stream> streams_;
  std::map<std::pair<const Value*, int>, Value*> constants_;
};

}  // namespace

std::vector<Fp16Report::Rescaled> rescale_hot_streams(Rewriter& rewriter, const Ranges& ranges) {
  return rewriter.is_enabled(rescale_rule) ? Rescaler(rewriter, ranges).run() : std::vector<Fp16Report::Rescaled>{};
}

}  // namespace onnxsmith
