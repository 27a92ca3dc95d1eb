#include "ops/size_relations.h"

#include <algorithm>

#include "base/hash.h"

namespace onnxsmith {

bool SizeRelations::require(Constraint::Kind kind, Dim left, Dim right) {
  using enum Constraint::Kind;
  if (left == right || (kind == Broadcasts && (left == 1 || right == 1))) return true;
  if (left.is_constant() && right.is_constant()) return kind == AtMost && provably_le(left, right);
  if (kind == AtMost && provably_le(left, right)) return true;
  if (left.depends_only_on_inputs() && right.depends_only_on_inputs()) {
    const Graph* subgraph = scopes_.back().subgraph;
    const uint64_t key = hash_mix(
        hash_mix(std::hash<const Graph*>{}(subgraph) + static_cast<uint64_t>(kind), left.hash()), right.hash());
    if (recorded_.insert(key).second) constraints_.push_back({kind, left, right, subgraph});
  }
  if (kind == Equal && !in_subgraph()) {
    left = resolve(left);
    right = resolve(right);
    if (left.sorts_before(right)) std::swap(left, right);
    if (!define(left, right)) define(right, left);
  }
  return true;
}

bool SizeRelations::define(Dim atom, Dim definition) {
  if (!atom.is_atom() || atom.is_input_size() || definition.contains(atom)) return false;
  // An opaque term over input sizes stays what it is, unless a plain polynomial can stand for it.
  if (atom.depends_only_on_inputs() && !definition.depends_only_on_inputs()) return false;
  return definitions_.emplace(atom, definition).second;
}

Dim SizeRelations::resolve(Dim dim) const {
  constexpr int longest_chain = 8;
  for (int step = 0; step < longest_chain && !dim.is_constant() && !definitions_.empty(); ++step) {
    bool replaced = false;
    const Dim next = dim.substitute([&](Dim atom) -> std::optional<Dim> {
      const auto found = definitions_.find(atom);
      if (found == definitions_.end()) return std::nullopt;
      replaced = true;
      return found->second;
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
