#include "fakes/machine/docker_cli/format.hpp"

#include <algorithm>

namespace misfire::vm::cli {
namespace {

using guest::utilities::Call;
using guest::utilities::take_prefix;

// Replaces each {{action}}.
std::string fill_actions(Call& call, std::string_view format,
                         const std::function<std::string(std::string_view)>& fill) {
  std::string out;
  for (auto open = format.find("{{"); open != std::string_view::npos; open = format.find("{{")) {
    const auto close = format.find("}}", open);
    if (close == std::string_view::npos) call.not_modelled(fmt::format("template {}", format));
    out += format.substr(0, open);
    out += fill(trim(format.substr(open + 2, close - open - 2)));
    format.remove_prefix(close + 2);
  }
  return out.append(format);
}

std::string label_in(const Json& row, std::string_view key) {
  const auto labels = field<std::string>(row, "Labels");
  for (auto label : split(labels, ',')) {
    if (take_prefix(label, key) && take_prefix(label, "=")) return std::string(label);
  }
  return "";
}

// Nothing for what is not modelled, such as a field that this daemon does not report.
std::optional<std::string> evaluate_action(std::string_view action, const Json& data) {
  const bool as_json = take_prefix(action, "json ");
  const bool indexed = take_prefix(action, "index ");
  const auto words = split(action, ' ');
  if (words.empty() || words.size() > 2 || !words[0].starts_with('.')) return std::nullopt;
  const Json* value = &data;
  std::string key;
  if (words.size() == 2) {
    if (words[1].size() < 2 || !words[1].starts_with('"') || !words[1].ends_with('"'))
      return std::nullopt;
    key = words[1].substr(1, words[1].size() - 2);
    if (words[0] == ".Label" && data.contains("Labels")) return label_in(data, key);
  }
  if (indexed != (words.size() == 2)) return std::nullopt;
  for (const auto part : split(words[0].substr(1), '.')) {
    const std::string name(part == "ID" && value->contains("Id") ? "Id" : part);
    if (!value->contains(name)) return std::nullopt;
    value = &value->at(name);
  }
  if (indexed && !value->contains(key)) return "";
  if (indexed) value = &value->at(key);
  if (!as_json && value->is_string()) return value->get<std::string>();
  if (!as_json && !value->is_number() && !value->is_boolean()) return std::nullopt;
  return to_wire(*value);
}

// `format` is that of the whole table.
std::string column_title(std::string_view action, std::string_view format) {
  const auto name = guest::utilities::uppercase(action.substr(action.rfind('.') + 1));
  if (name == "ID") return contains(format, ".Repository") ? "IMAGE ID" : "CONTAINER ID";
  return name == "RUNNINGFOR" || name == "CREATEDSINCE" ? "CREATED" : name;
}

}  // namespace

std::string fill_template(Call& call, std::string_view format, const Json& data) {
  if (format == "json") return to_wire(data);
  return fill_actions(call, format, [&](std::string_view action) {
    auto text = evaluate_action(action, data);
    if (!text) call.not_modelled(fmt::format("template {{{{{}}}}}", action));
    return std::move(*text);
  });
}

void print_rows(Call& call, std::string_view format, const std::vector<Json>& rows) {
  const bool table = take_prefix(format, "table ");
  const auto text = replace_all(replace_all(trim(format), "\\t", "\t"), "\\n", "\n");
  guest::Words lines;
  if (table) {
    lines.push_back(
        fill_actions(call, text, [&](auto action) { return column_title(action, text); }));
  }
  for (const auto& row : rows) lines.push_back(fill_template(call, text, row));
  std::vector<std::size_t> widths;
  for (const auto& line : lines) {
    const auto cells = split(line, '\t');
    widths.resize(std::max(widths.size(), cells.size()), 10);
    for (std::size_t at = 0; at < cells.size(); ++at) {
      // {} counts characters, and a command that was shortened ends in one of three bytes.
      const auto size = cells[at].size() - (contains(cells[at], "…") ? 2 : 0);
      widths[at] = std::max(widths[at], size + 3);
    }
  }
  for (const auto& line : lines) {
    std::string_view rest = line;
    for (std::size_t at = 0; table && contains(rest, "\t"); ++at) {
      const auto tab = rest.find('\t');
      call.print(fmt::format("{:{}}", rest.substr(0, tab), widths[at]));
      rest.remove_prefix(tab + 1);
    }
    call.print_line(rest);
  }
}

}  // namespace misfire::vm::cli
