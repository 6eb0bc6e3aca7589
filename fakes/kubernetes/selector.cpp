#include "fakes/kubernetes/selector.hpp"

#include <algorithm>

#include "fakes/kubernetes/spelling.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

using Test = Requirement::Test;

// Reads such as "a=1,b notin (2,3),!c".
class LabelParser {
 public:
  explicit LabelParser(std::string_view text) : whole_(text), rest_(trim(text)) {}

  std::vector<Requirement> read_all() {
    std::vector<Requirement> all;
    while (!rest_.empty()) {
      demand(all.empty() || take(","));
      all.push_back(read_one());
    }
    return all;
  }

 private:
  void demand(bool holds) const {
    if (!holds) throw HttpError(400, "unable to parse requirement: " + printable(whole_));
  }

  bool take(std::string_view sign) {
    if (!rest_.starts_with(sign)) return false;
    rest_ = trim(rest_.substr(sign.size()));
    return true;
  }

  // It may be empty.
  std::string take_word() {
    const auto word = rest_.substr(0, rest_.find_first_of("=!(),<> \t\r\n"));
    take(word);
    return std::string(word);
  }

  // The server takes commas in pairs, and wants a word after a pair.
  std::vector<std::string> read_set() {
    std::vector<std::string> values{take_word()};
    int last_commas = 0;
    while (take(",")) last_commas = values.emplace_back(take_word()).empty() ? last_commas + 1 : 0;
    demand(last_commas == 0 || last_commas % 2 == 1);
    return values;
  }

  Requirement read_one() {
    const bool is_absent = take("!");
    Requirement one{take_word(), Test::exists, is_absent};
    demand(spelling::label_key.fits(one.name));
    if (is_absent || rest_.empty() || rest_.starts_with(',')) return one;
    one.test = take(">") ? Test::above : take("<") ? Test::below : Test::among;
    if (one.test != Test::among) {
      demand(parse_integer(one.values.emplace_back(take_word())).has_value());
    } else if (one.negated = take("!="); one.negated || take("==") || take("=")) {
      one.values.push_back(take_word());
    } else {
      const auto word = take_word();
      one.negated = word == "notin";
      demand((one.negated || word == "in") && take("("));
      one.values = read_set();
      demand(take(")"));
    }
    demand(std::ranges::all_of(one.values, spelling::label_value.fits));
    return one;
  }

  std::string_view whole_;
  std::string_view rest_;
};

std::string_view selectable_fields(const Kind& kind) {
  if (&kind == &secret_kind) return "type";
  if (&kind == &job_kind) return "status.successful";
  if (&kind == &pod_kind) {
    return "spec.nodeName spec.restartPolicy spec.schedulerName spec.serviceAccountName "
           "spec.hostNetwork status.phase status.podIP status.podIPs status.nominatedNodeName";
  }
  if (&kind != &event_kind) return "";
  return "involvedObject.kind involvedObject.namespace involvedObject.name involvedObject.uid "
         "involvedObject.apiVersion involvedObject.resourceVersion involvedObject.fieldPath reason "
         "reportingComponent source type";
}

std::string field_value(const Json& object, const std::string& field) {
  if (field == "status.successful") return std::to_string(number_at(object, "status.succeeded"));
  if (field == "spec.hostNetwork") return flag_at(object, field) ? "true" : "false";
  return text_at(object, field);
}

// Takes "name=value" from the front. Spaces count, and a backslash escapes.
Requirement take_field_requirement(std::string_view& text) {
  const auto refuse = [whole = text] {
    return HttpError(400, "invalid field selector: " + printable(whole));
  };
  const auto sign = text.find_first_of("=,");
  if (sign == std::string_view::npos || text[sign] != '=') throw refuse();
  const bool negated = text.substr(0, sign).ends_with('!');
  Requirement one{
      std::string(text.substr(0, sign - (negated ? 1 : 0))), Test::among, negated, {""}};
  text.remove_prefix(sign + (!negated && text.substr(sign).starts_with("==") ? 2 : 1));
  for (; !text.empty() && !text.starts_with(','); text.remove_prefix(1)) {
    if (text.starts_with('=')) throw refuse();
    if (text.starts_with('\\')) {
      text.remove_prefix(1);
      if (text.find_first_of("\\,=") != 0) throw refuse();
    }
    one.values[0] += text.front();
  }
  return one;
}

}  // namespace

bool Requirement::holds_for(const Json& value) const {
  if (value.is_null() || test == Test::exists) return value.is_null() == negated;
  const auto& text = value.get_ref<const std::string&>();
  if (test == Test::among) return (std::ranges::count(values, text) > 0) != negated;
  const auto number = parse_integer(text);
  const auto bound = parse_integer(values[0]);
  return number && (test == Test::above ? number > bound : number < bound);
}

Selector::Selector(Key scope, const Request& request)
    : scope_(std::move(scope)),
      labels_(LabelParser(request.parameter("labelSelector")).read_all()) {
  for (auto rest = request.parameter("fieldSelector"); !rest.empty();) {
    if (rest.starts_with(',')) {
      rest.remove_prefix(1);
      continue;
    }
    const auto& field = fields_.emplace_back(take_field_requirement(rest));
    if (!is_among(field.name, "metadata.name metadata.namespace") &&
        !is_among(field.name, selectable_fields(*scope_.kind)))
      throw HttpError(400, "field label not supported: " + printable(field.name));
    if (field.name == "metadata.name" && !field.negated) scope_.name = field.values[0];
    if (field.name == "metadata.namespace" && !field.negated && scope_.space.empty())
      scope_.space = field.values[0];
  }
}

bool Selector::matches(const Key& key, const Json& object) const {
  const auto label_fits = [&](const Requirement& wanted) {
    return wanted.holds_for(member(at(object, "metadata.labels"), wanted.name));
  };
  const auto field_fits = [&](const Requirement& wanted) {
    return wanted.holds_for(field_value(object, wanted.name));
  };
  return scope_.covers(key) && std::ranges::all_of(labels_, label_fits) &&
         std::ranges::all_of(fields_, field_fits);
}

}  // namespace misfire::vm::kubernetes
