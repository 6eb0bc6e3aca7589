// date and sleep.
#include "fakes/guest/utilities/dates.hpp"

#include <array>
#include <ctime>

namespace misfire::guest::utilities {
namespace {

namespace chrono = std::chrono;

std::tm calendar_of(Time time) {
  const std::time_t whole = chrono::floor<chrono::seconds>(time).count();
  std::tm fields{};
  gmtime_r(&whole, &fields);
  return fields;
}

Duration take_fraction(std::string_view& text) {
  if (!take_prefix(text, ".")) return {};
  std::string digits(take_while(text, decimal_digits));
  digits.resize(9, '0');
  return chrono::duration_cast<Duration>(chrono::nanoseconds(*parse_integer(digits)));
}

// "2024-02-29", "2024-02-29 12:30", "2024-02-29T12:30:45.5+01:00". False if it is none.
bool take_iso_date(std::string_view& text, std::tm& fields, Duration& fraction) {
  auto rest = text;
  const auto field = [&](std::string_view before, std::size_t digits, int& value) {
    auto ahead = rest;
    const auto number = take_prefix(ahead, before) ? take_number(ahead, 10, digits) : std::nullopt;
    if (number) value = static_cast<int>(*number);
    if (number) rest = ahead;
    return number.has_value();
  };
  std::tm read{};
  if (!field("", 4, read.tm_year) || !field("-", 2, read.tm_mon) || !field("-", 2, read.tm_mday) ||
      !(chrono::year(read.tm_year) / read.tm_mon / read.tm_mday).ok()) {
    return false;
  }
  read.tm_year -= 1900;
  read.tm_mon -= 1;
  fraction = {};
  if (contains(rest.substr(0, 4), ":") &&
      (field("t", 2, read.tm_hour) || field(" ", 2, read.tm_hour))) {
    if (field(":", 2, read.tm_min) && field(":", 2, read.tm_sec)) fraction = take_fraction(rest);
    if (read.tm_hour > 23 || read.tm_min > 59 || read.tm_sec > 59) return false;
    // After a time, a signed number is a zone.
    take_while(rest, " ");
    int hours = 0;
    int minutes = 0;
    const int sign = rest.starts_with('-') ? 1 : -1;
    if (field("+", 2, hours) || field("-", 2, hours)) {
      if (!field(":", 2, minutes)) field("", 2, minutes);
    } else if (rest.starts_with('+') || rest.starts_with('-')) {
      return false;
    }
    read.tm_min += sign * (hours * 60 + minutes);
  }
  fields = read;
  text = rest;
  return true;
}

// "+ 2 days", "1 hour ago", "yesterday". False if it is none.
bool take_date_step(std::string_view& text, std::tm& fields) {
  const int sign = take_while(text, "+-") == "-" ? -1 : 1;
  take_while(text, " ");
  const auto number = take_number(text, 10, 7);
  auto count = sign * static_cast<int>(number.value_or(1));
  if (!number && !take_prefix(text, "next ") && take_prefix(text, "last ")) count = -1;
  take_while(text, " ");
  auto unit = take_while(text, "abcdefghijklmnopqrstuvwxyz");
  if (take_prefix(text, " ago")) count = -count;
  if (unit.ends_with('s')) unit.remove_suffix(1);
  if (is_one_of(unit, {"sec", "second"})) {
    fields.tm_sec += count;
  } else if (is_one_of(unit, {"min", "minute"})) {
    fields.tm_min += count;
  } else if (unit == "hour") {
    fields.tm_hour += count;
  } else if (is_one_of(unit, {"day", "tomorrow", "yesterday", "week"})) {
    fields.tm_mday += count * (unit == "week" ? 7 : unit == "yesterday" ? -1 : 1);
  } else if (unit == "month" || unit == "year") {
    (unit == "month" ? fields.tm_mon : fields.tm_year) += count;
  } else {
    return !number && is_one_of(unit, {"now", "today", "utc", "gmt", "z"});
  }
  return true;
}

std::string date_format(Call& call) {
  if (call.operands.size() > 1) call.misused("extra operand " + quote(call.operands[1]));
  if (!call.operands.empty()) {
    if (!call.operands[0].starts_with('+')) call.not_modelled("setting of the clock");
    return call.operands[0].substr(1);
  }
  if (call.has("R")) return "%a, %d %b %Y %T %z";
  const auto unit = call.has("I") ? call.value("I") : call.value("rfc-3339");
  if (!unit) return "%a %b %e %T %Z %Y";
  const std::string day = call.has("I") ? "%FT" : "%F ";
  const auto is = [&](std::string_view word) { return word.starts_with(*unit); };
  if (is("date")) return "%F";
  if (is("seconds")) return day + "%T%:z";
  if (is("ns")) return day + (call.has("I") ? "%T,%N%:z" : "%T.%N%:z");
  if (is("minutes") || is("hours")) return day + (is("hours") ? "%H%:z" : "%H:%M%:z");
  call.not_modelled("precision " + *unit);
}

void run_date(Call& call) {
  call.parse("u|utc|universal d|date= r|reference= I|iso-8601=? R|rfc-email|rfc-2822 rfc-3339=");
  const auto zone = call.process.environment().find("TZ");
  if (!call.has("u") && zone != call.process.environment().end() &&
      !is_one_of(zone->second, {"", "UTC", "UTC0", "Etc/UTC"})) {
    call.not_modelled("time zone " + zone->second);
  }
  const auto date = call.value("d");
  auto time = date ? parse_date(call, *date) : call.process.now();
  if (const auto path = call.value("r")) {
    const auto status = call.files.status(*path);
    if (!call.check(status.error(), "{}", quote_if_needed(*path))) return;
    time = status->modified;
  }
  auto text = format_date(call, time, date_format(call));
  const bool fixed = date && (date->starts_with('@') || is_number(date->substr(0, 4)));
  call.print_line(fixed ? text : call.process.issue(std::move(text)));
}

Task<> run_sleep(Call& call) {
  call.parse("");
  call.need_operands();
  std::optional<Duration> total = Duration{};
  for (const auto& word : call.operands) {
    const auto length = parse_interval(word);
    if (!length) call.misused("invalid time interval " + quote(word));
    if (total && *length <= longest_duration - *total) {
      *total += *length;
    } else {
      total.reset();
    }
  }
  co_await call.process.sleep(total);
}

}  // namespace

Time parse_date(Call& call, std::string_view text) {
  const auto lower = lowercase(trim(text));
  std::string_view rest = lower;
  std::optional<std::int64_t> seconds;
  Duration fraction{};
  if (take_prefix(rest, "@")) {
    seconds = take_number(rest);
    fraction = take_fraction(rest);
  } else if (!rest.empty() && rest.size() < 200) {
    auto fields = calendar_of(call.process.now());
    fraction = call.process.now() % chrono::seconds(1);
    take_iso_date(rest, fields, fraction);
    bool understood = true;
    for (take_while(rest, " "); understood && !rest.empty(); take_while(rest, " ")) {
      understood = take_date_step(rest, fields);
    }
    if (understood) seconds = timegm(&fields);
  }
  // Nanoseconds overflow in 2262.
  if (!seconds || !rest.empty() || std::abs(*seconds) > 9'000'000'000) {
    call.not_modelled("date " + quote(text));
  }
  return chrono::seconds(*seconds) + fraction;
}

std::string format_date(Call& call, Time time, std::string_view format) {
  const PlainLocale plain;
  const auto fields = calendar_of(time);
  const auto whole = chrono::floor<chrono::seconds>(time);
  std::string out;
  while (!format.empty()) {
    const char c = format.front();
    format.remove_prefix(1);
    if (c != '%' || format.empty()) {
      out += c;
      continue;
    }
    const std::string flags(take_while(format, "-_0^"));
    const auto width = take_number(format, 10, 1);
    const bool colon = take_prefix(format, ":");
    const char kind = format.empty() ? '?' : format.front();
    format.remove_prefix(format.empty() ? 0 : 1);
    if (kind == 'N') {
      const auto digits = fmt::format("{:09}", chrono::nanoseconds(time - whole).count());
      out += digits.substr(0, width.value_or(9));
    } else if (width || (colon && kind != 'z') ||
               !is_among(kind, "%aAbBcCdDeFgGhHIjklmMnpPrRsStTuUVwWxXyYzZ")) {
      call.not_modelled(fmt::format("conversion %{}", kind));
    } else if (is_among(kind, "szZ")) {
      out += kind == 's'   ? std::to_string(whole.count())
             : kind == 'Z' ? "UTC"
             : colon       ? "+00:00"
                           : "+0000";
    } else {
      std::array<char, 64> text{};
      const auto directive = '%' + flags + kind;
      out.append(text.data(), std::strftime(text.data(), text.size(), directive.c_str(), &fields));
    }
  }
  return out;
}

std::optional<Duration> parse_interval(std::string text) {
  long double unit = 1;
  if (!text.empty() && is_among(text.back(), "smhd")) {
    unit = text.back() == 'd' ? 86400 : text.back() == 'h' ? 3600 : text.back() == 'm' ? 60 : 1;
    text.pop_back();
  }
  const auto count = parse_real(text);
  if (!count || *count < 0) return std::nullopt;
  const chrono::duration<long double> length(*count * unit);
  return length > longest_duration ? Duration::max() : chrono::round<Duration>(length);
}

Models dates_models() {
  return {{"date", run_date}, {"sleep", run_sleep}};
}

}  // namespace misfire::guest::utilities
