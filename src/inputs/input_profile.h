#pragma once

#include "algebra/size_sets.h"
#include "analysis/categories.h"
#include "analysis/inference.h"
#include "analysis/masks.h"

namespace onnxsmith {

/// What one input must be like, judging by how the model uses it.
struct InputSpec {
  enum class Role : uint8_t { Values, Indices, Mask, SignedIndices, Lengths, Keys, Factors };

  std::string name;
  Facts facts;
  Role role = Role::Values;
  /// Indices lie below each of these, and lengths reach the only one.
  Dims limits;
  std::optional<Tensor> default_value;
  /// Lifelike values, which are cropped or repeated to the size of a run. Each set takes the next.
  std::vector<Tensor> examples;
  std::vector<Categories> categories;
  /// For a tensor inside a sequence, a map or an optional: the model's input.
  std::string container;
  bool is_optional = false;
};

/// A constraint, and when it applies.
struct SizeDemand {
  /// Whether boolean inputs are true or false in a run.
  enum class When : uint8_t { Always, SwitchesOn, SwitchesOff, Perhaps };
  Constraint constraint;
  When when = When::Always;
  /// Customary, but not proven necessary.
  bool is_guess = false;
};

/// All that generating inputs needs to know of a model. It does not refer to the model.
struct InputProfile {
  std::vector<InputSpec> inputs;
  std::vector<SizeDemand> demands;
  PaddingPromise promise;
  /// If there are any, each set of inputs takes the next.
  SizeSets size_sets;
  /// For sizes that would otherwise give too few frames.
  std::unordered_map<Dim, int64_t> least_sizes;
  /// What each node costs, where that follows from the sizes of the inputs.
  Dims flops;
  /// Some layers have sizes that the model computes, as a speech synthesizer does from durations.
  bool has_computed_sizes = false;
  int64_t parameters = 0;
};

/// Sees more in a model that has been simplified.
InputProfile profile_inputs(const Model& model, const Inference& inference);
/// Lifelike values for inputs, by name.
using Examples = std::map<std::string, std::vector<Tensor>>;
/// Takes those that suit their input: single numbers, and tensors of its rank and of its width if that is fixed.
void add_examples(InputProfile& profile, const Examples& examples);
void add_constraints(InputProfile& profile, std::span<const Constraint> constraints);

}  // namespace onnxsmith
