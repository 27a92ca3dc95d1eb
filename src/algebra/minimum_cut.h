#pragma once

#include <cstdint>
#include <vector>

namespace onnxsmith {

/// A directed graph with costs on its edges. Vertex 0 is the source, and 1 the sink.
class FlowNetwork {
 public:
  static constexpr size_t source = 0;
  static constexpr size_t sink = 1;
  static constexpr int64_t uncuttable = int64_t{1} << 60U;

  size_t add_vertex();
  void add_edge(size_t from, size_t to, int64_t cost);

  /// For each vertex, whether it stays with the source in a cheapest cut. `favours_source` decides between equal ones.
  std::vector<bool> cheapest_cut(bool favours_source);

 private:
  struct Edge {
    size_t to;
    int64_t room;
  };

  /// For each vertex, the edge by which it is reached, or SIZE_MAX.
  std::vector<size_t> search(size_t start, bool is_backwards) const;

  /// Edges i and i ^ 1 are each other's reverse.
  std::vector<Edge> edges_;
  std::vector<std::vector<size_t>> leaving_{2};
};

}  // namespace onnxsmith
