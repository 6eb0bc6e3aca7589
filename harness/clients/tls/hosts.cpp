#include "harness/clients/tls/hosts.hpp"

#include <fmt/format.h>
#include <openssl/x509.h>

#include "harness/base/files.hpp"
#include "harness/clients/system/proc_files.hpp"

namespace misfire {
namespace {

std::string address_of(std::size_t index) {
  return fmt::format("127.77.0.{}", index + 1);
}

std::vector<std::string> names_in(const Fields& hosts) {
  std::vector<std::string> names;
  for (const auto& [name, provider] : hosts) names.push_back(name);
  return names;
}

}  // namespace

Hosts::Hosts(Fields providers_by_name)
    : names_(std::move(providers_by_name)), authority_(names_in(names_)) {}

const Fields::value_type* Hosts::host_at(std::string_view address) const {
  for (std::size_t i = 0; i < names_.size(); ++i) {
    if (address == address_of(i)) return &names_[i];
  }
  return nullptr;
}

std::string Hosts::roots(bool with_public_roots) const {
  return authority_.pem() + (with_public_roots ? read_proc(X509_get_default_cert_file()) : "");
}

Fields Hosts::prepare(const std::string& folder, bool with_public_roots) const {
  const auto bundle = folder + "/roots.pem";
  write_file(bundle, roots(with_public_roots));
  write_file(java_key_store_in(folder), authority_.java_key_store());

  Fields variables;
  for (const auto* name :
       {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
        "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "AWS_CA_BUNDLE", "GIT_SSL_CAINFO", "DENO_CERT"})
    variables.emplace_back(name, bundle);
  return variables;
}

std::optional<std::string> Hosts::stand_in_for(std::string_view path,
                                               bool with_public_roots) const {
  // Many Python libraries load this one by its path, whatever the variables say.
  if (path.ends_with("/certifi/cacert.pem") || path == "/etc/ssl/certs/ca-certificates.crt")
    return roots(with_public_roots);
  if (path != "/etc/hosts") return std::nullopt;
  std::string table;
  for (std::size_t i = 0; i < names_.size(); ++i)
    table += fmt::format("{} {}\n", address_of(i), names_[i].first);
  return table + read_proc("/etc/hosts");
}

}  // namespace misfire
