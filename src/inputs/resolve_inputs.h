#pragma once

#include "inputs/input_source.h"

namespace onnxsmith {

/// Every place that a model's inputs may come from, the preferred first.
struct InputRequest {
  Path model;
  /// The user's --data.
  Path data;
  Normalization pixels;
  std::vector<Path> processor;
  bool names_processor = false;
  /// From whoever built the model. They count as real if the user's `data` went into them.
  std::optional<RawSets> built;
  enum class Purpose : uint8_t { Running, Cutting, Comparing, Rewriting, Quantizing };
  Purpose purpose = Purpose::Cutting;
  bool may_pad = true;
  /// All that the model is meant for, if the user has listed them.
  SizeSets size_sets;
  /// Where its saved samples are, if not in MODEL.samples.
  std::vector<Path> samples;
  /// The inputs' new names by those in the samples.
  std::map<std::string, std::string> renamed;
  /// Its sizes have been fixed, so it is no surprise if the samples have others.
  bool is_pinned = false;
  /// What runs beside samples, which may all have one size and which the user did not choose. Resized ones are fairer
  /// to a model that has lost precision. With either, samples that cannot be read are passed over.
  enum class Also : uint8_t { Nothing, Synthetic, Resized };
  Also also = Also::Nothing;
  /// What other models of its pipeline would feed it. Called only when there is nothing better.
  std::function<Examples()> neighbours;

  /// For `data`, or without any for the built-in texts.
  RawRequest raw() const;
};

/// Where `export` saves a model's samples. Refuses links from there out of the model's folder.
Path samples_beside(const Path& model);

/// The one choice of what a model is run on: the user's data; or its samples if they fit, and the built-in texts if it
/// has a tokenizer; or else synthetic inputs, filled from the samples or the neighbours where there are any.
InputSource resolve_inputs(InputRequest request, InputProfile profile, uint64_t weight_bytes);

}  // namespace onnxsmith
