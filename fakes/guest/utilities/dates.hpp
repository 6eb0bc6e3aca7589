// Dates as `date` reads and writes them. A guest's time zone is UTC.
#pragma once

#include "fakes/guest/utilities/call.hpp"

namespace misfire::guest::utilities {

// "@SECONDS", or an ISO date and time, and then steps such as "2 hours ago". GNU's reads much
// more, so anything else is not modelled.
Time parse_date(Call& call, std::string_view text);
std::string format_date(Call& call, Time time, std::string_view format);
// "1.5", "2m". Nothing if it is malformed. "infinity" is `Duration::max()`.
std::optional<Duration> parse_interval(std::string text);

}  // namespace misfire::guest::utilities
