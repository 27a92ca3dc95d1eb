// Finding and trying out the providers other than the CPU's.

#include <algorithm>
#include <set>

#include "base/isolation.h"
#include "base/packer.h"
#include "base/staging.h"
#include "base/text.h"
#include "io/json_file.h"
#include "io/text_format.h"
#include "runtime/engine/api.h"
#include "runtime/installed.h"
#include "runtime/runtime.h"

namespace onnxsmith {
namespace {

constexpr const char* trial_model =
    R"(<ir_version: 8, opset_import: ["" : 13]> trial (float[1, 4] x) => (float[1, 4] y) { y = Add(x, x) })";

bool holds_floats(const Json& arguments, const char* key) {
  return arguments.value(key, Json()).dump().contains("float");
}

}  // namespace

static void pack(Packer& packer, ProviderState& state) { packer(state.failure, state.computes, state.is_simulated); }
void pack(Packer& packer, Fallbacks& fallbacks) { packer(fallbacks.operators, fallbacks.copies); }

bool Runtime::has_provider(std::string_view provider) {
  return std::ranges::contains(ort::providers(api()), provider) || !plugin_for(provider).empty() ||
         !openvino_for(provider).empty();
}

Path Runtime::plugin_for(std::string_view provider) {
  if (std::ranges::contains(ort::providers(api()), provider)) return {};
  return installed_plugin(ort::short_name(std::string(provider)), library_);
}

Path Runtime::openvino_for(std::string_view provider) const {
  return ort::short_name(std::string(provider)) == "openvino" ? installed_openvino(library_) : Path();
}

ProviderState Runtime::try_here(const std::string& provider) try {
  // Older tables of functions end before those that append a provider.
  const int needed = plugin_for(provider).empty() || !openvino_for(provider).empty() ? 12 : 23;
  if (RuntimeVersion::parse(version()).minor < needed) return {text("it needs ONNX Runtime 1.{} or later", needed)};
  const Staging scratch(std::filesystem::temp_directory_path() / "onnxsmith-trial");
  const Path path = scratch.path("trial.onnx");
  const std::string encoded = binary_from_text(trial_model);
  File::create(path, path)->write(0, std::as_bytes(std::span(encoded)));
  Session session(*this, path, Session::Level::Default, provider);
  const auto outputs = session.run({{"x", Tensor::filled(ElementType::Float, {1, 4}, 3)}});
  if (!session.fallbacks().operators.empty()) return {"it takes no node"};
  const bool is_plugin = openvino_for(provider).empty() && !plugin_for(provider).empty();
  return {.computes = outputs.at(0).tensors.at(0).doubles() == std::vector<double>(4, 6),
          .is_simulated = is_plugin && ort::short_name(provider) != "openvino" &&
                          ort::is_on_cpu(api(), environment_.get(), ort::short_name(provider))};
} catch (const RunError& error) {
  return {error.cause()};
} catch (const std::exception& error) {
  return {error.what()};
}

const ProviderState& Runtime::try_provider(const std::string& provider) {
  const auto [entry, is_new] = tried_.try_emplace(provider);
  if (!is_new) return entry->second;
  // A driver may crash, and none works in the child of a process that has started it.
  api();
  bool has_answered = false;
  const ChildEnd end = run_isolated(
      [&](const Mailbox& post) {
        ProviderState state = try_here(provider);
        post(Packer()(state).bytes());
      },
      [&](const std::string& message) {
        Packer{message}(entry->second);
        has_answered = true;
      });
  if (!has_answered) entry->second.failure = text("it crashes ({})", end.cause);
  return entry->second;
}

Fallbacks Session::fallbacks() {
  if (!trace_) return {};
  const std::string path = ort::take_string(api_, [&](OrtAllocator* strings) {
    return ort::call<char*>(api_, api_.SessionEndProfiling, session_.get(), strings);
  });
  const Json events = Json::parse(File::open(path)->read_all(), nullptr, false);
  trace_.reset();
  Fallbacks found;
  std::set<std::string> seen;
  for (const Json& event : events.is_array() ? events : Json::array()) {
    const std::string name = event.value("name", "");
    if (!name.ends_with("_kernel_time") || !seen.insert(name).second) continue;
    const Json& arguments = event.at("args");
    const std::string op = arguments.value("op_name", "");
    if (op.starts_with("Memcpy")) {
      ++found.copies;
    } else if (arguments.value("provider", "").starts_with("CPU") && op != "Shape" && op != "Size" &&
               (holds_floats(arguments, "input_type_shape") || holds_floats(arguments, "output_type_shape"))) {
      found.operators.push_back(op);
    }
  }
  return found;
}

}  // namespace onnxsmith
