// The place of a scenario's service in one run: its folder, and its first start.
#pragma once

#include <memory>
#include <string>

#include "harness/clients/process/child.hpp"
#include "harness/clients/process/program.hpp"

namespace misfire {

class ServiceInstance {
 public:
  ServiceInstance(const ServiceSpec& service, Launch launch)
      : service_(service), launch_(std::move(launch)), first_(launch_) {}

  const ServiceSpec& service() const { return service_; }
  // The scratch folder, which holds the service's temporary folder.
  const std::string& folder() const { return launch_.scratch; }
  const std::string& working_folder() const { return launch_.directory; }
  Child& first_start() { return first_; }
  std::unique_ptr<Child> another_start() const { return std::make_unique<Child>(launch_); }

 private:
  const ServiceSpec& service_;
  Launch launch_;
  Child first_;
};

}  // namespace misfire
