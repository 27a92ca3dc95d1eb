#include "execute/calibrated_weights.h"

#include "base/packer.h"
#include "passes/quantize/compensation.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

constexpr double not_calibrated = -1;

/// Gives each layer's three tensors their places in the file, with Float scales.
std::vector<QuantizedMatrix> lay_out(const std::vector<Layer>& layers, const std::shared_ptr<File>& file) {
  uint64_t size = 0;
  const auto place = [&](ElementType type, Ints dims) {
    const Tensor tensor = Tensor::from_file(type, std::move(dims), {file, size});
    size += tensor.byte_size();
    return tensor;
  };
  std::vector<QuantizedMatrix> places;
  for (const Layer& layer : layers) {
    const BlockFormat& format = layer.format;
    const int64_t rows = layer.weights.dims()[0];
    const int64_t columns = layer.weights.dims()[1];
    places.push_back({format, rows, place(ElementType::Uint8, {columns, format.blocks(rows), format.block_bytes()}),
                      place(ElementType::Float, {columns, format.blocks(rows)})});
    if (!format.symmetric)
      places.back().zero_points = place(ElementType::Uint8, {columns, format.zero_point_bytes(rows)});
  }
  return places;
}

class Calibration {
 public:
  Calibration(const std::vector<Layer>& layers, const std::vector<QuantizedMatrix>& places, File& file,
              const Progress& progress)
      : layers_(layers), places_(places), file_(file), progress_(progress), errors_(layers.size(), not_calibrated) {
    std::map<std::set<const Value*>, size_t> by_inputs;
    for (size_t i = 0; i < layers.size(); ++i) {
      std::set<const Value*> inputs;
      for (const Node* product : layers[i].products) {
        if (product->int_or("transA", 0) == 0 && !product->input(0)->constant()) inputs.insert(product->input(0));
      }
      if (inputs.empty()) continue;
      const auto [entry, is_new] = by_inputs.try_emplace(inputs, groups_.size());
      if (is_new) groups_.push_back({inputs, InputMoments(layers[i].weights.dims()[0])});
      groups_[entry->second].layers.push_back(i);
    }
  }

  std::vector<double> run(const CalibrationRun::Run& run_model) {
    Watch watch;
    for (const Group& group : groups_) {
      const auto size = static_cast<uint64_t>(layers_[group.layers[0]].weights.dims()[0]);
      for (const Value* input : group.waiting) watch.values[input] += size * size * sizeof(float);
    }
    watch.see = [&](const Value& value, const Tensor& tensor) {
      for (Group& group : groups_) {
        if (group.waiting.contains(&value)) group.moments.add(tensor);
      }
    };
    watch.done = [&](const Value& value) {
      for (Group& group : groups_) {
        if (group.waiting.erase(&value) > 0 && group.waiting.empty()) finish(group);
      }
    };
    run_model(watch);
    // These also have readers in a branch that never ran.
    for (Group& group : groups_) {
      if (!group.waiting.empty()) finish(group);
    }
    return errors_;
  }

 private:
  /// Layers that are fed the same values.
  struct Group {
    std::set<const Value*> waiting;
    InputMoments moments;
    std::vector<size_t> layers;
  };

  void finish(Group& group) {
    const auto is_table = [&](size_t i) { return !layers_[i].lookups.empty(); };
    const Compensator compensator(std::move(group.moments), std::ranges::any_of(group.layers, is_table));
    for (const size_t i : compensator.is_usable() ? group.layers : std::vector<size_t>{}) {
      const QuantizedMatrix& place = places_[i];
      errors_[i] = compensator.quantize(
          layers_[i].matrix(), place.format,
          [&](int64_t first, const Bytes& packed, const std::vector<float>& scales, const Bytes& zero_points) {
            const auto write = [&](const Tensor& tensor, std::span<const std::byte> bytes) {
              file_.write(tensor.source().file_range()->offset + first * (tensor.byte_size() / place.columns()), bytes);
            };
            write(place.packed, packed);
            write(place.scales, std::as_bytes(std::span(scales)));
            if (place.zero_points) write(*place.zero_points, zero_points);
          });
    }
    progress_("calibrating weights", static_cast<double>(++finished_) / static_cast<double>(groups_.size()));
  }

  const std::vector<Layer>& layers_;
  const std::vector<QuantizedMatrix>& places_;
  File& file_;
  const Progress& progress_;
  std::vector<Group> groups_;
  std::vector<double> errors_;
  size_t finished_ = 0;
};

}  // namespace

std::vector<std::optional<CalibratedLayer>> calibrate_layers(const CalibrationRun& run,
                                                             const std::vector<Layer>& layers) {
  const auto file = File::scratch();
  const std::vector<QuantizedMatrix> places = lay_out(layers, file);
  const std::string answer = run.watch([&](const CalibrationRun::Run& run_model, const Progress& report) {
    auto errors = Calibration(layers, places, *file, report).run(run_model);
    return Packer()(errors).bytes();
  });
  std::vector<double> errors;
  Packer{answer}(errors);
  std::vector<std::optional<CalibratedLayer>> results(layers.size());
  for (size_t i = 0; i < layers.size(); ++i) {
    if (errors[i] == not_calibrated) continue;
    results[i] = CalibratedLayer{places[i], errors[i]};
    results[i]->stored.scales = converted(places[i].scales, places[i].format.scale_type);
  }
  return results;
}

}  // namespace onnxsmith
