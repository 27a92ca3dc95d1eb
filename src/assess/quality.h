#pragma once

#include "assess/assessment.h"
#include "base/packer.h"
#include "inputs/input_source.h"
#include "passes/surgery/summaries.h"
#include "verify/loss.h"

namespace onnxsmith {

/// What one input adds to a figure.
struct Score {
  size_t sample = 0;
  double hits = 0;
  double trials = 0;
  double divergence = 0;
};

/// The tokens that the original and the result wrote for one input.
struct Transcripts {
  size_t sample = 0;
  Ints wanted;
  Ints got;
};

struct Scores {
  Quality::Task task = Quality::Task::Outputs;
  bool has_divergence = false;
  std::vector<Score> scores;
  /// For Task::Words, in the place of scores.
  std::vector<Transcripts> transcripts;
  bool is_by_frame = false;
  /// For Task::Outputs: over all samples, and over those that do not calibrate.
  double cosine = 1;
  double unseen_cosine = 1;
  bool lacks_inputs = false;
};

void pack(Packer& packer, Scores& scores);

/// What the graph and its folder say of a model's task.
struct TaskClues {
  /// The outputs that come straight from a layer with weights.
  std::vector<std::string> logit_outputs;
  /// As sentence-transformers would pool.
  std::optional<Summary> pooling;
  /// The user's --measure-as.
  std::string stated;
};

/// Tells a model's task from its first outputs, and compares two models in the terms of that task, run by run.
class QualityMeter {
 public:
  QualityMeter(const InputSource& inputs, TaskClues clues) : inputs_(inputs), clues_(std::move(clues)) {}

  /// For one of the measured samples.
  void add(size_t sample, const std::vector<Output>& wanted, const std::vector<Output>& got);
  Scores finish();

 private:
  /// An input's embedding or its score, by the original and by the result.
  struct Item {
    size_t sample = 0;
    int64_t query = 0;
    std::vector<float> wanted;
    std::vector<float> got;
  };

  void choose_task(const Sample& sample, const std::vector<Output>& outputs);
  void add_rows(size_t sample, const Tensor& wanted, const Tensor& got);
  void add_items(size_t sample, const Tensor& wanted, const Tensor& got);
  void add_frames(size_t sample, const Tensor& wanted, const Tensor& got);
  void score_neighbours();
  void score_ranking();
  /// 1 for each position that is no padding, row after row.
  std::vector<double> mask_for(const Sample& sample, const Tensor& output) const;

  const InputSource& inputs_;
  TaskClues clues_;
  Scores found_;
  std::optional<std::string> output_;
  bool gives_probabilities_ = false;
  std::vector<Item> items_;
  LossMeter losses_{std::vector<std::string>{}};
  LossMeter unseen_losses_ = losses_;
};

/// Sums the scores up. `was_calibrated`: the result has seen the samples that calibrate.
Quality quality_of(Scores scores, const InputSource& inputs, bool was_calibrated);

/// The substitutions, deletions and insertions that turn one into the other.
int64_t word_errors(const std::vector<std::string>& wanted, const std::vector<std::string>& got);

/// The texts, sounds or pictures in it.
int64_t items_in(const Sample& sample);

}  // namespace onnxsmith
