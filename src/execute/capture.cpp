#include "execute/capture.h"

#include <map>

#include "base/error.h"
#include "base/packer.h"
#include "execute/emulation.h"
#include "execute/random_draws.h"
#include "execute/runnable.h"
#include "rewrite/bookmark.h"

namespace onnxsmith {
namespace {

/// A tensor in the file that both processes share: what a value held, or else the feed of this name.
struct Record {
  const Value* value = nullptr;
  std::string name;
  ElementType type = ElementType::Unknown;
  Ints dims;
  uint64_t offset = 0;
  std::vector<std::string> strings;
};

struct RecordedRun {
  std::string origin;
  std::vector<Record> records;
};

void pack(Packer& packer, Record& record) {
  packer(record.value, record.name, record.type, record.dims, record.offset, record.strings);
}
void pack(Packer& packer, RecordedRun& run) { packer(run.origin, run.records); }

class Recorder {
 public:
  Recorder(Runtime& runtime, Rewriter& rewriter, const CapturePlan& plan, File& file)
      : runtime_(runtime), model_(rewriter.model()), plan_(plan), file_(file) {
    std::vector<Bookmark> bookmarks;
    for (Value* value : plan.wanted) bookmarks.emplace_back(value->graph(), Values{value});
    bool has_brain_floats = false;
    for_each_node(model_, [&](const Node& node) {
      has_brain_floats = has_brain_floats || (node.output() && node.output()->type() == ElementType::Bfloat16);
    });
    if (plan.rounds_to_16_bits || has_brain_floats) round_to_16_bits(rewriter);
    expand_for_cpu(rewriter);
    for (size_t i = 0; i < bookmarks.size(); ++i) {
      for (const Value* now : bookmarks[i].release()) originals_.emplace(now, plan.wanted[i]);
    }
  }

  std::string record_all(const Progress& progress) {
    const SeededDraws seeds(model_);
    const Trials trials = run_trials(plan_.inputs, [&](std::span<const Feeds> all) {
      Runs runs;
      for (const Feeds& feeds : all) {
        progress("running the original", static_cast<double>(runs.size()) / static_cast<double>(all.size()));
        runs.push_back(run(feeds));
      }
      return runs;
    });
    std::vector<RecordedRun> kept;
    for (const auto& [sample, outputs] : trials.done) {
      RecordedRun& run = kept.emplace_back(sample.origin, runs_.at(outputs.back().tensors[0].integers()[0]));
      for (const auto& [name, tensor] : sample.feeds) run.records.emplace_back(store(tensor)).name = name;
    }
    std::string failure = kept.empty() ? trials.why_none() : "";
    return Packer()(failure, kept).bytes();
  }

 private:
  Record store(const Tensor& tensor) {
    Record record{.type = tensor.type(), .dims = tensor.dims(), .offset = size_};
    if (tensor.type() == ElementType::String) {
      record.strings = tensor.strings();
    } else {
      file_.write(size_, tensor.bytes());
      size_ += tensor.byte_size();
    }
    return record;
  }

  /// The last output is the run's number, since trials keep only some of the runs.
  std::vector<Output> run(Feeds feeds) {
    feeds.insert(plan_.fixed.begin(), plan_.fixed.end());
    feeds = with_input_types(std::move(feeds), model_);
    std::vector<Record> records;
    auto waiting = originals_;
    const auto see = [&](const Value& value, const Tensor& tensor) {
      for (auto [entry, end] = waiting.equal_range(&value); entry != end; ++entry)
        records.emplace_back(store(tensor)).value = entry->second;
      waiting.erase(&value);
    };
    Watch watch{{}, see};
    for (const auto& [now, original] : originals_) {
      watch.values[now] = 0;
      if (now->initializer && !(now->is_input() && feeds.contains(now->name))) see(*now, now->initializer->tensor);
    }
    auto outputs = run_in_segments(runtime_, model_, {&feeds, 1}, segment_budget(plan_.memory), watch).at(0);
    outputs.push_back({"", {Tensor::vector({std::ssize(runs_)})}});
    runs_.push_back(std::move(records));
    return outputs;
  }

  Runtime& runtime_;
  Model& model_;
  const CapturePlan& plan_;
  File& file_;
  uint64_t size_ = 0;
  /// The wanted values, by what stands for them after emulation.
  std::multimap<const Value*, const Value*> originals_;
  std::vector<std::vector<Record>> runs_;
};

}  // namespace

Captures capture_values(Runtime& runtime, Rewriter& rewriter, const CapturePlan& whole_plan) {
  CapturePlan plan = whole_plan;
  // Constants need no run.
  std::erase_if(plan.wanted, [](const Value* value) { return value->constant(); });
  const std::string version = runtime.version();
  const auto file = File::scratch();
  const auto work = [&](const Progress& report) { return Recorder(runtime, rewriter, plan, *file).record_all(report); };
  const Ending ending = run_in_sandbox(work, plan.memory, plan.progress);
  if (!ending.answer) return {.failure = ending.failure("the model", version)};
  Captures captures;
  std::vector<RecordedRun> runs;
  Packer{*ending.answer}(captures.failure.text, runs);
  for (const auto& [origin, records] : runs) {
    Capture& capture = captures.runs.emplace_back(Sample{origin});
    for (const auto& [value, name, type, dims, offset, strings] : records) {
      (value ? capture.tensors[value] : capture.sample.feeds[name]) =
          type == ElementType::String ? Tensor::from_strings(dims, strings)
                                      : Tensor::from_file(type, dims, {file, offset});
    }
    for (const Value* value : whole_plan.wanted) {
      if (value->constant()) capture.tensors[value] = *value->constant();
    }
  }
  return captures;
}

}  // namespace onnxsmith
