#pragma once

#include "analysis/assumptions.h"
#include "rewrite/rewriter.h"

namespace onnxsmith {

/// Makes a graph fail in any runtime unless the ties hold. No rule may run afterwards, since the rewriter takes them
/// for granted and would fold the check away.
void guard_sizes(Rewriter& rewriter, Graph& graph, const std::vector<AxisTie>& ties);

}  // namespace onnxsmith
