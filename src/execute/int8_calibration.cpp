#include "execute/int8_calibration.h"

#include <algorithm>
#include <cmath>
#include <list>

#include "base/packer.h"
#include "passes/quantize/int8_rounding.h"
#include "tensor/lazy_ops.h"
#include "tensor/lazy_source.h"

namespace onnxsmith {
namespace {

/// A Float tensor's numbers.
class Floats {
 public:
  explicit Floats(const Tensor& tensor) : buffer_(tensor.byte_size()), count_(tensor.count()) {
    tensor.read(0, buffer_.span());
  }
  std::span<const float> span() const { return {reinterpret_cast<const float*>(buffer_.data()), count_}; }

 private:
  Buffer buffer_;
  size_t count_;
};

void raise_peaks(std::vector<float>& peaks, const Tensor& tensor, int64_t axis) {
  if (tensor.rank() <= axis || tensor.count() == 0) return;
  const int64_t channels = tensor.dims()[axis];
  const int64_t run = element_count(std::span(tensor.dims()).subspan(axis + 1)).value();
  const Floats floats(tensor);
  peaks.resize(channels);
  for (const float* at = floats.span().data(); at < floats.span().data() + tensor.count();) {
    for (float& peak : peaks) {
      float own = peak;
      for (const float* end = at + run; at < end; ++at) own = std::max(own, std::abs(*at));
      peak = own;
    }
  }
}

class Calibrator {
 public:
  Calibrator(const std::vector<Int8Layer>& layers, const std::vector<const Value*>& values,
             const std::vector<std::optional<Int8Matrix>>& places, File& file, size_t samples, const Progress& progress)
      : ranges(values.size()),
        is_rounded(layers.size()),
        layers_(layers),
        places_(places),
        file_(file),
        rows_in_sample_(most_rows / std::max<int64_t>(static_cast<int64_t>(samples), 1) + 1),
        progress_(progress) {
    for (size_t i = 0; i < values.size(); ++i) meters_[values[i]].place = i;
    std::map<Values, Group*> products;
    for (size_t i = 0; i < layers.size(); ++i) {
      const Values inputs = layers[i].inputs();
      for (const Value* input : inputs) {
        if (!layers[i].is_convolution() && meters_.contains(input)) meters_[input].has_rows = true;
      }
      if (!places[i]) continue;
      Group* group = layers[i].is_convolution() ? nullptr : products[inputs];
      if (!group) {
        group = &groups_.emplace_back(Int8Rounding(layers[i]), inputs.size());
        for (const Value* input : inputs) groups_of_.emplace(input, group);
      }
      if (!layers[i].is_convolution()) products[inputs] = group;
      group->layers.push_back(i);
    }
  }

  void run(const CalibrationRun::Run& run_model) {
    Watch watch{.see = [&](const Value& value, const Tensor& tensor) { see(value, tensor); },
                .done = [&](const Value& value) { done(value); }};
    for (const auto& [value, meter] : meters_) watch.values[value] = 0;
    for (const auto& [value, group] : groups_of_) watch.values[value] += group->rounding->bytes();
    total_ = watch.values.size();
    run_model(watch);
    // These are inside a Loop, or also have readers in a branch that never ran.
    for (const auto& [value, bytes] : watch.values) done(*value);
  }

  std::vector<std::optional<ActivationRange>> ranges;
  std::vector<char> is_rounded;

 private:
  /// More rows than these tell little more of how the inputs go together.
  static constexpr int64_t most_rows = 8192;

  struct Meter {
    size_t place = 0;
    bool has_rows = false;
    RangeMeter meter;
  };
  /// Layers that are fed the same values.
  struct Group {
    std::optional<Int8Rounding> rounding;
    size_t waiting = 0;
    std::vector<size_t> layers;
    bool was_fed = false;
  };

  void see(const Value& value, const Tensor& tensor) {
    if (tensor.count() == 0) return;
    const Floats floats(tensor);
    if (const auto found = meters_.find(&value); found != meters_.end()) {
      found->second.meter.add(floats.span());
      if (found->second.has_rows) found->second.meter.add_rows(floats.span(), tensor.dims().back());
    }
    for (auto [entry, end] = groups_of_.equal_range(&value); entry != end; ++entry) {
      entry->second->rounding->add(floats.span(), tensor.dims(), rows_in_sample_);
      entry->second->was_fed = true;
    }
  }

  void done(const Value& value) {
    if (const auto meter = meters_.extract(&value)) ranges[meter.mapped().place] = meter.mapped().meter.range();
    for (auto [entry, end] = groups_of_.equal_range(&value); entry != end; ++entry) {
      if (--entry->second->waiting == 0) finish(*entry->second);
    }
    groups_of_.erase(&value);
    progress_("calibrating", std::min(static_cast<double>(++finished_) / static_cast<double>(total_), 1.0));
  }

  void finish(Group& group) {
    if (group.was_fed) group.rounding->finish();
    for (const size_t i : group.was_fed ? group.layers : std::vector<size_t>{}) {
      const Tensor scales = layers_[i].rounded_to_nearest().scales.loaded();
      file_.write(places_[i]->scales.source().file_range()->offset, scales.bytes());
      file_.write(places_[i]->levels.source().file_range()->offset, group.rounding->levels(layers_[i], scales));
      is_rounded[i] = 1;
    }
    group.rounding.reset();
  }

  const std::vector<Int8Layer>& layers_;
  const std::vector<std::optional<Int8Matrix>>& places_;
  File& file_;
  int64_t rows_in_sample_;
  const Progress& progress_;
  std::unordered_map<const Value*, Meter> meters_;
  std::list<Group> groups_;
  std::multimap<const Value*, Group*> groups_of_;
  size_t total_ = 0;
  size_t finished_ = 0;
};

}  // namespace

ChannelPeaks measure_channels(const CalibrationRun& run, const std::vector<ChannelGroup::Member>& members) {
  ChannelPeaks peaks(members.size());
  const std::string answer = run.watch([&](const CalibrationRun::Run& run_model, const Progress& report) {
    std::multimap<const Value*, size_t> places;
    Watch watch;
    for (size_t i = 0; i < members.size(); ++i) watch.values[places.emplace(members[i].value, i)->first] = 0;
    watch.see = [&](const Value& value, const Tensor& tensor) {
      for (auto [entry, end] = places.equal_range(&value); entry != end; ++entry)
        raise_peaks(peaks[entry->second], tensor, members[entry->second].axis);
    };
    double done = 0;
    watch.done = [&](const Value&) { report("measuring channels", ++done / static_cast<double>(watch.values.size())); };
    run_model(watch);
    return Packer()(peaks).bytes();
  });
  Packer{answer}(peaks);
  return peaks;
}

Int8Calibration calibrate_int8(const CalibrationRun& run, const std::vector<Int8Layer>& layers,
                               const std::vector<const Value*>& values, bool rounds) {
  const auto file = File::scratch();
  uint64_t size = 0;
  const auto place = [&](ElementType type, const Ints& dims) {
    const Tensor tensor = Tensor::from_file(type, dims, {file, size});
    size += tensor.byte_size();
    return tensor;
  };
  std::vector<std::optional<Int8Matrix>> places;
  for (const Int8Layer& layer : layers) {
    // Making up for errors across a row would spoil the row as a table holds it.
    const bool is_looked_up = std::ranges::any_of(layer.readers, [](Use use) { return use.node->is("Gather"); });
    const Ints& dims = layer.weights.dims();
    places.emplace_back();
    if (rounds && !is_looked_up && !layer.inputs().empty())
      places.back() = {place(ElementType::Int8, dims), place(ElementType::Float, {dims[1]})};
  }
  const std::string answer = run.watch([&](const CalibrationRun::Run& run_model, const Progress& report) {
    Calibrator calibrator(layers, values, places, *file, run.samples.size(), report);
    calibrator.run(run_model);
    return Packer()(calibrator.ranges, calibrator.is_rounded).bytes();
  });
  std::vector<std::optional<ActivationRange>> ranges;
  std::vector<char> is_rounded;
  Packer{answer}(ranges, is_rounded);
  Int8Calibration found;
  for (size_t i = 0; i < values.size(); ++i) {
    if (ranges[i]) found.ranges[values[i]] = *ranges[i];
  }
  for (size_t i = 0; i < layers.size(); ++i) {
    if (is_rounded[i] != 0) found.matrices[layers[i].name] = *places[i];
  }
  return found;
}

}  // namespace onnxsmith
