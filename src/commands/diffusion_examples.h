#pragma once

#include "commands/model_folder.h"
#include "execute/sandbox.h"
#include "inputs/input_profile.h"
#include "io/data_sets.h"
#include "runtime/runtime.h"

namespace onnxsmith {

/// What the components of a diffusers pipeline hand to each other. Noise in place of text embeddings or latents has
/// other ranges than they have, and so would hide overflows. Parts and inputs go by the names that diffusers gives
/// them.
class DiffusionExamples {
 public:
  DiffusionExamples(const ModelFolder& folder, Runtime& runtime, MemoryLimit memory)
      : folder_(folder), runtime_(runtime), memory_(memory) {}

  /// Empty for a component of which the pipeline tells nothing.
  Examples for_component(const std::string& name);
  /// The user's own, in the place of the usual ones.
  void prefer(const std::string& name, const DataSet& inputs);
  /// Whether those follow from this other folder of the pipeline.
  static bool depends_on(const std::string& name, const std::string& other);

 private:
  Examples for_text_encoder(const std::string& name) const;
  Examples for_denoiser(const std::string& name);
  Examples for_decoder();
  /// What the original component gives on its examples; nothing if it is absent or does not run.
  const Feeds& outputs_of(const std::string& name);
  double setting(const Path& file, const std::string& key, double fallback) const;

  const ModelFolder& folder_;
  Runtime& runtime_;
  MemoryLimit memory_;
  std::map<std::string, Examples> preferred_;
  std::map<std::string, Feeds> outputs_;
};

}  // namespace onnxsmith
