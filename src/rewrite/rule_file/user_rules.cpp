#include "rewrite/rule_file/user_rules.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/hash.h"
#include "io/onnx_encoder.h"
#include "rewrite/rule_file/matcher.h"
#include "rewrite/rule_file/replacement.h"

namespace onnxsmith {
namespace {

using rule_file::Bindings;
using rule_file::Declined;
using rule_file::Match;
using rule_file::RuleText;

Value* bound(const Bindings& bindings, const std::string& name) { return *bindings.at(name).as<Value*>(); }

/// What the matched nodes read from outside.
Values operands_of(const Match& match) {
  Values operands;
  for (const Node* node : match.nodes) {
    for (Value* input : node->inputs()) {
      if (input && !std::ranges::contains(match.nodes, input->producer()) && !std::ranges::contains(operands, input))
        operands.push_back(input);
    }
  }
  return operands;
}

/// A match and its replacement side by side in a model of their own, so that a wrong replacement teaches the
/// inference of the real one nothing.
class Trial {
 public:
  Trial(const RuleText& rule, const Match& match, const Model& whole) : model_(empty_like(whole)) {
    Graph& graph = *model_.graph;
    for (Value* operand : operands_of(match)) add_operand(operand);
    for (Value* input : whole.graph->inputs()) add_operand(input);
    for (const Node* node : match.nodes) copy(*node, match);
    Bindings bindings = match.bindings;
    for (auto& [name, datum] : bindings) {
      if (datum.as<Value*>()) datum = copier_.translate(*datum.as<Value*>());
    }
    for (const auto& output : rule.outputs) graph.add_output(bound(bindings, output.name), {output.name});
    rewriter_.move_to(graph.sink());
    for (Value* result : emit_replacement(rule, bindings, {}, rewriter_)) graph.add_output(result, {});
    if (!inference_.contradiction().empty()) throw Declined("in the replacement, " + inference_.contradiction());
    for (const auto& input : rule.inputs) bound(bindings, input.name)->name = input.name;
    for (Value* input : Values(graph.inputs())) {
      if (input->uses().empty()) graph.remove_input(input);
    }
  }

  Rewriter& rewriter() { return rewriter_; }

  /// Equal for the same operators on the same sizes and constants, as in the layers of one model.
  uint64_t hash() const {
    std::unordered_map<const Value*, uint64_t> hashes;
    const auto hash_of = [&](const Value* value) -> uint64_t {
      if (!value) return 0;
      return value->constant() ? value->constant()->hash() : hashes.at(value);
    };
    for (const Value* input : model_.graph->inputs()) {
      uint64_t hash = hash_mix(hashes.size() + 1, static_cast<uint64_t>(input->type()));
      for (const auto& dims : {input->facts.shape, input->facts.contents}) {
        for (const Dim dim : dims.value_or(Dims{-1})) hash = hash_mix(hash, dim.hash());
      }
      hashes[input] = hash;
    }
    auto whole = static_cast<uint64_t>(model_.opset());
    for (const Node& node : *model_.graph) {
      whole = hash_text(node.kind() + encode_signature(node), whole);
      for (const Value* input : node.inputs()) whole = hash_mix(whole, hash_of(input));
      for (const Value* output : node.outputs()) hashes[output] = whole = hash_mix(whole, 1);
    }
    for (const Value* output : model_.graph->outputs()) whole = hash_mix(whole, hash_of(output));
    return whole;
  }

 private:
  void add_operand(Value* source) {
    if (copier_.values.contains(source)) return;
    Graph& graph = *model_.graph;
    Value* copy = source->constant() ? graph.add_constant(*source->constant()) : graph.add_input(source->name);
    (copier_.values[source] = copy)->facts = source->facts;
  }

  void copy(const Node& node, const Match& match) {
    if (copier_.values.contains(node.output())) return;
    for (const Value* input : node.inputs()) {
      if (input && std::ranges::contains(match.nodes, input->producer())) copy(*input->producer(), match);
    }
    const Node& twin = copier_.copy_node(node, model_.graph->sink());
    for (size_t i = 0; i < node.outputs().size(); ++i) {
      if (node.output(i)) twin.output(i)->facts = node.output(i)->facts;
    }
  }

  Model model_;
  Inference inference_{model_};
  GraphCopier copier_;
  Rewriter rewriter_{model_, inference_};
};

}  // namespace

std::vector<RuleText> read_rule_files(const std::vector<Path>& files, const std::vector<std::string>& reserved) {
  constexpr uint64_t largest_file = uint64_t{4} << 20U;
  std::vector<RuleText> all;
  for (const Path& path : files) {
    about_file(path, [&] {
      const auto file = File::open(path);
      if (file->size() > largest_file) refuse("it is too large for a rule file");
      for (RuleText& rule : rule_file::parse_rules(file->read_all())) {
        if (std::ranges::contains(all, rule.name, &RuleText::name)) refuse("two rules are named '{}'", rule.name);
        if (std::ranges::contains(reserved, rule.name)) refuse("onnxsmith has a rule named '{}' already", rule.name);
        all.emplace_back(std::move(rule)).file = path;
      }
    });
  }
  return all;
}

UserRules::UserRules(const UserRules& other, RuleTester tester, const Places& places) : UserRules(other) {
  tester_ = std::move(tester);
  for (State& state : states_) {
    for (const Node* node : std::exchange(state.made, {})) state.made.insert(places.of(node));
  }
}

UserRules::UserRules(std::vector<RuleText> texts, RuleTester tester) : tester_(std::move(tester)) {
  for (RuleText& rule : texts) {
    RuleOutcome outcome{rule.name};
    states_.push_back({std::move(rule), std::move(outcome)});
  }
}

Rules UserRules::rules(bool is_final) {
  Rules all;
  for (State& state : states_) {
    all.push_back(
        {state.text.name,
         {state.text.pattern.back().kind},
         Exactness::Rounding,
         [this, &state, is_final](Node& node, Rewriter& rewriter) { return apply(state, node, rewriter, is_final); }});
  }
  return all;
}

std::vector<RuleOutcome> UserRules::outcomes() const {
  return states_ | std::views::transform(&State::outcome) | std::ranges::to<std::vector>();
}

Diagnostic UserRules::test(const RuleText& rule, const Match& match, const Model& whole) {
  try {
    Trial trial(rule, match, whole);
    const Values& outputs = trial.rewriter().model().graph->outputs();
    for (size_t i = 0; i < rule.outputs.size(); ++i) {
      const Facts& old = outputs[i]->facts;
      const Facts& fresh = outputs[i + rule.outputs.size()]->facts;
      if (!can_stand_for(old, fresh))
        return text("{} would be {} instead of {}", rule.outputs[i].name,
                    to_string(declare_tensor(fresh.type, fresh.shape)), to_string(declare_tensor(old.type, old.shape)));
    }
    if (rule.is_unchecked) return "";
    const auto [verdict, is_new] = verdicts_.try_emplace(trial.hash());
    if (is_new) verdict->second = tester_(trial.rewriter());
    return verdict->second;
  } catch (const Declined& declined) {
    return declined.what();
  }
}

/// Returns false when the rule has to rest.
bool UserRules::count_application(State& state, const std::string& output, const Rewriter& rewriter, bool is_final) {
  constexpr int64_t most_at_one_place = 4;
  if (most_applications_ == 0) for_each_node(rewriter.model(), [&](const Node&) { most_applications_ += 4; });
  const int64_t count = ++state.applications[output];
  if (count == 1 || output.empty()) ++state.outcome.applied;
  const int64_t most = most_applications_ + 8;
  if (!is_final) {
    state.rests = state.outcome.applied > most || (!output.empty() && count > most_at_one_place);
    return !state.rests;
  }
  if (std::max(count, state.outcome.applied) > 2 * most)
    throw FileError(state.text.file, text("the rule '{}' applies without end, since '{}' undoes it", state.text.name,
                                          rewriter.log().back().rule));
  return true;
}

bool UserRules::apply(State& state, Node& root, Rewriter& rewriter, bool is_final) {
  const RuleText& rule = state.text;
  RuleOutcome& outcome = state.outcome;
  if (state.made.contains(&root) || (state.rests && !is_final)) return false;
  const auto found = match_rule(rule, root, rewriter.model().opsets);
  const std::string where = root.describe();
  if (const auto* miss = std::get_if<rule_file::Miss>(&found)) {
    if (miss->steps > state.nearest_steps) outcome.nearest = {where, miss->matched, rule.pattern.size(), miss->reason};
    state.nearest_steps = std::max(state.nearest_steps, miss->steps);
    return false;
  }
  const auto& match = std::get<Match>(found);
  std::erase_if(outcome.refused, [&](const RuleOutcome::Refusal& each) { return each.where == where; });
  if (Diagnostic reason = test(rule, match, rewriter.model()); !reason.empty()) {
    outcome.refused.push_back({where, std::move(reason)});
    return false;
  }
  if (!count_application(state, bound(match.bindings, rule.outputs[0].name)->name, rewriter, is_final)) return false;
  const Values results = emit_replacement(rule, match.bindings, operands_of(match), rewriter);
  state.made.insert(rewriter.added().begin(), rewriter.added().end());
  for (size_t i = 0; i < results.size(); ++i) {
    Value* old = bound(match.bindings, rule.outputs[i].name);
    // All that inference can know of an operator that it cannot see into.
    if (!is_known(results[i]->type())) {
      results[i]->facts = old->facts;
      old->declaration = {declare_tensor(old->type(), old->facts.shape)};
    }
    rewriter.replace(old, results[i]);
  }
  return true;
}

}  // namespace onnxsmith
