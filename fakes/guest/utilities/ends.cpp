// head and tail.
#include <algorithm>

#include "fakes/guest/utilities/input.hpp"

namespace misfire::guest::utilities {
namespace {

constexpr InputErrors end_errors{"cannot open {0} for reading", "error reading {0}"};

struct Extent {
  bool lines = true;
  std::size_t count = 10;
  char sign = '\0';
};

Extent parse_extent(Call& call) {
  const auto option = call.last_of({"n", "c", "#"});
  if (option.empty()) return {};
  const auto given = *call.value(option);
  const bool has_sign = is_among(given[0], "+-");
  const auto count = parse_size(given.substr(has_sign ? 1 : 0));
  if (!count)
    call.fail("invalid number of {}: {}", option == "c" ? "bytes" : "lines", quote(given));
  return {option != "c", static_cast<std::size_t>(*count), has_sign ? given[0] : '\0'};
}

// How many bytes at the front are within `extent`, which is reduced by them.
std::size_t take_front(std::string_view bytes, Extent& extent) {
  std::size_t size = 0;
  if (!extent.lines) extent.count -= size = std::min(extent.count, bytes.size());
  for (; extent.lines && extent.count > 0; --extent.count) {
    size = bytes.find('\n', size) + 1;
    if (size == 0) return bytes.size();
  }
  return size;
}

// Where the last `extent` of `bytes` starts.
std::size_t start_of_back(std::string_view bytes, const Extent& extent) {
  if (!extent.lines) return bytes.size() - std::min(extent.count, bytes.size());
  auto start = bytes.size();
  for (auto left = extent.count; left > 0 && start > 0; --left) {
    start = bytes.substr(0, start - 1).rfind('\n') + 1;
  }
  return start;
}

// Says which file the output comes from, when that changes.
class Titles {
 public:
  explicit Titles(Call& call) : call_(call) {
    const auto choice = call.last_of({"q", "v"});
    shown_ = choice.empty() ? call.operands.size() > 1 : choice == "v";
  }

  void show(const std::string& name, bool even_if_same = true) {
    if (!shown_ || (!even_if_same && last_ == name)) return;
    call_.print(
        fmt::format("{}==> {} <==\n", last_ ? "\n" : "", name == "-" ? "standard input" : name));
    last_ = name;
  }

 private:
  Call& call_;
  bool shown_;
  std::optional<std::string> last_;
};

Task<> print_head(Call& call, Input& input, Extent extent) {
  std::string bytes;
  if (extent.sign == '-') {
    bytes = co_await input.all();
    co_return call.print(bytes.substr(0, start_of_back(bytes, extent)));
  }
  // The next command may read on in the same file.
  const bool shared = extent.lines && input.name() == "-" && input.regular();
  for (bool more = true; more && extent.count > 0;) {
    if (shared) {
      const auto line = co_await call.process.read_line(input.file());
      bytes = *line;
      more = !bytes.empty();
    } else {
      const auto most = std::min<std::size_t>(extent.lines ? 8192 : extent.count, 65536);
      more = co_await input.chunk(bytes, most);
    }
    call.print(std::string_view(bytes).substr(0, take_front(bytes, extent)));
  }
}

Task<> run_head(Call& call) {
  call.parse("n|lines= c|bytes= q|quiet|silent v|verbose #");
  const auto extent = parse_extent(call);
  const auto names = call.inputs();
  Titles titles(call);
  for (const auto& name : names) {
    Input input(call, name, end_errors);
    if (!input.is_open()) continue;
    titles.show(name);
    co_await print_head(call, input, extent);
  }
}

// Returns how many bytes it read.
Task<std::size_t> print_tail(Call& call, Input& input, Extent extent) {
  const bool from_start = extent.sign == '+';
  if (from_start && extent.count > 0) --extent.count;
  std::size_t total = 0;
  std::size_t trim_at = 65536;
  std::string kept;
  std::string bytes;
  while (co_await input.chunk(bytes)) {
    total += bytes.size();
    if (from_start) {
      call.print(std::string_view(bytes).substr(take_front(bytes, extent)));
      continue;
    }
    kept += bytes;
    if (kept.size() < trim_at) continue;
    kept.erase(0, start_of_back(kept, extent));
    call.check_size(kept.size());
    trim_at = 2 * kept.size() + 65536;
  }
  call.print(std::string_view(kept).substr(start_of_back(kept, extent)));
  co_return total;
}

struct Followed {
  std::string name;
  File file;  // Null while there is no such file.
  std::size_t position = 0;
};

// For -F: goes over to the file that now has the name.
void follow_name(Call& call, Followed& followed) {
  const auto status = call.files.status(followed.name);
  const auto name = quote(followed.name);
  if (!status) {
    if (followed.file)
      call.warn("{} has become inaccessible: {}", name, error_text(status.error()));
    followed.file = nullptr;
  } else if (!followed.file || call.process.status(followed.file)->inode != status->inode) {
    const auto opened = call.process.open(followed.name, OpenMode::read);
    if (!opened) return;
    call.warn("{} has {};  following new file", name, followed.file ? "been replaced" : "appeared");
    followed.file = *opened;
    followed.position = 0;
  }
}

// Whether there was anything new.
Task<bool> print_growth(Call& call, Followed& followed, Titles& titles) {
  if (!followed.file) co_return false;
  const auto status = call.process.status(followed.file);
  if (status->type != FileType::regular) co_return false;
  if (status->size < followed.position) {
    call.warn("{}: file truncated", quote_if_needed(followed.name));
    call.process.seek(followed.file, followed.position = 0);
  }
  if (status->size == followed.position) co_return false;
  const auto bytes = co_await call.process.read(followed.file);
  followed.position += bytes->size();
  if (!bytes->empty()) titles.show(followed.name, false);
  call.print(*bytes);
  co_return !bytes->empty();
}

Task<> follow_files(Call& call, std::vector<Followed> files, Titles& titles) {
  const bool by_name = call.has("F") || call.value("follow") == "name";
  const auto pid = static_cast<int>(parse_integer(call.value("pid").value_or("0")).value_or(0));
  for (;;) {
    const bool last_look = pid > 0 && call.process.kill(pid, 0) == ESRCH;
    bool grew = false;
    for (auto& followed : files) {
      bool more = co_await print_growth(call, followed, titles);
      if (!more && by_name) {
        follow_name(call, followed);
        more = co_await print_growth(call, followed, titles);
      }
      grew = grew || more;
    }
    co_await call.flush();
    if (grew) continue;
    if (last_look) co_return;
    // The real tail ends when its reader does, even with nothing to write.
    if (call.process.has_lost_reader(call.process.descriptor(1))) {
      call.process.kill(call.process.pid(), SIGPIPE);
      call.stop(1);
    }
    co_await call.process.wait_for_change();
  }
}

Task<> run_tail(Call& call) {
  auto& words = call.operands;
  if (!words.empty() && words[0].starts_with('+') && is_number(words[0].substr(1))) {
    words[0].insert(0, "-n");
  }
  call.parse(
      "n|lines= c|bytes= q|quiet|silent v|verbose f follow=? F retry pid= s|sleep-interval= #");
  if (call.has("retry") && call.value("follow") != "name")
    call.not_modelled("option --retry alone");
  const auto extent = parse_extent(call);
  const auto names = call.inputs();
  Titles titles(call);
  std::vector<Followed> files;
  for (const auto& name : names) {
    Input input(call, name, end_errors);
    std::size_t size = 0;
    if (input.is_open()) {
      titles.show(name);
      size = co_await print_tail(call, input, extent);
    }
    if (input.failed() ? call.has("F") || call.has("retry") : name != "-" || input.regular()) {
      files.push_back({name, input.file(), size});
    }
  }
  if (call.last_of({"f", "follow", "F"}).empty()) co_return;
  if (files.empty() && call.status != 0) call.fail("no files remaining");
  if (!files.empty()) co_await follow_files(call, std::move(files), titles);
}

}  // namespace

Models ends_models() {
  return {{"head", run_head}, {"tail", run_tail}};
}

}  // namespace misfire::guest::utilities
