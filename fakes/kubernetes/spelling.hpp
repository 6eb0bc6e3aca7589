// How the API server wants names, labels and paths to be written.
#pragma once

#include <string_view>

namespace misfire::vm::kubernetes {

struct Spelling {
  bool (*fits)(std::string_view);
  std::string_view wanted;  // Follows "must be".
};

namespace spelling {

// As in RFC 1123: "web-1", and "web-1.example".
extern const Spelling dns_label;
extern const Spelling dns_subdomain;
// The start of a subdomain, which may end with a dash.
extern const Spelling name_prefix;
// "app" or "example.com/app". An annotation's key is the same, in any case.
extern const Spelling label_key;
extern const Spelling annotation_key;
extern const Spelling label_value;
// Of a ConfigMap's or a Secret's data. It becomes a file's name.
extern const Spelling data_key;
extern const Spelling variable_name;
extern const Spelling port_name;
extern const Spelling header_name;
extern const Spelling search_domain;
extern const Spelling kernel_setting;
extern const Spelling ip_address;
// A path that stays inside its volume.
extern const Spelling inner_path;

}  // namespace spelling

// Whether it has only lowercase letters, digits and the characters in `also`.
bool has_only(std::string_view text, std::string_view also);
// Whether a word is one of `choices`, which have spaces between them.
bool is_among(std::string_view word, std::string_view choices);

}  // namespace misfire::vm::kubernetes
