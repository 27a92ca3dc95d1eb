// Spellings of GatherBlockQuantized and MatMulNBits that GPU kernels read as the CPU's do.

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.h"
#include "passes/expand/expand.h"
#include "passes/lower/indices.h"
#include "passes/lower/workarounds.h"
#include "rewrite/builder.h"
#include "tensor/lazy_ops.h"

namespace onnxsmith {
namespace {

constexpr int64_t smallest_block = 16;

[[noreturn]] void refuse_misread(const Node& node) {
  refuse(
      "the target's kernel would give wrong results for the {}, which cannot be replaced by other operators; --target "
      "cpu keeps it",
      node.describe());
}

/// A byte of the zero points that are meant where none are given.
std::byte middles(int64_t bits) { return std::byte(bits == 8 ? 0x80 : (bits == 4 ? 0x88 : 0xaa)); }

Tensor repeated_byte(Ints dims, std::byte byte) {
  Bytes bytes(element_count(dims).value(), byte);
  return Tensor::from_bytes(ElementType::Uint8, std::move(dims), std::move(bytes));
}

bool holds_only(const Value* value, std::byte byte) {
  return value->constant() &&
         std::ranges::all_of(value->constant()->bytes(), [&](std::byte each) { return each == byte; });
}

/// Each element of a matrix twice, side by side.
Tensor doubled(const Tensor& tensor, int64_t columns) {
  const Tensor each = in_scratch_file(tensor).reshaped({tensor.count(), 1});
  return in_scratch_file(concatenated({each, each}, 1)).reshaped({columns, 2 * tensor.count() / columns});
}

bool has_misread_zero_points(const BlockFormat& format, int64_t rows, const Target& target) {
  // With a partial block the provider leaves the node to the CPU.
  return target.faults.pads_zero_points && format.bits == 8 && rows % (2 * format.block) == format.block;
}

Tensor middle_zero_points(const BlockFormat& format, int64_t rows, int64_t columns) {
  return repeated_byte({columns, format.zero_point_bytes(rows)}, middles(format.bits));
}

class Lookup {
 public:
  Lookup(Node& node, Rewriter& rewriter)
      : node_(node),
        rewriter_(rewriter),
        b_(rewriter),
        shape_(node.input(0)->facts.static_shape().value_or(Ints{})),
        bits_(node.int_or("bits", 4)),
        block_(node.int_or("block_size", 128)),
        gathered_(normalize_axis(node.int_or("gather_axis", 0), std::ssize(shape_)).value_or(-1)),
        quantized_(normalize_axis(node.int_or("quantize_axis", 1), std::ssize(shape_)).value_or(-1)) {
    if (gathered_ < 0 || quantized_ < 0 || block_ < 1 || (bits_ != 2 && bits_ != 4 && bits_ != 8)) refuse_misread(node);
    shape_.back() *= per_element();
  }

  bool run() {
    Value* ids = emit_nonnegative_indices(rewriter_, node_.input(1), shape_[gathered_]);
    if (ids == nullptr) refuse_misread(node_);
    if (!finds_its_blocks()) return rewriter_.replace(node_.output(), dequantize_outside(ids));
    Value* zero_points = node_.input(3);
    if (!zero_points && is_packed()) {
      Ints dims = shape_;
      dims.back() = (blocks() + per_element() - 1) / per_element();
      zero_points = rewriter_.constant(repeated_byte(dims, middles(bits_)));
    }
    const Values inputs{node_.input(0), ids, node_.input(2), zero_points};
    return (ids != node_.input(1) || zero_points != node_.input(3)) &&
           rewriter_.replace(node_.output(), rewriter_.emit(node_.kind(), inputs, node_.attributes));
  }

 private:
  bool is_packed() const { return node_.input(0)->type() == ElementType::Uint8; }
  int64_t per_element() const { return is_packed() ? 8 / bits_ : 1; }
  int64_t last() const { return std::ssize(shape_) - 1; }
  int64_t blocks() const { return (shape_[quantized_] + block_ - 1) / block_; }
  ElementType type() const { return node_.input(2)->type(); }

  /// Counting through the whole table is right if no row ends within a block or within a byte of zero points, and
  /// harmless if all blocks are alike.
  bool finds_its_blocks() const {
    if (node_.int_or("quantize_axis", 1) != last() || node_.int_or("gather_axis", 0) < 0) return false;
    const Value* zeros = node_.input(3);
    const auto has_one_zero_point = [&] {
      return !zeros || holds_only(zeros, std::byte{0}) || holds_only(zeros, middles(bits_));
    };
    if (shape_.back() % block_ == 0) return blocks() % per_element() == 0 || has_one_zero_point();
    const Tensor* scales = node_.input(2)->constant();
    return scales && blocks() == 1 && *scales == Tensor::filled(type(), scales->dims(), 1) && has_one_zero_point();
  }

  /// The integers in some rows of a tensor of the table's type. Only this operator can unpack the 4-bit types.
  Value* levels(Value* stored, Value* ids) const {
    Ints rows = stored->facts.static_shape().value_or(Ints{});
    if (rows.size() != shape_.size()) refuse_misread(node_);
    const auto width = static_cast<uint64_t>(std::max(std::exchange(rows.back(), 1) * per_element(), smallest_block));
    Attributes attributes{Attribute::of_int("block_size", static_cast<int64_t>(std::bit_ceil(width))),
                          Attribute::of_int("gather_axis", gathered_), Attribute::of_int("quantize_axis", last())};
    if (node_.attribute("bits")) attributes.push_back(*node_.attribute("bits"));
    return b_(node_.kind(),
              {stored, ids, rewriter_.constant(Tensor::filled(type(), rows, 1)),
               is_packed() ? rewriter_.constant(repeated_byte(rows, std::byte{0})) : nullptr},
              attributes);
  }

  Value* dequantize_outside(Value* ids) const {
    if (rewriter_.opset() < Builder::oldest_opset) refuse_misread(node_);
    Value* block_ids = gathered_ == quantized_ ? b_("Div", {ids, b_.number(ids, static_cast<double>(block_))}) : ids;
    const auto for_each_element = [&](Value* by_block) {
      if (gathered_ == quantized_) return by_block;
      Ints places(shape_[quantized_]);
      for (int64_t i = 0; i < std::ssize(places); ++i) places[i] = i / block_;
      const int64_t axis = quantized_ < gathered_ ? quantized_ : quantized_ - std::ssize(shape_);
      return b_("Gather", {by_block, b_.ints(places)}, {Attribute::of_int("axis", axis)});
    };
    Value* steps = levels(node_.input(0), ids);
    if (node_.input(3)) {
      steps = b_("Sub", {steps, for_each_element(levels(node_.input(3), block_ids))});
    } else if (is_packed()) {
      steps = b_("Sub", {steps, b_.number(steps, 1 << (bits_ - 1))});
    }
    Value* scales = b_("Gather", {node_.input(2), block_ids}, {Attribute::of_int("axis", gathered_)});
    return b_("Mul", {steps, for_each_element(scales)});
  }

  Node& node_;
  Rewriter& rewriter_;
  Builder b_;
  /// Of the table, unpacked.
  Ints shape_;
  int64_t bits_;
  int64_t block_;
  int64_t gathered_;
  int64_t quantized_;
};

/// Empty unless its operands are constants of the sizes that its attributes call for.
std::optional<QuantizedMatrix> matrix_of(const Node& product, const BlockFormat& format) {
  const int64_t rows = product.int_or("K", 0);
  const int64_t columns = product.int_or("N", 0);
  const Ints by_block{columns, format.blocks(rows)};
  const auto operand = [&](size_t index, const Ints& dims) -> std::optional<Tensor> {
    const Tensor* stored = product.input(index) ? product.input(index)->constant() : nullptr;
    return stored && element_count(dims) == stored->count() ? std::optional(stored->reshaped(dims)) : std::nullopt;
  };
  const auto packed = operand(1, {columns, format.blocks(rows), format.block_bytes()});
  const auto scales = operand(2, by_block);
  const auto zero_points = operand(3, by_block);
  if (!packed || !scales || (product.input(3) && !zero_points)) return std::nullopt;
  return QuantizedMatrix{format, rows, *packed, *scales, zero_points};
}

}  // namespace

bool needs_zero_points(const Target& target) {
  const Kernel* kernel = target.kernel("com.microsoft::MatMulNBits");
  return kernel && kernel->limits.needs_zero_points;
}

bool work_around_lookup(Node& lookup, Rewriter& rewriter) { return Lookup(lookup, rewriter).run(); }

bool can_fit_to_product(const BlockFormat& format, int64_t rows, const Target& target) {
  return format.block > smallest_block || !has_misread_zero_points({8, format.block}, rows, target);
}

std::optional<QuantizedMatrix> fitted_to_product(QuantizedMatrix matrix, const Target& target) {
  const int64_t columns = matrix.columns();
  if (has_misread_zero_points(matrix.format, matrix.rows, target)) {
    if (matrix.format.block <= smallest_block) return std::nullopt;
    // Both halves of a block keep its scale, so no weight changes.
    matrix.format.block /= 2;
    matrix.packed = matrix.packed.reshaped({columns, matrix.format.blocks(matrix.rows), matrix.format.block_bytes()});
    matrix.scales = doubled(matrix.scales, columns);
    if (matrix.zero_points) matrix.zero_points = doubled(*matrix.zero_points, columns);
  }
  if (!matrix.zero_points && needs_zero_points(target))
    matrix.zero_points = middle_zero_points(matrix.format, matrix.rows, columns);
  return matrix;
}

bool work_around_product(Node& product, Rewriter& rewriter, const Target& target) {
  const BlockFormat format{static_cast<int>(product.int_or("bits", 4)), product.int_or("block_size", 0)};
  const int64_t rows = product.int_or("K", 0);
  const int64_t columns = product.int_or("N", 0);
  // The provider takes no other node.
  if ((format.bits != 4 && format.bits != 8) || format.block < smallest_block || format.block > INT32_MAX ||
      !element_count(Ints{rows, columns}) || rows == 0 || columns == 0)
    return false;
  Values inputs = product.inputs();
  inputs.resize(std::max<size_t>(inputs.size(), 4));
  Attributes attributes = product.attributes;
  if (has_misread_zero_points(format, rows, target)) {
    const auto fitted =
        matrix_of(product, format).and_then([&](const auto& matrix) { return fitted_to_product(matrix, target); });
    if (!fitted) {
      const Values unpacked = product.input(5) ? Values{} : emit_expansion(product, rewriter);
      if (unpacked.empty()) refuse_misread(product);
      return rewriter.replace(product, unpacked);
    }
    inputs[1] = rewriter.constant(fitted->packed);
    inputs[2] = rewriter.constant(fitted->scales);
    inputs[3] = fitted->zero_points ? rewriter.constant(*fitted->zero_points) : nullptr;
    *std::ranges::find(attributes, "block_size", &Attribute::name) =
        Attribute::of_int("block_size", fitted->format.block);
  } else if (!inputs[3] && needs_zero_points(target)) {
    // The scales bound what this may allocate.
    if (inputs[2]->facts.static_shape().and_then(element_count) != columns * format.blocks(rows))
      refuse_misread(product);
    inputs[3] = rewriter.constant(middle_zero_points(format, rows, columns));
  } else {
    return false;
  }
  return rewriter.replace(product.output(), rewriter.emit(product.kind(), inputs, attributes));
}

}  // namespace onnxsmith
