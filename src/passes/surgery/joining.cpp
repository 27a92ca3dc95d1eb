#include "passes/surgery/joining.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "ir/copy.h"

namespace onnxsmith {

Model join_parts(const Parts& wiring, const std::vector<Model*>& models) {
  Model whole = empty_like(*models[0]);
  Graph& graph = *whole.graph;
  std::map<std::string, Value*> known;
  std::map<std::string, Port> ports;
  for (const std::string& name : wiring.inputs) known[name] = graph.add_input(name);
  for (size_t i = 0; i < models.size(); ++i) {
    const std::string file = wiring.parts[i].file;
    const Graph& part = *models[i]->graph;
    for (const auto& [domain, version] : models[i]->opsets.entries())
      whole.opsets.set(domain, std::max(version, whole.opsets.version(domain)));
    GraphCopier copier;
    for (const Value* input : part.inputs()) {
      if (!known.contains(input->name))
        refuse("{} takes '{}', which is neither an input nor an output of an earlier part", file, input->name);
      Value* source = copier.values[input] = known[input->name];
      if (source->is_input() && !source->declaration) source->declaration = input->declaration;
    }
    const Values outputs = copier.copy_before(part, graph.sink());
    for (size_t k = 0; k < outputs.size(); ++k) {
      known[part.ports[k].name] = outputs[k];
      ports[part.ports[k].name] = part.ports[k];
    }
    for (Function& function : models[i]->functions) whole.functions.push_back(std::move(function));
  }
  for (const Value* input : graph.inputs()) {
    if (!input->declaration) refuse("no part takes the input '{}'", input->name);
  }
  for (const std::string& name : wiring.outputs) {
    if (!ports.contains(name)) refuse("no part gives the output '{}'", name);
    graph.add_output(known[name], ports[name]);
  }
  if (wiring.outputs.empty()) refuse("it lists no outputs");
  return whole;
}

}  // namespace onnxsmith
