#include "fakes/docker/addresses.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <array>

#include "fakes/docker/options.hpp"
#include "harness/base/strings.hpp"

namespace misfire::docker {
namespace {

using AddressBytes = std::array<unsigned char, 16>;
constexpr std::size_t ipv4_offset = 12;

int width_of(IpAddress address) {
  return is_ipv4(address) ? 32 : 128;
}

[[noreturn]] void refuse_pool(std::string_view what, std::string_view name, std::string_view why) {
  throw HttpError(400, fmt::format("invalid network config:\ninvalid {} {}: {}", what, name, why));
}

void check_family(std::string_view what, std::string_view name, IpAddress address,
                  const Subnet& parent) {
  if (is_ipv4(address) != is_ipv4(parent.first))
    refuse_pool(what, name,
                fmt::format("parent subnet is an IPv{} block", is_ipv4(address) ? 6 : 4));
}

Subnet read_block(std::string_view what, const std::string& text, bool must_be_masked) {
  const auto block = Subnet::read(text);
  if (!block) refuse_pool(what, text, "invalid CIDR block notation");
  if (must_be_masked && block->first != block->masked().first)
    refuse_pool(what, text, "it should be " + block->masked().text());
  return block->masked();
}

Subnet read_range(const std::string& text, const Subnet& parent, bool must_be_masked) {
  const auto range = read_block("ip-range", text, must_be_masked);
  check_family("ip-range", text, range.first, parent);
  if (range.bits < parent.bits)
    refuse_pool("ip-range", text, "CIDR block is bigger than its parent subnet " + parent.text());
  if (!parent.has(range.first))
    refuse_pool("ip-range", text,
                fmt::format("parent subnet {} doesn't contain ip-range", parent.text()));
  return range;
}

IpAddress read_address_in(const Subnet& parent, std::string_view what, std::string_view name,
                          const std::string& text) {
  const auto address = read_address(text);
  if (!address) refuse_pool(what, name, "invalid address");
  check_family(what, name, *address, parent);
  if (!parent.has(*address))
    refuse_pool(what, name,
                fmt::format("parent subnet {} doesn't contain this address", parent.text()));
  return *address;
}

}  // namespace

std::string address_text(IpAddress address) {
  if (address == 0) return "";
  AddressBytes bytes{};
  for (std::size_t i = 0; i < bytes.size(); ++i)
    bytes[bytes.size() - 1 - i] = static_cast<unsigned char>(address >> 8 * i);
  std::array<char, INET6_ADDRSTRLEN> text{};
  return is_ipv4(address) ? inet_ntop(AF_INET, &bytes[ipv4_offset], text.data(), text.size())
                          : inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
}

std::optional<IpAddress> read_address(const std::string& text) {
  AddressBytes bytes{};
  const auto spelling = contains(text, ":") ? text : "::ffff:" + text;
  if (!contains(text, ":") && !contains(text, ".")) return std::nullopt;
  if (inet_pton(AF_INET6, spelling.c_str(), bytes.data()) != 1) return std::nullopt;
  IpAddress address = 0;
  for (const auto byte : bytes) address = address << 8 | byte;
  return address;
}

std::optional<Subnet> Subnet::read(const std::string& text) {
  const auto first = read_address(text.substr(0, text.find('/')));
  const auto bits = parse_integer(text.substr(text.find('/') + 1)).value_or(0);
  if (!first || bits < 1 || bits > width_of(*first)) return std::nullopt;
  return Subnet{*first, static_cast<int>(bits)};
}

IpAddress Subnet::host_mask() const {
  return (IpAddress{1} << (width_of(first) - bits)) - 1;
}

AddressPool AddressPool::read(const Json& entry, bool must_be_masked) {
  const auto given =
      known_fields(entry, "IPAM.Config.", {"AuxiliaryAddresses Gateway IPRange Subnet"});
  AddressPool pool{read_block("subnet", field<std::string>(given, "Subnet"), must_be_masked)};
  if (pool.subnet.host_mask() < 3) throw NotModelled("a subnet of one or two addresses");
  if (const auto range = field<std::string>(given, "IPRange"); !range.empty())
    pool.range = read_range(range, pool.subnet, must_be_masked);
  const auto gateway = field<std::string>(given, "Gateway");
  pool.gateway = gateway.empty() ? pool.first_free({})
                                 : read_address_in(pool.subnet, "gateway", gateway, gateway);
  for (const auto& [name, text] : field<Labels>(given, "AuxiliaryAddresses"))
    pool.auxiliary.insert(read_address_in(pool.subnet, "auxiliary address", name, text));
  for (const auto& [name, value] : given.items()) {
    if (!is_unset(value)) pool.given[name] = value;
  }
  return pool;
}

bool AddressPool::is_free(IpAddress address, const std::set<IpAddress>& taken) const {
  const bool is_broadcast = is_ipv4(address) && address == subnet.last();
  return address != subnet.first && !is_broadcast && address != gateway &&
         !auxiliary.contains(address) && !taken.contains(address);
}

IpAddress AddressPool::first_free(const std::set<IpAddress>& taken) const {
  for (IpAddress offset = 0; offset <= range.host_mask(); ++offset) {
    if (is_free(range.first + offset, taken)) return range.first + offset;
  }
  return 0;
}

}  // namespace misfire::docker
