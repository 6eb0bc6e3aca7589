// cat, tac, tee, dd and cmp.
#include <algorithm>

#include "fakes/guest/utilities/input.hpp"

namespace misfire::guest::utilities {
namespace {

// What cat's options do to its output.
class CatFormat {
 public:
  explicit CatFormat(const Call& call)
      : numbers_(call.has("n") || call.has("b")),
        skip_blank_(call.has("b")),
        squeeze_(call.has("s")),
        ends_(!call.last_of({"A", "E", "e"}).empty()),
        tabs_(!call.last_of({"A", "T", "t"}).empty()),
        controls_(!call.last_of({"A", "v", "e", "t"}).empty()) {}

  std::string apply(std::string_view bytes) {
    std::string out;
    for (const char c : bytes) {
      const bool starts_line = newlines_ > 0;
      newlines_ = c == '\n' ? newlines_ + 1 : 0;
      if (squeeze_ && newlines_ > 2) continue;
      if (numbers_ && starts_line && !(skip_blank_ && c == '\n')) {
        out += fmt::format("{:6}\t", ++line_);
      }
      if (c == '\n' && ends_) out += '$';
      if (c == '\n' || !(c == '\t' ? tabs_ : controls_)) {
        out += c;
        continue;
      }
      if ((c & 0x80) != 0) out += "M-";
      const auto low = static_cast<char>(c & 0x7f);
      const bool control = low < ' ' || low == 0x7f;
      out += control ? std::string{'^', static_cast<char>(low ^ 0x40)} : std::string{low};
    }
    return out;
  }

 private:
  bool numbers_, skip_blank_, squeeze_, ends_, tabs_, controls_;
  std::size_t newlines_ = 1;  // In a row, just before.
  std::size_t line_ = 0;
};

bool is_also_output(Call& call, const Input& input) {
  const auto source = input.regular();
  const auto output = call.process.descriptor(1);
  if (!source || source->size == 0 || !output) return false;
  const auto target = call.process.status(output);
  return target && target->type == FileType::regular && target->inode == source->inode;
}

Task<> run_cat(Call& call) {
  call.parse(
      "n|number b|number-nonblank s|squeeze-blank A|show-all E|show-ends T|show-tabs "
      "v|show-nonprinting e t u");
  CatFormat format(call);
  const auto names = call.inputs();
  std::string bytes;
  for (const auto& name : names) {
    Input input(call, name);
    if (is_also_output(call, input)) {
      call.report_error("{}: input file is output file", quote_if_needed(name));
      continue;
    }
    while (co_await input.chunk(bytes)) {
      if (!call.options.empty()) bytes = format.apply(bytes);
      call.print(bytes);
    }
  }
}

Task<> run_tac(Call& call) {
  call.parse("");
  const auto names = call.inputs();
  for (const auto& name : names) {
    Input input(call, name, {"failed to open {0} for reading", "{2}: read error"});
    const auto text = co_await input.all();
    for (std::string_view rest = text; !rest.empty();) {
      const auto start = rest.substr(0, rest.size() - 1).rfind('\n') + 1;
      call.print(rest.substr(start));
      rest = rest.substr(0, start);
    }
  }
}

Task<> run_tee(Call& call) {
  call.parse("a|append i|ignore-interrupts");
  if (call.has("i")) call.process.set_on_signal(SIGINT, OnSignal::ignore);
  std::vector<std::pair<std::string, File>> outputs{
      {"standard output", call.process.descriptor(1)}};
  for (const auto& name : call.operands) {
    const auto file = call.process.open(name, call.has("a") ? OpenMode::append : OpenMode::replace);
    if (call.check(file.error(), "{}", quote_if_needed(name))) outputs.emplace_back(name, *file);
  }
  Input input(call, "-");
  std::string bytes;
  while (co_await input.chunk(bytes)) {
    for (auto& output : outputs) {
      const auto error = co_await call.process.write(output.second, bytes);
      if (!call.check(error, "{}", quote_if_needed(output.first))) output.first.clear();
    }
    std::erase_if(outputs, [](const auto& output) { return output.first.empty(); });
    if (outputs.empty()) break;
  }
}

// Turns dd's operands into options. Each of conv, iflag and oflag becomes one such as "conv=sync".
void parse_dd_operands(Call& call) {
  call.parse("");
  for (const auto& word : call.operands) {
    const auto equals = word.find('=');
    if (equals == std::string::npos) call.misused("unrecognized operand " + quote(word));
    const auto key = word.substr(0, equals);
    const auto value = word.substr(equals + 1);
    if (is_one_of(key, {"if", "of", "bs", "count", "skip", "seek", "status"})) {
      call.options.push_back({key, value});
      continue;
    }
    for (const auto item : call.parts_of(value, ',')) {
      const auto flag = fmt::format("{}={}", key, item);
      if (!is_one_of(flag, {"conv=notrunc", "conv=fsync", "conv=fdatasync", "iflag=fullblock",
                            "iflag=skip_bytes", "iflag=count_bytes", "oflag=seek_bytes",
                            "oflag=append", "oflag=sync", "oflag=dsync", "oflag=direct"})) {
        call.not_modelled("operand " + flag);
      }
      call.options.push_back({flag, ""});
    }
  }
}

// In bytes, with `unit` bytes to each.
std::size_t dd_amount(Call& call, std::string_view key, std::size_t unit, std::size_t otherwise) {
  const auto given = call.value(key);
  if (!given) return otherwise;
  const auto number = parse_size(*given);
  std::size_t bytes = 0;
  if (!number || (key == "bs" && *number == 0) || __builtin_mul_overflow(*number, unit, &bytes)) {
    call.fail("invalid number: {}", quote(*given));
  }
  return bytes;
}

File open_dd_output(Call& call, std::size_t block) {
  auto file = call.process.descriptor(1);
  const auto offset = dd_amount(call, "seek", call.has("oflag=seek_bytes") ? 1 : block, 0);
  call.check_size(offset);
  if (const auto path = call.value("of")) {
    const auto opened =
        call.process.open(*path, call.has("oflag=append") ? OpenMode::append : OpenMode::update);
    if (!call.check(opened.error(), "failed to open {}", quote(*path))) call.stop(1);
    file = *opened;
    if (!call.has("conv=notrunc") && !path->starts_with("/dev/")) call.files.resize(*path, offset);
  }
  if (offset > 0 && (!file || call.process.seek(file, offset) != 0)) {
    call.not_modelled("seek in what is not a file");
  }
  return file;
}

Task<> run_dd(Call& call) {
  parse_dd_operands(call);
  const auto block = dd_amount(call, "bs", 1, 512);
  auto skip = dd_amount(call, "skip", call.has("iflag=skip_bytes") ? 1 : block, 0);
  const bool counts_bytes = call.has("iflag=count_bytes");
  auto left = dd_amount(call, "count", 1, SIZE_MAX);
  Input input(call, call.value("if").value_or("-"), {"failed to open {0}", "error reading {0}"});
  if (!input.is_open()) co_return;
  const auto output = open_dd_output(call, block);
  // Only a pipe or a terminal gives less than was asked for, before its end.
  const bool fills = call.has("iflag=fullblock") || input.regular() ||
                     is_one_of(input.name(), {"/dev/zero", "/dev/urandom", "/dev/random"});
  std::string bytes;
  for (bool more = true; more && skip > 0; skip -= bytes.size()) {
    more = co_await input.chunk(bytes, std::min<std::size_t>(skip, 65536));
  }
  std::size_t whole = 0, partial = 0, total = 0;
  for (bool more = true; more && left > 0;) {
    const auto wanted = counts_bytes ? std::min(block, left) : block;
    std::size_t got = 0;
    while (more && got < wanted && (fills || got == 0)) {
      more = co_await input.chunk(bytes, std::min<std::size_t>(wanted - got, 65536));
      const auto error = co_await call.process.write(output, bytes);
      more = call.check(error, "error writing {}",
                        quote(call.value("of").value_or("standard output"))) &&
             more;
      got += bytes.size();
    }
    if (got > 0) ++(got == block ? whole : partial);
    total += got;
    left -= counts_bytes ? got : 1;
  }
  if (call.value("status") == "none") co_return;
  const bool reblocked = !call.has("bs");
  call.print_error(fmt::format("{}+{} records in\n{}+{} records out\n", whole, partial,
                               reblocked ? total / block : whole,
                               reblocked ? std::min<std::size_t>(total % block, 1) : partial));
  if (call.value("status") == "noxfer") co_return;
  call.print_error(counted(total, "byte") + " copied, 0 s, Infinity B/s\n");
}

Task<> run_cmp(Call& call) {
  call.parse("s|silent|quiet");
  call.need_operands("operand after 'cmp'");
  if (call.operands.size() > 2) call.not_modelled("offsets");
  call.operands.resize(2, "-");
  const bool silent = call.has("s");
  Words texts;
  for (const auto& name : call.operands) {
    Input input(call, name, {silent ? "" : "{1}", "{1}"});
    auto text = co_await input.all();
    if (input.failed()) co_return;
    texts.push_back(std::move(text));
    call.hold(size_of(texts));
  }
  if (texts[0] == texts[1]) co_return;
  call.status = 1;
  if (silent) co_return;
  const auto differing = std::ranges::mismatch(texts[0], texts[1]).in1;
  const std::size_t same = differing - texts[0].begin();
  const auto lines = std::count(texts[0].begin(), differing, '\n');
  const auto& shorter = call.operands[texts[0].size() < texts[1].size() ? 0 : 1];
  if (same < std::min(texts[0].size(), texts[1].size())) {
    call.print(fmt::format("{} {} differ: char {}, line {}\n", call.operands[0], call.operands[1],
                           same + 1, lines + 1));
  } else if (same == 0) {
    call.warn("EOF on {} which is empty", shorter);
  } else if (texts[0][same - 1] == '\n') {
    call.warn("EOF on {} after byte {}, line {}", shorter, same, lines);
  } else {
    call.warn("EOF on {} after byte {}, in line {}", shorter, same, lines + 1);
  }
}

}  // namespace

Models streams_models() {
  return {
      {"cat", run_cat}, {"tac", run_tac}, {"tee", run_tee}, {"dd", run_dd}, {"cmp", run_cmp, 2}};
}

}  // namespace misfire::guest::utilities
