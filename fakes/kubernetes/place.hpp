// A place in an object that is being validated. What is wrong at each becomes a cause of one 422.
#pragma once

#include <functional>
#include <set>
#include <vector>

#include "fakes/kubernetes/kinds.hpp"
#include "fakes/kubernetes/object.hpp"
#include "fakes/kubernetes/spelling.hpp"

namespace misfire::vm::kubernetes {

enum class Flaw { required, invalid, unsupported, duplicate, not_found, forbidden, too_long };

class Place {
 public:
  Place(const Json& value, std::string path, Json& causes)
      : value_(&value), path_(std::move(path)), causes_(&causes) {}

  Place operator[](std::string_view field) const;
  Place entry(const std::string& key) const;
  std::vector<Place> items() const;
  // The same place, for a check of something that is reported there, such as a map's key.
  Place holding(const Json& value) const { return {value, path_, *causes_}; }

  explicit operator bool() const { return !value_->is_null(); }
  const Json& value() const { return *value_; }
  std::string text() const { return text_at(*value_, ""); }
  std::int64_t number() const { return number_at(*value_, ""); }

  // In the whole object, so far.
  std::size_t flaw_count() const { return causes_->size(); }
  void refuse(Flaw flaw, std::string_view why = {}) const;
  const Place& demand(bool holds, std::string_view why) const;
  const Place& required() const;

  // These accept a field that is not set.
  const Place& spelt_as(const Spelling& spelling) const;
  const Place& one_of(std::string_view choices) const;
  const Place& between(std::int64_t least, std::int64_t most) const;
  const Place& not_negative() const;
  const Place& unique_among(std::set<std::string>& seen) const;
  // How many of these fields are set.
  int count_of(std::string_view fields) const;
  // Forbids each of these fields that comes after one that is set.
  void at_most_one_of(std::string_view fields) const;

 private:
  const Json* value_;
  std::string path_;
  Json* causes_;
};

// Throws ApiError, which names `key`, if `check` refuses anything.
void validate(const Key& key, const Json& object, const std::function<void(const Place&)>& check);
// The same for a request's options, such as its "ListOptions".
void validate_options(std::string_view kind, const Json& options,
                      const std::function<void(const Place&)>& check);

}  // namespace misfire::vm::kubernetes
