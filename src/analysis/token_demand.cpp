#include "analysis/token_demand.h"

#include <algorithm>
#include <ranges>

#include "analysis/masks.h"
#include "analysis/padding.h"
#include "analysis/views.h"
#include "base/text.h"

namespace onnxsmith {
namespace {

using enum TokenReader::Kind;

/// Goes through a graph backwards, so that each node comes after all that read it.
class Analysis {
 public:
  Analysis(const LateValues& late, Dim samples, Dim positions)
      : late_(late), samples_(samples), positions_(positions) {}

  void visit(const Node& node) {
    for (const Value* result : node.outputs()) settle(result);
    const auto operands = passed_on(node);
    for (size_t i = 0; operands && i < operands->size(); ++i) {
      if (const auto tokens = (*operands)[i].tokens) ask(node.input(i), *tokens);
    }
    if (is_plain_attention(node)) {
      ask_for_keys(node, operands.has_value());
    } else if (!operands) {
      ask_for_selected(node);
    }
  }

  TokenDemand demand;

 private:
  struct Requests {
    Tokens tokens;
    size_t uses = 0;
    std::vector<TokenReader> readers;
  };

  void ask(const Value* value, const Tokens& tokens, const std::optional<TokenReader>& reader = {}) {
    Requests& requests = requests_.try_emplace(value, tokens).first->second;
    if (requests.tokens != tokens) return;
    ++requests.uses;
    if (reader) requests.readers.push_back(*reader);
  }

  void settle(const Value* value) {
    const auto found = requests_.find(value);
    if (found == requests_.end() || !late_.contains(value)) return;
    const auto reads_elements = [](Use use) { return !only_measures(*use.node); };
    if (std::cmp_not_equal(found->second.uses, std::ranges::count_if(value->uses(), reads_elements))) return;
    demand.sparse.emplace(value, found->second.tokens);
    demand.readers.append_range(found->second.readers);
  }

  /// What a node needs of its inputs, if all its results are sparse.
  std::optional<std::vector<TokenOperand>> passed_on(const Node& node) const {
    std::optional<std::vector<TokenOperand>> operands;
    for (const Value* result : node.outputs()) {
      if (!result || result->uses().empty()) continue;
      const auto own =
          demand.sparse.contains(result) ? operands_behind(*result, demand.sparse.at(result)) : std::nullopt;
      if (!own || (operands && (*operands)[0].tokens != (*own)[0].tokens)) return std::nullopt;
      operands = own;
    }
    return operands;
  }

  bool has_tokens(const Value* x, int64_t axis) const {
    return axis > 0 && x->rank() > axis && x->facts.shape->front() == samples_ && (*x->facts.shape)[axis] == positions_;
  }

  void ask_along(const Value* x, int64_t axis, const TokenReader& reader) {
    if (has_tokens(x, axis)) ask(x, Tokens::along(*x->facts.shape, axis), reader);
  }

  void ask_for_keys(const Node& attention, bool has_sparse_queries) {
    Value* bias = attention.input(3);
    if (!bias || !late_.can_select(bias) || attention.input(4) || attention.has_used_extra_outputs()) return;
    for (const Value* x : {attention.input(1), attention.input(2)})
      ask_along(x, x->rank() - 2, {Bias, &attention, bias, 4, 3, has_sparse_queries});
  }

  /// For a node that broadcasts its inputs.
  void ask_beside(const Node& node, size_t input, size_t selector, TokenReader::Kind kind, int64_t axis) {
    const Value* x = node.input(input);
    const Value* result = node.output();
    if (late_.can_select(node.input(selector)) && x->rank() == result->rank() && has_tokens(result, axis))
      ask_along(x, axis, {kind, &node, node.input(selector), x->rank(), axis});
  }

  /// The axis of a sum whose only reader takes a maximum along it, and one of whose terms can absorb the other.
  std::optional<int64_t> axis_of_maximum(const Value* sum) const {
    const auto absorbs = [&](Value* term) {
      return late_.can_select(term) && weakest_fill(term).value_or(0) < absorbing_bias;
    };
    const Node* reader = sum->only_reader();
    const auto axes = reader && reader->is("ReduceMax") ? reduced_axes(*reader) : std::nullopt;
    return axes && axes->size() == 1 && std::ranges::any_of(sum->producer()->inputs(), absorbs)
               ? std::optional(axes->front())
               : std::nullopt;
  }

  void ask_for_selected(const Node& node) {
    if (node.is_any({"Gather", "GatherElements", "GatherND", "Slice"})) return ask_for_picked(node);
    const auto ask_for_tokens = [&](size_t input, size_t selector, TokenReader::Kind kind) {
      // With the channels first, the positions are last.
      ask_beside(node, input, selector, kind, has_tokens(node.output(), 1) ? 1 : 2);
    };
    if (node.is("Mul")) {
      ask_for_tokens(0, 1, Weights);
      ask_for_tokens(1, 0, Weights);
    } else if (node.is("Where")) {
      ask_for_tokens(1, 0, Weights);
      ask_for_tokens(2, 0, Exclusion);
    } else if (const auto axis = node.is_any({"Add", "Sub"}) ? axis_of_maximum(node.output()) : std::nullopt) {
      ask_beside(node, 0, 1, node.is("Add") ? Bias : Penalty, *axis);
      if (node.is("Add")) ask_beside(node, 1, 0, Bias, *axis);
    } else if (node.is("Einsum") && node.inputs().size() == 2) {
      ask_for_contracted(node);
    } else if (node.is("MatMul") && node.input(0)->rank() == 3 && node.input(1)->rank() == 3) {
      for (const int64_t x : {0, 1}) {
        Value* weights = node.input(1 - x);
        if (late_.can_select(weights)) ask_along(node.input(x), 2 - x, {Weights, &node, weights, 3, 1 + x});
      }
    }
  }

  /// As in "bsh,bs->bh".
  void ask_for_contracted(const Node& einsum) {
    std::string equation = einsum.string_or("equation", "");
    std::erase(equation, ' ');
    const auto terms = split(split(equation, "->")[0], ",");
    if (terms.size() != 2 || equation.contains('.')) return;
    for (const size_t x : {0, 1}) {
      Value* weights = einsum.input(1 - x);
      if (terms[1 - x].size() == 2 && terms[x].starts_with(terms[1 - x]) && late_.can_select(weights))
        ask_along(einsum.input(x), 1, {Weights, &einsum, weights, 2, 1});
    }
  }

  /// The picked value must have its tokens in front, as one axis or two.
  void ask_for_picked(const Node& node) {
    const Value* x = node.input(0);
    const auto is_ready = [&](const Value* operand) { return !operand || !late_.contains(operand); };
    if (x->rank() < 2 || !std::ranges::all_of(node.inputs() | std::views::drop(1), is_ready)) return;
    const Dims& shape = *x->facts.shape;
    const auto axis = normalize_axis(node.int_or("axis", 0), x->rank());
    bool picks_positions = axis == 1;
    if (node.is("GatherND")) {
      picks_positions =
          node.input(1)->rank() > 0 && node.input(1)->facts.shape->back() + node.int_or("batch_dims", 0) == 2;
    } else if (node.is("Slice")) {
      const auto cuts = slice_axes(node);
      picks_positions = cuts && cuts->size() == 1 && cuts->front().axis == 1 && Pick::of(node);
    }
    if (picks_positions) return ask_along(x, 1, {Indices, &node, nullptr, 2});
    if (!node.is("Gather") || axis != 0 || shape[0] != samples_ * positions_) return;
    const Dim width = step_along(shape, 0).stride;
    ask(x, {{samples_, positions_ * width}, {positions_, width}}, TokenReader{Indices, &node, nullptr, 1});
  }

  const LateValues& late_;
  Dim samples_;
  Dim positions_;
  std::unordered_map<const Value*, Requests> requests_;
};

}  // namespace

std::optional<std::vector<TokenOperand>> operands_behind(const Value& result, const Tokens& tokens) {
  const auto positions = steps_behind(result, tokens.positions);
  if (!positions) return std::nullopt;
  const Node& node = *result.producer();
  std::vector<TokenOperand> operands(positions->size());
  if (is_plain_attention(node)) {
    operands[0].tokens = Tokens::along(*node.input(0)->facts.shape, result.rank() - 2);
    return tokens == Tokens::along(*result.facts.shape, result.rank() - 2) ? std::optional(operands) : std::nullopt;
  }
  const bool is_one_sample = tokens.samples.extent == 1;
  const auto samples = is_one_sample ? positions : steps_behind(result, tokens.samples);
  if (!samples) return std::nullopt;
  for (auto&& [operand, sample, position] : std::views::zip(operands, *samples, *positions)) {
    operand.is_shared = !sample && !position;
    if (sample && position) operand.tokens = {is_one_sample ? tokens.samples : *sample, *position};
  }
  return operands;
}

bool is_weighted_product(const Node& node) {
  return node.is("com.microsoft::MatMulNBits") ||
         (node.is_any({"MatMul", "Gemm"}) && node.input(1)->initializer && node.input(1)->rank() == 2);
}

bool moves_token_rows(const Node& node) {
  if (!node.is_any({"Gather", "GatherND"}) || !node.input(0)->producer() || node.input(1)->rank() != 2 ||
      node.int_or("axis", 0) != 0 || node.int_or("batch_dims", 0) != 0)
    return false;
  return node.is("Gather") ? node.input(0)->rank() == 2 : node.input(0)->rank() == 3 && node.output()->rank() == 2;
}

LateValues::LateValues(const Model& model) : flow_(model) {
  const auto is_inside = [&](const Value* value) { return contains(value); };
  for (const Node& node : *model.graph) {
    if (is_weighted_product(node) || is_plain_attention(node) || std::ranges::any_of(dependencies(node), is_inside))
      values_.insert(node.outputs().begin(), node.outputs().end());
  }
  values_.erase(nullptr);
}

TokenDemand TokenDemand::of(Graph& graph, const LateValues& late, Dim samples, Dim positions) {
  std::vector<const Node*> nodes;
  for (const Node& node : graph) nodes.push_back(&node);
  Analysis analysis(late, samples, positions);
  for (const Node* node : nodes | std::views::reverse) analysis.visit(*node);
  return std::move(analysis.demand);
}

}  // namespace onnxsmith
