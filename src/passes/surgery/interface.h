#pragma once

#include <map>

#include "passes/surgery/pins.h"
#include "rewrite/rewriter.h"

namespace onnxsmith {

/// Changes to what a model takes and gives, as typed. A tensor goes by its old name or by the new one.
struct InterfaceEdits {
  /// "OLD=NEW".
  std::vector<std::string> renames;
  /// Names with commas between. "hidden_states.-2" counts back from the last of the outputs that are numbered so.
  std::vector<std::string> kept_outputs;
  std::vector<std::string> added_outputs;
  /// "input_ids=int32".
  std::vector<std::string> input_types;
  /// "NAME=1,2,3", "NAME=true" or "NAME=values.npy".
  std::vector<std::string> frozen_inputs;
  Pins pins;
  /// "OLD=NEW".
  std::vector<std::string> renamed_dims;
  /// "KEY=VALUE", and keys.
  std::vector<std::string> metadata;
  std::vector<std::string> removed_metadata;
};

/// Whether the edits name a tensor that can be reached, or typed, only once functions are inlined.
bool needs_inlining(const Model& model, const InterfaceEdits& edits);

/// The first step, before inference: pins sizes, freezes inputs and changes their types. Returns the frozen values.
std::map<std::string, Tensor> edit_inputs(Model& model, const InterfaceEdits& edits);

/// Makes every int64 input an int32 one.
void narrow_inputs(Graph& graph);

/// How the edited model's inputs and outputs correspond to the tensors that the model had.
struct Correspondence {
  /// By new name. Outputs that gather a tensor from a subgraph are left out.
  std::map<std::string, std::string> inputs;
  std::map<std::string, std::string> outputs;
  std::vector<std::string> warnings;
};

/// The second step: all the rest.
Correspondence edit_interface(Rewriter& rewriter, const InterfaceEdits& edits);

}  // namespace onnxsmith
