#include "fakes/kubernetes/schema.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

// A modelled field is NAME=NUMBER:TYPE, where [TYPE] is a list, {TYPE} a map, and a field with no
// name is embedded. A harmless one is NAME=NUMBER: it is stored, and has nothing here to act on.
// The numbers are those of generated.proto in k8s.io/api. docs/kubernetes.md repeats the lists.
struct Message {
  std::string_view name;
  std::string_view modelled;
  std::string_view harmless{};
};

constexpr Message messages[] = {
    {"Pod", "metadata=1:Metadata spec=2:PodSpec", "status=3 kind=0 apiVersion=0"},
    {"Job", "metadata=1:Metadata spec=2:JobSpec", "status=3 kind=0 apiVersion=0"},
    {"ConfigMap", "metadata=1:Metadata data=2:{text} binaryData=3:{bytes}",
     "immutable=4 kind=0 apiVersion=0"},
    {"Secret", "metadata=1:Metadata data=2:{bytes} type=3:text stringData=4:{text}",
     "immutable=5 kind=0 apiVersion=0"},
    {"DeleteOptions",
     "gracePeriodSeconds=1:number preconditions=2:Preconditions orphanDependents=3:flag "
     "propagationPolicy=4:text",
     "kind=0 apiVersion=0"},
    {"Preconditions", "uid=1:text resourceVersion=2:text"},
    {"Metadata",
     "name=1:text generateName=2:text namespace=3:text labels=11:{text} annotations=12:{text} "
     "ownerReferences=13:[Owner]",
     "selfLink=4 uid=5 generation=7 creationTimestamp=8 managedFields=17"},
    {"Owner", "kind=1:text name=3:text uid=4:text apiVersion=5:text controller=6:flag",
     "blockOwnerDeletion=7"},
    {"JobSpec",
     "parallelism=1:number completions=2:number activeDeadlineSeconds=3:number template=6:Template "
     "backoffLimit=7:number ttlSecondsAfterFinished=8:number completionMode=9:text"},
    {"Template", "metadata=1:Metadata spec=2:PodSpec"},
    {"PodSpec",
     "volumes=1:[Volume] containers=2:[Container] restartPolicy=3:text "
     "terminationGracePeriodSeconds=4:number activeDeadlineSeconds=5:number "
     "securityContext=14:PodSecurity hostname=16:text initContainers=20:[Container]",
     "dnsPolicy=6 nodeSelector=7 serviceAccountName=8 serviceAccount=9 nodeName=10 hostNetwork=11 "
     "hostIPC=13 imagePullSecrets=15 subdomain=17 affinity=18 schedulerName=19 "
     "automountServiceAccountToken=21 tolerations=22 hostAliases=23 priorityClassName=24 "
     "priority=25 dnsConfig=26 runtimeClassName=29 enableServiceLinks=30 preemptionPolicy=31 "
     "overhead=32 topologySpreadConstraints=33 os=36 hostUsers=37 resources=40"},
    {"PodSecurity", "runAsUser=2:number runAsGroup=6:number",
     "seLinuxOptions=1 runAsNonRoot=3 supplementalGroups=4 fsGroup=5 sysctls=7 "
     "fsGroupChangePolicy=9 seccompProfile=10 appArmorProfile=11"},
    {"Container",
     "name=1:text image=2:text command=3:[text] args=4:[text] workingDir=5:text ports=6:[Port] "
     "env=7:[Variable] volumeMounts=9:[Mount] livenessProbe=10:NetworkProbe "
     "readinessProbe=11:Probe terminationMessagePath=13:text securityContext=15:Security "
     "stdin=16:flag stdinOnce=17:flag tty=18:flag envFrom=19:[Variables] "
     "terminationMessagePolicy=20:text startupProbe=22:NetworkProbe",
     "resources=8 imagePullPolicy=14 resizePolicy=23"},
    {"Security", "runAsUser=4:number runAsGroup=8:number",
     "capabilities=1 privileged=2 seLinuxOptions=3 runAsNonRoot=5 readOnlyRootFilesystem=6 "
     "allowPrivilegeEscalation=7 procMount=9 seccompProfile=11 appArmorProfile=12"},
    {"Port", "name=1:text containerPort=3:number protocol=4:text", "hostPort=2 hostIP=5"},
    {"Probe", "=1:Check initialDelaySeconds=2:number periodSeconds=4:number",
     "timeoutSeconds=3 successThreshold=5 failureThreshold=6"},
    {"Check", "exec=1:Exec", "httpGet=2 tcpSocket=3 grpc=4"},
    {"Exec", "command=1:[text]"},
    {"NetworkProbe", "=1:NetworkCheck",
     "initialDelaySeconds=2 timeoutSeconds=3 periodSeconds=4 successThreshold=5 "
     "failureThreshold=6 terminationGracePeriodSeconds=7"},
    {"NetworkCheck", "", "httpGet=2 tcpSocket=3 grpc=4"},
    {"Variable", "name=1:text value=2:text valueFrom=3:ValueSource"},
    {"ValueSource", "fieldRef=1:FieldSource configMapKeyRef=3:KeySource secretKeyRef=4:KeySource"},
    {"FieldSource", "fieldPath=2:text", "apiVersion=1"},
    {"KeySource", "=1:Reference key=2:text optional=3:flag"},
    {"Variables", "prefix=1:text configMapRef=2:WholeSource secretRef=3:WholeSource"},
    {"WholeSource", "=1:Reference optional=2:flag"},
    {"Reference", "name=1:text"},
    {"Mount", "name=1:text readOnly=2:flag mountPath=3:text subPath=4:text"},
    {"Volume", "name=1:text =2:VolumeSource"},
    {"VolumeSource", "emptyDir=2:EmptyDir secret=6:SecretVolume configMap=19:ConfigMapVolume"},
    {"EmptyDir", "", "medium=1 sizeLimit=2"},
    {"ConfigMapVolume", "=1:Reference items=2:[Item] defaultMode=3:number optional=4:flag"},
    {"SecretVolume", "secretName=1:text items=2:[Item] defaultMode=3:number optional=4:flag"},
    {"Item", "key=1:text path=2:text mode=3:number"},
};

Field read_field(std::string_view text) {
  const auto equals = text.find('=');
  const auto parts = split(text.substr(equals + 1), ':');
  Field field{text.substr(0, equals), static_cast<std::uint64_t>(parse_integer(parts[0]).value())};
  if (parts.size() == 1) return field;
  field.type = parts[1];
  if (field.name.empty()) field.shape = Field::Shape::embedded;
  if (field.type.ends_with(']') || field.type.ends_with('}')) {
    field.shape = field.type.ends_with(']') ? Field::Shape::list : Field::Shape::map;
    field.type = field.type.substr(1, field.type.size() - 2);
  }
  return field;
}

const Field* field_named(std::string_view message, std::string_view name) {
  for (const auto& field : fields_of(message)) {
    if (field.shape != Field::Shape::embedded && field.name == name) return &field;
    if (field.shape != Field::Shape::embedded) continue;
    if (const auto* inner = field_named(field.type, name)) return inner;
  }
  return nullptr;
}

// To the server, these are the same as no field.
bool is_unset(const Json& value) {
  return value.empty() || value == false || value == 0 ||
         (value.is_string() && value.get_ref<const std::string&>().empty());
}

void demand_type(bool fits, const Json& value, const std::string& path) {
  if (!fits)
    throw HttpError(400, fmt::format("json: cannot unmarshal {} into {}", value.type_name(), path));
}

void check_value(Json& value, std::string_view type, const std::string& path) {
  if (type == "text" || type == "bytes") {
    if (value.is_null()) value = "";
    return demand_type(value.is_string(), value, path);
  }
  if (type == "number") return demand_type(value.is_number_integer(), value, path);
  if (type == "flag") return demand_type(value.is_boolean(), value, path);
  demand_type(value.is_object(), value, path);
  auto& members = value.get_ref<Json::object_t&>();
  std::erase_if(members, [](const auto& member) { return member.second.is_null(); });
  for (auto& [name, member] : members) {
    const auto* field = field_named(type, name);
    const auto place = fmt::format("{}.{}", path, name);
    if (field == nullptr && !is_unset(member)) throw NotModelled("the field " + printable(place));
    if (field == nullptr || field->type.empty()) continue;
    if (field->shape == Field::Shape::one) {
      check_value(member, field->type, place);
      continue;
    }
    demand_type(field->shape == Field::Shape::list ? member.is_array() : member.is_object(), member,
                place);
    for (auto& item : member) check_value(item, field->type, place);
  }
}

}  // namespace

const std::vector<Field>& fields_of(std::string_view message) {
  static const auto all = [] {
    std::map<std::string_view, std::vector<Field>> read;
    for (const auto& [name, modelled, harmless] : messages) {
      for (const auto list : {modelled, harmless}) {
        for (const auto text : split(list, ' ')) read[name].push_back(read_field(text));
      }
    }
    return read;
  }();
  return all.at(message);
}

void check_fields(Json& object, std::string_view message) {
  check_value(object, message, std::string(message));
}

}  // namespace misfire::vm::kubernetes
