#include "fakes/kubernetes/spelling.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

constexpr std::size_t longest_label = 63;
constexpr std::size_t longest_name = 253;

// Letters and digits at both ends, and `also` between them.
bool is_spelt_with(std::string_view text, std::string_view also, std::size_t longest) {
  return !text.empty() && text.size() <= longest && has_only(text.substr(0, 1), "") &&
         has_only(text.substr(text.size() - 1), "") && has_only(text, also);
}

bool is_dns_label(std::string_view text) {
  return is_spelt_with(text, "-", longest_label);
}

bool is_dns_subdomain(std::string_view text) {
  const auto is_a_part = [](std::string_view part) {
    return is_spelt_with(part, "-", longest_name);
  };
  return is_spelt_with(text, "-.", longest_name) &&
         std::ranges::all_of(split(text, '.'), is_a_part);
}

// The server puts one letter in place of a last dash and of the character before it.
bool is_name_prefix(std::string_view text) {
  if (text.size() < 2 || !text.ends_with('-')) return is_dns_subdomain(text);
  return is_dns_subdomain(concat({text.substr(0, text.size() - 2), "a"}));
}

bool is_label_value(std::string_view text) {
  return text.empty() || is_spelt_with(lowercase(text), "-_.", longest_label);
}

bool is_label_key(std::string_view text) {
  const auto slash = text.find('/');
  const auto name = text.substr(slash + 1);
  return !name.empty() && is_label_value(name) &&
         (slash == std::string_view::npos || is_dns_subdomain(text.substr(0, slash)));
}

bool is_annotation_key(std::string_view text) {
  return is_label_key(lowercase(text));
}

bool is_data_key(std::string_view text) {
  return !text.empty() && text.size() <= longest_name && has_only(lowercase(text), "-_.") &&
         text != "." && !text.starts_with("..");
}

bool is_variable_name(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '='; });
}

bool is_port_name(std::string_view text) {
  return is_spelt_with(text, "-", 15) && !contains(text, "--") &&
         text.find_first_not_of("0123456789-") != std::string_view::npos;
}

bool is_header_name(std::string_view text) {
  return !text.empty() && has_only(lowercase(text), "-");
}

bool is_search_domain(std::string_view text) {
  if (text.ends_with('.')) text.remove_suffix(1);
  return text.empty() || is_dns_subdomain(replace_all(text, "_", "a"));
}

bool is_kernel_setting(std::string_view text) {
  return is_dns_subdomain(replace_all(replace_all(text, "_", "-"), "/", "."));
}

bool is_ip_address(std::string_view text) {
  in6_addr address{};
  return inet_pton(contains(text, ":") ? AF_INET6 : AF_INET, std::string(text).c_str(), &address) ==
         1;
}

bool is_inner_path(std::string_view text) {
  return !text.starts_with('/') && std::ranges::count(split(text, '/'), "..") == 0;
}

}  // namespace

namespace spelling {

const Spelling dns_label{is_dns_label, "a lowercase RFC 1123 label of at most 63 characters"};
const Spelling dns_subdomain{is_dns_subdomain,
                             "a lowercase RFC 1123 subdomain of at most 253 characters"};
const Spelling name_prefix{is_name_prefix, "the start of a lowercase RFC 1123 subdomain"};
const Spelling label_key{is_label_key, "a qualified name, such as app or example.com/app"};
const Spelling annotation_key{is_annotation_key, "a qualified name, such as example.com/note"};
const Spelling label_value{is_label_value,
                           "at most 63 letters and digits, with '-', '_' or '.' between them"};
const Spelling data_key{is_data_key, "a file's name, of letters, digits, '-', '_' and '.'"};
const Spelling variable_name{is_variable_name, "printable ASCII with no '='"};
const Spelling port_name{is_port_name, "a lowercase name of at most 15 characters"};
const Spelling header_name{is_header_name, "letters, digits and '-'"};
const Spelling search_domain{is_search_domain, "a lowercase domain"};
const Spelling kernel_setting{is_kernel_setting, "a name such as net.core.somaxconn"};
const Spelling ip_address{is_ip_address, "an IP address"};
const Spelling inner_path{is_inner_path, "a relative path with no '..'"};

}  // namespace spelling

bool has_only(std::string_view text, std::string_view also) {
  return text.find_first_not_of(concat({"abcdefghijklmnopqrstuvwxyz0123456789", also})) ==
         std::string_view::npos;
}

bool is_among(std::string_view word, std::string_view choices) {
  return std::ranges::count(split(choices, ' '), word) > 0;
}

}  // namespace misfire::vm::kubernetes
