#pragma once

// Rounding reorders near ties in a detector, so its outputs cannot be compared row by row. The result is made to go
// on with the original's picks instead, and its own are compared with those as a set. Each selection adds an output.

#include "execute/trials.h"
#include "verify/loss.h"

namespace onnxsmith {

using SteeredRun = std::function<Runs(std::span<const Feeds>, const Steering&)>;

/// run_trials for a model that others will follow. If an output is empty or faint in all of them, one more has its
/// thresholds lowered, so that the scores and all that follows can be compared.
Trials lead_trials(const InputSource& inputs, const SteeredRun& run);

/// Gives no outputs for a set in which it could not follow a lowered threshold.
Runs follow(const Runs& leader, std::span<const Feeds> feeds, const SteeredRun& run, double tolerance);

bool has_selections(const Runs& runs);
bool has_lowered_thresholds(const std::vector<Output>& outputs);

/// How many of a follower's own picks were not the leader's.
int64_t changed_picks(const Runs& follower);

/// The tolerance for ties in a quantized model.
double ties_within(const LossLimit& limit);

}  // namespace onnxsmith
