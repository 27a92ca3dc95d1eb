#include "passes/surgery/interface.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "algebra/size_names.h"
#include "analysis/assumptions.h"
#include "io/metadata.h"
#include "passes/surgery/assignment.h"
#include "passes/surgery/exposing.h"
#include "passes/surgery/lookup.h"
#include "passes/surgery/piece_builder.h"
#include "rewrite/driver.h"

namespace onnxsmith {
namespace {

/// Finds tensors by the names that the user may use for them.
class Names {
 public:
  Names(const Model& model, const InterfaceEdits& edits)
      : renames(parse_assignments(edits.renames, "--rename", "OLD=NEW")), graph_(*model.graph), index_(model) {}

  Value* find(const std::string& typed) const { return index_.find(stored_name(typed)); }
  Value& get(const std::string& typed, std::string_view flag) const { return index_.get(stored_name(typed), flag); }

  std::vector<std::string> listed(const std::vector<std::string>& lists) const {
    std::vector<std::string> all;
    for (const std::string& list : lists)
      all.append_range(split_names(list, [&](const std::string& whole) { return find(whole); }));
    return all;
  }

  const std::vector<Assignment> renames;

 private:
  std::string stored_name(const std::string& typed) const {
    if (const Value* exact = index_.find(typed); exact && exact->name == typed) return typed;
    const auto renamed = std::ranges::find(renames, typed, &Assignment::value);
    return counted_back(renamed == renames.end() ? typed : renamed->name);
  }

  std::string counted_back(const std::string& name) const {
    const size_t minus = name.rfind('-');
    const auto steps = minus == std::string::npos ? std::nullopt : parse_integer(name.substr(minus + 1));
    std::map<int64_t, std::string> numbered;
    for (const Port& port : steps ? graph_.ports : std::vector<Port>{}) {
      const auto number =
          port.name.starts_with(name.substr(0, minus)) ? parse_integer(port.name.substr(minus)) : std::nullopt;
      if (number) numbered[*number] = port.name;
    }
    return steps > 0 && *steps <= std::ssize(numbered) ? std::prev(numbered.end(), *steps)->second : name;
  }

  const Graph& graph_;
  TensorIndex index_;
};

class InterfaceEditor {
 public:
  InterfaceEditor(Rewriter& rewriter, const InterfaceEdits& edits)
      : rewriter_(rewriter), graph_(*rewriter.model().graph), edits_(edits), names_(rewriter.model(), edits) {}

  Correspondence run() {
    // All names are looked up before any changes, so that two can be swapped.
    for (const auto& [old, fresh] : names_.renames) {
      if (!new_names_.emplace(&names_.get(old, "--rename"), fresh).second)
        refuse("--rename: '{}' is renamed twice", old);
    }
    choose_outputs();
    if (!edits_.kept_outputs.empty()) prune();
    rename();
    const Renames sizes = rename_dims();
    Renames inputs;
    for (const auto& [fresh, old] : result_.inputs) inputs[old] = fresh;
    Renames outputs;
    for (const auto& [fresh, old] : result_.outputs) outputs[old] = fresh;
    if (!std::ranges::contains(edits_.removed_metadata, assumptions_key))
      rename_in_assumptions(rewriter_.model(), inputs, outputs, sizes);
    edit_metadata();
    return std::move(result_);
  }

 private:
  void choose_outputs() {
    const Values old_outputs = graph_.outputs();
    const std::vector<Port> old_ports = graph_.ports;
    Values chosen = edits_.kept_outputs.empty() ? old_outputs : Values{};
    for (const auto& [lists, flag] :
         {std::pair(&edits_.kept_outputs, "--keep-outputs"), std::pair(&edits_.added_outputs, "--add-output")}) {
      if (!lists->empty() && names_.listed(*lists).empty()) refuse("{}: name at least one tensor", flag);
      for (const std::string& name : names_.listed(*lists)) {
        if (Value* value = &names_.get(name, flag); !std::ranges::contains(chosen, value)) chosen.push_back(value);
      }
    }
    std::ranges::copy_if(graph_.inputs(), std::back_inserter(read_inputs_),
                         [](Value* input) { return !input->uses().empty(); });
    graph_.clear_outputs();
    for (Value* value : chosen) {
      const auto old = std::ranges::find(old_outputs, value);
      Value* shown = expose(value);
      if (shown != value && new_names_.contains(value)) new_names_[shown] = new_names_.extract(value).mapped();
      if (shown != value) gathered_.insert(shown);
      graph_.add_output(shown, old != old_outputs.end() ? old_ports[old - old_outputs.begin()]
                                                        : Port{value->name, declaration_at_edge(*shown)});
      if (!shown->is_input()) shown->declaration.reset();
    }
    for (const Value* output : old_outputs) {
      if (new_names_.contains(output) && !std::ranges::contains(chosen, output))
        result_.warnings.push_back(text("'{}' is renamed, but --keep-outputs drops it", output->name));
    }
  }

  void prune() {
    const auto remove = [](Node& node, Rewriter& rewriter) { return rewriter.remove_if_dead(node); };
    apply_rules(rewriter_, {{"prune", {}, Exactness::Exact, remove}});
    for (Value* input : read_inputs_) {
      if (!input->uses().empty()) continue;
      graph_.remove_input(input);
      result_.warnings.push_back(text("the input '{}' is dropped, since no output that is kept needs it", input->name));
    }
  }

  void rename() {
    const auto name_of = [&](const Value* value) {
      return new_names_.contains(value) ? new_names_.find(value)->second : value->name;
    };
    std::map<std::string, const Value*> owners;
    const auto claim = [&](const Value* value) {
      if (owners.emplace(name_of(value), value).first->second != value)
        refuse("two inputs or outputs would be named '{}'; use --rename", name_of(value));
    };
    for (const Value* input : graph_.inputs()) {
      claim(input);
      result_.inputs[name_of(input)] = input->name;
    }
    for (size_t i = 0; i < graph_.ports.size(); ++i) {
      const Value* output = graph_.outputs()[i];
      claim(output);
      if (!gathered_.contains(output)) result_.outputs[name_of(output)] = output->name;
      graph_.ports[i].name = name_of(output);
    }
    // An inner tensor gives way to an input or an output, but not to another inner one.
    const TensorIndex index(rewriter_.model());
    for (const auto& [value, name] : new_names_) {
      const Value* holder = owners.contains(name) ? owners[name] : index.find(name);
      const bool is_taken = holder && holder != value && name_of(holder) == name;
      if (is_taken) refuse("--rename: there is a tensor named '{}' already", name);
    }
    for (const auto& [value, name] : new_names_) value->name = name;
  }

  Renames rename_dims() {
    std::vector<DeclaredDim*> dims;
    const auto collect = [&](Declaration& declaration) {
      if (!declaration.type || !declaration.type->shape) return;
      for (DeclaredDim& dim : *declaration.type->shape) dims.push_back(&dim);
    };
    for_each_graph(graph_, [&](Graph& graph) {
      Values values = graph.inputs();
      for (const Node& node : graph) values.append_range(node.outputs());
      for (Value* value : values) {
        if (value && value->declaration) collect(*value->declaration);
      }
      for (Port& port : graph.ports) collect(port.declaration);
    });
    std::set<std::string> known;
    for (const DeclaredDim* dim : dims) {
      if (!dim->size && !dim->name.empty()) known.insert(dim->name);
    }
    const auto renames = parse_assignments(edits_.renamed_dims, "--rename-dim", "s0=batch");
    for (const auto& [old, fresh] : renames) {
      if (!known.contains(old))
        refuse("--rename-dim: no size is named '{}'{}", old, suggestion(old, {known.begin(), known.end()}));
      if (parse_integer(fresh)) refuse("--rename-dim {}={}: a size is pinned with --dim", old, fresh);
      if (known.contains(fresh) && !std::ranges::contains(renames, fresh, &Assignment::name))
        result_.warnings.push_back(
            text("a size named '{}' exists already, so the model now says that '{}' equals it", fresh, old));
    }
    Renames by_old_name;
    for (const auto& [old, fresh] : renames) by_old_name.emplace(old, fresh);
    for (DeclaredDim* dim : dims) {
      const std::string renamed(by_old_name.contains(dim->name) ? dim->name : plain_name(dim->name));
      if (by_old_name.contains(renamed)) dim->name.replace(0, renamed.size(), by_old_name[renamed]);
    }
    return by_old_name;
  }

  void edit_metadata() {
    Model& model = rewriter_.model();
    const auto keys = metadata_of(model) | std::views::keys | std::ranges::to<std::vector>();
    for (const std::string& key : edits_.removed_metadata) {
      if (!std::ranges::contains(keys, key))
        refuse("--remove-metadata: there is no key '{}'{}", key, suggestion(key, keys));
      set_metadata(model, key, std::nullopt);
    }
    for (const auto& [key, value] : parse_assignments(edits_.metadata, "--metadata", "KEY=VALUE", false))
      set_metadata(model, key, value);
  }

  Rewriter& rewriter_;
  Graph& graph_;
  const InterfaceEdits& edits_;
  Names names_;
  std::map<Value*, std::string, std::less<>> new_names_;
  std::set<const Value*> gathered_;
  Values read_inputs_;
  Correspondence result_;
};

}  // namespace

bool needs_inlining(const Model& model, const InterfaceEdits& edits) {
  if (model.functions.empty()) return false;
  const Names names(model, edits);
  std::vector<std::string> outputs = names.listed(edits.kept_outputs);
  outputs.append_range(names.listed(edits.added_outputs));
  const auto is_new_output = [&](const std::string& name) {
    const Value* value = names.find(name);
    return !value || !std::ranges::contains(model.graph->outputs(), value);
  };
  return std::ranges::any_of(outputs, is_new_output) ||
         std::ranges::any_of(names.renames, [&](const Assignment& rename) { return !names.find(rename.name); });
}

Correspondence edit_interface(Rewriter& rewriter, const InterfaceEdits& edits) {
  return InterfaceEditor(rewriter, edits).run();
}

}  // namespace onnxsmith
