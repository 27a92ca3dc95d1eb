#pragma once

// The pieces of a page. Each takes plain text, and returns HTML in which that text can only be text.

#include <optional>

#include "report/text_parts.h"

namespace onnxsmith::html {

std::string element(std::string_view tag, std::string_view plain, std::string_view style_class = "");

/// The first row is the head. A long table is folded and cut short; one without other rows gives nothing.
std::string table(std::string_view title, const std::vector<Row>& rows, size_t first_number = SIZE_MAX);

/// Side by side, each with a title and a text.
std::string cards(const std::vector<Row>& all);

struct Bar {
  std::string label;
  std::optional<double> before;
  std::optional<double> after;
};

/// The longest few, and the others as one. Without a `unit`, they are counts.
std::string bars(std::string_view title, std::vector<Bar> all, std::string_view unit);

struct Point {
  std::string label;
  double value = 0;
};

/// In their order and on a logarithmic scale, with a line at any `limit`. Of many neighbours the highest is shown.
std::string plot(std::string_view title, const std::vector<Point>& points, std::optional<double> limit,
                 std::string_view limit_name);

/// `body` is HTML.
std::string page(std::string_view title, const std::string& body);

/// What every page starts with.
inline constexpr std::string_view opening = "<!doctype html>\n<meta name=\"generator\" content=\"onnxsmith\">\n";

}  // namespace onnxsmith::html
