#pragma once

#include "rewrite/rewriter.h"

namespace onnxsmith {

/// Which building blocks of a model are meant.
struct BlockSelector {
  enum class By : uint8_t {
    /// Calls of the functions whose names contain the word.
    Function,
    /// PyTorch modules whose class names contain it, as the dynamo exporter records them.
    Module,
    /// Scopes that end with it, in node names or as that exporter records them. It may hold * and ?.
    Scope,
  };

  By by = By::Function;
  std::string word;
};

/// One instance of a building block.
struct Block {
  /// The call or the scope.
  std::string place;
  /// One node that calls a function. Its inputs and outputs are declared without types.
  Model unit;
  /// What they stand for in the whole model.
  Values inputs;
  Values outputs;
};

/// Opens the model up and returns the instances in their order. Refuses a word that matches nothing.
std::vector<Block> find_blocks(Rewriter& rewriter, const BlockSelector& selector);

}  // namespace onnxsmith
