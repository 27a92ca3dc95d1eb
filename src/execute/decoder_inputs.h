#pragma once

// Inputs for a language model that only running it can give.

#include "execute/sandbox.h"
#include "inputs/synthetic_inputs.h"

namespace onnxsmith {

/// Whether it takes nothing but tokens, what follows from their count, and its own cache.
bool continues_text(const InputProfile& profile);

/// The tokens of texts that a language model writes by itself after the built-in prompts, at a temperature of 1.
std::vector<Ints> generate_text(Runtime& runtime, const Path& model, const InputProfile& profile,
                                const std::vector<Path>& processor, const MemoryLimit& memory,
                                const Progress& progress);

/// A decoder's inputs for whole sequences, one in each sample.
std::vector<Sample> samples_of_text(const std::vector<Ints>& rows, const InputProfile& profile);

/// The last token of a prompt, after the cache of the others. Nothing if the model does not run so.
std::optional<Sample> step_after(const Sample& prompt, Runtime& runtime, const Path& model, const InputProfile& profile,
                                 const MemoryLimit& memory);

}  // namespace onnxsmith
