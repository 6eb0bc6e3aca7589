// find. It visits a folder's names in byte order.
#include <fnmatch.h>

#include <algorithm>

#include "fakes/guest/utilities/children.hpp"
#include "fakes/guest/utilities/dates.hpp"
#include "fakes/guest/utilities/paths.hpp"
#include "fakes/guest/utilities/pattern.hpp"

namespace misfire::guest::utilities {
namespace {

constexpr std::string_view type_letters = "fdlcp";  // In the order of FileType.

struct Found {
  std::string path;
  std::size_t start_size = 0;  // The length of the path that the search began at.
  std::size_t depth = 0;
  FileStatus status{};
  bool pruned = false;
};

using FindTest = std::function<bool(Found&)>;

struct FindNode {
  enum class Kind { test, negation, all, any, command, batch };

  Kind kind = Kind::test;
  FindTest test{};
  std::vector<FindNode> parts{};
  Words command{};  // For a batch, the paths gather at its end.
  std::size_t gathered = 0;
};

std::string find_field(Call& call, std::string_view& format, const Found& found) {
  const auto& status = found.status;
  const char kind = format.empty() ? '?' : std::exchange(format, format.substr(1)).front();
  if (kind == 'T' && !format.empty()) {
    const char part = std::exchange(format, format.substr(1)).front();
    const auto directive = part == '@'   ? "%s.%N0"
                           : part == '+' ? "%F+%T.%N0"
                           : part == 'S' ? "%S.%N0"
                           : part == 'T' ? "%T.%N0"
                                         : std::string{'%', part};
    return call.process.issue(format_date(call, status.modified, directive));
  }
  switch (kind) {
    case '%':
      return "%";
    case 'p':
      return found.path;
    case 'f':
      return base_name(found.path);
    case 'h':
      return folder_name(found.path);
    case 'P':
      return found.depth == 0 ? "" : found.path.substr(found.start_size);
    case 'l':
      return *call.files.read_link(found.path);
    case 's':
      return std::to_string(status.size);
    case 'd':
      return std::to_string(found.depth);
    case 'm':
      return fmt::format("{:o}", status.mode);
    case 'M':
      return mode_letters(status);
    case 'u':
      return user_name(status.uid);
    case 'g':
      return user_name(status.gid);
    case 'y':
      return {type_letters[static_cast<std::size_t>(status.type)]};
    default:
      call.not_modelled(fmt::format("conversion %{}", kind));
  }
}

// "+3", "-3" or "3", as a test of a number. What follows the digits stays in `text`.
std::function<bool(std::int64_t)> take_comparison(Call& call, std::string_view& text) {
  const auto sign = take_while(text, "+-");
  const auto limit = take_number(text, 10, 12);
  if (!limit || sign.size() > 1 || text.starts_with('.'))
    call.not_modelled(fmt::format("number {}", text));
  return [limit = *limit, more = sign == "+", less = sign == "-"](std::int64_t value) {
    return more ? value > limit : less ? value < limit : value == limit;
  };
}

FindTest size_test(Call& call, std::string_view text) {
  const auto compare = take_comparison(call, text);
  const auto unit = parse_size(fmt::format("1{}", text.empty() ? "b" : text));
  if (!unit) call.fail("invalid -size type `{}'", text);
  return [compare, unit = *unit](Found& found) {
    return compare((static_cast<std::int64_t>(found.status.size) + unit - 1) / unit);
  };
}

FindTest age_test(Call& call, std::string_view text, bool days) {
  const bool less = text.starts_with('-');
  const auto compare = take_comparison(call, text);
  // Days are rounded down, and minutes up.
  return [=, now = call.process.now()](Found& found) {
    const auto age = now - found.status.modified;
    if (days) return compare(std::chrono::floor<std::chrono::days>(age).count());
    const auto minutes = std::chrono::floor<std::chrono::minutes>(age).count();
    return compare(less ? minutes : minutes + 1);
  };
}

FindTest mode_test(Call& call, std::string_view text) {
  const bool all = take_prefix(text, "-");
  const bool any = take_prefix(text, "/");
  const auto bits = apply_mode(text, 0, false, 0);
  if (!bits) call.fail("invalid mode {}", quote(text));
  return [=, bits = *bits](Found& found) {
    const auto shared = found.status.mode & bits;
    return all ? shared == bits : any ? shared != 0 || bits == 0 : found.status.mode == bits;
  };
}

// The tests that take one word. Null if `name` is none.
FindTest test_with_value(Call& call, const std::string& name, const std::string& value) {
  if (is_one_of(name, {"-name", "-iname", "-path", "-ipath", "-wholename"})) {
    return [&call, value, whole = !is_one_of(name, {"-name", "-iname"}),
            fold = name[1] == 'i'](Found& found) {
      return matches_glob(call.process, value, whole ? found.path : base_name(found.path),
                          fold ? FNM_CASEFOLD : 0);
    };
  }
  if (name == "-regex") {
    // In Emacs's syntax, + and ? need no backslash.
    if (contains(value, "\\+") || contains(value, "\\?") || contains(value, "\\{")) {
      call.not_modelled("pattern " + value);
    }
    const Pattern pattern(call, replace_all(replace_all(value, "+", "\\+"), "?", "\\?"), 0);
    return [pattern](Found& found) {
      const auto match = pattern.find(found.path);
      return match && match->end() - match->begin() == found.path.size();
    };
  }
  if (name == "-type") {
    if (value.empty() || value.find_first_not_of("bcdpfls,") != std::string::npos) {
      call.fail("Unknown argument to -type: {}", value);
    }
    return [value](Found& found) {
      return is_among(type_letters[static_cast<std::size_t>(found.status.type)], value);
    };
  }
  if (name == "-size") return size_test(call, value);
  if (name == "-mtime" || name == "-mmin") return age_test(call, value, name == "-mtime");
  if (name == "-perm") return mode_test(call, value);
  if (name == "-newer" || name == "-newermt") {
    const auto status = call.files.status(value);
    if (name == "-newer" && !call.check(status.error(), "{}", quote(value))) call.stop(1);
    const auto time = name == "-newer" ? status->modified : parse_date(call, value);
    return [time](Found& found) { return found.status.modified > time; };
  }
  if (name == "-user" || name == "-group") {
    return [id = assume_user(value).uid, user = name == "-user"](Found& found) {
      return (user ? found.status.uid : found.status.gid) == id;
    };
  }
  if (name != "-printf") return nullptr;
  return [&call, format = unescape(value)](Found& found) {
    for (std::string_view rest = format; !rest.empty();) {
      const auto c = std::exchange(rest, rest.substr(1)).substr(0, 1);
      call.print(c == "%" ? find_field(call, rest, found) : std::string(c));
    }
    return true;
  };
}

class Find {
 public:
  explicit Find(Call& call) : call_(call), words_(call.operands) {
    if (words_.size() > 1000) call.process.over_limit("an expression of more than 1000 words");
    while (accept("-P")) continue;
    follow_ = accept("-L") ? Follow::yes : Follow::no;
    while (next_ < words_.size() && !words_[next_].starts_with('-') &&
           !is_one_of(words_[next_], {"!", "("})) {
      starts_.push_back(words_[next_++]);
    }
    if (starts_.empty()) starts_ = {"."};
    if (next_ < words_.size()) root_.parts.push_back(parse_any());
    if (next_ < words_.size()) call.fail("you have too many ')'");
    if (!acts_) root_.parts.push_back({Kind::test, plain_test("-print")});
  }

  Task<> run() {
    for (const auto& start : starts_) {
      Found found{start, join_path(start, "").size()};
      co_await visit(found);
    }
    co_await finish(root_);
  }

 private:
  using Kind = FindNode::Kind;

  bool sees(std::initializer_list<std::string_view> choices) const {
    return next_ < words_.size() && is_one_of(words_[next_], choices);
  }
  bool accept(std::string_view word) { return sees({word}) && ++next_ > 0; }
  const std::string& take_argument(const std::string& name) {
    if (next_ == words_.size()) call_.fail("missing argument to `{}'", name);
    return words_[next_++];
  }

  FindNode parse_any() {
    FindNode any{Kind::any};
    do {
      auto& all = any.parts.emplace_back(FindNode{Kind::all});
      do {
        all.parts.push_back(parse_term());
      } while (accept("-a") || accept("-and") ||
               (next_ < words_.size() && !sees({"-o", "-or", ")"})));
    } while (accept("-o") || accept("-or"));
    return any;
  }

  FindNode parse_term() {
    if (next_ == words_.size()) call_.fail("invalid expression");
    const auto& name = words_[next_++];
    if (name == "!" || name == "-not") return {Kind::negation, {}, {parse_term()}};
    if (name == "(") {
      auto inner = parse_any();
      if (!accept(")"))
        call_.fail(
            "invalid expression; I was expecting to find a ')' somewhere but did not see one.");
      return inner;
    }
    if (!name.starts_with('-')) call_.fail("paths must precede expression: `{}'", name);
    acts_ = acts_ || is_one_of(name, {"-print", "-print0", "-printf", "-delete", "-exec"});
    depth_first_ = depth_first_ || name == "-depth" || name == "-delete";
    if (name == "-exec") return parse_command();
    if (name == "-maxdepth" || name == "-mindepth") {
      const auto& value = take_argument(name);
      if (!is_number(value))
        call_.fail("Expected a positive decimal integer argument to {}, but got {}", name,
                   quote(value));
      (name == "-maxdepth" ? deepest_ : shallowest_) = parse_integer(value).value_or(INT64_MAX);
      return {Kind::all};
    }
    if (is_one_of(name, {"-true", "-depth", "-xdev", "-mount"})) return {Kind::all};
    if (name == "-false") return {Kind::any};
    auto test = plain_test(name);
    if (!test && next_ < words_.size()) test = test_with_value(call_, name, words_[next_++]);
    if (!test) call_.not_modelled("expression " + name);
    return {Kind::test, std::move(test)};
  }

  FindNode parse_command() {
    FindNode node{Kind::command};
    while (node.command.empty() || !accept(";")) {
      node.command.push_back(take_argument("-exec"));
      if (node.command.size() > 1 && node.command.back() == "{}" && accept("+")) {
        node.command.pop_back();
        node.kind = Kind::batch;
        break;
      }
    }
    return node;
  }

  FindTest plain_test(const std::string& name) {
    if (name == "-print" || name == "-print0") {
      return [this, end = name == "-print" ? '\n' : '\0'](Found& found) {
        call_.print_line(found.path, end);
        return true;
      };
    }
    if (name == "-prune") return [](Found& found) { return found.pruned = true; };
    if (name == "-quit") return [this](Found& /*found*/) { return quit_ = true; };
    if (name == "-empty") {
      return [this](Found& found) {
        if (found.status.type == FileType::folder) return call_.files.list(found.path)->empty();
        return found.status.type == FileType::regular && found.status.size == 0;
      };
    }
    if (is_one_of(name, {"-readable", "-writable", "-executable"})) {
      const auto access = name[1] == 'r'   ? Access::read
                          : name[1] == 'w' ? Access::write
                                           : Access::execute;
      return [this, access](Found& found) { return call_.files.access(found.path, access) == 0; };
    }
    if (name != "-delete") return nullptr;
    return [this](Found& found) {
      const auto& path = found.path;
      return path == "." ||
             call_.check(found.status.type == FileType::folder ? call_.files.remove_folder(path)
                                                               : call_.files.remove_file(path),
                         "cannot delete {}", quote(path));
    };
  }

  Task<bool> evaluate(FindNode& node, Found& found) {
    if (node.kind == Kind::test) co_return node.test(found);
    if (node.kind == Kind::batch) {
      node.command.push_back(found.path);
      ++node.gathered;
      co_return true;
    }
    if (node.kind == Kind::command) {
      auto command = node.command;
      for (auto& word : command) word = replace_all(word, "{}", found.path);
      const auto exit = co_await run_child(call_, std::move(command), "{0}");
      co_return exit.code == 0;
    }
    for (auto& part : node.parts) {
      const bool holds = co_await evaluate(part, found);
      if (node.kind == Kind::negation) co_return !holds;
      if (quit_ || holds == (node.kind == Kind::any)) co_return holds;
    }
    co_return node.kind == Kind::all;
  }

  Task<> finish(FindNode& node) {
    if (node.gathered > 0) {
      const auto exit = co_await run_child(call_, node.command, "{0}");
      if (exit.code != 0) call_.status = 1;
    }
    for (auto& part : node.parts) co_await finish(part);
  }

  Task<> visit(Found& found) {
    if (quit_) co_return;
    auto status = call_.files.status(found.path, follow_);
    if (status.error() == ENOENT) status = call_.files.status(found.path, Follow::no);
    if (!call_.check(status.error(), "{}", quote(found.path))) co_return;
    found.status = *status;
    const bool wanted = found.depth >= shallowest_;
    if (wanted && !depth_first_) co_await evaluate(root_, found);
    if (status->type == FileType::folder && found.depth < deepest_ && !found.pruned) {
      const auto names = names_in(call_, found.path, "");
      for (const auto& name : names) {
        Found inner{join_path(found.path, name), found.start_size, found.depth + 1};
        co_await visit(inner);
      }
    }
    if (wanted && depth_first_ && !quit_) co_await evaluate(root_, found);
    if (call_.should_flush()) co_await call_.flush();
  }

  Call& call_;
  const Words& words_;
  std::size_t next_ = 0;
  Words starts_;
  FindNode root_{Kind::all};
  Follow follow_;
  std::size_t shallowest_ = 0;
  std::size_t deepest_ = SIZE_MAX;
  bool depth_first_ = false;
  bool acts_ = false;  // If not, it prints.
  bool quit_ = false;
};

Task<> run_find(Call& call) {
  Find find(call);
  co_await find.run();
}

}  // namespace

Models find_models() {
  return {{"find", run_find}};
}

}  // namespace misfire::guest::utilities
