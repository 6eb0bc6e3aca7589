#include "fakes/kubernetes/admission.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "fakes/kubernetes/status.hpp"
#include "harness/base/base64.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

constexpr std::size_t longest_label = 63;
constexpr std::size_t longest_name = 253;
constexpr std::int64_t most_completions = 200;

// Letters and digits at both ends, and `also` between them.
bool is_spelt_with(std::string_view text, std::string_view also, std::size_t longest) {
  const std::string plain = "abcdefghijklmnopqrstuvwxyz0123456789";
  return !text.empty() && text.size() <= longest && contains(plain, text.substr(0, 1)) &&
         contains(plain, text.substr(text.size() - 1)) &&
         text.find_first_not_of(plain + std::string(also)) == std::string_view::npos;
}

void set_default(Json& object, const char* name, Json value) {
  if (!object.contains(name) || object[name] == "") object[name] = std::move(value);
}

class Admission {
 public:
  explicit Admission(const Key& key) : key_(key) {}

  void check_name() const {
    demand(!key_.name.empty(), "metadata.name", "Required value: name or generateName is required");
    // A Job's name becomes a label of its pods.
    const auto longest = key_.kind == &job_kind ? longest_label : longest_name;
    demand(is_spelt_with(key_.name, "-.", longest), "metadata.name",
           fmt::format("Invalid value: \"{}\": a lowercase RFC 1123 subdomain of at most {} "
                       "characters is required",
                       key_.name, longest));
  }

  void check_labels(const Json& object, const std::string& prefix) const {
    for (const auto& label : at(object, "metadata.labels")) {
      const auto value = label.get<std::string>();
      demand(value.empty() || is_spelt_with(lowercase(value), "-_.", longest_label),
             prefix + "metadata.labels",
             fmt::format("Invalid value: \"{}\": a valid label has at most 63 alphanumeric "
                         "characters, '-', '_' or '.'",
                         value));
    }
  }

  void admit_pod_spec(Json& spec, const std::string& path) const {
    demand(!at(spec, "containers").empty(), path + ".containers", "Required value");
    set_default(spec, "restartPolicy", "Always");
    set_default(spec, "terminationGracePeriodSeconds", 30);
    set_default(spec, "dnsPolicy", "ClusterFirst");
    demand_one_of(text_at(spec, "restartPolicy"), path + ".restartPolicy",
                  key_.kind == &job_kind ? "OnFailure Never" : "Always OnFailure Never");
    std::set<std::string> volumes;
    for (const auto& volume : at(spec, "volumes")) volumes.insert(text_at(volume, "name"));
    std::set<std::string> names;
    for (const char* list : {"containers", "initContainers"}) {
      for (std::size_t i = 0; i < at(spec, list).size(); ++i) {
        auto& container = spec[list][i];
        const auto place = fmt::format("{}.{}[{}]", path, list, i);
        const auto name = text_at(container, "name");
        demand(is_spelt_with(name, "-", longest_label), place + ".name",
               fmt::format("Invalid value: \"{}\": a lowercase RFC 1123 label is required", name));
        demand(names.insert(name).second, place + ".name",
               fmt::format("Duplicate value: \"{}\"", name));
        admit_container(container, place, volumes);
      }
    }
  }

  void admit_job_spec(Json& spec) const {
    if (!spec.contains("parallelism")) set_default(spec, "completions", 1);
    set_default(spec, "parallelism", 1);
    set_default(spec, "backoffLimit", 6);
    set_default(spec, "completionMode", "NonIndexed");
    for (const std::string count : {"parallelism", "completions", "backoffLimit"}) {
      demand(number_at(spec, count) >= 0, "spec." + count,
             "Invalid value: must be greater than or equal to 0");
    }
    const auto mode = text_at(spec, "completionMode");
    demand_one_of(mode, "spec.completionMode", "NonIndexed Indexed");
    demand(mode != "Indexed" || spec.contains("completions"), "spec.completions",
           "Required value: when completion mode is Indexed");
    if (number_at(spec, "completions", number_at(spec, "parallelism")) > most_completions)
      throw NotModelled(fmt::format("a Job of more than {} pods", most_completions));
    check_labels(spec["template"], "spec.template.");
    admit_pod_spec(spec["template"]["spec"], "spec.template.spec");
  }

 private:
  void demand(bool holds, const std::string& path, const std::string& why) const {
    if (!holds) throw ApiError::invalid(key_, path, why);
  }

  void demand_one_of(const std::string& value, const std::string& path,
                     std::string_view choices) const {
    demand(std::ranges::count(split(choices, ' '), value) > 0, path,
           fmt::format(R"(Unsupported value: "{}": supported values: "{}")", value,
                       replace_all(choices, " ", R"(", ")")));
  }

  void admit_container(Json& container, const std::string& path,
                       const std::set<std::string>& volumes) const {
    demand(!text_at(container, "image").empty(), path + ".image", "Required value");
    set_default(container, "terminationMessagePath", "/dev/termination-log");
    for (const auto& mount : at(container, "volumeMounts")) {
      const auto name = text_at(mount, "name");
      demand(volumes.contains(name), path + ".volumeMounts",
             fmt::format("Not found: \"{}\"", name));
      demand(!text_at(mount, "mountPath").empty(), path + ".volumeMounts", "Required value");
    }
    for (const auto& variable : at(container, "env"))
      demand(!text_at(variable, "name").empty(), path + ".env", "Required value");
  }

  const Key& key_;
};

void admit_secret(Json& secret) {
  set_default(secret, "type", "Opaque");
  for (const auto& item : at(secret, "stringData").items())
    secret["data"][item.key()] = base64_encode(item.value().get<std::string>());
  secret.erase("stringData");
}

}  // namespace

void readmit(const Key& key, Json& object) {
  Admission(key).check_labels(object, "");
  if (key.kind == &secret_kind) admit_secret(object);
}

void admit(const Key& key, Json& object) {
  const Admission admission(key);
  admission.check_name();
  readmit(key, object);
  object.erase("status");
  if (key.kind == &job_kind) admission.admit_job_spec(object["spec"]);
  if (key.kind == &pod_kind) admission.admit_pod_spec(object["spec"], "spec");
}

}  // namespace misfire::vm::kubernetes
