#pragma once

#include "analysis/raw_values.h"

namespace onnxsmith {

/// Sequences are carriers too.
bool carries_tensors(const Node& node);

/// Finds what leads to the logarithm of a spectrum, back to the operand of its transform. The elements of a spectrum
/// span decades whatever came before it, such as dither, a norm of the waveform or a learned mask.
RawValues find_spectra(const Model& model);

}  // namespace onnxsmith
