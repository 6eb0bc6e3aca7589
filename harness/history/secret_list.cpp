#include "harness/history/secret_list.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "harness/base/base64.hpp"
#include "harness/base/strings.hpp"
#include "harness/history/credentials.hpp"
#include "harness/history/ledger.hpp"

namespace misfire {
namespace {

void note_value(std::string_view name, std::string_view value, SecretList& list) {
  if (!may_be_a_credential(value)) return;
  list.insert(concat({name, "=", value}));
  // Basic authentication sends USER:PASSWORD in base64.
  const auto pair = base64_decode(value);
  const auto colon = pair.find(':');
  if (colon != std::string::npos && base64_encode(pair) == value &&
      may_be_a_credential(pair.substr(colon + 1)))
    list.insert('=' + pair.substr(colon + 1));
}

void note_assignment(std::string_view text, SecretList& list) {
  if (const auto equals = text.find('='); equals != std::string_view::npos)
    note_setting(text.substr(0, equals), text.substr(equals + 1), list);
}

}  // namespace

void note_setting(std::string_view name, std::string_view value, SecretList& list) {
  note_text(value, list);
  const auto lower = lowercase(name);
  if (contains(lower, "webhook") && contains(value, "://")) {
    // Whoever knows the end of its path can post to it.
    if (const auto last = value.substr(value.rfind('/') + 1); last.size() >= 16)
      note_value("", last, list);
  } else if (lower == "cookie") {
    for (const auto cookie : split(value, ';')) {
      if (const auto kept = cookie.substr(cookie.find('=') + 1); !is_plain_word(kept))
        note_value("", trim(kept), list);
    }
  } else if (names_a_credential(name) ||
             // In running text, these two are too common to go by.
             ((name == "KEY" || name == "PASS") && mixes_letters_and_digits(value))) {
    note_value(name, without_scheme(trim(value)), list);
  }
}

void note_text(std::string_view text, SecretList& list) {
  // A search must not pay for all of a large output. What a report shows of the middle is still
  // searched for shapes.
  constexpr std::size_t at_each_end = 65536;
  if (text.size() > 2 * at_each_end) {
    note_text(text.substr(0, at_each_end), list);
    return note_text(text.substr(text.size() - at_each_end), list);
  }
  for (const auto span : credentials_in(text)) note_value("", span.in(text), list);
}

void note_arguments(const std::vector<std::string>& argv, SecretList& list) {
  // Some flags take a password only after the name of their program.
  note_text(fmt::format("'{}'", fmt::join(argv, "' '")), list);
  for (std::size_t i = 0; i < argv.size(); ++i) {
    note_text(argv[i], list);
    if (!argv[i].starts_with('-')) continue;
    note_assignment(argv[i], list);
    if (i + 1 == argv.size() || contains(argv[i], "=") || argv[i + 1].starts_with('-')) continue;
    note_setting(argv[i], argv[i + 1], list);
    note_text(concat({argv[i], " ", argv[i + 1]}), list);
  }
}

SecretList secrets_in_environment() {
  SecretList list;
  for (char** entry = environ; *entry != nullptr; ++entry) note_assignment(*entry, list);
  return list;
}

SecretList secrets_in(const Ledger& run) {
  SecretList list;
  SecretList from_fakes;
  for (const auto& setting : run.secrets) note_assignment(setting, list);
  for (const auto& call : run.calls) {
    for (const auto* text : {&call.query, &call.request_body, &call.command, &call.target})
      note_text(*text, list);
    const bool passes_data_on =
        (call.traits & (trait::real | trait::reads_data | trait::output)) != 0;
    // The start of a token that a fault cut is no value of its own.
    if (!call.damaged) note_text(call.body, passes_data_on ? list : from_fakes);
  }
  for (const auto& execution : run.executions) {
    for (const auto* text : {&execution.command, &execution.output, &execution.error_output})
      note_text(*text, list);
  }
  for (const auto& program : run.programs) note_text(program.command, list);
  for (const auto& change : run.file_changes) note_text(change.bytes, list);
  for (const auto& input : run.inputs) note_text(input.bytes, list);
  auto repeated = from_fakes;
  for (const auto& claim : run.claims) note_text(claim.text, repeated);
  note_text(run.output, repeated);
  note_text(run.error_output, repeated);
  // A word that a fake made up, as in {"auth": "public"}, opens nothing, even if the client prints
  // it.
  std::erase_if(repeated, [&](const std::string& entry) {
    return from_fakes.contains(entry) && is_plain_word(entry.substr(entry.find('=') + 1));
  });
  list.merge(repeated);
  return list;
}

}  // namespace misfire
