#pragma once

#include "passes/precision/forced_operators.h"
#include "passes/precision/ranges.h"
#include "rewrite/rewriter.h"
#include "target/target.h"

namespace onnxsmith {

struct Fp16Options {
  bool keeps_io_types = false;
  ForcedOperators forced;

  /// What is known of the scale of float inputs; see RawValue.
  enum class Inputs : uint8_t { AnyScale, Measured, Known };
  Inputs inputs = Inputs::AnyScale;

  /// Inputs, and first results of nodes, whose rounding was found to move the outputs too far.
  std::unordered_set<const Value*> raised;
  /// Bfloat16 has fewer digits still, and the range of fp32.
  ElementType type = ElementType::Float16;
  /// They get a Cast back.
  std::vector<std::string> fp32_outputs;
};

/// What conversion did besides the obvious.
struct Fp16Report {
  struct Kept {
    /// A node, an input or an output.
    std::string where;
    std::string reason;
    /// The name, if it is an input or an output.
    std::string terminal;
  };
  struct Rescaled {
    /// Where the stream was largest.
    std::string where;
    double peak;
    /// It was divided by two to this power.
    int exponent;
  };
  std::vector<Kept> kept;
  std::vector<Rescaled> rescaled;
  /// Forced operator types that no node has.
  std::vector<std::string> unmatched;
  /// If nodes with a branch that measuring never took.
  std::vector<std::string> unmeasured;
};

/// Whether the model has been converted before, so that what it has in fp32 is so on purpose.
bool is_fp16_already(const Model& model);

/// Computes in fp32 what the model computes in one of `types`.
void widen(Rewriter& rewriter, const std::vector<ElementType>& types, bool keeps_io_types);

/// Divides each stream that is too large for fp16 by a power of two, where weights and norms can make up for it.
std::vector<Fp16Report::Rescaled> rescale_hot_streams(Rewriter& rewriter, const Ranges& ranges);

/// Converts to fp16 all that can be. Without ranges, only static rules say what cannot.
Fp16Report narrow(Rewriter& rewriter, const Target& target, const Fp16Options& options, const Ranges& ranges);

inline constexpr const char* rescale_rule = "rescale-hot-streams";

}  // namespace onnxsmith
