#include "rewrite/driver.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "base/error.h"

namespace onnxsmith {
namespace {

class Driver {
 public:
  Driver(Rewriter& rewriter, const Rules& rules) : rewriter_(rewriter), rules_(rules) {}

  void run() {
    // Each walk is linear and real models settle in a few. Stopping early only leaves some rewrites undone.
    constexpr int most_walks = 32;
    Graph& graph = *rewriter_.model().graph;
    for (int walks = 0; walks < most_walks; ++walks) {
      const size_t edits_before = rewriter_.log().size();
      for (const Rule& rule : rules_) {
        if (rule.reset) rule.reset();
      }
      walk(graph);
      const bool learned = rewriter_.inference().spread_equalities();
      if (!learned && rewriter_.log().size() == edits_before) break;
    }
    for_each_graph(graph, [](Graph& each) { each.drop_unused_constants(); });
  }

 private:
  void walk(Graph& graph) {
    std::vector<Node*> pending;
    for (Node& node : graph) {
      pending.push_back(&node);
      size_t edits_left = 1'000'000;
      while (!pending.empty()) {
        Node& current = *pending.back();
        pending.pop_back();
        const auto added = current.is_erased() ? std::nullopt : visit(current);
        if (!added) continue;
        ensure(--edits_left > 0, "rewrite rules undo each other");
        // Rules may rely on having seen only earlier nodes, so nodes put elsewhere wait for their turn.
        pending.push_back(&current);
        if (!added->empty() && precedes(*added->back(), current)) pending.append_range(*added | std::views::reverse);
      }
    }
  }

  /// Whether `node` stands directly before where `root` is or was.
  static bool precedes(const Node& node, const Node& root) {
    const Node* after = &root;
    while (after->is_erased()) after = after->next();
    return node.next() == after;
  }

  std::optional<std::vector<Node*>> visit(Node& node) {
    Inference& inference = rewriter_.inference();
    const auto subgraphs = node.subgraphs();
    for (Graph* subgraph : subgraphs) {
      inference.enter(*subgraph);
      walk(*subgraph);
      inference.leave();
    }
    if (node.needs_inference || !subgraphs.empty()) inference.update(node);
    for (const Rule* rule : rules_for(node.kind())) {
      if (!rewriter_.is_enabled(rule->name)) continue;
      auto added = rewriter_.edit(rule->name, rule->exactness, node, [&] { return rule->apply(node, rewriter_); });
      if (added) return added;
    }
    return std::nullopt;
  }

  const std::vector<const Rule*>& rules_for(const std::string& kind) {
    const auto [entry, is_new] = by_kind_.try_emplace(kind);
    if (!is_new) return entry->second;
    for (const Rule& rule : rules_) {
      const bool applies = rule.roots.empty() || std::ranges::contains(rule.roots, kind);
      if (applies) entry->second.push_back(&rule);
    }
    return entry->second;
  }

  Rewriter& rewriter_;
  const Rules& rules_;
  std::unordered_map<std::string, std::vector<const Rule*>> by_kind_;
};

}  // namespace

void apply_rules(Rewriter& rewriter, const Rules& rules) { Driver(rewriter, rules).run(); }

void edit_each_node(Rewriter& rewriter, std::string_view rule, Exactness exactness,
                    const std::function<bool(Node&)>& change) {
  std::unordered_set<const Node*> waiting;
  for_each_node(*rewriter.model().graph, [&](const Node& node) { waiting.insert(&node); });
  const auto once = [&](Node& node, Rewriter&) { return waiting.erase(&node) > 0 && change(node); };
  apply_rules(rewriter, {{std::string(rule), {}, exactness, once}});
}

}  // namespace onnxsmith
