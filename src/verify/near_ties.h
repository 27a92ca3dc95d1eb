#pragma once

// What a node selected in one run, and how far another selection from nearly the same scores may differ.

#include "execute/segment_runner.h"

namespace onnxsmith {

/// How far quantizing may move a score before that counts as losing the object.
inline constexpr double quantized_tie_tolerance = 0.05;
/// A map of probabilities that stays below this shows nothing.
inline constexpr double least_likely = 0.01;

struct SelectionRecord {
  enum class Kind : uint8_t { Ranking, Threshold, Suppression, Map, Rounding };

  /// Empty for operands that these rules do not cover.
  static std::optional<SelectionRecord> of(const Node& node, const Operands& operands, const Tensor& picks);

  /// Picks the few best, as if the threshold were lower, if nothing was picked. A map in which nothing is likely
  /// gives its scores in the place of the probabilities.
  std::optional<Tensor> lowered() const;
  int64_t count() const;
  /// Its thresholds and limits.
  std::vector<double> settings() const;
  /// The places at which the other has another pick, for whatever reason.
  int64_t changes_in(const SelectionRecord& other) const;
  /// A 1 for each object that `other` has too, or lacks only by a near tie, and a 0 for each that it has lost. Then a
  /// further 1 for each that it has added.
  std::vector<double> agreement(const SelectionRecord& other, double tolerance) const;
  /// The scores of a ranking at these places.
  Tensor scores_at(const Tensor& places) const;

  Kind kind = Kind::Ranking;
  std::string op;
  Tensor scores;
  /// Indices, or for a threshold a mask, for a map its probabilities, or the rounded numbers.
  Tensor picks;
  Operands operands;
  /// Of a ranking.
  int64_t axis = 0;
  bool is_sorted = true;
  /// Of a threshold: the number or numbers to pass, and -1 if that means lying below.
  Tensor limit;
  double direction = 1;
  /// Of a suppression.
  bool has_centres = false;
  /// What went on in the place of empty `picks`.
  std::optional<Tensor> substitute;
};

}  // namespace onnxsmith
