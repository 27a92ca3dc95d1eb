#pragma once

#include <map>

#include "importers/parts/layer.h"

namespace onnxsmith {

/// What a decoder's layers know of positions. Layers with the same angles share the tables.
class Rotary {
 public:
  /// Without `positions`, those count the ones in the mask. `x` is [batch, new positions, ...].
  Rotary(NetworkBuilder& net, const DecoderConfig& config, Value* x, Value* mask, Value* positions);

  void add_to(DecoderLayer::Context& context, DecoderConfig::Rotation rotation);

 private:
  Values tables(const Rope& rope, const std::string& suffix);
  Value* query_gains(Value* x) const;

  NetworkBuilder& net_;
  const DecoderConfig& config_;
  Value* mask_;
  Value* positions_;
  Value* query_gains_;
  /// Cosines, sines, and the positions in them or null.
  std::map<DecoderConfig::Rotation, Values> tables_;
};

}  // namespace onnxsmith
