#pragma once

#include "execute/capture.h"

namespace onnxsmith {

/// A tensor of the candidate, and the reference's that holds the same thing.
struct LayerPair {
  std::string reference;
  std::string candidate;
  /// The operator that makes it in the candidate.
  std::string kind;
  Ints dims;
  bool is_by_name = true;
  double cosine = 1;
  /// As for outputs: the largest difference, and that relative to the magnitudes. Infinite for a fault.
  double error = 0;
  double relative_error = 0;
  bool is_same = true;
  /// The largest finite magnitude in the reference.
  double peak = 0;
};

struct LayerComparison {
  /// In the candidate's order.
  std::vector<LayerPair> pairs;
  /// The first pair that differs, and whose difference goes on to an output.
  std::optional<size_t> parting;
  /// The candidate's tensors that have no counterpart.
  int64_t unpaired = 0;
  std::string input_set;
};

/// The tensors worth comparing: numbers that depend on the inputs.
Values layer_values(const Model& model);

/// Pairs tensors by name where the models share their names, and else by what they hold.
LayerComparison compare_layers(const Model& reference, const Capture& wanted, const Model& candidate,
                               const Capture& got, double tolerance);

}  // namespace onnxsmith
