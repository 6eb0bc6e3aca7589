// A certificate authority that is made for one scenario and lives only in memory, with one
// certificate for all the scenario's names. Only the programs that misfire starts are told of it.
#pragma once

#include <memory>
#include <string>
#include <vector>

struct ssl_ctx_st;

namespace misfire {

class Authority {
 public:
  explicit Authority(const std::vector<std::string>& names);

  // The authority's own certificate. Its key is thrown away once it has signed.
  const std::string& pem() const { return pem_; }
  const std::string& java_key_store() const { return java_key_store_; }
  ssl_ctx_st* server_settings() const { return settings_.get(); }

 private:
  std::string pem_;
  std::string java_key_store_;
  std::shared_ptr<ssl_ctx_st> settings_;
};

}  // namespace misfire
