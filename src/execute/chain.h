#pragma once

#include "execute/runnable.h"

namespace onnxsmith {

/// A model file, or parts that run in turn. Each part is fed by name, from the inputs and from earlier outputs.
struct Program {
  std::vector<Path> files;
  /// Those outputs of the parts that the whole gives.
  std::vector<std::string> outputs;

  /// In the place of files: makes a model that has none.
  std::function<Model()> build;

  Program() = default;
  Program(Path file) : files{std::move(file)} {}  // NOLINT(google-explicit-constructor): a file is a program
  Program(std::vector<Path> parts, std::vector<std::string> given)
      : files(std::move(parts)), outputs(std::move(given)) {}
};

/// Runs a Program as Runnable runs a file, with one part loaded at a time.
class Chain {
 public:
  Chain(Runtime& runtime, Program program, Runnable::Setting setting, const MemoryLimit& limit);

  Runs run(std::span<const Feeds> feeds, const Steering& steer = {});
  /// Of the last part.
  Fallbacks fallbacks() { return loaded_->fallbacks(); }
  bool has_16_bit_floats() const { return has_16_bit_floats_; }

 private:
  Runnable& load(size_t part);

  Runtime& runtime_;
  Program program_;
  Runnable::Setting setting_;
  MemoryLimit limit_;
  std::optional<Runnable> loaded_;
  size_t loaded_part_ = 0;
  bool has_16_bit_floats_ = false;
};

}  // namespace onnxsmith
