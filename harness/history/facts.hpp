// The facts of a run. Each says what happened and where; only the judge says what that means.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/history/operation.hpp"
#include "harness/history/stack.hpp"
#include "misfire/duration.hpp"

namespace misfire {

// Each is an index into the ledger's list of that kind of fact.
enum class GuestId : std::size_t {};
enum class ExecutionId : std::size_t {};
enum class ProgramId : std::size_t {};
enum class ResourceId : std::size_t {};

struct Stamp {
  Duration at{};
  std::uint64_t order = 0;  // Puts all facts of a run in one sequence.
};

// A container, sandbox or VM. One that replaces it under the same name is another guest.
struct GuestFact {
  std::string_view provider;
  std::string name;
  std::optional<Stamp> lost{};  // A fault destroyed it, with its files.
};

enum class Cause { itself, client, fault };

struct End {
  Stamp stamp;
  int exit_code = 0;
  Cause cause = Cause::itself;
};

// One start of a command line that a client sent.
struct Execution {
  Stamp started{};
  GuestId guest{};
  std::string command{};
  int pid = 0;
  std::string output{};
  std::string error_output{};
  std::optional<End> end{};
  bool exit_reported = false;               // A reply carried the exit code.
  std::optional<ExecutionId> restart_of{};  // The service started that one again by itself.

  // A real server did the work itself, with no process. `command` is then the request.
  bool is_a_request() const { return pid == 0; }
};

// What a program that really ran was seen to do.
enum class Effects {
  assumed,  // It was not watched, or a rule says.
  none,     // It left every file as it was, and tried no connection.
  talks,    // It only connected to another process in its guest, which may have done anything.
  changes,  // It changed a file, or tried to reach the outside.
};

// One start of a program whose work misfire does not model: one that a rule answers, or an opaque
// one. Shell built-ins and modelled utilities are known by the files that they change.
struct ProgramStart {
  Stamp started{};
  GuestId guest{};
  ExecutionId execution{};   // The command line that led to it.
  std::string command{};     // Its words after expansion, with spaces between.
  std::string executable{};  // Its first word, spelt the same from whichever folder it was called.
  std::string rule{};        // The glob of the scenario's rule that answered it, if one did.
  std::string same_as{};     // Shared by programs that the scenario declares to be one.
  bool side_effects = false;
  bool optional = false;  // Success does not depend on it.
  bool opaque = false;    // No rule knows it, so all that it does is assumed.
  bool only_requested =
      false;             // A real server was asked for it, and may have known it for a repeat.
  bool is_real = false;  // It ran in a real guest.
  Effects effects = Effects::assumed;
  // Each of its words that names a file in the guest, with that file's content. Last, as "<",
  // what waited on its standard input.
  std::vector<std::pair<std::string, std::string>> files{};
  std::optional<End> end{};
};

struct FileChange {
  enum class Kind {
    replaced,  // It now holds `bytes`.
    extended,  // Whoever last replaced it went on writing.
    appended,  // `bytes` were added to whatever it held, as by `>>`.
    folder,
    link,  // `bytes` is where it points.
    removed,
  };
  Stamp stamp{};
  GuestId guest{};
  std::string path{};
  Kind kind = Kind::replaced;
  std::string bytes{};
  std::optional<ExecutionId> execution{};  // Nothing for a request, such as an upload.
};

// Bytes that a client handed over and that are in no file, such as a command's input.
struct Input {
  enum class Kind { standard_input, request_body, image };
  Kind kind = Kind::standard_input;
  std::string subject{};
  std::string bytes{};
  bool continues = false;  // They follow those of the last input of this kind and subject.
};

// Something that a fake had to guess, because it does not know what is in the image.
struct Assumption {
  enum class Kind {
    file_is_missing,
    folder_exists,
    image_is_the_machines,  // `path` is the image's name.
  };
  Kind kind = Kind::file_is_missing;
  std::string path;

  auto operator<=>(const Assumption&) const = default;
};

// Something that a client can remove.
struct Resource {
  Stamp created{};
  std::string_view provider{};
  std::string kind{};
  std::string name{};
  bool seeded = false;  // It was there before the client started.
  std::optional<Stamp> removed{};
};

// Something that a client can read.
struct Source {
  enum class Kind { output, file, size, state, processes, feed, reply, request, body };
  Kind kind = Kind::output;
  std::string name{};  // The command, path or feed. For a real server's `body`, the request.

  bool is_a_path() const { return kind == Kind::file || kind == Kind::size || kind == Kind::body; }
  auto operator<=>(const Source&) const = default;
};

// What was true of a source when a call read it.
struct Reading {
  std::size_t call = 0;
  Source source{};
  std::string text{};
  bool is_final = true;  // False while time alone can still change it.
};

struct ConnectAttempt {
  Stamp stamp;
  std::string_view provider;
  bool refused = false;
  std::shared_ptr<const Stack> stack{};
};

struct Firing {
  Stamp stamp;
  std::size_t fault = 0;  // Index into `Ledger::plan`.
  bool avoided = false;   // The client's own care left it nothing to act on.
  std::optional<std::size_t> call{};
};

// Anything else that belongs on the timeline.
struct Note {
  Stamp stamp;
  std::string_view actor;
  std::string text;
};

}  // namespace misfire
