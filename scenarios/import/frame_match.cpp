#include "scenarios/import/frame_match.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "harness/base/strings.hpp"
#include "harness/history/frames.hpp"

namespace misfire {
namespace {

// Whether a function's class is printed depends on the runtime's version.
bool is_same_function(const PrintedFrame& one, const PrintedFrame& other) {
  const auto last_part = [](std::string_view name) { return name.substr(name.rfind('.') + 1); };
  return one.file == other.file && last_part(one.function) == last_part(other.function);
}

bool is_among(const PrintedFrame& frame, const PrintedFrames& frames) {
  return std::ranges::any_of(frames, std::bind_front(is_same_function, std::cref(frame)));
}

bool are_all_among(const PrintedFrames& some, const PrintedFrames& others) {
  return std::ranges::all_of(some, [&](const auto& frame) { return is_among(frame, others); });
}

// In production the user's own code may be installed, so this can tell only for the client's.
bool is_in_a_library(const PrintedFrame& frame) {
  static const RE2 installed(
      R"((?:site|dist)-packages|node_modules|[/\\]lib[/\\]python|/pkg/mod/)");
  return RE2::PartialMatch(frame.folder, installed) || frame.file.starts_with("<frozen");
}

bool is_an_entry_point(const PrintedFrame& frame) {
  return frame.function == "<module>" || frame.function == "Object.<anonymous>" ||
         contains(frame.file, "runpy") || (frame.function.empty() && frame.file.ends_with("js"));
}

// Another version of a library has other functions, but much the same files and folders.
bool is_in_a_library_of(const PrintedFrame& frame, const PrintedFrames& own) {
  const auto last_folder = [](const PrintedFrame& one) {
    return std::filesystem::path(one.folder).parent_path().filename();
  };
  return std::ranges::any_of(own, [&](const PrintedFrame& other) {
    return is_in_a_library(other) &&
           (other.file == frame.file ||
            (is_in_a_library(frame) && last_folder(other) == last_folder(frame)));
  });
}

// The innermost of the user's frames in each stack.
PrintedFrames sites_in(const PrintedFrames& own) {
  PrintedFrames sites;
  std::set<std::size_t> stacks;
  for (const auto& frame : own) {
    if (!is_in_a_library(frame) && stacks.insert(frame.stack).second) sites.push_back(frame);
  }
  return sites;
}

PrintedFrames without_libraries_of(const PrintedFrames& own, PrintedFrames frames) {
  std::erase_if(frames, [&](const auto& frame) { return is_in_a_library_of(frame, own); });
  return frames;
}

std::string function_and_file(const PrintedFrame& frame) {
  return frame.function.empty() ? frame.file : concat({frame.function, " (", frame.file, ")"});
}

}  // namespace

bool are_in_the_same_code(const PrintedFrames& saved, const PrintedFrames& own) {
  // The saved error may have lost frames, or have more around the client's.
  if (are_all_among(own, saved) || are_all_among(saved, own)) return true;
  const auto sites = sites_in(own);
  const auto is_saved = [&](const PrintedFrame& site) {
    return !is_an_entry_point(site) && is_among(site, saved);
  };
  if (std::ranges::any_of(sites, is_saved)) return true;
  const auto users = without_libraries_of(own, saved);
  return users.empty() || (std::ranges::all_of(users, is_an_entry_point) &&
                           std::ranges::all_of(sites, is_an_entry_point));
}

std::string how_frames_differ(const PrintedFrames& saved, const PrintedFrames& own) {
  const auto only_own = std::ranges::find_if(
      own, [&](const auto& frame) { return !is_in_a_library(frame) && !is_among(frame, saved); });
  const auto users = without_libraries_of(own, saved);
  const auto only_saved =
      std::ranges::find_if(users, [&](const auto& frame) { return !is_among(frame, own); });
  if (own.empty() || only_saved == users.end()) return "";
  if (only_own == own.end())
    return "only the saved error came through " + function_and_file(*only_saved);
  return concat({"it came through ", function_and_file(*only_own), ", and the saved error through ",
                 function_and_file(*only_saved)});
}

std::size_t frames_shared(const PrintedFrames& saved, const PrintedFrames& own) {
  std::size_t points = 0;
  for (const auto& frame : saved) {
    const auto has_its_code = [&](const PrintedFrame& other) {
      return is_same_function(frame, other) && !frame.code.empty() && frame.code == other.code;
    };
    points += (is_among(frame, own) ? 1 : 0) + (std::ranges::any_of(own, has_its_code) ? 1 : 0);
  }
  return points;
}

bool have_the_same_line_numbers(const PrintedFrames& saved, const PrintedFrames& own) {
  return std::ranges::all_of(saved, [&](const PrintedFrame& frame) {
    const auto is_at_its_line = [&](const PrintedFrame& other) {
      return is_same_function(frame, other) && other.line == frame.line;
    };
    return !is_among(frame, own) || is_in_a_library_of(frame, own) ||
           std::ranges::any_of(own, is_at_its_line);
  });
}

PrintedFrames as_printed(const Stack& stack) {
  PrintedFrames frames;
  for (const auto& frame : users_frames(stack)) {
    frames.push_back({"", std::filesystem::path(frame.file).filename(), frame.function,
                      std::to_string(frame.line), frame.code});
  }
  return frames;
}

}  // namespace misfire
