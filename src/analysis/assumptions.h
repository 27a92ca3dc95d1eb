#pragma once

#include <set>

#include "algebra/size_sets.h"
#include "analysis/masks.h"

namespace onnxsmith {

struct InputAxis {
  std::string input;
  int64_t axis = 0;

  bool operator==(const InputAxis&) const = default;
};

/// Two axes that a result takes to be equal, although its original did not demand that.
struct AxisTie {
  InputAxis axis;
  InputAxis equals;
  /// `axis` may also be 1.
  bool or_one = false;
  /// Only runs that reach a certain subgraph need it.
  bool in_branch = false;

  bool operator==(const AxisTie&) const = default;
};

/// With a cache that is not empty, the batch or the new positions number one.
struct DecodingLimit {
  InputAxis batch;
  InputAxis positions;
  InputAxis cache;
};

/// An output [samples, positions, ...] that nobody reads at padded positions, and that holds zeros there.
struct UnreadPadding {
  std::string output;
  /// An input [samples or 1, positions].
  std::string mask;
  /// What the mask holds for padding.
  int64_t mark = 0;

  bool operator==(const UnreadPadding&) const = default;
};

/// What a result needs of its inputs beyond what its original did.
struct Assumptions {
  PaddingPromise promise;
  std::vector<UnreadPadding> unread;
  std::vector<AxisTie> ties;
  /// The only sizes that it is meant for, if there are any.
  SizeSets size_sets;
  std::optional<DecodingLimit> decoding;
  /// The oldest release of ONNX Runtime, as the N of 1.N, and what needs it.
  std::optional<std::pair<int, std::string>> runtime;
  /// What rules assume, in words.
  std::set<std::string> statements;

  /// One line for each; none if nothing is assumed.
  std::vector<std::string> describe() const;
};

/// The promise that implies both.
PaddingPromise strictest(PaddingPromise a, const PaddingPromise& b);
/// "axis 0 of 'mask' is 1 or equals axis 0 of 'ids'".
std::string describe(const AxisTie& tie);

inline constexpr const char* decoding_statement =
    "when the KV cache is not empty, the batch size is 1 or there is one new token, which GroupQueryAttention needs";

/// The metadata entry that holds them, as JSON with a version.
inline constexpr const char* assumptions_key = "onnxsmith.assumptions";

/// Refuses an entry that is damaged or of a later version.
Assumptions assumptions_of(const Model& model);
/// Leaves no entry when nothing is assumed.
void set_assumptions(Model& model, const Assumptions& assumptions);

/// Keeps a model's entry true when its inputs, outputs or sizes are renamed, from each key to its value.
using Renames = std::map<std::string, std::string>;
void rename_in_assumptions(Model& model, const Renames& inputs, const Renames& outputs, const Renames& sizes);

}  // namespace onnxsmith
