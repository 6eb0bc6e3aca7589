#include "harness/history/credentials.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>

#include "harness/base/strings.hpp"

namespace misfire {
namespace {

using WordList = std::initializer_list<std::string_view>;

bool is_upper(char letter) {
  return letter >= 'A' && letter <= 'Z';
}
bool is_lower(char letter) {
  return letter >= 'a' && letter <= 'z';
}
bool is_numeral(char letter) {
  return letter >= '0' && letter <= '9';
}
bool is_in_a_name(char letter) {
  return is_letter_or_digit(letter) || letter == '_' || letter == '-' || letter == '.';
}
bool is_among(std::string_view word, WordList words) {
  return std::ranges::find(words, word) != words.end();
}

// "X-Api-Key", "API_KEY2" and "apiKey" all end in "api" and "key".
std::vector<std::string> words_in_name(std::string_view name) {
  std::vector<std::string> words;
  for (std::size_t begin = 0, at = 0; at <= name.size(); ++at) {
    const bool is_letter = at < name.size() && (is_upper(name[at]) || is_lower(name[at]));
    if (is_letter && !(at > begin && is_upper(name[at]) && is_lower(name[at - 1]))) continue;
    if (at > begin) words.push_back(lowercase(name.substr(begin, at - begin)));
    begin = is_letter ? at : at + 1;
  }
  return words;
}

// In data, most keys look something up. In a setting's name, most open something.
bool is_a_secret_key(std::string_view kind, bool is_a_setting) {
  if (!is_a_setting)
    return is_among(
        kind, {"api", "access", "private", "auth", "license", "signing", "encryption", "master",
               "account", "subscription", "app", "admin", "deploy", "secret"});
  return !is_among(kind, {"", "idempotency", "cache", "sort", "partition", "primary", "public",
                          "object", "routing", "project", "issue", "lock"});
}

bool looks_random(std::string_view value) {
  return value.size() >= 8 && (mixes_letters_and_digits(value) || contains(value, "-"));
}

bool is_a_well_known_token(std::string_view word) {
  if (word.starts_with("eyJ")) return word.size() >= 20 && std::ranges::count(word, '.') >= 2;
  const auto starts_it = [&](std::string_view prefix) { return word.starts_with(prefix); };
  if (word.size() < 16) return false;
  // Packages and settings start with the second kind too.
  return std::ranges::any_of(
             WordList{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "sk_live_",
                      "xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-", "AKIA", "AIza"},
             starts_it) ||
         (std::ranges::any_of(WordList{"sk-", "hf_", "npm_"}, starts_it) &&
          std::ranges::any_of(word.substr(3), [](char c) { return is_numeral(c) || is_upper(c); }));
}

// A one-letter flag says nothing of its value, unless the program is known.
struct PasswordFlag {
  std::string_view command;  // A program, or its subcommand.
  std::string_view flag;
  bool takes_next_word = true;  // Otherwise the value must be attached, as in -pVALUE.
};

constexpr auto password_flags = std::to_array<PasswordFlag>({
    {"login", "-p"},  // The clients of registries and clouds have this subcommand.
    {"sshpass", "-p"},
    {"mongo", "-p"},
    {"mongosh", "-p"},
    {"mongodump", "-p"},
    {"mongorestore", "-p"},
    {"redis-cli", "-a"},
    {"valkey-cli", "-a"},
    {"sqlcmd", "-P"},
    {"ldapsearch", "-w"},
    {"mysql", "-p", false},
    {"mysqladmin", "-p", false},
    {"mysqldump", "-p", false},
    {"mariadb", "-p", false},
    {"mariadb-admin", "-p", false},
    {"mariadb-dump", "-p", false},
});

class CredentialScanner {
 public:
  explicit CredentialScanner(std::string_view text) : text_(text) {}

  std::vector<TextSpan> scan() const {
    std::vector<TextSpan> found;
    TextSpan previous;
    for (std::size_t at = 0; at < text_.size();) {
      TextSpan word{at, at};
      while (is_in_a_name(letter_at(word.end))) ++word.end;
      // The n of an escaped newline is no part of the next word.
      const bool is_escape = text_[at] == '\\' && is_one_of(at + 1, "nrt");
      at = is_escape ? at + 2 : std::max(word.end, at + 1);
      if (word.begin == word.end) continue;
      if (const auto given = password_given_to(word)) found.push_back(*given);
      const auto span = credential_at(word, std::exchange(previous, word));
      if (!span || !may_be_a_credential(span->in(text_))) continue;
      found.push_back(*span);
      at = std::max(at, span->end);
    }
    return found;
  }

 private:
  using Found = std::optional<TextSpan>;

  char letter_at(std::size_t at) const { return at < text_.size() ? text_[at] : '\n'; }
  bool is_one_of(std::size_t at, std::string_view letters) const {
    return letters.find(letter_at(at)) != std::string_view::npos;
  }
  std::size_t next_of(std::string_view letters, std::size_t from) const {
    return std::min(text_.find_first_of(letters, from), text_.size());
  }
  // A quote may be escaped any number of times. Returns `at` if there is none.
  std::size_t past_quote(std::size_t at) const {
    const auto quote = text_.find_first_not_of('\\', at);
    return is_one_of(quote, "\"'") ? quote + 1 : at;
  }
  TextSpan bare_value(std::size_t at) const {
    return {at, next_of(" \t\r\n\"'`\\&;,|()[]{}<>", at)};
  }

  Found credential_at(TextSpan span, TextSpan previous) const {
    const auto word = span.in(text_);
    if (is_a_well_known_token(word))
      return TextSpan{span.begin, span.begin + word.find_last_not_of('.') + 1};
    if (!is_one_of(span.end, " :=\"'\\")) return {};
    if (word.ends_with("-----BEGIN")) return private_key(span.end);
    if (text_.substr(span.end).starts_with("://")) return password_in_url(span.end + 3);
    if (letter_at(span.end) == ' ' && is_among(word, {"Bearer", "Basic"})) {
      const auto value = bare_value(span.end + 1);
      return value.in(text_).size() >= 8 && !is_plain_word(value.in(text_)) ? value : Found{};
    }
    if (is_among(word, {"-u", "--user", "--proxy-user"})) return password_of_user(span.end + 1);
    // Lists of variables and headers read {"name": NAME, "value": VALUE}.
    return value_of(span, word == "value" ? previous.in(text_) : word);
  }

  // The words may be a shell's, or a list in JSON or in source text.
  Found password_given_to(TextSpan command) const {
    const auto* known =
        std::ranges::find(password_flags, command.in(text_), &PasswordFlag::command);
    if (known == password_flags.end() || !is_one_of(command.end, " \"'\\")) return {};
    constexpr std::size_t longest_command = 1000;
    const auto rest = text_.substr(command.end, longest_command);
    const auto words = rest.substr(0, rest.find_first_of(";|&]\n"));
    for (auto at = words.find(known->flag); at != std::string_view::npos;
         at = words.find(known->flag, at + 1)) {
      if (is_one_of(command.end + at - 1, " \"'"))
        return value_of_flag(*known, command.end + at + known->flag.size());
    }
    return {};
  }

  Found value_of_flag(const PasswordFlag& known, std::size_t at) const {
    if (const auto gap = past_quote(at); is_one_of(gap, " ,]")) {
      if (!known.takes_next_word) return {};
      at = std::min(text_.find_first_not_of(" ,", gap), text_.size());
    }
    const auto value = past_quote(at) == at ? bare_value(at) : quoted_value({at, past_quote(at)});
    if (!value || !may_be_a_credential(value->in(text_)) || letter_at(value->begin) == '-')
      return {};
    // A container may have such a program's name, and -p then maps its ports.
    const auto text = value->in(text_);
    const bool is_ports = known.flag == "-p" && contains(text, ":") &&
                          (text.starts_with('$') ||
                           text.find_first_not_of("0123456789:./-tcpud") == std::string_view::npos);
    return is_ports ? Found{} : value;
  }

  Found private_key(std::size_t at) const {
    constexpr std::string_view kind = "PRIVATE KEY-----";
    const auto found = text_.substr(at, 40).find(kind);
    if (found == std::string_view::npos) return {};
    const auto begin = text_.find_first_not_of("\r\n", at + found + kind.size());
    if (begin == std::string_view::npos) return {};
    return TextSpan{begin, std::min(text_.find("-----END", begin), text_.size())};
  }

  Found password_in_url(std::size_t at) const {
    const auto authority = TextSpan{at, next_of("/ \t\r\n\"", at)}.in(text_);
    const auto user = authority.substr(0, authority.rfind('@'));
    if (user.size() == authority.size()) return {};
    const auto colon = user.find(':');
    if (colon != std::string_view::npos) return TextSpan{at + colon + 1, at + user.size()};
    // A token may stand in for the user.
    return user.size() >= 16 && looks_random(user) ? TextSpan{at, at + user.size()} : Found{};
  }

  // The same flags take USER:GROUP elsewhere.
  Found password_of_user(std::size_t at) const {
    const auto pair = bare_value(past_quote(at));
    const auto colon = pair.in(text_).find(':');
    if (colon == std::string_view::npos) return {};
    const TextSpan password{pair.begin + colon + 1, pair.end};
    const bool repeats_user = pair.in(text_).starts_with(password.in(text_));
    return password.in(text_).size() >= 7 && !repeats_user ? password : Found{};
  }

  Found value_of(TextSpan span, std::string_view name) const {
    auto at = past_quote(span.end);
    const bool is_spaced = letter_at(at) == ' ' && letter_at(at + 1) == '=';
    if (is_spaced) ++at;
    const char separator = letter_at(at++);
    const bool is_flag = separator == ' ' && name.starts_with('-') && at == span.end + 1;
    if ((separator != '=' && separator != ':' && !is_flag) || !names_a_credential(name)) return {};
    if (is_spaced || separator != '=')
      at = std::min(text_.find_first_not_of(' ', at), text_.size());
    if (past_quote(at) != at) return quoted_value({at, past_quote(at)});
    const auto rest = text_.substr(at);
    const auto scheme = rest.size() - without_scheme(rest).size();
    const auto value = bare_value(at + scheme);
    // A client's source text has the same shapes: token=fetch(), {"token": token}, ${TOKEN:-x}.
    const bool is_in_braces = letter_at(span.begin - 1) == '{' && letter_at(value.end) == '}';
    if (is_one_of(at, "=-") || is_one_of(value.end, "([") || is_in_braces) return {};
    const bool may_be_code = is_spaced || separator == ':' || is_one_of(value.end, ",)");
    const bool is_a_line = separator == ':' && is_one_of(value.end, "\r\n") &&
                           contains(lowercase(name), "passw") && starts_a_line(span.begin);
    return !may_be_code || is_a_line || scheme > 0 || looks_random(value.in(text_)) ? value
                                                                                    : Found{};
  }

  bool starts_a_line(std::size_t at) const {
    return at == 0 || letter_at(text_.find_last_not_of(' ', at - 1)) == '\n';
  }

  Found quoted_value(TextSpan quote) const {
    // This quote closes a string, as in "token=" + token.
    if (is_one_of(quote.end, " +,);")) return {};
    auto end = quote.end;
    while (letter_at(end) != '\n' && !text_.substr(end).starts_with(quote.in(text_)))
      end = std::min(end + (text_[end] == '\\' ? 2 : 1), text_.size());
    return TextSpan{end - without_scheme(TextSpan{quote.end, end}.in(text_)).size(), end};
  }

  std::string_view text_;
};

}  // namespace

bool is_letter_or_digit(char letter) {
  return is_lower(letter) || is_upper(letter) || is_numeral(letter);
}

bool is_plain_word(std::string_view text) {
  if (std::ranges::all_of(text, is_numeral) || std::ranges::all_of(text, is_upper)) return true;
  return std::ranges::all_of(text.substr(is_upper(text[0]) ? 1 : 0), is_lower);
}

bool mixes_letters_and_digits(std::string_view text) {
  return std::ranges::any_of(text, is_numeral) &&
         (std::ranges::any_of(text, is_lower) || std::ranges::any_of(text, is_upper));
}

std::string_view without_scheme(std::string_view value) {
  const auto space = value.substr(0, 8).find(' ');
  const bool has_scheme =
      space != std::string_view::npos &&
      is_among(lowercase(value.substr(0, space)), {"bearer", "basic", "token", "apikey", "key"});
  return has_scheme ? value.substr(space + 1) : value;
}

bool names_a_credential(std::string_view name) {
  // What is left of a shortened name says nothing of the word after it.
  if (name.ends_with('.')) return false;
  const auto words = words_in_name(name);
  // These say something about a credential, and are none.
  if (words.empty() ||
      is_among(words.back(),
               {"file",    "path",   "dir",     "url",    "uri",     "endpoint", "host",  "id",
                "name",    "type",   "mode",    "count",  "limit",   "length",   "ttl",   "expiry",
                "timeout", "header", "stdin",   "ref",    "env",     "helper",   "store", "at",
                "in",      "user",   "enabled", "policy", "version", "provider", "region"}))
    return false;
  const bool is_a_setting = std::ranges::none_of(name, is_lower) || name.starts_with("x-");
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    const auto before = i == 0 ? std::string_view() : words[i - 1];
    const auto ends_it = [&](std::string_view ending) { return word.ends_with(ending); };
    const bool is_last = i + 1 == words.size();
    if (is_among(word, {"page", "next", "continuation", "idempotency", "no", "with", "ask"}))
      return false;
    // A variable's name may go on, as in TOKEN_PROD. A flag that does is about something else.
    if (!is_last && name.starts_with('-')) continue;
    if (std::ranges::any_of(WordList{"token", "secret", "password", "passwd", "passphrase",
                                     "apikey", "accesskey", "secretkey", "privatekey"},
                            ends_it) ||
        (word == "key" && is_a_secret_key(before, is_a_setting)) ||
        (is_last && is_among(word, {"auth", "authorization", "credential", "credentials", "creds",
                                    "cookie", "signature"})) ||
        (is_last && (i > 0 || name.starts_with("--")) &&
         is_among(word, {"pass", "pwd", "pw", "pat"})))
      return true;
  }
  return false;
}

bool may_be_a_credential(std::string_view value) {
  if (value.size() < 3 || value.find_first_not_of("*.") == std::string_view::npos) return false;
  const bool is_a_variable =
      value[0] == '$' &&
      (value[1] == '{' || value[1] == '(' || std::ranges::all_of(value.substr(1), [](char letter) {
         return is_letter_or_digit(letter) || letter == '_';
       }));
  const bool is_a_placeholder =
      (value.starts_with('{') && value.ends_with('}') && !contains(value, "\"")) ||
      (value.starts_with('<') && value.ends_with('>'));
  // A key in base64 may start with a slash too.
  const bool is_a_path = value.starts_with("./") || value.starts_with("~/") ||
                         (value[0] == '/' && (value.find_first_of("._-") != std::string::npos ||
                                              std::ranges::none_of(value, is_upper)));
  return !is_a_variable && !is_a_placeholder && !is_a_path &&
         !is_among(lowercase(value),
                   {"true",     "false",     "yes",      "off",     "none",     "null",
                    "nil",      "undefined", "auto",     "enabled", "disabled", "required",
                    "optional", "default",   "include",  "bearer",  "basic",    "token",
                    "secret",   "password",  "postgres", "misfire", "sandbox"});
}

std::vector<TextSpan> credentials_in(std::string_view text) {
  return CredentialScanner(text).scan();
}

}  // namespace misfire
