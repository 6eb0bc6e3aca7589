#include "fakes/kit/document.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/base/input_error.hpp"
#include "harness/base/json_limits.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"

namespace misfire {
namespace {

// Lets the handler below see how far the parser has read.
struct Cursor {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char* at;
  const char** reached;

  reference operator*() const { return *at; }
  Cursor& operator++() {
    *reached = ++at;
    return *this;
  }
  bool operator==(const Cursor& other) const { return at == other.at; }
};

// Walks the text once. It stops at the first thing that is wrong, or else at `wanted`.
class Scanner final : public nlohmann::json_sax<Tree> {
 public:
  Scanner(std::string_view text, std::optional<std::string> wanted)
      : text_(text), reached_(text.data()), wanted_(std::move(wanted)) {
    Tree::sax_parse(Cursor{text.begin(), &reached_}, Cursor{text.end(), &reached_}, this,
                    Tree::input_format_t::json, true, /*ignore_comments=*/true);
  }

  const std::string& problem() const { return problem_; }

  std::string place() const {
    const auto read = text_.substr(0, offset_);
    return fmt::format("{}:{}", std::ranges::count(read, '\n') + 1,
                       read.size() - (read.rfind('\n') + 1) + 1);
  }

  bool null() override { return value(); }
  bool boolean(bool) override { return value(); }
  bool number_integer(number_integer_t) override { return value(); }
  bool number_unsigned(number_unsigned_t) override { return value(); }
  bool number_float(number_float_t, const string_t&) override { return value(); }
  bool string(string_t&) override { return value(); }
  bool binary(binary_t&) override { return value(); }
  bool start_object(std::size_t) override { return open(false); }
  bool start_array(std::size_t) override { return open(true); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    auto& level = levels_.back();
    path_ = child_path(level.path, name);
    const auto length = name.size() + 2;
    if (!level.keys.insert(name).second)
      return stop(length, fmt::format("\"{}\" is given twice", printable(name)));
    if (!limiter_.key()) return stop(length, *limiter_.problem());
    return path_ != wanted_ || stop(length, {});
  }

  bool parse_error(std::size_t, const std::string& token, const Tree::exception& error) override {
    // What comes before the colon is the library's own code and position.
    const std::string_view what = error.what();
    std::string problem(what.substr(std::min(what.size(), what.find(": ") + 2)));
    if (contains(what, "unexpected '}'") || contains(what, "unexpected ']'")) {
      problem += " (JSON allows no comma after the last item)";
    } else if (contains(what, "UTF-8") ||
               (!token.empty() && static_cast<unsigned char>(token.back()) >= 0x80)) {
      problem += " (the file must be UTF-8, with straight quotes)";
    }
    return stop(1, printable(problem, 300));
  }

 private:
  struct Level {
    std::string path;
    bool list = false;
    std::size_t items = 0;
    std::set<std::string> keys{};
  };

  bool stop(std::size_t token_length, std::string problem) {
    const auto read = static_cast<std::size_t>(reached_ - text_.data());
    offset_ = read - std::min(read, token_length);
    problem_ = std::move(problem);
    return false;
  }

  bool value() {
    if (!limiter_.value()) return stop(1, *limiter_.problem());
    if (levels_.empty() || !levels_.back().list) return true;
    path_ = child_path(levels_.back().path, levels_.back().items++);
    return path_ != wanted_ || stop(1, {});
  }

  bool open(bool list) {
    if (!value()) return false;
    levels_.push_back({path_, list});
    return limiter_.open() || stop(1, *limiter_.problem());
  }

  bool close() {
    levels_.pop_back();
    limiter_.close();
    return true;
  }

  std::string_view text_;
  const char* reached_;
  std::optional<std::string> wanted_;
  std::vector<Level> levels_;
  std::string path_;
  JsonLimiter limiter_{document_depth_limit};
  std::size_t offset_ = 0;
  std::string problem_;
};

}  // namespace

Document::Document(std::string name, std::string text)
    : name_(std::move(name)), text_(std::move(text)) {
  const Scanner scanner(text_, std::nullopt);
  if (!scanner.problem().empty())
    throw InputError(fmt::format("{}:{}: {}", name_, scanner.place(), scanner.problem()));
  root_ = Tree::parse(text_, nullptr, true, /*ignore_comments=*/true);
}

void Document::fail(const std::string& path, std::string_view message) const {
  throw InputError(fmt::format("{}:{}: {}{}{}", name_, Scanner(text_, path).place(),
                               printable(path), path.empty() ? "" : ": ", message));
}

std::string child_path(const std::string& path, std::string_view key) {
  return fmt::format("{}{}{}", path, path.empty() ? "" : ".", key.substr(0, 200));
}

std::string child_path(const std::string& path, std::size_t index) {
  return fmt::format("{}[{}]", path, index);
}

const Tree& part(const Tree& object, const char* key) {
  static const Tree absent = Tree::object();
  return object.contains(key) ? object[key] : absent;
}

Duration read_duration(const Tree& object, const char* key, Duration fallback) {
  return parse_duration(object.value(key, "")).value_or(fallback);
}

}  // namespace misfire
