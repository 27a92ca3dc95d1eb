#pragma once

#include "rewrite/rewriter.h"

namespace onnxsmith {

/// Values whose channels can all be divided by the same positive factors without changing anything else, because the
/// constants that make them and the weights that read them can take the factors up.
struct ChannelGroup {
  struct Member {
    Value* value;
    int64_t axis;
  };

  int64_t channels = 0;
  std::vector<Member> members;
  /// Constants that are divided with the channels.
  std::vector<Use> makers;
  /// Convolutions and products, whose weights are multiplied.
  std::vector<Node*> readers;
  /// False if some node can do neither.
  bool is_closed = true;

  /// The group of what a convolution or a product reads.
  static ChannelGroup read_by(const Node& layer);
};

/// Whether the node is a convolution or a product with weights of its own, which can be scaled.
bool has_own_weights(const Node& node);

/// Divides the channels of a closed group. Its values get other names, since they hold other numbers.
void divide_channels(Rewriter& rewriter, const ChannelGroup& group, const std::vector<float>& factors);

/// The same for what some products read, by a new Mul.
void divide_input(Rewriter& rewriter, const std::vector<Node*>& products, const std::vector<float>& factors);

}  // namespace onnxsmith
