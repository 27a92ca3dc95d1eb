#include "verify/origins.h"

#include <ranges>

#include "base/error.h"
#include "io/data_sets.h"

namespace onnxsmith {

Values Origins::values() const {
  Values all;
  for (const auto* list : {&inputs, &outputs}) {
    for (const Origin& origin : *list) all.push_back(origin.value);
  }
  std::erase(all, nullptr);
  return all;
}

std::optional<Trial> Origins::trial(const Capture& capture) const {
  const auto tensor_of = [&](const Origin& origin) -> std::optional<Tensor> {
    const auto found = capture.tensors.find(origin.value);
    if (found == capture.tensors.end()) return std::nullopt;
    return origin.is_shape ? Tensor::vector(found->second.dims()) : found->second;
  };
  Trial trial{{capture.sample.origin}};
  for (const Origin& input : inputs) {
    const auto tensor = tensor_of(input);
    if (!tensor) return std::nullopt;
    trial.sample.feeds[input.name] = *tensor;
  }
  for (const Origin& output : outputs) {
    if (const auto tensor = tensor_of(output)) trial.outputs.push_back({output.name, {*tensor}});
  }
  return trial.outputs.empty() ? std::nullopt : std::optional(trial);
}

std::vector<Trial> Origins::trials(const Captures& captures) const {
  std::vector<Trial> all;
  for (const Capture& capture : captures.runs) {
    if (auto each = trial(capture)) all.push_back(*std::move(each));
  }
  return all;
}

Origins origins_of(const Piece& piece) {
  Origins origins;
  const Graph& graph = *piece.model.graph;
  for (const auto& [input, source] : std::views::zip(graph.inputs(), piece.inputs))
    origins.inputs.push_back({input->name, source.value, source.is_shape});
  for (const auto& [port, source] : std::views::zip(graph.ports, piece.outputs))
    origins.outputs.push_back({port.name, source.value, source.is_shape});
  return origins;
}

void write_trials(const std::vector<Trial>& trials, const Origins& origins, const Path& folder) {
  for (size_t set = 0; set < trials.size(); ++set) {
    std::vector<NamedTensor> inputs;
    std::vector<NamedTensor> outputs;
    for (const Origin& input : origins.inputs) inputs.push_back({trials[set].sample.feeds.at(input.name), input.name});
    for (const Output& output : trials[set].outputs) outputs.push_back({output.tensors[0], output.name});
    write_test_tensors(inputs, folder / text("test_data_set_{}", set), "input");
    write_test_tensors(outputs, folder / text("test_data_set_{}", set), "output");
  }
}

}  // namespace onnxsmith
