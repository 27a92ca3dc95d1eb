#include "analysis/contraction.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/text.h"

namespace onnxsmith {
namespace {

using Labels = Contraction::Labels;

/// Batch axes align at the end, and have negative labels.
Labels batch_labels(int64_t count) {
  Labels labels(count);
  std::ranges::iota(labels, -static_cast<int>(count));
  return labels;
}

std::optional<Labels> parse_term(const std::string& term, int64_t rank) {
  const size_t dots = term.find("...");
  Labels labels(term.begin(), term.end());
  if (dots != std::string::npos) {
    const int64_t hidden = rank + 3 - std::ssize(term);
    if (hidden < 0) return std::nullopt;
    const auto at = labels.begin() + static_cast<int64_t>(dots);
    labels.insert_range(labels.erase(at, at + 3), batch_labels(hidden));
  }
  const bool is_plain = std::ssize(labels) == rank && std::set(labels.begin(), labels.end()).size() == labels.size();
  return is_plain ? std::optional(labels) : std::nullopt;
}

std::optional<Contraction> of_einsum(const Node& node) {
  std::string equation = node.string_or("equation", "");
  std::erase_if(equation, [](char c) { return c == ' ' || c == '-'; });
  const auto terms = split(equation, ",>");
  if (terms.size() != 3) return std::nullopt;
  const auto left = parse_term(terms[0], node.input(0)->rank());
  const auto right = parse_term(terms[1], node.input(1)->rank());
  const auto output = parse_term(terms[2], node.output()->rank());
  if (!left || !right || !output) return std::nullopt;
  return Contraction{{node.input(0), node.input(1)}, {*left, *right}, *output};
}

}  // namespace

std::optional<Contraction> Contraction::of(const Node& node) {
  if (!is_one(node) || !node.input(1) || node.output()->rank() < 2 || node.input(0)->rank() < 2 ||
      node.input(1)->rank() < 2)
    return std::nullopt;
  if (node.is("Einsum")) return node.inputs().size() == 2 ? of_einsum(node) : std::nullopt;
  const auto with = [](int64_t rank, int first, int second, bool swapped) {
    Labels labels = batch_labels(rank - 2);
    labels.append_range(swapped ? Labels{second, first} : Labels{first, second});
    return labels;
  };
  return Contraction{{node.input(0), node.input(1)},
                     {with(node.input(0)->rank(), 'm', 'k', node.int_or("transA", 0) != 0),
                      with(node.input(1)->rank(), 'k', 'n', node.int_or("transB", 0) != 0)},
                     with(node.output()->rank(), 'm', 'n', false),
                     node.float_or("alpha", 1)};
}

std::optional<View> align(const View& view, const Labels& labels, const Labels& onto, const Dims& extents,
                          const Labels& rest) {
  size_t used = 0;
  const auto steps_of = [&](int label) {
    const auto found = std::ranges::find(labels, label);
    used += found == labels.end() ? 0 : 1;
    return found == labels.end() ? Steps{} : view.axes[found - labels.begin()];
  };
  View aligned{view.offset};
  for (const int label : onto) aligned.axes.push_back(steps_of(label));
  auto result = aligned.expanded(extents);
  Steps last;
  for (const int label : rest) last.append_range(steps_of(label));
  if (!result || used != labels.size()) return std::nullopt;
  result->axes.push_back(normalized(last));
  return result;
}

}  // namespace onnxsmith
