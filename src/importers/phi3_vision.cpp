#include "importers/phi3_vision.h"

#include <cmath>

#include "base/error.h"
#include "importers/network_builder.h"
#include "importers/samples.h"
#include "ops/private_ops.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

constexpr ElementType fp32 = ElementType::Float;
constexpr ElementType index_type = ElementType::Int64;
const std::string image_side = "model.vision_embed_tokens.";
const std::string clip = image_side + "img_processor.vision_model.";

std::string clip_layer(int64_t layer) { return text("{}encoder.layers.{}.", clip, layer); }

class VisionBuilder {
 public:
  VisionBuilder(Checkpoint& checkpoint, const VisionConfig& vision, int64_t text_width, int64_t opset)
      : checkpoint_(checkpoint),
        vision_(vision),
        text_width_(text_width),
        side_(vision.grid / 2),
        net_(checkpoint,
             {{"pixel_values",
               fp32,
               {"num_images", "max_num_crops", "3", std::to_string(vision.crop()), std::to_string(vision.crop())}},
              {"image_sizes", index_type, {"num_images", "2"}}},
             opset),
        b_(net_.ops()) {}

  Model build() {
    Value* tiles = with("Div", net_.input("image_sizes"), vision_.crop());
    tile_rows_ = b_.pick(tiles, 1, 0);
    tile_columns_ = b_.pick(tiles, 1, 1);
    crops_ = with("Add", b_("Mul", {tile_rows_, tile_columns_}), 1);
    Value* x = embed(real_crops());
    for (int64_t layer = 0; layer < vision_.layers; ++layer) x = encode(clip_layer(layer), x);
    net_.add_output({"image_features", fp32, {"num_image_tokens", std::to_string(text_width_)}},
                    b_("Gather", {project(merged_patches(x)), token_sources()}));
    return net_.finish();
  }

 private:
  Value* with(const char* kind, Value* x, int64_t number) const { return b_(kind, {x, b_.integer(number)}); }
  Value* running_sum(Value* counts, bool is_before) const {
    return b_("CumSum", {counts, b_.integer(0)}, {Attribute::of_int("exclusive", is_before ? 1 : 0)});
  }
  Value* sum(Value* x, int64_t axis) const {
    return b_("ReduceSum", {x, b_.ints({axis})}, {Attribute::of_int("keepdims", 0)});
  }

  /// The items of all images in one list: each one's image, and its number within that.
  std::pair<Value*, Value*> enumerate(Value* counts) const {
    Value* items = b_.range(sum(counts, 0));
    Value* image =
        sum(b_.cast(b_("GreaterOrEqual", {b_.unsqueeze(items, {1}), running_sum(counts, false)}), index_type), 1);
    return {image, b_("Sub", {items, b_("Gather", {running_sum(counts, true), image})})};
  }

  /// Without the crops of zeros that pad each image to the largest.
  Value* real_crops() const {
    Value* pixels = net_.input("pixel_values");
    const auto [image, crop] = enumerate(crops_);
    return b_("Gather", {b_.reshape(pixels, {-1, 3, vision_.crop(), vision_.crop()}),
                         b_("Add", {b_("Mul", {image, b_.size(pixels, 1)}), crop})});
  }

  Value* norm(const std::string& module, Value* x) {
    constexpr float epsilon = 1e-5F;
    return net_.layer_norm(module, x, vision_.width, epsilon);
  }

  Value* embed(Value* crops) {
    const int64_t width = vision_.width;
    const int64_t patches = vision_.grid * vision_.grid;
    Value* kernel = net_.weight(clip + "embeddings.patch_embedding.weight", {width, 3, vision_.patch, vision_.patch});
    Value* x = b_("Conv", {crops, kernel}, {Attribute::of_ints("strides", {vision_.patch, vision_.patch})});
    x = b_.transpose(b_.reshape(x, {0, width, patches}), {0, 2, 1});
    Value* first = b_("Expand", {net_.weight(clip + "embeddings.class_embedding", {width}),
                                 b_.vector({b_.size(x, 0), b_.integer(1), b_.integer(width)})});
    x = b_("Add", {b_.concat({first, x}, 1),
                   net_.weight(clip + "embeddings.position_embedding.weight", {patches + 1, width})});
    return norm(clip + "pre_layrnorm", x);
  }

  Value* encode(const std::string& prefix, Value* x) {
    const int64_t width = vision_.width;
    const auto projection = [&](const char* name) {
      return net_.linear(prefix + "self_attn." + name, width, width, true);
    };
    const auto packed =
        net_.joined(prefix + "self_attn.qkv_proj", {projection("q_proj"), projection("k_proj"), projection("v_proj")});
    Value* attended =
        b_(op::attention, net_.split(net_.apply(packed, norm(prefix + "layer_norm1", x)), {width, width, width}),
           {Attribute::of_int("heads", vision_.heads), Attribute::of_int("kv_heads", vision_.heads),
            Attribute::of_float("scale", static_cast<float>(1 / std::sqrt(width / vision_.heads)))});
    x = b_("Add", {x, net_.apply(projection("out_proj"), net_.named(prefix + "self_attn", attended))});
    Value* inner =
        net_.apply(net_.linear(prefix + "mlp.fc1", width, vision_.inner_width, true), norm(prefix + "layer_norm2", x));
    return b_("Add", {x, net_.apply(net_.linear(prefix + "mlp.fc2", vision_.inner_width, width, true),
                                    net_.activation("quick_gelu", inner))});
  }

  /// The separators for rows and for views, and then each square of four patches as one row.
  Value* merged_patches(Value* x) {
    const int64_t width = 4 * vision_.width;
    Value* patches = b_.slice(x, 1, 1, vision_.grid * vision_.grid + 1);
    Value* squares = b_.transpose(b_.reshape(patches, {-1, 2, side_, 2 * vision_.width}), {0, 2, 1, 3});
    const Tensor separators =
        concatenated({checkpoint_.take(image_side + "sub_GN", {1, 1, 1, width}).reshaped({1, width}),
                      checkpoint_.take(image_side + "glb_GN", {1, 1, width}).reshaped({1, width})},
                     0);
    return b_.concat({net_.constant("separators", separators), b_.reshape(squares, {-1, width})}, 0);
  }

  /// Row by row, so it may come before the rows are put in their order.
  Value* project(Value* rows) {
    Value* inner = net_.apply(net_.linear(image_side + "img_projection.0", 4 * vision_.width, text_width_, true), rows);
    return net_.apply(net_.linear(image_side + "img_projection.2", text_width_, text_width_, true),
                      net_.activation("gelu", inner));
  }

  /// For each token, its row among the merged patches. An image gives its tiles stitched together, the separator for
  /// views, and its global view, which is its first crop. Each row of a view ends with the separator for rows.
  Value* token_sources() const {
    constexpr int64_t separators = 2;
    const auto row_length = [&](Value* tiles) { return with("Add", with("Mul", tiles, side_), 1); };
    Value* stitched = b_("Mul", {with("Mul", tile_rows_, side_), row_length(tile_columns_)});
    const auto [image, token] = enumerate(with("Add", stitched, 1 + side_ * (side_ + 1)));
    const auto of_image = [&](Value* each) { return b_("Gather", {each, image}); };
    Value* beyond = b_("Sub", {token, of_image(stitched)});
    Value* is_global = with("Greater", beyond, 0);
    const auto by_view = [&](Value* global, Value* tiled) { return b_("Where", {is_global, global, tiled}); };
    Value* across = by_view(b_.integer(1), of_image(tile_columns_));
    Value* place = by_view(with("Sub", beyond, 1), token);
    Value* row = b_("Div", {place, row_length(across)});
    Value* column = b_("Mod", {place, row_length(across)});
    Value* tile = b_("Add", {b_("Mul", {with("Div", row, side_), across}), with("Div", column, side_)});
    Value* crop = b_("Add", {of_image(running_sum(crops_, true)), by_view(b_.integer(0), with("Add", tile, 1))});
    Value* within = b_("Add", {with("Mul", with("Mod", row, side_), side_), with("Mod", column, side_)});
    Value* source = with("Add", b_("Add", {with("Mul", crop, side_ * side_), within}), separators);
    source = b_("Where", {b_("Equal", {column, with("Mul", across, side_)}), b_.integer(0), source});
    return b_("Where", {with("Equal", beyond, 0), b_.integer(1), source});
  }

  Checkpoint& checkpoint_;
  const VisionConfig& vision_;
  int64_t text_width_;
  /// The merged patches along one side of a crop.
  int64_t side_;
  NetworkBuilder net_;
  const Builder& b_;
  // One for each image.
  Value* tile_rows_ = nullptr;
  Value* tile_columns_ = nullptr;
  Value* crops_ = nullptr;
};

void check_arrangement(Settings& config) {
  Settings layer = config.section("embd_layer");
  layer.expect("embedding_cls", "image");
  // Without these keys, the model's own code takes other values.
  for (const auto& [key, wanted] : {std::pair<const char*, Json>{"hd_transform_order", "sub_glb"},
                                    {"projection_cls", "mlp"},
                                    {"use_hd_transform", true},
                                    {"with_learnable_separator", true}}) {
    if (config.has("embd_layer") && !layer.has(key))
      layer.refuse_key(key, text("onnxsmith implements only {}", wanted.dump()));
    layer.expect(key, wanted);
  }
  for (const std::string& key : layer.unread()) layer.refuse_unimplemented(key);
}

}  // namespace

VisionConfig read_vision_config(Settings& config, Checkpoint& checkpoint) {
  constexpr int64_t heads_of_vit_large = 16;
  check_arrangement(config);
  const std::string alias = image_side + "wte.weight";
  if (!checkpoint.has(token_table) && checkpoint.has(alias)) checkpoint.set(token_table, checkpoint.stored(alias));
  const auto size_of = [&](const std::string& name, size_t axis) {
    const Ints& dims = checkpoint.stored(clip + name).dims();
    if (dims.size() < 2 || dims[std::min(axis, dims.size() - 1)] < 1)
      throw FileError(config.file().parent_path(),
                      text("the tensor '{}{}' is {}, which is not a weight", clip, name, dims_text(dims)));
    return dims[std::min(axis, dims.size() - 1)];
  };
  Settings processor = config.section("img_processor");
  processor.expect("name", "clip_vision_model");
  processor.expect("type_feature", "patch");
  processor.ignore({"model_name"});
  VisionConfig vision{.width = size_of("embeddings.patch_embedding.weight", 0),
                      .inner_width = size_of("encoder.layers.0.mlp.fc1.weight", 0),
                      .heads = processor.count("num_attention_heads", heads_of_vit_large),
                      .patch = size_of("embeddings.patch_embedding.weight", 3),
                      .grid = std::lround(std::sqrt(size_of("embeddings.position_embedding.weight", 0) - 1) / 2) * 2};
  if (vision.width % vision.heads != 0)
    processor.refuse_key("num_attention_heads", text("must divide the width {}", vision.width));
  processor.expect("image_dim_out", vision.width);
  processor.expect("num_img_tokens", vision.tokens_per_crop());
  int64_t stored = 0;
  for (const std::string& name : checkpoint.names()) {
    const std::string start = clip + "encoder.layers.";
    if (name.starts_with(start))
      stored = std::max(stored, parse_integer(split(name.substr(start.size()), ".")[0]).value_or(0) % INT32_MAX + 1);
  }
  // The depth is in no configuration, so a real encoder's last layers would go missing unnoticed.
  if (vision.width == 1024 && vision.grid == 24 && !processor.has("num_hidden_layers"))
    stored = std::max<int64_t>(stored, 24);
  stored = processor.count("num_hidden_layers", stored);
  const int64_t index = processor.integer("layer_idx", -2);
  vision.layers = index < 0 ? stored + 1 + index : index;
  if (vision.layers < 0 || vision.layers > stored || vision.grid == 0)
    processor.refuse_key("layer_idx", text("the encoder has {} layers", stored));
  for (const std::string& key : processor.unread()) processor.refuse_unimplemented(key);
  for (int64_t layer = vision.layers; layer < stored && layer < vision.layers + 4096; ++layer)
    checkpoint.skip(clip_layer(layer));
  checkpoint.skip(clip + "post_layernorm.");
  checkpoint.skip(alias);
  return vision;
}

Model build_vision(Checkpoint& checkpoint, const VisionConfig& vision, int64_t text_width, int64_t opset) {
  return VisionBuilder(checkpoint, vision, text_width, opset).build();
}

std::vector<DataSet> vision_samples(const VisionConfig& vision) {
  // One crop of a real encoder takes seconds.
  constexpr int64_t widest_with_several_images = 256;
  const int64_t side = vision.crop();
  const Ints sizes =
      vision.width > widest_with_several_images ? Ints{side, side} : Ints{side, 2 * side, side, side, 2 * side, side};
  const int64_t images = std::ssize(sizes) / 2;
  return {{"",
           {{noise({images, 3, 3, side, side}, 1), "pixel_values"},
            {Tensor::from_integers(index_type, {images, 2}, sizes), "image_sizes"}}}};
}

Model build_embedding(Checkpoint& checkpoint, const DecoderConfig& config, int64_t opset) {
  const std::string width = std::to_string(config.width);
  NetworkBuilder net(checkpoint,
                     {{"input_ids", index_type, {"batch_size", "sequence_length"}},
                      {"image_features", fp32, {"num_image_tokens", width}}},
                     opset);
  const Builder& b = net.ops();
  Value* ids = net.input("input_ids");
  Value* words = net.named(
      "model.embed_tokens",
      b("Gather", {net.weight(token_table, {config.vocabulary, config.width}), b("Max", {ids, b.integer(0)})}));
  Value* is_slot = b("Less", {ids, b.integer(0)});
  Value* slots_so_far = b("CumSum", {b.reshape(b.cast(is_slot, index_type), {-1}), b.integer(0)});
  // With a row in front there is always one to look up, even without images.
  Value* rows =
      b.concat({net.constant("no_image", Tensor::filled(fp32, {1, config.width}, 0)), net.input("image_features")}, 0);
  Value* features = b("Gather", {rows, b("Reshape", {slots_so_far, b("Shape", {ids})})});
  net.add_output({"inputs_embeds", fp32, {"batch_size", "sequence_length", width}},
                 b("Where", {b.unsqueeze(is_slot, {2}), features, words}));
  return net.finish();
}

std::vector<DataSet> embedding_samples(const DecoderConfig& config) {
  const Tensor words = synthetic_tokens(2, 4, config.vocabulary);
  Ints mixed = words.integers();
  mixed[1] = mixed[2] = -1;
  mixed[7] = -2;
  return {{"", {{words, "input_ids"}, {noise({0, config.width}, 1), "image_features"}}},
          {"",
           {{Tensor::from_integers(index_type, words.dims(), mixed), "input_ids"},
            {noise({3, config.width}, 1), "image_features"}}}};
}

}  // namespace onnxsmith
