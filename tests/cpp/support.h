#pragma once

#include <gmock/gmock.h>

#include <random>
#include <string>

#include "compile/optimize.h"

namespace onnxsmith::test {

/// A folder that is removed with this object.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  Path path(const std::string& name) const { return folder_ / name; }
  /// Saves the model_text of a graph.
  Path save(const std::string& graph, int opset = 17, const std::string& name = "model.onnxtxt") const;

 private:
  Path folder_;
};

/// Puts a header before a graph's signature and body, and numbers in place of `{random}` and `{positive}`.
std::string model_text(const std::string& graph, int opset = 17);
void save_tensor(const Tensor& tensor, const Path& path);
Model parse_model(const std::string& graph, int opset = 17);

/// Puts each part in the place of `$name`.
std::string with(std::string pattern, const std::map<std::string, std::string>& parts);

/// "Relu If[Neg|Abs]": the operators in order, with subgraphs in brackets.
std::string operators_of(const Graph& graph);

/// Without the search for blame.
Request request_for(const Path& input, const Path& output, unsigned command = command::optimize);

struct Setting {
  int opset = 17;
  std::string target = "onnx";
  std::function<void(Request&)> adjust;
  /// For what no option says.
  std::function<void(Goal&)> bend;
  unsigned command = command::optimize;
};

struct Optimized {
  OptimizeResult result;
  Model model;
};

/// Runs the whole job, and fails the test unless the result is verified equal in ONNX Runtime.
Optimized optimized(const std::string& graph, const Setting& setting = {});
/// The operators that `optimized` leaves.
std::string after(const std::string& graph, const Setting& setting = {});

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}
  int64_t between(int64_t low, int64_t high) { return std::uniform_int_distribution(low, high)(engine_); }
  Ints permutation(int64_t size);

 private:
  std::mt19937_64 engine_;
};

}  // namespace onnxsmith::test
