#pragma once

// Several Transposes of rank 4, with Reshapes between them, in the place of one that is too large or of higher rank.

#include <functional>

#include "algebra/view.h"

namespace onnxsmith {

/// The two factors of a size that are nearest to its root, the smaller first.
std::pair<int64_t, int64_t> balanced_factors(int64_t size);

/// The fewest that are all allowed, and at most three. Extents above `longest` may be cut in two.
std::optional<std::vector<Spelling>> allowed_transposes(const Spelling& whole, int64_t longest,
                                                        const std::function<bool(const Spelling&)>& is_allowed);

/// For any rank and regardless of limits: each brings one run of axes to its place.
std::vector<Spelling> block_swaps(const Spelling& whole);

}  // namespace onnxsmith
