#include "fakes/kubernetes/schema.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "fakes/kubernetes/object.hpp"
#include "fakes/kubernetes/quantity.hpp"
#include "fakes/kubernetes/spelling.hpp"
#include "harness/base/base64.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

// A field is NAME=NUMBER:TYPE, where [TYPE] is a list, {TYPE} a map and *TYPE a pointer. One with
// no name is embedded, and one with no type is stored unread. "number" has 32 bits and "long" 64, a
// "port" is a number or a name, and "off" is a flag that is modelled only while it is false.
// The numbers are those of generated.proto in k8s.io/api. docs/kubernetes.md repeats the lists.
struct Message {
  std::string_view name;
  std::string_view fields;
  std::string_view defaults = "{}";
};

constexpr std::string_view probe_defaults =
    R"({"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3})";

constexpr Message messages[] = {
    {"Pod", "kind=0:text apiVersion=0:text metadata=1:Metadata spec=2:PodSpec status=3",
     R"({"spec": {}})"},
    {"Job", "kind=0:text apiVersion=0:text metadata=1:Metadata spec=2:JobSpec status=3",
     R"({"spec": {}})"},
    {"ConfigMap",
     "kind=0:text apiVersion=0:text metadata=1:Metadata data=2:{text} binaryData=3:{bytes} "
     "immutable=4:*flag"},
    {"Secret",
     "kind=0:text apiVersion=0:text metadata=1:Metadata data=2:{bytes} type=3:text "
     "stringData=4:{text} immutable=5:*flag",
     R"({"type": "Opaque"})"},
    {"DeleteOptions",
     "gracePeriodSeconds=1:*long preconditions=2:Preconditions orphanDependents=3:*flag "
     "propagationPolicy=4:*text kind=0:text apiVersion=0:text"},
    {"Preconditions", "uid=1:*text resourceVersion=2:*text"},
    {"Metadata",
     "name=1:text generateName=2:text namespace=3:text selfLink=4:text uid=5:text "
     "resourceVersion=6:text generation=7:long creationTimestamp=8:time deletionTimestamp=9:time "
     "deletionGracePeriodSeconds=10:*long labels=11:{text} annotations=12:{text} "
     "ownerReferences=13:[Owner] finalizers=14:[text] managedFields=17"},
    {"Owner",
     "kind=1:text name=3:text uid=4:text apiVersion=5:text controller=6:*flag "
     "blockOwnerDeletion=7:*flag"},
    {"JobSpec",
     "parallelism=1:*number completions=2:*number activeDeadlineSeconds=3:*long "
     "selector=4:LabelSelector manualSelector=5:*off template=6:Template backoffLimit=7:*number "
     "ttlSecondsAfterFinished=8:*number completionMode=9:*text suspend=10:*off "
     "podReplacementPolicy=14:*text",
     R"({"backoffLimit": 6, "completionMode": "NonIndexed", "manualSelector": false,
         "podReplacementPolicy": "TerminatingOrFailed", "suspend": false, "template": {}})"},
    {"Template", "metadata=1:Metadata spec=2:PodSpec", R"({"spec": {}})"},
    {"PodSpec",
     "volumes=1:[Volume] containers=2:[Container] restartPolicy=3:text "
     "terminationGracePeriodSeconds=4:*long activeDeadlineSeconds=5:*long dnsPolicy=6:text "
     "nodeSelector=7:{text} serviceAccountName=8:text serviceAccount=9:text nodeName=10:text "
     "hostNetwork=11:flag hostIPC=13:flag securityContext=14:PodSecurity "
     "imagePullSecrets=15:[Reference] hostname=16:text subdomain=17:text affinity=18:Affinity "
     "schedulerName=19:text initContainers=20:[Container] automountServiceAccountToken=21:*flag "
     "tolerations=22:[Toleration] hostAliases=23:[Alias] priorityClassName=24:text "
     "priority=25:*number dnsConfig=26:Dns shareProcessNamespace=27:*off runtimeClassName=29:*text "
     "enableServiceLinks=30:*flag preemptionPolicy=31:*text overhead=32:{quantity} "
     "topologySpreadConstraints=33:[Spread] setHostnameAsFQDN=35:*off os=36:Reference "
     "hostUsers=37:*flag",
     R"({"restartPolicy": "Always", "terminationGracePeriodSeconds": 30, "securityContext": {},
         "dnsPolicy": "ClusterFirst", "schedulerName": "default-scheduler"})"},
    {"PodSecurity",
     "seLinuxOptions=1:SeLinux runAsUser=2:*long runAsNonRoot=3:*flag supplementalGroups=4:[long] "
     "fsGroup=5:*long runAsGroup=6:*long sysctls=7:[Setting] fsGroupChangePolicy=9:*text "
     "seccompProfile=10:Profile appArmorProfile=11:Profile"},
    {"Container",
     "name=1:text image=2:text command=3:[text] args=4:[text] workingDir=5:text ports=6:[Port] "
     "env=7:[Variable] resources=8:Resources volumeMounts=9:[Mount] livenessProbe=10:NetworkProbe "
     "readinessProbe=11:Probe terminationMessagePath=13:text imagePullPolicy=14:text "
     "securityContext=15:Security stdin=16:flag stdinOnce=17:flag tty=18:flag "
     "envFrom=19:[Variables] terminationMessagePolicy=20:text startupProbe=22:NetworkProbe",
     R"({"resources": {}, "terminationMessagePath": "/dev/termination-log",
         "terminationMessagePolicy": "File"})"},
    {"Resources", "limits=1:{quantity} requests=2:{quantity}"},
    {"Security",
     "capabilities=1:Capabilities privileged=2:*flag seLinuxOptions=3:SeLinux runAsUser=4:*long "
     "runAsNonRoot=5:*flag readOnlyRootFilesystem=6:*flag allowPrivilegeEscalation=7:*flag "
     "runAsGroup=8:*long procMount=9:*text seccompProfile=11:Profile appArmorProfile=12:Profile"},
    {"Capabilities", "add=1:[text] drop=2:[text]"},
    {"SeLinux", "user=1:text role=2:text type=3:text level=4:text"},
    {"Profile", "type=1:text localhostProfile=2:*text"},
    {"Port", "name=1:text hostPort=2:number containerPort=3:number protocol=4:text hostIP=5:text",
     R"({"protocol": "TCP"})"},
    {"Probe",
     "=1:Check initialDelaySeconds=2:number timeoutSeconds=3:number periodSeconds=4:number "
     "successThreshold=5:number failureThreshold=6:number",
     probe_defaults},
    {"Check", "exec=1:Exec httpGet=2:HttpCheck tcpSocket=3:TcpCheck grpc=4:GrpcCheck"},
    {"NetworkProbe",
     "=1:NetworkCheck initialDelaySeconds=2:number timeoutSeconds=3:number periodSeconds=4:number "
     "successThreshold=5:number failureThreshold=6:number terminationGracePeriodSeconds=7:*long",
     probe_defaults},
    {"NetworkCheck", "httpGet=2:HttpCheck tcpSocket=3:TcpCheck grpc=4:GrpcCheck"},
    {"Exec", "command=1:[text]"},
    {"HttpCheck", "path=1:text port=2:port host=3:text scheme=4:text httpHeaders=5:[Setting]",
     R"({"path": "/", "scheme": "HTTP"})"},
    {"TcpCheck", "port=1:port host=2:text"},
    {"GrpcCheck", "port=1:number service=2:*text", R"({"service": ""})"},
    {"Setting", "name=1:text value=2:*text", R"({"value": ""})"},
    {"Variable", "name=1:text value=2:text valueFrom=3:ValueSource"},
    {"ValueSource", "fieldRef=1:FieldSource configMapKeyRef=3:KeySource secretKeyRef=4:KeySource"},
    {"FieldSource", "apiVersion=1:text fieldPath=2:text", R"({"apiVersion": "v1"})"},
    {"KeySource", "=1:Reference key=2:text optional=3:*flag"},
    {"Variables", "prefix=1:text configMapRef=2:WholeSource secretRef=3:WholeSource"},
    {"WholeSource", "=1:Reference optional=2:*flag"},
    {"Reference", "name=1:text"},
    {"Mount", "name=1:text readOnly=2:flag mountPath=3:text subPath=4:text"},
    {"Volume", "name=1:text =2:VolumeSource"},
    {"VolumeSource", "emptyDir=2:EmptyDir secret=6:SecretVolume configMap=19:ConfigMapVolume"},
    {"EmptyDir", "medium=1:text sizeLimit=2:quantity"},
    {"ConfigMapVolume", "=1:Reference items=2:[Item] defaultMode=3:*number optional=4:*flag",
     R"({"defaultMode": 420})"},
    {"SecretVolume", "secretName=1:text items=2:[Item] defaultMode=3:*number optional=4:*flag",
     R"({"defaultMode": 420})"},
    {"Item", "key=1:text path=2:text mode=3:*number"},
    {"Alias", "ip=1:text hostnames=2:[text]"},
    {"Dns", "nameservers=1:[text] searches=2:[text] options=3:[DnsOption]"},
    {"DnsOption", "name=1:text value=2:*text"},
    {"Toleration",
     "key=1:text operator=2:text value=3:text effect=4:text tolerationSeconds=5:*long"},
    {"Affinity",
     "nodeAffinity=1:NodeAffinity podAffinity=2:PodAffinity podAntiAffinity=3:PodAffinity"},
    {"NodeAffinity",
     "requiredDuringSchedulingIgnoredDuringExecution=1:NodeTerms "
     "preferredDuringSchedulingIgnoredDuringExecution=2:[NodePreference]"},
    {"NodeTerms", "nodeSelectorTerms=1:[NodeTerm]"},
    {"NodePreference", "weight=1:number preference=2:NodeTerm"},
    {"NodeTerm", "matchExpressions=1:[Expression] matchFields=2:[Expression]"},
    {"PodAffinity",
     "requiredDuringSchedulingIgnoredDuringExecution=1:[PodTerm] "
     "preferredDuringSchedulingIgnoredDuringExecution=2:[PodPreference]"},
    {"PodPreference", "weight=1:number podAffinityTerm=2:PodTerm"},
    {"PodTerm",
     "labelSelector=1:LabelSelector namespaces=2:[text] topologyKey=3:text "
     "namespaceSelector=4:LabelSelector"},
    {"Spread",
     "maxSkew=1:number topologyKey=2:text whenUnsatisfiable=3:text labelSelector=4:LabelSelector "
     "minDomains=5:*number nodeAffinityPolicy=6:*text nodeTaintsPolicy=7:*text"},
    {"LabelSelector", "matchLabels=1:{text} matchExpressions=2:[Expression]"},
    {"Expression", "key=1:text operator=2:text values=3:[text]"},
};

struct Schema {
  std::vector<Field> fields;
  Json defaults;
};

Field read_field(std::string_view text) {
  const auto equals = text.find('=');
  const auto parts = split(text.substr(equals + 1), ':');
  Field field{text.substr(0, equals), static_cast<std::uint64_t>(parse_integer(parts[0]).value())};
  if (parts.size() == 1) return field;
  field.type = parts[1];
  field.keeps_zero = field.type.starts_with('*');
  if (field.keeps_zero) field.type.remove_prefix(1);
  if (field.name.empty()) field.shape = Field::Shape::embedded;
  if (field.type.ends_with(']') || field.type.ends_with('}')) {
    field.shape = field.type.ends_with(']') ? Field::Shape::list : Field::Shape::map;
    field.type = field.type.substr(1, field.type.size() - 2);
  }
  return field;
}

const Schema& schema_of(std::string_view message) {
  static const auto all = [] {
    std::map<std::string_view, Schema> read;
    for (const auto& [name, fields, defaults] : messages) {
      for (const auto text : split(fields, ' ')) read[name].fields.push_back(read_field(text));
      read[name].defaults = Json::parse(defaults);
    }
    return read;
  }();
  return all.at(message);
}

const Field* field_named(std::string_view message, std::string_view name) {
  for (const auto& field : fields_of(message)) {
    if (field.shape != Field::Shape::embedded && field.name == name) return &field;
    if (field.shape != Field::Shape::embedded) continue;
    if (const auto* inner = field_named(field.type, name)) return inner;
  }
  return nullptr;
}

bool is_zero(const Json& value) {
  return value.empty() || value == false || value == 0 ||
         (value.is_string() && value.get_ref<const std::string&>().empty());
}

void demand_type(bool fits, const Json& value, const std::string& path) {
  if (!fits)
    throw HttpError(400, fmt::format("json: cannot unmarshal {} into {}", value.type_name(), path));
}

bool is_integer_up_to(const Json& value, std::int64_t most) {
  if (value.is_number_unsigned()) return value.get<std::uint64_t>() <= std::uint64_t(most);
  return value.is_number_integer() && value >= -most - 1 && value <= most;
}

// Go skips line ends, insists on the padding, and writes back only the bytes that it read.
std::string rewritten_base64(std::string text, const std::string& path) {
  std::erase_if(text, [](char byte) { return byte == '\n' || byte == '\r'; });
  const auto digits = std::string_view(text).substr(0, text.find_last_not_of('=') + 1);
  if (text.size() % 4 != 0 || text.size() - digits.size() > 2 || !has_only(lowercase(digits), "+/"))
    throw HttpError(400, "illegal base64 data in " + path);
  return base64_encode(base64_decode(text));
}

void check_message(Json& object, std::string_view message, const std::string& path);

void check_value(Json& value, std::string_view type, const std::string& path) {
  if (type == "text" || type == "bytes") {
    if (value.is_null()) value = "";
    demand_type(value.is_string(), value, path);
    if (type == "bytes") value = rewritten_base64(value, path);
  } else if (type == "number" || type == "long") {
    demand_type(is_integer_up_to(value, type == "long" ? INT64_MAX : INT32_MAX), value, path);
  } else if (type == "flag" || type == "off") {
    demand_type(value.is_boolean(), value, path);
    if (type == "off" && value == true) throw NotModelled("the field " + path);
  } else if (type == "port") {
    check_value(value, value.is_string() ? "text" : "number", path);
  } else if (type == "time") {
    demand_type(value.is_string() && read_time(value), value, path);
  } else if (type == "quantity") {
    if (value.is_null()) value = 0;
    value = read_quantity(value.is_string() ? value.get<std::string>() : to_wire(value)).text;
  } else {
    if (value.is_null()) value = Json::object();
    check_message(value, type, path);
  }
}

// Returns whether the server keeps it.
bool check_member(Json& value, const Field* field, const std::string& path) {
  if (value.is_null()) return false;
  // An unknown number may be a pointer, whose zero means something.
  if (field == nullptr && (!is_zero(value) || value.is_number()))
    throw NotModelled("the field " + printable(path));
  if (field == nullptr || field->type.empty()) return field != nullptr;
  if (field->shape == Field::Shape::one) {
    check_value(value, field->type, path);
    return field->keeps_zero || value.is_object() || !is_zero(value);
  }
  demand_type(field->shape == Field::Shape::list ? value.is_array() : value.is_object(), value,
              path);
  for (auto& item : value) check_value(item, field->type, path);
  return !value.empty();
}

void check_message(Json& object, std::string_view message, const std::string& path) {
  demand_type(object.is_object(), object, path);
  auto kept = Json::object();
  const auto take = [&](const std::string& name, Json value) {
    if (check_member(value, field_named(message, name), concat({path, ".", name})))
      kept[name] = std::move(value);
  };
  for (auto& [name, value] : object.get_ref<Json::object_t&>()) take(name, std::move(value));
  for (const auto& fallback : schema_of(message).defaults.items()) {
    if (!kept.contains(fallback.key())) take(fallback.key(), fallback.value());
  }
  object = std::move(kept);
}

}  // namespace

const std::vector<Field>& fields_of(std::string_view message) {
  return schema_of(message).fields;
}

void check_fields(Json& object, std::string_view message) {
  check_message(object, message, std::string(message));
}

}  // namespace misfire::vm::kubernetes
