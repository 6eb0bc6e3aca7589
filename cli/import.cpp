#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "cli/commands.hpp"
#include "harness/base/files.hpp"
#include "harness/base/input_error.hpp"
#include "harness/base/strings.hpp"
#include "harness/report/terminal.hpp"
#include "scenarios/format/secret_references.hpp"
#include "scenarios/import/drafts.hpp"
#include "scenarios/import/evidence.hpp"

namespace misfire {
namespace {

namespace fs = std::filesystem;
using namespace importer;

constexpr std::size_t most_drafts = 20;

// It may be a socket, which cannot be opened again as /dev/stdin.
std::string read_standard_input() {
  if (isatty(STDIN_FILENO) == 1) fmt::print(stderr, "Paste the evidence, then press Ctrl-D.\n");
  std::string bytes;
  std::array<char, 65536> block{};
  while (std::feof(stdin) == 0) {
    bytes.append(block.data(), std::fread(block.data(), 1, block.size(), stdin));
    if (std::ferror(stdin) != 0) throw InputError("cannot read standard input");
    if (bytes.size() > evidence_size_limit) {
      throw InputError(
          fmt::format("standard input is over the limit of {} MiB", evidence_size_limit >> 20));
    }
  }
  return bytes;
}

std::string nothing_found(std::string_view text, std::size_t requests) {
  if (trim(text).empty()) return "it is empty";
  return fmt::format(
      "{}. It was searched for:\n"
      "  - status codes, errno names, and the connection and timeout errors of Python, Node, Go,\n"
      "    Rust, Java, curl, docker and kubectl, such as \"Connection reset by peer\"\n"
      "  - failed steps, retries and replies of 408, 429 or 5xx in httpx, httpcore and urllib3 "
      "logs\n"
      "  - failed requests and restarts in dockerd logs\n"
      "  - failed entries in a HAR file\n"
      "To search for a fault that makes your client print this text:\n"
      "  misfire reproduce FILE -- CLIENT...\n"
      "Some faults leave no error. To search for those: misfire check -- CLIENT",
      requests == 0 ? "it shows no failure that misfire knows"
                    : fmt::format("it shows {} and no failure", counted(requests, "request")));
}

struct Findings {
  std::vector<Failure> failures;
  std::vector<OwnRoute> routes;
};

Findings examine(const std::string& name, std::string_view bytes) {
  try {
    const auto text = plain_text(bytes);
    auto clues = read_clues(text);
    const auto requests = clues.size();
    Operations operations(text);
    auto failures = gather_failures(std::move(clues), operations);
    if (failures.empty()) throw InputError(nothing_found(text, requests));
    return {std::move(failures), operations.routes()};
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot use {}: {}", printable(name), error.what()));
  }
}

// Returns the files, as words for a shell.
std::vector<std::string> save(const Drafts& drafts, bool operation_guessed,
                              const fs::path& folder) {
  std::vector<std::string> files;
  files.reserve(drafts.variants.size());
  fmt::print("{}\n", drafts.summary);
  for (const auto& guess : drafts.guesses) fmt::print("  Guessed: {}.\n", guess);
  for (const auto& variant : drafts.variants) {
    files.push_back(shell_quoted(save_new_file(folder, variant.name, variant.text).string()));
    fmt::print("  Wrote {}\n    {}\n", files.back(), variant.story);
  }
  if (operation_guessed) {
    fmt::print(
        "  If the fault never fires, the run lists the operations that the client used.\n"
        "  Put the right one in \"on\", at line {} of the draft.\n",
        drafts.variants[0].on_line);
  }
  fmt::print("\n");
  return files;
}

std::vector<std::string> without_secrets(const std::vector<std::string>& argv) {
  auto secrets = secrets_in_environment();
  note_arguments(argv, secrets);
  auto draft = Tree::object();
  draft["client"] = argv;
  refer_to_secrets(draft, Secrets(std::move(secrets)));
  return draft["client"].get<std::vector<std::string>>();
}

}  // namespace

int import_evidence(const Options& options) {
  const bool piped = options.files.empty() || options.files[0] == "-";
  const auto [failures, routes] =
      piped ? examine("standard input", read_standard_input())
            : examine(options.files[0], read_file(options.files[0], evidence_size_limit));
  const fs::path folder = options.out.empty() ? "." : options.out;
  const TypedClient client{without_secrets(options.client),
                           fs::relative(fs::current_path(), fs::absolute(folder)).string()};

  std::vector<std::string> files;
  bool has_guessed = false;
  for (std::size_t i = 0; i < failures.size(); ++i) {
    const auto drafts = draft(failures[i], routes, client);
    if (files.size() + drafts.variants.size() > most_drafts) {
      fmt::print("Left out: {}, past the limit of {} drafts. Import a shorter excerpt.\n\n",
                 counted(failures.size() - i, "later failure"), most_drafts);
      break;
    }
    has_guessed = has_guessed || !drafts.guesses.empty();
    const auto saved = save(drafts, failures[i].operation_guessed, folder);
    files.insert(files.end(), saved.begin(), saved.end());
  }
  if (has_guessed) {
    fmt::print(
        "If you can run the client, this finds the request and the fault with no guessing:\n"
        "  misfire reproduce FILE -- CLIENT...\n\n");
  }
  fmt::print("Next: misfire run {}{}\n", fmt::join(files, " "),
             options.client.empty() ? " -- CLIENT" : "");
  return exit_status::pass;
}

}  // namespace misfire
