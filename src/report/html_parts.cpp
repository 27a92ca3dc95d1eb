#include "report/html_parts.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/text.h"

namespace onnxsmith::html {
namespace {

constexpr std::string_view style = R"(
:root { color-scheme: light dark; --line: #8884; --old: #9aa3ad; --new: #2b76d2; --good: #1f8a4c; --bad: #d23b2b }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1080px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
h1 { font-size: 1.5em } h2 { border-top: 1px solid var(--line); padding-top: 1em } h3, summary { font-size: 1em; font-weight: 600; margin: 1.3em 0 .4em }
.good { color: var(--good); font-weight: 600 } .bad { color: var(--bad); font-weight: 600 } .note { opacity: .7 }
table { border-collapse: collapse; width: 100% } th, td { overflow-wrap: break-word; text-align: left; padding: .2em .8em .2em 0; border-bottom: 1px solid var(--line); vertical-align: top }
.number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap }
.columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(300px, 1fr)); gap: 0 2.5em }
.cards { gap: 1em } section { border: 1px solid var(--line); border-radius: 8px; padding: 0 1em } section h3 { margin-top: .8em; opacity: .7 } section p { margin-top: 0; font-size: 1.1em }
.bar { display: flex; justify-content: space-between; gap: 1em; margin-top: .4em; font-size: .9em }
i { display: block; height: 4px; margin-top: 1px; background: var(--new) } i.old { background: var(--old) }
svg { width: 100%; font-size: 12px } svg text { fill: currentColor } svg line { stroke: var(--line) }
svg .limit { stroke: var(--bad); stroke-dasharray: 5 4 } circle { fill: var(--new) } circle.over { fill: var(--bad) }
)";

double longer(const Bar& bar) { return std::max(bar.before.value_or(0), bar.after.value_or(0)); }

std::string escaped(std::string_view plain) {
  std::string safe;
  for (const char letter : printable(plain))
    safe += std::string_view("&<>\"'").contains(letter) ? text("&#{};", int{letter}) : std::string(1, letter);
  return safe;
}

}  // namespace

std::string element(std::string_view tag, std::string_view plain, std::string_view style_class) {
  return text("<{0}{1}>{2}</{0}>", tag, style_class.empty() ? "" : text(" class=\"{}\"", style_class), escaped(plain));
}

std::string table(std::string_view title, const std::vector<Row>& rows, size_t first_number) {
  constexpr size_t most_unfolded = 12;
  constexpr size_t most_rows = 500;
  if (rows.size() < 2) return "";
  std::string lines = "<table>";
  for (const Row& row : rows | std::views::take(most_rows + 1)) {
    if (row == Row{""}) continue;
    lines += "<tr>";
    for (size_t i = 0; i < row.size(); ++i)
      lines += element(&row == rows.data() ? "th" : "td", row[i], i >= first_number ? "number" : "");
    lines += "\n";
  }
  lines += "</table>";
  if (rows.size() > most_rows + 1) lines += element("p", text("and {} more", rows.size() - most_rows - 1), "note");
  if (rows.size() <= most_unfolded + 1) return element("h3", title) + lines;
  return text("<details>{}{}</details>", element("summary", text("{} ({})", title, rows.size() - 1)), lines);
}

std::string cards(const std::vector<Row>& all) {
  std::string lines;
  for (const Row& card : all)
    lines += text("<section>{}{}</section>", element("h3", card.at(0)), element("p", card.at(1)));
  return all.empty() ? "" : text("<div class=\"columns cards\">{}</div>\n", lines);
}

std::string bars(std::string_view title, std::vector<Bar> all, std::string_view unit) {
  constexpr size_t most_bars = 9;
  std::erase_if(all, [](const Bar& bar) { return longer(bar) == 0; });
  if (all.empty()) return "";
  std::ranges::stable_sort(all, std::greater{}, longer);
  const auto add = [](Bar sum, const Bar& bar) {
    if (bar.before) sum.before = sum.before.value_or(0) + *bar.before;
    if (bar.after) sum.after = sum.after.value_or(0) + *bar.after;
    return sum;
  };
  const auto figures = [&](const Bar& bar) {
    std::vector<std::string> both;
    for (const auto& amount : {bar.before, bar.after}) {
      if (amount && unit == "s") both.push_back(time_text(*amount));
      if (amount && unit != "s")
        both.push_back(unit.empty() ? human_count(std::llround(*amount)) : human_quantity(*amount, unit));
    }
    return join(both, " → ");
  };
  const Bar total = std::ranges::fold_left(all, Bar{}, add);
  if (all.size() > most_bars) {
    all[most_bars - 1] = std::ranges::fold_left(all | std::views::drop(most_bars - 1), Bar{"others"}, add);
    all.resize(most_bars);
  }
  const double longest = longer(std::ranges::max(all, {}, longer));
  std::string lines = element("h3", text("{}: {}", title, figures(total)));
  for (const Bar& bar : all) {
    lines += text("<div class=\"bar\">{}{}</div>", element("span", bar.label), element("span", figures(bar), "number"));
    if (bar.before) lines += text(R"(<i class="old" style="width:{:.1f}%"></i>)", 100 * *bar.before / longest);
    if (bar.after) lines += text(R"(<i style="width:{:.1f}%"></i>)", 100 * *bar.after / longest);
  }
  return "<div>" + lines + "</div>\n";
}

std::string plot(std::string_view title, const std::vector<Point>& points, std::optional<double> limit,
                 std::string_view limit_name) {
  constexpr size_t most_points = 500;
  constexpr double most_decades = 12;
  constexpr double left = 50;
  constexpr double width = 940;
  constexpr double height = 190;
  if (points.empty()) return "";
  std::vector<Point> shown;
  for (const auto& run : points | std::views::chunk((points.size() + most_points - 1) / most_points))
    shown.push_back(std::ranges::max(run, {}, &Point::value));
  const double marked =
      std::log10(std::clamp(limit.value_or(std::ranges::max(shown, {}, &Point::value).value), 1e-16, 1e16));
  double top = marked + 0.3;
  double bottom = marked - 2;
  for (const Point& point : shown) {
    if (point.value <= 0 || !std::isfinite(point.value)) continue;
    top = std::max(top, std::log10(point.value));
    bottom = std::min(bottom, std::log10(point.value));
  }
  // What lies beyond the scale is drawn at its edge.
  top = std::ceil(std::min(top, marked + most_decades / 2));
  bottom = std::floor(std::max(bottom, top - most_decades));
  const auto y = [&](double exponent) {
    return 10 + height * (top - std::clamp(exponent, bottom, top)) / (top - bottom);
  };
  const auto line = [&](double exponent, const char* style_class) {
    return text(R"(<line class="{0}" x1="{1}" x2="{2}" y1="{3:.1f}" y2="{3:.1f}"/>)", style_class, left, left + width,
                y(exponent));
  };
  std::string drawing;
  for (auto decade = static_cast<int>(bottom); decade <= top; ++decade)
    drawing += line(decade, "") + text(R"(<text y="{:.1f}">1e{}</text>)", y(decade) + 4, decade);
  if (limit)
    drawing += line(marked, "limit") + text(R"(<text x="{}" y="{:.1f}" text-anchor="end">{}</text>)", left + width,
                                            y(marked) - 5, escaped(limit_name));
  for (const auto& [place, point] : std::views::enumerate(shown)) {
    drawing += text(R"(<circle{} r="3" cx="{:.1f}" cy="{:.1f}">{}</circle>)",
                    limit && point.value > *limit ? R"( class="over")" : "",
                    left + width * (static_cast<double>(place) + 0.5) / static_cast<double>(shown.size()),
                    y(point.value > 0 ? std::log10(point.value) : bottom),
                    element("title", text("{}: {:.3g}", point.label, point.value)));
  }
  return text(R"({}<svg viewBox="0 0 1000 225" role="img">{}<text x="{}" y="220">first layer</text>)"
              R"(<text x="{}" y="220" text-anchor="end">last layer</text></svg>)",
              element("h3", title), drawing, left, left + width);
}

std::string page(std::string_view title, const std::string& body) {
  return text(R"({}<meta charset="utf-8"><meta name="viewport" content="width=device-width">)"
              R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">)"
              "\n{}<style>{}</style>\n{}\n{}\n",
              opening, element("title", title), style, element("h1", title), body);
}

}  // namespace onnxsmith::html
