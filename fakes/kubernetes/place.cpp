#include "fakes/kubernetes/place.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fakes/kubernetes/status.hpp"
#include "harness/base/strings.hpp"

namespace misfire::vm::kubernetes {
namespace {

struct FlawNames {
  std::string_view reason;
  std::string_view words;
  bool shows_value = true;
};

// In the order of `Flaw`.
constexpr FlawNames flaw_names[] = {
    {"FieldValueRequired", "Required value", false},
    {"FieldValueInvalid", "Invalid value"},
    {"FieldValueNotSupported", "Unsupported value"},
    {"FieldValueDuplicate", "Duplicate value"},
    {"FieldValueNotFound", "Not found"},
    {"FieldValueForbidden", "Forbidden", false},
    {"FieldValueTooLong", "Too long", false},
};

}  // namespace

Place Place::operator[](std::string_view field) const {
  return {at(*value_, field), concat({path_, path_.empty() ? "" : ".", field}), *causes_};
}

Place Place::entry(const std::string& key) const {
  return {member(*value_, key), concat({path_, "[", key, "]"}), *causes_};
}

std::vector<Place> Place::items() const {
  std::vector<Place> items;
  for (const auto& item : *value_)
    items.emplace_back(item, fmt::format("{}[{}]", path_, items.size()), *causes_);
  return items;
}

void Place::refuse(Flaw flaw, std::string_view why) const {
  constexpr std::size_t most_causes = 100;
  if (causes_->size() >= most_causes) return;
  const auto& names = flaw_names[static_cast<std::size_t>(flaw)];
  std::string message(names.words);
  if (names.shows_value && *this && value_->is_primitive()) message += ": " + to_wire(*value_);
  if (!why.empty()) message += concat({": ", why});
  causes_->push_back({{"reason", names.reason}, {"field", path_}, {"message", message}});
}

const Place& Place::demand(bool holds, std::string_view why) const {
  if (!holds) refuse(Flaw::invalid, why);
  return *this;
}

const Place& Place::required() const {
  if (!*this) refuse(Flaw::required);
  return *this;
}

const Place& Place::spelt_as(const Spelling& spelling) const {
  return demand(!*this || spelling.fits(text()), concat({"must be ", spelling.wanted}));
}

const Place& Place::one_of(std::string_view choices) const {
  if (*this && !is_among(text(), choices)) {
    refuse(Flaw::unsupported,
           concat({"supported values: \"", replace_all(choices, " ", R"(", ")"), "\""}));
  }
  return *this;
}

const Place& Place::between(std::int64_t least, std::int64_t most) const {
  return demand(!*this || (number() >= least && number() <= most),
                fmt::format("must be from {} to {}", least, most));
}

const Place& Place::not_negative() const {
  return demand(number() >= 0, "must not be negative");
}

const Place& Place::unique_among(std::set<std::string>& seen) const {
  if (*this && !seen.insert(text()).second) refuse(Flaw::duplicate);
  return *this;
}

int Place::count_of(std::string_view fields) const {
  return std::ranges::count_if(split(fields, ' '),
                               [&](std::string_view field) { return value_->contains(field); });
}

void Place::at_most_one_of(std::string_view fields) const {
  bool has_one = false;
  for (const auto field : split(fields, ' ')) {
    if (value_->contains(field) && std::exchange(has_one, true))
      (*this)[field].refuse(Flaw::forbidden, concat({"only one may be set of: ", fields}));
  }
}

void validate(const Key& key, const Json& object, const std::function<void(const Place&)>& check) {
  Json causes;
  check({object, "", causes});
  if (!causes.empty()) throw ApiError::invalid(key, causes);
}

void validate_options(std::string_view kind, const Json& options,
                      const std::function<void(const Place&)>& check) {
  const Kind options_kind{kind, "", "meta.k8s.io"};
  validate({&options_kind}, options, check);
}

}  // namespace misfire::vm::kubernetes
