#pragma once

#include "plan/goal.h"
#include "rewrite/driver.h"

namespace onnxsmith {

/// A model that is built rather than read. It may hold private operators.
struct ModelSource {
  std::function<Model()> build;
  /// To measure and check it on.
  RawSets inputs;

  /// With standard operators only and no other rewrite, so that it shares little with an optimized form.
  Model spelled_out() const;
};

/// What the caller knows of one model, and the user did not say.
struct Context {
  /// Its name in a folder or a package.
  std::string component;
  /// Then the request's input only names it in messages.
  std::optional<ModelSource> source;
  /// What the other models of its pipeline would feed it.
  std::function<Examples()> neighbours;
  /// It works with other models, and only all together have a quality.
  bool is_stage = false;
  /// Tried on their own first, and then before the simplification rules wherever those run.
  Rules extra_rules;

  // For the search for a faulty rewrite.
  /// After so many edits, no optional rule applies.
  size_t most_edits = SIZE_MAX;
  std::optional<InputSource> fixed_inputs;
};

class Compilation;
struct Approximation;
struct Plan;

/// One step of the way from a model to its result. compile/pass_order.cpp lists them.
struct Pass {
  std::string_view name;
  /// For --explain.
  std::string_view summary;
  bool (*applies)(const Plan&, const Model&);
  void (*run)(Compilation&);
  /// The rules that it uses and that --disable can name.
  Words (*rules)() = nullptr;
  /// Set if it gives up accuracy, and can give up less.
  const Approximation* approximation = nullptr;
  /// Unless it does, it is left out for a model that we may not rewrite.
  bool takes_any_model = false;
};

/// All that will be done to one model. Nothing changes it once it is made.
struct Plan : Goal {
  Context context;
  std::vector<const Pass*> passes;

  /// A lone file answers to its own name and to its folder's, as "unet" does for unet/model.onnx.
  bool is_meant_by(const ForcedOperator& each) const;
  /// Whether a model's opset is too old for the rules, and may be raised.
  bool upgrades(const Model& model) const;
};

/// Takes from `passes`, in their order, those that the goal and the model call for.
Plan resolve(const Goal& goal, const Context& context, const Model& model, std::span<const Pass* const> passes);

}  // namespace onnxsmith
