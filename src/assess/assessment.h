#pragma once

// What someone who is about to ship a result asks: how fast, how small, how good?

#include <cstdint>
#include <optional>
#include <string>

namespace onnxsmith {

/// Seconds for one run. Without an original to time, `before` is 0.
struct Timing {
  double before = 0;
  double after = 0;

  double speedup() const { return before / after; }
};

struct Speed {
  std::optional<Timing> run;
  /// For a decoder: one more token after a prompt.
  std::optional<Timing> token;
  /// What one run takes in, such as "a batch of 8 texts"; or why nothing was timed.
  std::string note;
};

/// How far a result agrees with the original.
struct Quality {
  enum class Task : uint8_t { Outputs, Classes, Labels, NextTokens, Neighbours, Ranking, Boxes, Words };
  struct Figures {
    /// The share that stays the same. For Outputs it is the lowest cosine of an output, and for Words 1 less the word
    /// error rate.
    double agreement = 1;
    /// In nats.
    std::optional<double> divergence;
    /// The inputs that it was measured on.
    int64_t items = 0;
    /// The tokens, neighbours, pairs, boxes or words that it is a share of.
    int64_t trials = 0;
  };

  Task task = Task::Outputs;
  Figures all;
  /// On the inputs that calibration did not see, where it saw others.
  std::optional<Figures> unseen;
  /// As in Provenance.
  std::string kind;
  int64_t total = 0;
  bool is_built_in = false;
  /// The task has terms of its own, but there were too few inputs for them.
  bool lacks_inputs = false;
  /// In a folder: the component that it is of.
  std::string subject;
  /// The agreement if no input can lose more than all it has, as a transcript does that repeats itself without end.
  double bounded_agreement = 1;
};

struct Assessment {
  Speed speed;
  /// Of the files.
  uint64_t bytes_before = 0;
  uint64_t bytes_after = 0;
  /// Empty without real inputs or built-in texts.
  std::optional<Quality> quality;
  /// If there were some.
  std::string why_no_quality;
};

/// What the user insists on.
struct QualityBudget {
  std::optional<double> min_agreement;
  std::optional<double> max_divergence;
  std::optional<double> max_word_errors;

  /// Without any of those, and unless the user has bounded the error instead, most answers must still be the same.
  bool has_floor = false;

  bool empty() const { return !min_agreement && !max_divergence && !max_word_errors; }
  /// Empty if it is met, also on the unseen inputs. Refuses a budget that has no meaning for the task.
  std::string why_missed(const Assessment& assessment) const;
};

}  // namespace onnxsmith
