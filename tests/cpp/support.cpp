#include "support.h"

#include <unistd.h>

#include <fstream>
#include <map>
#include <numeric>

#include "base/text.h"
#include "io/model_reader.h"
#include "io/onnx_decoder.h"
#include "io/onnx_encoder.h"
#include "io/text_format.h"

namespace onnxsmith::test {

Scratch::Scratch() {
  std::string name = std::filesystem::temp_directory_path() / "onnxsmith-test-XXXXXX";
  folder_ = ::mkdtemp(name.data());
}

Scratch::~Scratch() { std::filesystem::remove_all(folder_); }

Path Scratch::save(const std::string& graph, int opset, const std::string& name) const {
  std::ofstream(path(name)) << model_text(graph, opset);
  return path(name);
}

std::string model_text(const std::string& graph, int opset) {
  std::string imports = text(R"("" : {})", opset);
  for (const std::string domain : {"com.microsoft", "local", "custom"}) {
    if (graph.contains(domain + ".")) imports += text(R"(, "{}" : 1)", domain);
  }
  std::string source = text("<ir_version: 10, opset_import: [{}]> g {}", imports, graph);
  Random random(1);
  for (const std::string marker : {"{random}", "{positive}"}) {
    for (size_t at = source.find(marker); at != std::string::npos; at = source.find(marker)) {
      const size_t open = source.rfind('[', at) + 1;
      int64_t count = 1;
      for (const std::string& size : split(source.substr(open, source.find(']', open) - open), ","))
        count *= std::stoi(size);
      std::vector<std::string> numbers(count);
      for (std::string& number : numbers)
        number = text("{:.3f}", random.between(marker == "{random}" ? -900 : 300, 900) / 1000.0);
      source.replace(at, marker.size(), "{" + join(numbers, ",") + "}");
    }
  }
  return source;
}

void save_tensor(const Tensor& tensor, const Path& path) { std::ofstream(path) << encode_tensor(tensor); }

Model parse_model(const std::string& graph, int opset) {
  return decode_model(binary_from_text(model_text(graph, opset)));
}

std::string with(std::string pattern, const std::map<std::string, std::string>& parts) {
  for (const auto& [name, part] : parts) {
    for (size_t at = pattern.find('$' + name); at != std::string::npos; at = pattern.find('$' + name))
      pattern.replace(at, name.size() + 1, part);
  }
  return pattern;
}

std::string operators_of(const Graph& graph) {
  std::vector<std::string> names;
  for (const Node& node : graph) {
    std::vector<std::string> inner;
    for (const Graph* subgraph : node.subgraphs()) inner.push_back(operators_of(*subgraph));
    names.push_back(std::string(op_type_of(node.kind())) + (inner.empty() ? "" : "[" + join(inner, "|") + "]"));
  }
  return join(names, " ");
}

Request request_for(const Path& input, const Path& output, unsigned command) {
  return Request(command).add("input", input).add("output", output).add("blame", "false");
}

Optimized optimized(const std::string& graph, const Setting& setting) {
  const Scratch scratch;
  Request request = request_for(scratch.save(graph, setting.opset), scratch.path("out.onnx"), setting.command);
  request.add("target", setting.target);
  if (setting.adjust) setting.adjust(request);
  Goal goal = goal_of(request);
  if (setting.bend) setting.bend(goal);
  OptimizeResult result = optimize(goal);
  if (goal.job.verify) {
    EXPECT_EQ(result.verification.verdict().status(), Verdict::Status::Same)
        << result.verification.verdict().reason << "\n"
        << graph;
  }
  Model model = result.failure.empty() ? read_model(goal.job.output).model : Model{};
  return {std::move(result), std::move(model)};
}

std::string after(const std::string& graph, const Setting& setting) {
  return operators_of(*optimized(graph, setting).model.graph);
}

Ints Random::permutation(int64_t size) {
  Ints order(size);
  std::ranges::iota(order, 0);
  std::ranges::shuffle(order, engine_);
  return order;
}

}  // namespace onnxsmith::test
