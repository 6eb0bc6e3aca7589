// The grid of what a search tried.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/faults/table.hpp"
#include "harness/report/html_parts.hpp"
#include "harness/report/markup.hpp"
#include "harness/report/place.hpp"

namespace misfire {
namespace {

std::string grid_table(std::string_view title, const Coverage::Grid& grid) {
  auto faults = fault_names();
  std::erase_if(faults, [&](const std::string& fault) {
    return std::ranges::none_of(grid, [&](const auto& row) { return row.second.contains(fault); });
  });
  // So that line 9 comes before line 10.
  std::multimap<SourcePlace, const Coverage::Grid::value_type*> rows;
  for (const auto& row : grid) rows.emplace(place_named(row.first), &row);
  auto html = fmt::format(
      R"(<div class="grid" tabindex="0"><table><thead><tr><th>{}</th><th><span>{}</span></th></tr></thead><tbody>)",
      title, fmt::join(faults, "</span></th><th><span>"));
  for (const auto& [place, row] : rows) {
    const auto& [name, cells] = *row;
    html += fmt::format("\n<tr><th>{}</th>", escape_markup(name));
    for (const auto& fault : faults) {
      const auto cell = cells.find(fault);
      html += cell == cells.end() ? "<td></td>"
                                  : fmt::format(R"(<td class="{}" title="{}">{}/{}</td>)",
                                                cell->second.broke > 0 ? "broke" : "held", fault,
                                                cell->second.broke, cell->second.tried);
    }
    html += "</tr>";
  }
  return html + "</tbody></table></div>\n";
}

}  // namespace

std::string coverage_grids(const Coverage& coverage) {
  if (coverage.grid.empty()) return "";
  const std::string heading =
      "<h2>What was tried</h2><p>Each cell counts the plans that broke an invariant, of those "
      "tried. <span class=\"if-narrow\">The grid scrolls sideways.</span></p>\n";
  const auto by_operation = grid_table("Operation", coverage.grid);
  if (coverage.sites.empty()) return heading + by_operation;
  return heading + grid_table("Call site", coverage.sites) +
         folded("By operation, with second faults too", by_operation);
}

}  // namespace misfire
