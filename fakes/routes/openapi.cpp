// Turns the operations of an OpenAPI file into routes.
#include "fakes/routes/openapi.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "fakes/routes/openapi_operations.hpp"
#include "fakes/routes/spec.hpp"
#include "harness/base/strings.hpp"

namespace misfire::routes {
namespace {

using TakenNames = std::set<std::string, std::less<>>;

std::string fresh_name(std::string_view wanted, const char* prefix, TakenNames& taken) {
  std::string stem;
  bool gap = false;
  for (const char c : wanted.substr(0, 100)) {
    const bool fits = is_placeholder_name(std::string("a") + c);
    if (fits) stem += gap && !stem.empty() ? std::string("_") + c : std::string(1, c);
    gap = !fits;
  }
  if (!is_placeholder_name(stem)) stem = stem.empty() ? prefix : concat({prefix, "_", stem});
  auto name = stem;
  for (int number = 2; !taken.insert(name).second; ++number)
    name = fmt::format("{}_{}", stem, number);
  return name;
}

// So that `sandbox_id` and `sandboxID` are one name.
std::string letters_of(std::string_view name) {
  auto letters = lowercase(name);
  std::erase_if(letters, [](char c) { return c == '_' || c == '-'; });
  return letters;
}

struct DraftPath {
  std::string text;
  std::string shape;  // With `{}` for each parameter, and no slash at the end.
  std::vector<std::string> parameters;
};

// Besides `{name}`, files in use have `{name+}`, `{+name}`, `{name*}` and `{name:path}` for the
// rest of a path, and `{name=boxes/*}` for a part of one.
DraftPath draft_path(const OpenApiFile& file, const ApiOperation& operation, TakenNames taken) {
  taken.insert(reserved_names.begin(), reserved_names.end());
  taken.emplace("current");
  for (const auto& address : fake_addresses) taken.emplace(address.variable);
  DraftPath path;
  auto left = operation.base + operation.path;
  for (;;) {
    const auto open = left.find_first_of("{}");
    for (auto* text : {&path.text, &path.shape}) *text += left.substr(0, open);
    if (open == std::string::npos) break;
    const auto close = left.find_first_of("{}", open + 1);
    if (left[open] != '{' || close == std::string::npos || left[close] != '}')
      file.fail(fmt::format("the braces in the path {} do not pair", printable(operation.path)));
    const auto inside = left.substr(open + 1, close - open - 1);
    left.erase(0, close + 1);
    if (const auto equals = inside.find('='); equals != std::string::npos) {
      const auto name = inside.substr(0, std::min<std::size_t>(equals, 100));
      const auto part = replace_all(inside.substr(equals + 1), "**", '{' + name + "+}");
      left.insert(0, replace_all(part, "*", '{' + name + '}'));
      continue;
    }
    const bool rest = (inside.find_first_of("+*") != std::string::npos && !contains(inside, ":")) ||
                      inside.ends_with(":path");
    const auto name = fresh_name(inside.substr(0, inside.find(':')), "p", taken);
    path.text +=
        '{' + name + (rest && left.find_first_of("/{") == std::string::npos ? "...}" : "}");
    path.shape += "{}";
    path.parameters.push_back(name);
  }
  if (path.shape.ends_with('/')) path.shape.pop_back();
  return path;
}

// Sorting by this puts the more exact of two paths first.
std::string looseness(std::string_view path) {
  std::string ranks;
  for (const auto segment : split(path, '/')) {
    const bool whole = segment.starts_with('{') && segment.find('}') + 1 == segment.size();
    const int rank = contains(segment, "...}") ? 3 : contains(segment, "{") ? 1 : 0;
    ranks += static_cast<char>('0' + rank + (whole ? 1 : 0));
  }
  return ranks;
}

// What a POST to a collection makes, which the paths below it then name.
struct Kind {
  std::string name;
  std::size_t parameter = 0;  // Which of a path's parameters is the id.
  std::string field{};        // The field of a reply that holds the id.
  bool named_by_client = false;
  const char* id_format = nullptr;    // If it is not the usual one.
  std::vector<std::string> stored{};  // Fields that every request to create one has.
};

struct Draft {
  const ApiOperation* operation;
  DraftPath path;
};

std::string singular(std::string_view word) {
  if (word.ends_with("ies")) return concat({word.substr(0, word.size() - 3), "y"});
  const bool adds_es = word.ends_with("xes") || word.ends_with("sses") || word.ends_with("tches");
  const bool adds_s = word.ends_with('s') && !word.ends_with("ss") && !word.ends_with("us");
  return std::string(word.substr(0, word.size() - (adds_es ? 2 : adds_s ? 1 : 0)));
}

std::string field_called(const Tree& sample, const std::string& name) {
  for (const auto& field : members(sample)) {
    if (letters_of(field.first) == letters_of(name)) return field.first;
  }
  return {};
}

// Nothing unless it is plain how the client comes to know the id.
std::optional<Kind> kind_made_by(const Draft& create, const std::string& parameter) {
  const auto& operation = *create.operation;
  const auto& shape = create.path.shape;
  Kind kind{singular(shape.substr(shape.rfind('/') + 1)), create.path.parameters.size()};
  if (!is_placeholder_name(kind.name) || is_stream_type(operation.content_type)) return {};
  kind.stored = operation.required;
  const bool by_name = letters_of(parameter).ends_with("name");
  const std::string plain = by_name ? "name" : "id";
  for (const auto& name : {parameter, plain, kind.name + plain}) {
    kind.field = field_called(operation.request, name);
    kind.named_by_client =
        is_placeholder_name(kind.field) && std::ranges::count(operation.required, kind.field) > 0;
    if (kind.named_by_client) {
      return operation.request[kind.field].is_string() ? std::optional(kind) : std::nullopt;
    }
    kind.field = field_called(operation.reply, name);
    if (kind.field.empty()) continue;
    const auto& id = operation.reply[kind.field];
    if (by_name || !(id.is_string() || id.is_number_integer())) return {};
    const auto text = plain_text(id);
    if (text.size() == 36 && std::ranges::count(text, '-') == 4) kind.id_format = "uuid";
    if (id.is_number()) kind.id_format = "number";
    return kind;
  }
  kind.field = "id";
  const bool untyped = is_json_type(operation.content_type) && operation.reply.empty();
  return untyped && !by_name ? std::optional(kind) : std::nullopt;
}

class Drafter {
 public:
  explicit Drafter(const OpenApiFile& file) : file_(file), operations_(operations_in(file)) {
    drafts_.reserve(operations_.size());
    for (const auto& operation : operations_)
      drafts_.push_back({&operation, draft_path(file, operation, {})});
    std::ranges::stable_sort(drafts_, {},
                             [](const Draft& one) { return looseness(one.path.text); });
    find_kinds();
  }

  Tree routes() {
    auto all = Tree::array();
    for (const auto& draft : drafts_) all.push_back(route_for(draft));
    return all;
  }

 private:
  // The outermost, since a kind of resource cannot belong to another.
  const Kind* kind_above(const std::string& shape) const {
    for (auto at = shape.find("/{}"); at != std::string::npos; at = shape.find("/{}", at + 1)) {
      if (const auto kind = kinds_.find(shape.substr(0, at)); kind != kinds_.end())
        return &kind->second;
    }
    return nullptr;
  }

  void find_kinds() {
    std::map<std::string, const Draft*> by_request;
    for (const auto& draft : drafts_)
      by_request.emplace(draft.operation->method + draft.path.shape, &draft);
    TakenNames names;
    for (const auto& [request, draft] : by_request) {
      const auto& shape = draft->path.shape;
      if (draft->operation->method != "POST" || kind_above(shape) != nullptr) continue;
      auto one = by_request.find("DELETE" + shape + "/{}");
      if (one == by_request.end() && draft->operation->status != 200)
        one = by_request.find("GET" + shape + "/{}");
      if (one == by_request.end()) continue;
      auto kind = kind_made_by(*draft, one->second->path.parameters.back());
      if (!kind) continue;
      kind->name = fresh_name(kind->name, "resource", names);
      kinds_.emplace(shape, std::move(*kind));
    }
  }

  static void show_resource(const Kind& kind, Tree& sample) {
    if (sample.is_null() || (sample.is_object() && sample.empty())) sample[kind.field] = "";
    for (const auto& name : kind.stored) {
      // A request may name by its id what a reply describes in full.
      if (is_placeholder_name(name) && sample.contains(name) && sample[name].is_primitive())
        sample[name] = "{current." + name + '}';
    }
    if (const auto field = field_called(sample, kind.field); !field.empty()) sample[field] = "{id}";
  }

  static void add_listing(const Kind& kind, Tree& route, Tree& body) {
    std::vector<Tree*> lists;
    if (body.is_array() || body.is_null()) lists.push_back(&body);
    for (auto field = body.begin(); body.is_object() && field != body.end(); ++field) {
      if (field->is_array() && !field->empty() && field->front().contains(kind.field))
        lists.push_back(&*field);
    }
    if (lists.size() != 1) return;
    auto item = lists[0]->empty() ? Tree() : lists[0]->front();
    show_resource(kind, item);
    route["lists"] = kind.name;
    if (item.is_object()) route["item"] = std::move(item);
    *lists[0] = "{items}";
  }

  void add_resource(const Draft& draft, Tree& route, Tree& body) const {
    const auto& operation = *draft.operation;
    const bool json = is_json_type(operation.content_type);
    if (const auto* kind = kind_above(draft.path.shape)) {
      const auto& shape = draft.path.shape;
      const bool itself =
          shape.ends_with("/{}") && draft.path.parameters.size() == kind->parameter + 1;
      const bool deletes = itself && operation.method == "DELETE";
      const bool updates = itself && operation.method == "PATCH" && operation.request.is_object();
      route[deletes ? "deletes" : updates ? "updates" : "reads"] = kind->name;
      const auto& id = draft.path.parameters[kind->parameter];
      if (id != "id") route["id"] = '{' + id + '}';
      if (itself && json) show_resource(*kind, body);
      return;
    }
    const auto found = kinds_.find(draft.path.shape);
    if (found == kinds_.end()) return;
    const auto& kind = found->second;
    // Here `{id}` is the resource's, and not a part of the path.
    route["path"] = draft_path(file_, operation, {"id"}).text;
    if (operation.method == "GET" && json) add_listing(kind, route, body);
    if (operation.method != "POST") return;
    route["creates"] = kind.name;
    if (kind.named_by_client) route["id"] = "{body." + kind.field + '}';
    if (kind.id_format != nullptr) route["fresh_id"] = kind.id_format;
    if (json) show_resource(kind, body);
  }

  static void add_key(const ApiOperation& operation, Tree& route) {
    const auto is_key = [](const std::string& name) {
      return is_placeholder_name(name) && contains(letters_of(name), "idempoten");
    };
    if (operation.method == "GET" || operation.method == "HEAD") return;
    for (const auto& name : operation.query) {
      if (is_key(name)) route["idempotency_key"] = "{query." + name + '}';
    }
    for (const auto& [name, value] : members(operation.request)) {
      if (is_key(name)) route["idempotency_key"] = "{body." + name + '}';
    }
    for (const auto& name : operation.headers) {
      if (is_key(name)) route["idempotency_key"] = name;
    }
  }

  static Tree piece_of(const Tree& sample, bool events) {
    const auto& record = sample.is_array() && !sample.empty() ? sample.front() : sample;
    if (!record.is_string()) return record.is_null() ? Tree::object() : record;
    auto text = record.get<std::string>();
    if (events && !text.starts_with("data:") && !contains(text, "\ndata:")) text = "data: " + text;
    text.erase(text.find_last_not_of('\n') + 1);
    return text + (events ? "\n\n" : "\n");
  }

  static void add_reply(const ApiOperation& operation, const Tree& body, Tree& route) {
    const auto& type = operation.content_type;
    auto reply = Tree::object();
    if (operation.status != 200) reply["status"] = operation.status;
    const bool plain = type.size() < 200 && type.find_first_of("*{") == std::string::npos &&
                       std::ranges::all_of(type, [](char c) { return c >= ' ' && c <= '~'; });
    const bool events = contains(lowercase(type), "text/event-stream");
    if (events) reply["events"] = true;
    if (plain && !events && !type.empty() && type != "application/json" && type != "text/plain")
      reply["headers"]["Content-Type"] = type;
    if (is_stream_type(type)) {
      reply["pieces"] = Tree::array({piece_of(body, events)});
    } else if (is_json_type(type)) {
      reply["json"] = body.is_null() ? Tree::object() : body;
    } else if (!type.empty()) {
      reply["text"] = body.is_string() ? body : Tree("");
    }
    if (!reply.empty()) route[is_stream_type(type) ? "stream" : "reply"] = std::move(reply);
  }

  Tree route_for(const Draft& draft) {
    const auto& operation = *draft.operation;
    const auto wanted =
        operation.id.empty() ? lowercase(operation.method) + operation.path : operation.id;
    Tree route{{"name", fresh_name(wanted, "op", names_)},
               {"method", operation.method},
               {"path", draft.path.text}};
    auto body = as_pattern(operation.reply);
    add_resource(draft, route, body);
    add_key(operation, route);
    add_reply(operation, body, route);
    return route;
  }

  const OpenApiFile& file_;
  std::vector<ApiOperation> operations_;
  std::vector<Draft> drafts_;
  std::map<std::string, Kind> kinds_;  // By the shape of the collection's path.
  TakenNames names_;
};

}  // namespace
}  // namespace misfire::routes

namespace misfire {

Tree routes_from_openapi(const std::filesystem::path& file) {
  const routes::OpenApiFile document(file);
  // YAML lets through bytes that are not UTF-8, which JSON cannot hold.
  return Tree::parse(routes::json_text(routes::Drafter(document).routes()));
}

}  // namespace misfire
