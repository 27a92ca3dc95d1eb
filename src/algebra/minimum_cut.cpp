#include "algebra/minimum_cut.h"

#include <algorithm>

namespace onnxsmith {

size_t FlowNetwork::add_vertex() {
  leaving_.emplace_back();
  return leaving_.size() - 1;
}

void FlowNetwork::add_edge(size_t from, size_t to, int64_t cost) {
  leaving_[from].push_back(edges_.size());
  edges_.push_back({to, cost});
  leaving_[to].push_back(edges_.size());
  edges_.push_back({from, 0});
}

std::vector<size_t> FlowNetwork::search(size_t start, bool is_backwards) const {
  std::vector<size_t> reached_by(leaving_.size(), SIZE_MAX);
  reached_by[start] = 0;
  std::vector queue{start};
  for (size_t next = 0; next < queue.size(); ++next) {
    for (const size_t edge : leaving_[queue[next]]) {
      const size_t to = edges_[edge].to;
      if (reached_by[to] != SIZE_MAX || edges_[is_backwards ? edge ^ 1U : edge].room == 0) continue;
      reached_by[to] = edge;
      queue.push_back(to);
    }
  }
  return reached_by;
}

std::vector<bool> FlowNetwork::cheapest_cut(bool favours_source) {
  for (auto path = search(source, false); path[sink] != SIZE_MAX; path = search(source, false)) {
    int64_t flow = uncuttable;
    for (size_t at = sink; at != source; at = edges_[path[at] ^ 1U].to) flow = std::min(flow, edges_[path[at]].room);
    for (size_t at = sink; at != source; at = edges_[path[at] ^ 1U].to) {
      edges_[path[at]].room -= flow;
      edges_[path[at] ^ 1U].room += flow;
    }
  }
  std::vector<bool> stays;
  for (const size_t edge : search(favours_source ? sink : source, favours_source))
    stays.push_back((edge == SIZE_MAX) == favours_source);
  return stays;
}

}  // namespace onnxsmith
