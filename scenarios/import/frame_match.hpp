// Whether two printed stacks show an error in the same code, however that code was started.
#pragma once

#include "harness/history/stack.hpp"
#include "scenarios/import/printed_error.hpp"

namespace misfire {

using PrintedFrames = std::vector<PrintedFrame>;

bool are_in_the_same_code(const PrintedFrames& saved, const PrintedFrames& own);
// "it is in refund (pay.py), and the saved error is in charge (pay.py)". Empty if the user's
// functions are the same in both.
std::string how_frames_differ(const PrintedFrames& saved, const PrintedFrames& own);
// A point for each saved frame that `own` has too, and another if its line of code is the same.
std::size_t frames_shared(const PrintedFrames& saved, const PrintedFrames& own);
bool have_the_same_line_numbers(const PrintedFrames& saved, const PrintedFrames& own);
// The user's frames of a request, as its runtime would print them.
PrintedFrames as_printed(const Stack& stack);

}  // namespace misfire
