#pragma once

#include "compile/compilation.h"
#include "passes/surgery/cutting.h"

namespace onnxsmith {

/// Names a node of a model in one piece that the NPU cannot run, or not rightly; empty when there is none.
std::string why_unfit_for_npu(const Compilation& work);

/// Cuts a finished model where --split says, and lists the parts in the result, in their order and without files.
std::vector<Piece> split_for_npu(Compilation& work);

}  // namespace onnxsmith
