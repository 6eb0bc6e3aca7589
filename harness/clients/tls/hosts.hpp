// Names that lead to the fakes. Each has an address on loopback, at which every port is its
// provider's. A client learns of them from files that stand in for the machine's own.
#pragma once

#include <optional>
#include <string>

#include "harness/clients/tls/authority.hpp"
#include "harness/provider/message.hpp"

namespace misfire {

class Hosts {
 public:
  static constexpr std::size_t most_names = 250;

  explicit Hosts(Fields providers_by_name);

  const Fields& providers_by_name() const { return names_; }
  const Authority& authority() const { return authority_; }
  // The name that has this address, and its provider. Null if none has.
  const Fields::value_type* host_at(std::string_view address) const;

  // Writes the authority's files in a run's folder, and returns the variables that lead to them.
  // The machine's own authorities are slow to load, so they are there only `with_public_roots`.
  Fields prepare(const std::string& folder, bool with_public_roots) const;
  // What a run finds at `path` in place of the machine's file, if anything.
  std::optional<std::string> stand_in_for(std::string_view path, bool with_public_roots) const;

  static std::string java_key_store_in(const std::string& folder) { return folder + "/roots.jks"; }

 private:
  std::string roots(bool with_public_roots) const;

  Fields names_;
  Authority authority_;
};

}  // namespace misfire
