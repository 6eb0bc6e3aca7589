// The parts of the HTML page.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/findings/causes.hpp"

namespace misfire {

std::string_view page_style();
// Nothing if no fault was tried.
std::string coverage_grids(const Coverage& coverage);
// One line, for the list of causes.
std::string cause_in_brief(const RootCause& cause);
std::string cause_section(const RootCause& cause, std::string_view id);
// A sequence diagram of the timeline, and under it the transcript, if there is one, folded away.
std::string run_diagram(const std::vector<Event>& timeline, const std::vector<Event>& transcript);

// `summary` and `content` are markup.
std::string folded(std::string_view summary, std::string_view content);

}  // namespace misfire
