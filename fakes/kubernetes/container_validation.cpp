// What the API server refuses in one container.
#include "fakes/kubernetes/quantity.hpp"
#include "fakes/kubernetes/validation.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

constexpr std::int64_t highest_port = 65535;

void check_ports(const Place& ports) {
  std::set<std::string> names;
  for (const auto& port : ports.items()) {
    port["name"].spelt_as(spelling::port_name).unique_among(names);
    port["containerPort"].required().between(1, highest_port);
    port["hostPort"].between(1, highest_port);
    port["protocol"].one_of("SCTP TCP UDP");
  }
}

void check_own_field(const Place& source) {
  const auto path = source["fieldPath"];
  path.demand(source["apiVersion"].text() == "v1", "only the fields of v1 are known");
  const auto text = path.required().text();
  const auto bracket = text.find("['");
  if (bracket != std::string::npos && text.ends_with("']")) {
    path.demand(is_among(text.substr(0, bracket), "metadata.labels metadata.annotations"),
                "only labels and annotations have keys");
    source.holding(text.substr(bracket + 2, text.size() - bracket - 4))
        .spelt_as(text.starts_with("metadata.labels") ? spelling::label_key
                                                      : spelling::annotation_key);
  } else if (is_among(text,
                      "metadata.labels metadata.annotations spec.restartPolicy "
                      "spec.schedulerName status.phase")) {
    // Fields that the server knows by name get another reason than those that it does not.
    path.refuse(Flaw::unsupported, "cannot be a variable");
  } else if (path) {
    path.demand(is_among(text,
                         "metadata.name metadata.namespace metadata.uid spec.nodeName spec.host "
                         "spec.serviceAccountName status.hostIP status.hostIPs status.podIP "
                         "status.podIPs"),
                "is no field that a variable can have");
  }
}

void check_variable(const Place& variable) {
  variable["name"].required().spelt_as(spelling::variable_name);
  const auto source = variable["valueFrom"];
  if (!source) return;
  if (source["fieldRef"]) check_own_field(source["fieldRef"]);
  for (const auto& entry : {source["configMapKeyRef"], source["secretKeyRef"]}) {
    if (!entry) continue;
    entry["name"].holding(entry["name"].text()).spelt_as(spelling::dns_subdomain);
    entry["key"].required().spelt_as(spelling::data_key);
  }
  source.demand(source.count_of("fieldRef configMapKeyRef secretKeyRef") == 1 && !variable["value"],
                "must have exactly one source, and no value beside it");
}

void check_variable_sets(const Place& sets) {
  for (const auto& set : sets.items()) {
    set["prefix"].spelt_as(spelling::variable_name);
    for (const auto& source : {set["configMapRef"], set["secretRef"]}) {
      if (source) source["name"].required().spelt_as(spelling::name_prefix);
    }
    sets.demand(set.count_of("configMapRef secretRef") == 1, "each must have exactly one source");
  }
}

bool is_device(std::string_view resource) {
  return contains(resource, "/") && !contains(resource, "kubernetes.io/");
}

std::int64_t amount_at(const Place& place) {
  return read_quantity(place.text()).thousandths;
}

void check_amounts(const Place& amounts) {
  for (const auto& entry : amounts.value().items()) {
    const auto& name = entry.key();
    if (name.starts_with("hugepages-")) throw NotModelled("huge pages");
    const auto amount = amounts.entry(name);
    amount.holding(name)
        .spelt_as(spelling::label_key)
        .demand(contains(name, "/") || is_among(name, "cpu memory ephemeral-storage"),
                "must be a standard resource, or have a prefix");
    amount.demand(amount_at(amount) >= 0, "must not be negative")
        .demand(!is_device(name) || amount_at(amount) % 1000 == 0, "must be a whole number");
  }
}

void check_resources(const Place& resources) {
  const auto limits = resources["limits"];
  const auto requests = resources["requests"];
  check_amounts(limits);
  check_amounts(requests);
  for (const auto& entry : requests.value().items()) {
    const auto& name = entry.key();
    const auto limit = limits.entry(name);
    if (!limit && is_device(name)) limits.refuse(Flaw::required, "for " + name);
    if (!limit) continue;
    const auto asked = amount_at(requests.entry(name));
    requests.demand(is_device(name) ? asked == amount_at(limit) : asked <= amount_at(limit),
                    concat({name, " does not fit its limit of ", limit.text()}));
  }
}

void check_mounts(const Place& mounts, const std::set<std::string>& volumes) {
  std::set<std::string> paths;
  for (const auto& mount : mounts.items()) {
    if (!volumes.contains(mount["name"].required().text())) mount["name"].refuse(Flaw::not_found);
    const auto path = mount["mountPath"];
    path.required().demand(paths.insert(path.text()).second, "must be unique");
    mounts["subPath"].holding(mount["subPath"].value()).spelt_as(spelling::inner_path);
  }
}

void check_probe(const Place& probe) {
  if (!probe) return;
  constexpr std::string_view ways = "exec httpGet tcpSocket grpc";
  if (probe.count_of(ways) == 0) probe.refuse(Flaw::required, concat({"one of: ", ways}));
  probe.at_most_one_of(ways);
  if (probe["exec"]) probe["exec.command"].required();
  for (const auto& target : {probe["httpGet"], probe["tcpSocket"], probe["grpc"]}) {
    const auto port = target["port"];
    if (port.value().is_string()) {
      port.spelt_as(spelling::port_name);
    } else if (target) {
      port.holding(port.number()).between(1, highest_port);
    }
  }
  probe["httpGet.scheme"].one_of("HTTP HTTPS");
  const auto headers = probe["httpGet.httpHeaders"];
  for (const auto& header : headers.items())
    headers.holding(header["name"].text()).spelt_as(spelling::header_name);
  probe["terminationGracePeriodSeconds"].between(1, INT64_MAX);
  for (const char* count : {"initialDelaySeconds", "timeoutSeconds", "periodSeconds",
                            "successThreshold", "failureThreshold"})
    probe[count].not_negative();
}

}  // namespace

void check_security(const Place& context) {
  for (const char* id : {"runAsUser", "runAsGroup", "fsGroup"}) context[id].between(0, INT32_MAX);
  for (const auto& id : context["supplementalGroups"].items()) id.between(0, INT32_MAX);
  context["fsGroupChangePolicy"].one_of("Always OnRootMismatch");
  for (const auto& profile : {context["seccompProfile"], context["appArmorProfile"]}) {
    if (!profile) continue;
    profile["type"].required().one_of("Localhost RuntimeDefault Unconfined");
    const auto file = profile["localhostProfile"];
    if (profile["type"].text() == "Localhost") {
      file.required();
    } else {
      file.demand(!file, "is only for the type Localhost");
    }
  }
  std::set<std::string> settings;
  for (const auto& setting : context["sysctls"].items())
    setting["name"].required().spelt_as(spelling::kernel_setting).unique_among(settings);
  if (context["procMount"].one_of("Default Unmasked").text() == "Unmasked")
    throw NotModelled("an unmasked /proc");
  const bool is_mighty = context["privileged"].value() == true ||
                         has_item(context["capabilities.add"].value(), "CAP_SYS_ADMIN");
  context.demand(!is_mighty || context["allowPrivilegeEscalation"].value() != false,
                 "a privileged container must allow escalation");
}

void check_container(const Place& container, const std::set<std::string>& volumes) {
  container["name"].required().spelt_as(spelling::dns_label);
  container["image"].required();
  container["imagePullPolicy"].one_of("Always IfNotPresent Never");
  container["terminationMessagePolicy"].one_of("File FallbackToLogsOnError");
  check_ports(container["ports"]);
  for (const auto& variable : container["env"].items()) check_variable(variable);
  check_variable_sets(container["envFrom"]);
  check_mounts(container["volumeMounts"], volumes);
  check_resources(container["resources"]);
  check_security(container["securityContext"]);
  check_probe(container["readinessProbe"]);
  for (const auto& probe : {container["livenessProbe"], container["startupProbe"]}) {
    check_probe(probe);
    probe["successThreshold"].between(1, 1);
  }
}

}  // namespace misfire::vm::kubernetes
