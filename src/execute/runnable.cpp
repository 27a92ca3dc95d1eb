#include "execute/runnable.h"

#include <algorithm>
#include <utility>

#include "analysis/selections.h"
#include "analysis/statistics.h"
#include "base/memory.h"
#include "execute/emulation.h"
#include "execute/segment.h"
#include "io/onnx_encoder.h"
#include "ir/copy.h"
#include "ir/names.h"
#include "ops/schema.h"
#include "ops/traits.h"
#include "passes/expand/experts.h"
#include "passes/lower/pack_experts.h"
#include "passes/simplify/simplify.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

/// Lets the runtime check the whole graph against its schemas, with inputs in place of the weights.
void check_skeleton(Runtime& runtime, const Model& model) {
  constexpr uint64_t largest_kept = 1024;
  Model skeleton = copy_model(model);
  skeleton.ir_version = std::max<int64_t>(model.ir_version, 4);
  skeleton.extras = {};
  Graph& graph = *skeleton.graph;
  for_each_graph(graph, [&](Graph& each) {
    for (Value* weights : each.initializers()) {
      if (!weights->constant() || weights->constant()->byte_size() <= largest_kept) continue;
      Value* input = graph.add_input(weights->name);
      input->declaration = {declare_tensor(weights->constant()->type(), facts_of(*weights->constant()).shape)};
      weights->replace_uses_with(input);
    }
    each.drop_unused_constants();
  });
  assign_names(skeleton);
  try {
    const Session loaded(runtime, encode_model(skeleton).flatten());
  } catch (const RunError& error) {
    // Kernels are looked for last, and the CPU lacks those of a GPU.
    if (!error.lacks_kernel()) throw;
  }
}

}  // namespace

uint64_t segment_budget(const MemoryLimit& limit) {
  // A step holds its operands twice, and kernels have buffers of their own. Larger steps are no faster.
  constexpr uint64_t share = 8;
  constexpr uint64_t largest_useful = uint64_t{128} << 20U;
  return std::min(limit.bytes() / share, largest_useful);
}

void trade_memory_for_speed(const MemoryLimit& limit) {
  // A limit that is enforced counts the holes in the heap too.
  constexpr uint64_t segments = 6;
  if (!limit.chosen) reuse_freed_memory(segments * segment_budget(limit));
}

Runnable::Runnable(Runtime& runtime, const Path& path, Setting setting, const MemoryLimit& limit)
    : Runnable(runtime, read_model(path).model, std::move(setting), limit, path) {}

Runnable::Runnable(Runtime& runtime, Model model, Setting setting, const MemoryLimit& limit, Path path)
    : runtime_(runtime),
      path_(std::move(path)),
      setting_(std::move(setting)),
      budget_(segment_budget(limit)),
      model_(std::move(model)) {
  // Loading parses, copies and repacks the weights.
  constexpr uint64_t copies = 4;
  constexpr uint64_t runtime_itself = uint64_t{192} << 20U;
  trade_memory_for_speed(limit);
  Inference inference(model_);
  bool has_gpu_nodes = false;
  bool has_brain_floats = false;
  bool has_experts = false;
  for_each_node(model_, [&](const Node& node) {
    has_gpu_nodes = has_gpu_nodes || needs_expansion(node);
    has_experts = has_experts || is_packed_mixture(node);
    has_brain_floats = has_brain_floats || (node.output() && node.output()->type() == ElementType::Bfloat16);
    // Where the CPU stands in for a GPU, the faults of its own kernels do not count.
    setting_.rounds_to_16_bits |= setting_.level == Session::Level::Basic && cpu_fails_in_fp16(node);
    has_draws_ = has_draws_ || is_random(node);
  });
  has_16_bit_floats_ = onnxsmith::has_16_bit_floats(model_);
  const bool unpacks = has_experts && (setting_.is_steered ||
                                       RuntimeVersion::parse(runtime.version()).minor < first_runtime_for_experts);
  const bool rounds = has_16_bit_floats_ && setting_.rounds_to_16_bits;
  const bool is_large = copies * take_statistics(model_).weight_bytes + runtime_itself > limit.bytes();
  const bool can_segment = setting_.provider.empty() && model_.opset() <= newest_opset() &&
                           (model_.opset() == 0 || model_.opset() >= oldest_understood_opset);
  if (can_segment && (path_.empty() || has_gpu_nodes || unpacks || rounds || is_large || setting_.rounds_weights ||
                      setting_.instrument || (setting_.is_steered && !find_selections(model_).empty()))) {
    prepare_segments(inference, rounds || has_brain_floats);
    return;
  }
  try {
    session_.emplace(runtime_, path_, setting_.level, setting_.provider, setting_.is_timed);
  } catch (const RunError& error) {
    // The CPU has few kernels for bf16.
    if (!can_segment || !error.lacks_kernel()) throw;
    prepare_segments(inference, has_16_bit_floats_);
  }
}

void Runnable::prepare_segments(Inference& inference, bool rounds) {
  Rewriter rewriter(model_, inference);
  open_up(rewriter);
  unpack_mixtures(rewriter);
  check_skeleton(runtime_, model_);
  if (rounds) round_to_16_bits(rewriter);
  if (setting_.rounds_weights) round_weights(model_);
  expand_for_cpu(rewriter);
  if (setting_.instrument) watch_ = setting_.instrument(rewriter);
}

Feeds with_input_types(Feeds feeds, const Model& model) {
  for (const Value* input : model.graph->inputs()) {
    const auto fed = feeds.find(input->name);
    if (fed == feeds.end() || fed->second.type() == input->type()) continue;
    Tensor& tensor = fed->second;
    if (has_float_kernels(input->type()) && has_float_kernels(tensor.type())) {
      tensor = converted(tensor, input->type());
    } else if (is_numeric(input->type()) && is_numeric(tensor.type())) {
      tensor = Tensor::from_doubles(input->type(), tensor.dims(), tensor.doubles());
    }
  }
  return feeds;
}

bool Runnable::takes(const std::string& input) const {
  return std::ranges::any_of(model_.graph->inputs(), [&](const Value* own) {
    return own->name == input || (is_container_input(*own) && input.starts_with(own->name + "["));
  });
}

Runs Runnable::run(std::span<const Feeds> feeds, const Steering& steer) {
  watch_.steer = steer;
  watch_.steered = steer && !session_ ? find_selections(model_) : decltype(watch_.steered){};
  std::vector<Feeds> typed;
  for (const Feeds& each : feeds) typed.push_back(with_input_types(each, model_));
  if (!session_ && !has_draws_) return run_in_segments(runtime_, model_, typed, budget_, watch_, setting_.level);
  // Seeded operators draw the same numbers only in a fresh session.
  Runs runs;
  for (const Feeds& each : typed) {
    watch_.steer = [&](size_t, auto&&... seen) { steer(runs.size(), seen...); };
    if (session_ && std::exchange(has_run_, true) && has_draws_ && !setting_.is_timed)
      session_.emplace(runtime_, path_, setting_.level, setting_.provider);
    runs.push_back(session_ ? session_->run(each)
                            : run_in_segments(runtime_, model_, {&each, 1}, budget_, watch_, setting_.level).at(0));
  }
  return runs;
}

}  // namespace onnxsmith
