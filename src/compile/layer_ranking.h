#pragma once

#include "compile/compilation.h"
#include "execute/runnable.h"

namespace onnxsmith {

// fp16 and quantizing ask one question: which few layers must stay more precise for the outputs to pass their check?
// An "excess" is a squared error over the square of the one allowed, so the shares of layers in it add up, roughly.

/// What a pass that gives up accuracy tells the search. `before` is the checkpoint in front of it.
struct Approximation {
  /// The layers that it made less precise, in the model's order, each with the squared error of its own result. That
  /// is infinite for one that is known to be at fault. Empty if more precision would not help.
  std::vector<LayerEffect> (*suspects)(const Compilation& before, const Compilation& failed);
  /// The model with only these of them less precise.
  Runnable (*with_only)(const Compilation& before, const Compilation& failed, const std::set<std::string>& layers);
  /// In the outputs that failed.
  double (*excess)(const Compilation& failed, const Runs& exact, Runs got);
  /// Has the next attempt keep these more precise. False if that would leave too little of what was asked for.
  bool (*raise)(Compilation& next, const Compilation& failed, const Words& layers);
};

double excess_of(const Difference& difference, double tolerance);

struct Ranking {
  /// The worst first. Empty if they do not explain the failure.
  std::vector<LayerEffect> layers;
  /// Without these, the others were measured to stay within the budget. Empty if no affordable choice was found.
  Words to_raise;
  /// The best affordable choice, if it falls short but removes much of the error.
  Words worth_raising;
  /// Without all that are affordable.
  double least_excess = 0;
};

/// As the check found it.
double observed_excess(const Compilation& failed);

/// Measures each layer's effect on the outputs that failed. `aim` is the share of the budget to get within.
Ranking rank_layers(const Approximation& pass, const Compilation& before, const Compilation& failed, double aim);

}  // namespace onnxsmith
