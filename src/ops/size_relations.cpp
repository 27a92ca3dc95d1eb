#include "ops/size_relations.h"

#include <algorithm>

#include "algebra/size_names.h"
#include "base/hash.h"

namespace onnxsmith {

bool SizeRelations::require(Constraint::Kind kind, Dim left, Dim right) {
  using enum Constraint::Kind;
  if (left == right || (kind == Broadcasts && (left == 1 || right == 1))) return true;
  if (left.is_constant() && right.is_constant()) return kind == AtMost && provably_le(left, right);
  if (kind == AtMost && provably_le(left, right)) return true;
  const auto is_single = [](Dim extent) { return !extent.is_constant() && provably_le(extent, 1); };
  // Such as x[:, :1]. Synthetic inputs would otherwise make both sides 1.
  if (kind == Broadcasts && (is_single(left) || is_single(right))) return true;
  if (left.depends_only_on_inputs() && right.depends_only_on_inputs()) {
    const Graph* subgraph = scopes_.back().subgraph;
    const uint64_t key = hash_mix(
        hash_mix(std::hash<const Graph*>{}(subgraph) + static_cast<uint64_t>(kind), left.hash()), right.hash());
    if (recorded_.insert(key).second) constraints_.push_back({kind, left, right, subgraph});
  }
  if (kind == Broadcasts) {
    learn_limit(left, right);
    learn_limit(right, left);
  }
  if (kind == Equal) {
    if (unite_namesakes(left, right)) return true;
    left = resolve(left);
    right = resolve(right);
    if (left.sorts_before(right)) std::swap(left, right);
    if (define(left, right) || define(right, left)) return true;
    define_broadcast_factor(left, right);
    define_broadcast_factor(right, left);
  }
  return true;
}

bool SizeRelations::require_same_count(Dim input, Dim output) {
  for (const Dim symbol : in_subgraph() || input == output ? Dims{} : input.symbols()) {
    const auto rest = symbol.is_input_size() ? exact_div(input, symbol) : std::nullopt;
    const auto size = rest && !rest->contains(symbol) ? exact_div(output, *rest) : std::nullopt;
    if (size && size->constant().value_or(0) > 0 && learned_[nullptr].definitions.emplace(symbol, *size).second)
      ++definition_count_;
  }
  return require(Constraint::Kind::Equal, input, output);
}

bool SizeRelations::learn(Dim atom, Dim definition) {
  const bool is_new = learned_[scopes_.back().subgraph].definitions.emplace(atom, definition).second;
  definition_count_ += is_new ? 1 : 0;
  return is_new;
}

bool SizeRelations::unite_namesakes(Dim left, Dim right) {
  const Dim a = resolve(left);
  const Dim b = resolve(right);
  // One of them may be known to be a number.
  if (are_namesakes(left, right) && a.is_constant() != b.is_constant())
    return a.is_constant() ? learn(b, a) : learn(a, b);
  const auto pairs = namesakes_between(a, b);
  if (pairs.size() != 1) return false;
  // A factor of both sides cancels, unless the tensor is empty.
  const auto [older, younger] = pairs[0];
  const auto factor = exact_div(a - b, older - younger);
  const bool cancels = factor && (factor->is_constant() || (factor->depends_only_on_inputs() && exact_div(a, *factor)));
  return cancels && learn(younger, older);
}

bool SizeRelations::define(Dim atom, Dim definition) {
  if (!atom.is_atom() || atom.is_input_size() || definition.contains(atom)) return false;
  // An opaque term over input sizes stays what it is, unless a plain polynomial can stand for it.
  if (atom.depends_only_on_inputs() && !definition.depends_only_on_inputs()) return false;
  if (!learn(atom, definition)) return false;
  // Each operand of a broadcast is 1 or the result.
  if (const Dims operands = broadcast_operands(atom); operands.size() > 1) {
    for (const Dim operand : operands) {
      const Dim pair = broadcast(definition, operand);
      if (broadcast_operands(pair).size() > 1 && !definition.contains(pair)) learn(pair, definition);
    }
  }
  return true;
}

/// broadcast(a, b, c) is broadcast(a, c) where broadcast(a, b) is a.
std::optional<Dim> SizeRelations::without_absorbed_operand(Dim atom) const {
  Dims operands = broadcast_operands(atom);
  if (operands.size() < 3) return std::nullopt;
  const auto absorbed = std::ranges::find_if(operands, [&](Dim operand) {
    return std::ranges::any_of(
        operands, [&](Dim other) { return other != operand && definition_of(broadcast(other, operand)) == other; });
  });
  if (absorbed == operands.end()) return std::nullopt;
  operands.erase(absorbed);
  return std::ranges::fold_left(operands, Dim(1), broadcast);
}

/// broadcast(a, b) * rest == a * rest shows which way the broadcast went, unless the tensor is empty.
void SizeRelations::define_broadcast_factor(Dim product, Dim other) {
  using enum Dim::Operation::Kind;
  for (Dims pending{product}; !pending.empty();) {
    const Dim factor = pending.back();
    pending.pop_back();
    const auto operation = factor.last_operation();
    if (operation && operation->kind == Product) pending.append_range(Dims{operation->left, operation->right});
    if (!operation || operation->kind != Broadcast) continue;
    for (const Dim side : {operation->left, operation->right}) {
      if (exact_div(product, factor).value() * side == other) define(factor, side);
    }
  }
}

/// A slice of a table, min(rows, size), broadcasts against `size` only if the table is long enough.
void SizeRelations::learn_limit(Dim clamped, Dim size) {
  const auto operation = clamped.last_operation();
  if (!operation || operation->kind != Dim::Operation::Kind::Minimum || operation->right != size) return;
  const std::pair limit(size, operation->left);
  if (operation->left.constant().value_or(0) < 2) return;
  auto& limits = learned_[scopes_.back().subgraph].limits;
  if (std::ranges::contains(limits, limit)) return;
  limits.push_back(limit);
  ++definition_count_;
}

std::optional<Dim> SizeRelations::definition_of(Dim atom) const {
  const auto operation = atom.last_operation();
  const bool is_minimum = operation && operation->kind == Dim::Operation::Kind::Minimum;
  for (const Scope& scope : scopes_) {
    const auto learned = learned_.find(scope.subgraph);
    if (learned == learned_.end()) continue;
    if (learned->second.definitions.contains(atom)) return learned->second.definitions.at(atom);
    for (const auto& [size, most] : learned->second.limits) {
      if (is_minimum && provably_le(operation->right, size) && provably_le(most, operation->left))
        return operation->right;
    }
  }
  return without_absorbed_operand(atom);
}

Dim SizeRelations::resolve(Dim dim) const {
  constexpr int longest_chain = 8;
  for (int step = 0; step < longest_chain && !dim.is_constant() && definition_count_ > 0; ++step) {
    bool replaced = false;
    const Dim next = dim.substitute([&](Dim atom) -> std::optional<Dim> {
      const auto definition = definition_of(atom);
      replaced = replaced || definition;
      return definition;
    });
    if (!replaced) break;
    dim = next;
  }
  return dim;
}

void SizeRelations::note_extent(Dim extent) {
  if (extent.lowest() < 0 && scopes_.back().extents.insert(extent).second) require(Constraint::Kind::AtMost, 0, extent);
}

bool SizeRelations::is_nonnegative(Dim dim) const {
  if (dim.is_constant()) return *dim.constant() >= 0;
  const auto noted = [&](const Scope& scope) { return scope.extents.contains(dim); };
  return dim.lowest() >= 0 || std::ranges::any_of(scopes_, noted) || provably_le(0, dim);
}

}  // namespace onnxsmith
