#include "fakes/kubernetes/admission.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "fakes/kubernetes/spelling.hpp"
#include "fakes/kubernetes/status.hpp"
#include "harness/base/base64.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

constexpr std::int64_t most_completions = 200;
constexpr std::size_t most_data = std::size_t{1} << 20;
constexpr std::size_t most_annotations = std::size_t{256} << 10;
// etcd's limit on one request.
constexpr std::size_t largest_object = std::size_t{1536} << 10;

std::optional<double> quantity_at(const Json& resources, const char* kind,
                                  const std::string& name) {
  const auto& amounts = at(resources, kind);
  if (!amounts.contains(name) || amounts[name].is_null()) return std::nullopt;
  const auto& amount = amounts[name];
  const auto value = amount.is_number()   ? amount.get<double>()
                     : amount.is_string() ? read_quantity(amount.get<std::string>())
                                          : std::nullopt;
  if (!value) throw HttpError(400, "quantities must be a number with a suffix such as m, M or Mi");
  return value;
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
    demand(is_dns_subdomain(key_.name) && key_.name.size() <= longest, "metadata.name",
           fmt::format("Invalid value: \"{}\": a lowercase RFC 1123 subdomain of at most {} "
                       "characters is required",
                       key_.name, longest));
  }

  void check_metadata(const Json& object, const std::string& prefix) const {
    const auto path = prefix + "metadata.";
    for (const auto& label : at(object, "metadata.labels").items()) {
      demand_spelling(is_label_key(label.key()), label.key(), path + "labels", "a qualified name");
      const auto value = label.value().get<std::string>();
      demand(is_label_value(value), path + "labels",
             fmt::format("Invalid value: \"{}\": a valid label has at most 63 alphanumeric "
                         "characters, '-', '_' or '.'",
                         value));
    }
    std::size_t size = 0;
    for (const auto& annotation : at(object, "metadata.annotations").items()) {
      demand_spelling(is_label_key(lowercase(annotation.key())), annotation.key(),
                      path + "annotations", "a qualified name");
      size += annotation.key().size() + annotation.value().get_ref<const std::string&>().size();
    }
    demand_size(size, most_annotations, path + "annotations");
    for (const auto& owner : at(object, "metadata.ownerReferences")) {
      for (const std::string field : {"apiVersion", "kind", "name", "uid"})
        demand(!text_at(owner, field).empty(), concat({path, "ownerReferences.", field}),
               "Required value");
    }
  }

  void check_data(const Json& object) const {
    std::size_t size = 0;
    for (const std::string field : {"data", "binaryData"}) {
      const bool is_base64 = field != "data" || key_.kind == &secret_kind;
      for (const auto& entry : at(object, field).items()) {
        demand_spelling(is_data_key(entry.key()), entry.key(), field, "a valid config key");
        auto text = entry.value().get<std::string>();
        if (is_base64) std::erase_if(text, [](char byte) { return byte == '\n' || byte == '\r'; });
        const auto bytes = is_base64 ? base64_decode(text) : text;
        if (is_base64 && base64_encode(bytes).size() != text.size())
          throw HttpError(400, fmt::format("illegal base64 data in {}[{}]", field, entry.key()));
        size += bytes.size();
      }
    }
    demand_size(size, most_data, "data");
    if (text_at(object, "type") != "kubernetes.io/tls") return;
    for (const char* name : {"tls.crt", "tls.key"})
      demand(at(object, "data").contains(name), fmt::format("data[{}]", name), "Required value");
  }

  void admit_pod_spec(Json& spec, const std::string& path) const {
    demand(!at(spec, "containers").empty(), path + ".containers", "Required value");
    set_default(spec, "restartPolicy", "Always");
    set_default(spec, "terminationGracePeriodSeconds", 30);
    set_default(spec, "dnsPolicy", "ClusterFirst");
    demand_one_of(text_at(spec, "restartPolicy"), path + ".restartPolicy",
                  key_.kind == &job_kind ? "OnFailure Never" : "Always OnFailure Never");
    std::set<std::string> volumes;
    for (const auto& volume : at(spec, "volumes")) take_name(volume, path + ".volumes", volumes);
    if (const auto host = text_at(spec, "hostname"); !host.empty())
      demand_spelling(is_dns_label(host), host, path + ".hostname", "a lowercase RFC 1123 label");
    demand(number_at(spec, "activeDeadlineSeconds", 1) >= 1, path + ".activeDeadlineSeconds",
           "Invalid value: must be between 1 and 2147483647, inclusive");
    std::set<std::string> names;
    for (const char* list : {"containers", "initContainers"}) {
      for (std::size_t i = 0; i < at(spec, list).size(); ++i) {
        auto& container = spec[list][i];
        const auto place = fmt::format("{}.{}[{}]", path, list, i);
        take_name(container, place, names);
        admit_container(container, place, volumes);
      }
    }
  }

  void admit_job_spec(Json& spec) const {
    if (!spec.contains("parallelism")) set_default(spec, "completions", 1);
    set_default(spec, "parallelism", 1);
    set_default(spec, "backoffLimit", 6);
    set_default(spec, "completionMode", "NonIndexed");
    for (const std::string count : {"parallelism", "completions", "backoffLimit",
                                    "activeDeadlineSeconds", "ttlSecondsAfterFinished"}) {
      demand(number_at(spec, count) >= 0, "spec." + count,
             "Invalid value: must be greater than or equal to 0");
    }
    const auto mode = text_at(spec, "completionMode");
    demand_one_of(mode, "spec.completionMode", "NonIndexed Indexed");
    demand(mode != "Indexed" || spec.contains("completions"), "spec.completions",
           "Required value: when completion mode is Indexed");
    if (number_at(spec, "completions", number_at(spec, "parallelism")) > most_completions)
      throw NotModelled(fmt::format("a Job of more than {} pods", most_completions));
    check_metadata(spec["template"], "spec.template.");
    admit_pod_spec(spec["template"]["spec"], "spec.template.spec");
  }

 private:
  void demand(bool holds, const std::string& path, const std::string& why) const {
    if (!holds) throw ApiError::invalid(key_, path, why);
  }

  void demand_spelling(bool holds, std::string_view value, const std::string& path,
                       std::string_view wanted) const {
    demand(holds, path, fmt::format("Invalid value: \"{}\": {} is required", value, wanted));
  }

  void demand_size(std::size_t size, std::size_t most, const std::string& path) const {
    demand(size <= most, path, fmt::format("Too long: may not be more than {} bytes", most));
  }

  void take_name(const Json& item, const std::string& path, std::set<std::string>& names) const {
    const auto name = text_at(item, "name");
    demand_spelling(is_dns_label(name), name, path + ".name", "a lowercase RFC 1123 label");
    demand(names.insert(name).second, path + ".name", fmt::format("Duplicate value: \"{}\"", name));
  }

  void check_resources(const Json& resources, const std::string& path) const {
    for (const char* kind : {"requests", "limits"}) {
      if (!at(resources, kind).is_object()) continue;
      for (const auto& amount : at(resources, kind).items()) {
        const auto asked = quantity_at(resources, "requests", amount.key());
        const auto limit = quantity_at(resources, "limits", amount.key());
        demand(!asked || !limit || *asked <= *limit, path + ".resources.requests",
               fmt::format("Invalid value: must be less than or equal to {} limit", amount.key()));
      }
    }
  }

  void demand_one_of(const std::string& value, const std::string& path,
                     std::string_view choices) const {
    demand(std::ranges::count(split(choices, ' '), value) > 0, path,
           fmt::format(R"(Unsupported value: "{}": supported values: "{}")", value,
                       replace_all(choices, " ", R"(", ")")));
  }

  void admit_container(Json& container, const std::string& path,
                       const std::set<std::string>& volumes) const {
    const auto image = text_at(container, "image");
    demand(!image.empty(), path + ".image", "Required value");
    // Only a pod's own image is held to this, and not a template's.
    demand(key_.kind != &pod_kind || trim(image) == image, path + ".image",
           "Invalid value: must not have leading or trailing whitespace");
    if (const auto& policy = at(container, "imagePullPolicy"); policy.is_string() && policy != "")
      demand_one_of(policy.get<std::string>(), path + ".imagePullPolicy",
                    "Always IfNotPresent Never");
    for (const auto& port : at(container, "ports")) {
      const auto number = number_at(port, "containerPort");
      demand(number >= 1 && number <= 65535, path + ".ports.containerPort",
             "Invalid value: must be between 1 and 65535, inclusive");
    }
    check_resources(at(container, "resources"), path);
    set_default(container, "terminationMessagePath", "/dev/termination-log");
    for (const auto& mount : at(container, "volumeMounts")) {
      const auto name = text_at(mount, "name");
      demand(volumes.contains(name), path + ".volumeMounts",
             fmt::format("Not found: \"{}\"", name));
      demand(!text_at(mount, "mountPath").empty(), path + ".volumeMounts", "Required value");
    }
    for (const auto& variable : at(container, "env")) {
      const auto name = text_at(variable, "name");
      demand(!name.empty(), path + ".env", "Required value");
      demand_spelling(!contains(name, "="), name, path + ".env", "a name without '='");
    }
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
  const Admission admission(key);
  admission.check_metadata(object, "");
  if (key.kind == &secret_kind) admit_secret(object);
  admission.check_data(object);
}

void admit(const Key& key, Json& object) {
  const Admission admission(key);
  if (const auto& version = at(object, "apiVersion");
      version.is_string() && version != "" && version != key.kind->api_version()) {
    throw HttpError(400, fmt::format("the API version in the data ({}) does not match the expected "
                                     "API version ({})",
                                     version.get<std::string>(), key.kind->api_version()));
  }
  admission.check_name();
  readmit(key, object);
  object.erase("status");
  if (key.kind == &job_kind) admission.admit_job_spec(object["spec"]);
  if (key.kind == &pod_kind) admission.admit_pod_spec(object["spec"], "spec");
  // Data is stored without its base64.
  if (!object.contains("data") && !object.contains("binaryData") &&
      to_wire(object).size() > largest_object)
    throw HttpError(500, "etcdserver: request is too large");
}

}  // namespace misfire::vm::kubernetes
