#pragma once

#include "importers/whisper.h"
#include "plan/plan.h"

namespace onnxsmith {

/// Gives both models the inputs to run on. The encoder gets the user's sounds, or else a synthetic one. The decoder
/// gets what the encoder makes of them, with their transcripts or else random tokens, and steps after a cache.
void add_whisper_samples(ModelSource& encoder, ModelSource& decoder, const WhisperConfig& config, const Job& job);

}  // namespace onnxsmith
