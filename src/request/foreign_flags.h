#pragma once

// The flags of the tools that onnxsmith replaces, so that their command lines work as they are.

#include "request/request.h"

namespace onnxsmith {

/// The switches of ONNX Runtime's optimizer.py that only turn a rule off, and so need no row.
Words foreign_switches();

/// Says in our own options what the foreign ones and `switches` ask, and notes where that differs a little.
void translate_foreign_flags(Request& request, const Words& switches);

/// Gives other tools' inputs and outputs our flags, and keeps what static_quantize_runner's say about the kind of job.
void respell_foreign_operands(Words& words);

}  // namespace onnxsmith
