#pragma once

#include <deque>
#include <unordered_set>

#include "base/diagnostic.h"
#include "rewrite/driver.h"
#include "rewrite/rule_file/syntax.h"

namespace onnxsmith {

namespace rule_file {
struct Match;
}

/// Runs a trial: a model whose first outputs come from matched nodes, and as many more from their replacement. Its
/// values have the facts, and the symbols, of the whole model. Returns what is wrong, if anything.
using RuleTester = std::function<Diagnostic(Rewriter& trial)>;

/// What became of one of the user's rules.
struct RuleOutcome {
  struct Refusal {
    std::string where;
    Diagnostic reason;
  };
  struct NearMiss {
    std::string where;
    size_t matched = 0;
    size_t nodes = 0;
    std::string reason;
  };

  std::string name;
  int64_t applied = 0;
  /// Matches whose replacement failed its test.
  std::vector<Refusal> refused;
  std::optional<NearMiss> nearest;
};

/// Refuses a syntax error, and a name that two rules have or that is `reserved`.
std::vector<rule_file::RuleText> read_rule_files(const std::vector<Path>& files,
                                                 const std::vector<std::string>& reserved);

/// The rules of rule files, for one run of the rewriter.
class UserRules {
 public:
  UserRules(std::vector<rule_file::RuleText> texts, RuleTester tester);
  /// Goes on from `other` in an exact copy of its model.
  UserRules(const UserRules& other, RuleTester tester, const Places& places);

  /// They refer to this object. One that another rule keeps undoing rests, until the final rules give it the last word.
  Rules rules() { return rules(false); }
  Rules final_rules() { return rules(true); }
  std::vector<RuleOutcome> outcomes() const;

 private:
  struct State {
    rule_file::RuleText text;
    RuleOutcome outcome;
    size_t nearest_steps = 0;
    /// Its own work, which it must not match again.
    std::unordered_set<const Node*> made;
    /// By the name of the pattern's output.
    std::unordered_map<std::string, int64_t> applications;
    bool rests = false;
  };

  Rules rules(bool is_final);
  bool apply(State& state, Node& root, Rewriter& rewriter, bool is_final);
  bool count_application(State& state, const std::string& output, const Rewriter& rewriter, bool is_final);
  Diagnostic test(const rule_file::RuleText& rule, const rule_file::Match& match, const Model& whole);

  std::deque<State> states_;
  RuleTester tester_;
  /// By a hash of the trial.
  std::unordered_map<uint64_t, Diagnostic> verdicts_;
  int64_t most_applications_ = 0;
};

}  // namespace onnxsmith
