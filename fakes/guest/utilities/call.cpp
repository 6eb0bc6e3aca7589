#include "fakes/guest/utilities/call.hpp"

#include <algorithm>

namespace misfire::guest::utilities {
namespace {

struct KnownOption {
  std::string name;
  bool takes_value = false;
  bool needs_value = false;
};

// `written` has its dashes.
KnownOption look_up_option(Call& call, std::string_view known, std::string_view written) {
  const bool is_long = written.starts_with("--");
  for (const auto entry : split(known, ' ')) {
    const auto names = split(entry.substr(0, entry.find('=')), '|');
    for (const auto name : names) {
      if (name != written.substr(is_long ? 2 : 1) || (name.size() > 1) != is_long) continue;
      return {std::string(names.front()), contains(entry, "="), entry.ends_with('=')};
    }
  }
  call.not_modelled(fmt::format("option {}", written));
}

}  // namespace

Call::Call(Process& process, Words words, int failure, CallingShell shell)
    : process(process),
      files(process.files()),
      shell(std::move(shell)),
      name(base_name(words.front())),
      operands(std::move(words)),
      failure(failure),
      held_(process.memory()) {
  operands.erase(operands.begin());
}

Task<int> Call::complete(Task<> work) {
  try {
    co_await work;
  } catch (const Stop&) {
    // The utility stopped early, but its output and error message are still to be written.
  }
  for (bool written = false; !written;) {
    try {
      co_await flush();
      written = true;
    } catch (const Stop&) {
      // The write failed, and the error message about that is still to be written.
    }
  }
  co_return status;
}

void Call::parse(std::string_view known, OptionOrder order) {
  const auto words = std::exchange(operands, {});
  auto next = words.begin();
  const auto add = [&](const KnownOption& option, std::optional<std::string> value,
                       std::string_view missing) {
    if (!value && option.needs_value) {
      if (next == words.end()) misused(missing);
      value = *next++;
    }
    options.push_back({option.name, value.value_or("")});
  };
  const auto add_operand = [&](const std::string& word) {
    operands.push_back(word);
    if (order == OptionOrder::with_operands) options.push_back({"", word});
  };
  while (next != words.end()) {
    const auto& word = *next++;
    if (word == "--") break;
    if (word.size() < 2 || word[0] != '-') {
      add_operand(word);
      if (order == OptionOrder::before_operands) break;
    } else if (word[1] == '-') {
      const auto written = word.substr(0, word.find('='));
      const auto option = look_up_option(*this, known, written);
      std::optional<std::string> value;
      if (written != word) value = word.substr(written.size() + 1);
      if (value && !option.takes_value) not_modelled("option " + word);
      add(option, value, fmt::format("option '{}' requires an argument", written));
    } else if (contains(known, "#") && is_number(word.substr(1))) {
      options.push_back({"#", word.substr(1)});
    } else {
      for (std::size_t at = 1; at < word.size(); ++at) {
        const auto option = look_up_option(*this, known, std::string{'-', word[at]});
        std::optional<std::string> value;
        if (option.takes_value && at + 1 < word.size()) value = word.substr(at + 1);
        add(option, value, fmt::format("option requires an argument -- '{}'", word[at]));
        if (option.takes_value) break;
      }
    }
  }
  std::for_each(next, words.end(), add_operand);
}

std::optional<std::string> Call::value(std::string_view option) const {
  process.count_work(options.size());
  const auto found = std::ranges::find(options.rbegin(), options.rend(), option, &Option::name);
  return found == options.rend() ? std::nullopt : std::optional(found->value);
}

Words Call::values(std::string_view option) const {
  Words found;
  for (const auto& given : options) {
    if (given.name == option) found.push_back(given.value);
  }
  return found;
}

std::string Call::last_of(std::initializer_list<std::string_view> rivals) const {
  std::string last;
  for (const auto& given : options) {
    if (is_one_of(given.name, rivals)) last = given.name;
  }
  return last;
}

void Call::need_operands(std::string_view what) {
  if (operands.empty()) misused(fmt::format("missing {}", what));
}

void Call::print_line(std::string_view line, char end) {
  print(line);
  print({&end, 1});
}

void Call::queue(int descriptor, std::string_view bytes) {
  if (bytes.empty()) return;
  check_size(queued_ += bytes.size());
  if (output_.empty() || output_.back().first != descriptor) output_.emplace_back(descriptor, "");
  output_.back().second += bytes;
}

Task<> Call::flush() {
  const auto output = std::exchange(output_, {});
  queued_ = 0;
  for (const auto& part : output) {
    const auto error = co_await process.write(process.descriptor(part.first), part.second);
    if (error != 0 && part.first == 1) fail("write error: {}", error_text(error));
  }
}

void Call::say(std::string_view message) {
  print_error(fmt::format("{}{}: {}\n", shell.prefix, name, message));
}

void Call::misused(std::string_view message) {
  say(message);
  print_error(fmt::format("Try '{} --help' for more information.\n", name));
  stop(failure);
}

void Call::stop(int code) {
  status = code;
  throw Stop{};
}

void Call::not_modelled(std::string_view what) {
  if (has_fallback) throw FallBack{};
  process.not_modelled(fmt::format("{}'s {}", name, printable(what)));
}

void Call::hold(std::size_t bytes) {
  if (bytes <= held_.bytes()) return;
  held_.set(bytes);
  process.step(0);
}

std::vector<std::string_view> Call::parts_of(std::string_view text, char separator) {
  // A list doubles as it grows.
  hold(2 * (text.size() + std::ranges::count(text, separator) * sizeof(std::string_view)));
  return split(text, separator);
}

void Call::check_size(std::size_t size) {
  if (size <= file_size_limit) return hold(size);
  process.over_limit(fmt::format("more than {} MiB held by {}", file_size_limit >> 20, name));
}

}  // namespace misfire::guest::utilities
