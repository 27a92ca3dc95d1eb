#include "passes/surgery/scopes.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/system.h"
#include "io/metadata.h"

namespace onnxsmith {
namespace {

struct Level {
  std::string scope;
  std::string class_name;
};

/// The strings of a Python list, as repr prints it.
std::vector<std::string> listed_strings(const std::string& printed) {
  std::vector<std::string> strings;
  for (size_t open = printed.find_first_of("'\""); open != std::string::npos;) {
    const size_t close = printed.find(printed[open], open + 1);
    if (close == std::string::npos) break;
    strings.push_back(printed.substr(open + 1, close - open - 1));
    open = printed.find_first_of("'\"", close + 1);
  }
  return strings;
}

/// The modules around a node, from the outermost in.
std::vector<Level> levels_of(const Node& node) {
  std::vector<Level> levels;
  Metadata metadata = metadata_of(node);
  const auto scopes = listed_strings(metadata["pkg.torch.onnx.name_scopes"]);
  const auto classes = listed_strings(metadata["pkg.torch.onnx.class_hierarchy"]);
  // The last entry is the operator itself.
  for (size_t i = 0; i + 1 < scopes.size(); ++i) levels.push_back({scopes[i], i < classes.size() ? classes[i] : ""});
  for (size_t slash = node.name.find('/', 1); scopes.empty() && slash != std::string::npos;
       slash = node.name.find('/', slash + 1))
    levels.push_back({node.name.substr(0, slash)});
  return levels;
}

std::string short_name(const std::string& class_name) { return class_name.substr(class_name.rfind('.') + 1); }

/// One exporter parts the steps of a path with slashes, the other with dots.
std::string dotted(std::string path) {
  std::ranges::replace(path, '/', '.');
  path.erase(path.find_last_not_of('.') + 1);
  return path.starts_with('.') ? path : "." + path;
}

bool matches(const Level& level, const BlockSelector& selector) {
  if (selector.by == BlockSelector::By::Scope) return matches_pattern("*" + dotted(selector.word), dotted(level.scope));
  return (selector.word.contains('.') ? level.class_name : short_name(level.class_name)).contains(selector.word);
}

[[noreturn]] void refuse_word(const std::set<std::string>& known, const BlockSelector& selector) {
  const std::string advice = suggestion(selector.word, {known.begin(), known.end()});
  if (selector.by == BlockSelector::By::Scope)
    refuse("--scope: no scope ends with '{}'{}", selector.word,
           known.empty() ? "; its node names hold no paths" : advice);
  refuse("--module: no module class contains '{}'{}", selector.word,
         known.empty() ? "; only the dynamo exporter records classes, so try --scope or --function" : advice);
}

/// Unconnected stretches of the same operators are separate calls.
std::vector<ScopeInstance> side_by_side(const ScopeInstance& instance) {
  std::vector<ScopeInstance> stretches;
  std::unordered_map<const Node*, size_t> stretch_of;
  for (Node* node : instance.nodes) {
    std::set<size_t> joined;
    for (const Value* input : dependencies(*node)) {
      if (stretch_of.contains(input->producer())) joined.insert(stretch_of[input->producer()]);
    }
    if (joined.size() > 1) return {instance};
    stretch_of[node] = joined.empty() ? stretches.size() : *joined.begin();
    if (joined.empty()) stretches.push_back({instance.scope, instance.class_name});
    stretches[stretch_of[node]].nodes.push_back(node);
  }
  const auto is_like_first = [&](const ScopeInstance& other) {
    return std::ranges::equal(other.nodes, stretches[0].nodes, {}, &Node::kind, &Node::kind);
  };
  return std::ranges::all_of(stretches, is_like_first) ? stretches : std::vector{instance};
}

class ScopeFinder {
 public:
  ScopeFinder(const DataFlow& flow, const BlockSelector& selector) : flow_(flow), selector_(selector) {}

  /// `enclosing` are the scopes whose instances hold the whole graph.
  void search(Graph& graph, const std::set<std::string>& enclosing) {
    std::vector<Node*> nodes;
    std::vector<ScopeInstance> groups;
    std::map<std::string, size_t> places;
    for (Node& node : graph) {
      nodes.push_back(&node);
      std::set<std::string> inner = enclosing;
      for (const Level& level : matching_levels(node)) {
        if (!inner.insert(level.scope).second) continue;
        const size_t place = places.try_emplace(level.scope, groups.size()).first->second;
        if (place == groups.size()) groups.push_back({level.scope, short_name(level.class_name)});
        groups[place].nodes.push_back(&node);
      }
      for (Graph* subgraph : node.subgraphs()) search(*subgraph, inner);
    }
    for (const ScopeInstance& group : groups) add_calls(group, nodes);
  }

  std::vector<ScopeInstance> instances;
  std::set<std::string> known;

 private:
  std::vector<Level> matching_levels(const Node& node) {
    std::vector<Level> levels = levels_of(node);
    if (levels.empty()) unlabelled_.insert(&node);
    for (const Level& level : levels)
      known.insert(selector_.by == BlockSelector::By::Scope ? level.scope : short_name(level.class_name));
    known.erase("");
    std::erase_if(levels, [&](const Level& level) { return !matches(level, selector_); });
    // A * would match every scope inside too.
    if (selector_.by == BlockSelector::By::Scope && levels.size() > 1) levels.resize(1);
    return levels;
  }

  /// A node that the exporter left without a scope belongs where all its results go, or where it stands between
  /// members.
  NodeSet with_unlabelled(const ScopeInstance& group, const std::vector<Node*>& nodes) const {
    NodeSet members(group.nodes.begin(), group.nodes.end());
    NodeSet downstream = members;
    for (const Node* node : nodes) {
      const auto is_downstream = [&](const Value* value) { return downstream.contains(value->producer()); };
      if (unlabelled_.contains(node) && std::ranges::any_of(flow_.data_read_by(*node), is_downstream))
        downstream.insert(node);
    }
    for (const Node* node : nodes | std::views::reverse) {
      if (!unlabelled_.contains(node)) continue;
      std::vector<Use> uses;
      for (const Value* output : node->outputs()) {
        if (output) uses.append_range(output->uses());
      }
      const auto inside = std::ranges::count_if(uses, [&](Use use) { return members.contains(use.node); });
      if (inside > 0 && (inside == std::ssize(uses) || downstream.contains(node))) members.insert(node);
    }
    return members;
  }

  /// Data that leaves a module and comes back shows that the module is called again.
  void add_calls(const ScopeInstance& group, const std::vector<Node*>& nodes) {
    const NodeSet members = with_unlabelled(group, nodes);
    std::vector<ScopeInstance> calls;
    // How often the data has left the module on its way to a node.
    std::unordered_map<const Node*, size_t> exits;
    size_t left = members.size();
    for (size_t i = 0; left > 0; ++i) {
      Node* node = nodes[i];
      const bool is_member = members.contains(node);
      const Values reads = flow_.data_read_by(*node);
      std::optional<size_t> count;
      for (const Value* value : reads) {
        if (const auto found = exits.find(value->producer()); found != exits.end())
          count = std::max(count.value_or(0), found->second + (members.contains(found->first) && !is_member ? 1 : 0));
      }
      if (count || (is_member && !reads.empty())) exits[node] = count.value_or(0);
      if (!is_member) continue;
      const size_t call = reads.empty() ? std::max<size_t>(calls.size(), 1) - 1 : count.value_or(0);
      calls.resize(std::max(calls.size(), call + 1), {group.scope, group.class_name});
      calls[call].nodes.push_back(node);
      --left;
    }
    for (const ScopeInstance& call : calls) instances.append_range(side_by_side(call));
  }

  const DataFlow& flow_;
  const BlockSelector& selector_;
  NodeSet unlabelled_;
};

}  // namespace

std::vector<ScopeInstance> find_scopes(const Model& model, const DataFlow& flow, const BlockSelector& selector) {
  ScopeFinder finder(flow, selector);
  finder.search(*model.graph, {});
  if (finder.instances.empty()) refuse_word(finder.known, selector);
  return std::move(finder.instances);
}

}  // namespace onnxsmith
