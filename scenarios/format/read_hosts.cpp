#include "scenarios/format/read_hosts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/strings.hpp"
#include "harness/clients/tls/hosts.hpp"

namespace misfire {
namespace {

bool is_host_name(std::string_view name) {
  constexpr std::size_t longest = 253;
  return !name.empty() && name.size() <= longest && !name.starts_with('.') &&
         !contains(name, "..") &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") ==
             std::string_view::npos &&
         name.find_first_not_of("0123456789.") != std::string_view::npos && name != "localhost";
}

}  // namespace

std::shared_ptr<const Hosts> read_hosts(const Document& document, const Providers& providers) {
  const auto& given = part(part(document.root(), "world"), "hosts");
  if (given.empty()) return nullptr;
  if (given.size() > Hosts::most_names)
    document.fail("world.hosts", fmt::format("there can be {} names at most", Hosts::most_names));
  std::vector<std::string> known;
  for (const auto& provider : providers) known.emplace_back(provider.name);
  Fields names;
  for (const auto& [typed, value] : given.items()) {
    const auto place = child_path("world.hosts", typed);
    auto name = lowercase(typed);
    if (name.ends_with('.')) name.pop_back();
    if (!is_host_name(name))
      document.fail(place,
                    "expected a name such as jobs.example.test, with no scheme, port or *, and not "
                    "localhost");
    if (std::ranges::count(names, name, &Fields::value_type::first) > 0)
      document.fail(place, "this name is given twice");
    auto provider = value.get<std::string>();
    if (std::ranges::count(known, provider) == 0)
      document.fail(place, unknown_name("provider", provider, known));
    names.emplace_back(std::move(name), std::move(provider));
  }
  return std::make_shared<const Hosts>(std::move(names));
}

}  // namespace misfire
