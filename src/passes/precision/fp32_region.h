#pragma once

#include <unordered_set>

#include "passes/precision/precision.h"

namespace onnxsmith {

/// The number, if this input of a Clip, Min or Max is a bound beyond the range of fp16 that is there to bound nothing.
std::optional<double> far_bound(const Node& node, size_t index);

/// Decides what of an fp32 model cannot become fp16. Each `why` is null for what can.
class Fp32Region {
 public:
  Fp32Region(const Model& model, const Target& target, const Fp16Options& options, const Ranges& ranges);

  const std::string* why_kept(const Node& node) const { return find(kept_, &node); }
  /// No reader may get a wide value in fp16.
  bool is_wide(const Value& value) const { return wide_.contains(&value); }
  /// It is a huge constant, or holds one as a mask does.
  bool holds_fill(const Value& value) const { return filled_.contains(&value); }
  /// Some reader needs an exact value in fp32.
  const std::string* why_exact(const Value& value) const { return find(exact_, &value); }
  /// It is known, and not just feared, that fp16 cannot hold the value.
  const std::string* why_out_of_range(const Value& value) const { return find(out_of_range_, &value); }
  std::vector<std::string> unmeasured() const;

 private:
  template <class Key>
  using Reasons = std::unordered_map<const Key*, std::string>;

  template <class Key>
  static const std::string* find(const Reasons<Key>& reasons, const Key* key) {
    const auto found = reasons.find(key);
    return found == reasons.end() ? nullptr : &found->second;
  }

  void mark_wide(const Value* value, const std::string& reason);
  void mark_out_of_range(const Value* value, const std::string& reason);
  /// How far back the need for exactness goes.
  enum class Reach : uint8_t { Moves, LightSteps, BeforeLayers };
  void mark_exact(const Value* value, const std::string& reason, Reach reach = Reach::Moves);

  void check_constants(const Model& model);
  void check_range(const Value* value);
  void find_mask_inputs();
  void keep_raw_values(const Model& model);
  void keep_terminals(const Graph& graph);
  bool has_run(const Graph& graph) const;
  void follow_origins(const Node& node);
  void check_growth(const Node& node);
  void guard_divisor(const Value* divisor);
  void check_operands(const Node& node);
  void check_loss(const Node& node);
  std::string own_reason(const Node& node);
  void settle(const Node& node);
  void close_gaps();

  const Opsets& opsets_;
  const Target& target_;
  const Fp16Options& options_;
  const Ranges& ranges_;
  /// In an order in which values are made before they are read.
  std::vector<const Node*> nodes_;

  /// Values that weights have had a part in.
  std::unordered_set<const Value*> learned_;
  /// Sizes and positions, and what is computed from them alone.
  std::unordered_set<const Value*> counts_;
  /// Values that may hold a huge constant, as masks do.
  std::unordered_set<const Value*> filled_;
  std::set<std::pair<const Value*, Reach>> traced_;
  /// Nodes that stay in fp32 because of their operator.
  std::unordered_set<const Node*> by_operator_;

  Reasons<Value> wide_;
  Reasons<Value> out_of_range_;
  Reasons<Value> exact_;
  Reasons<Node> kept_;
};

}  // namespace onnxsmith
