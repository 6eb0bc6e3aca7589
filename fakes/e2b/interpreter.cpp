// E2B's code interpreter. A cell is never executed: it is a program such as `python3 -c CODE`,
// which a rule answers, or which is opaque.
#include <fmt/format.h>

#include <algorithm>

#include "fakes/e2b/service.hpp"
#include "fakes/guest/kernel/programs.hpp"
#include "fakes/kit/router.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"
#include "harness/provider/world_view.hpp"

namespace misfire::vm::e2b {

// One Jupyter kernel. It runs one cell at a time.
struct CodeContext {
  std::string id;
  std::string language;
  std::string folder;
  bool is_default = false;  // For its language.
  int cells = 0;
  ProcessPtr latest{};

  bool busy() const { return latest && latest->running(); }
  Json describe() const { return {{"id", id}, {"language", language}, {"cwd", folder}}; }
};

namespace {

using namespace std::chrono_literals;
using ContextPtr = std::shared_ptr<CodeContext>;

constexpr Duration cell_keepalive_interval = 5s;
constexpr const char* cell_folder = "/home/user";

struct Language {
  std::string_view name;
  std::string_view short_name;
  const char* program;
  const char* option;
};

constexpr Language languages[] = {
    {"python", "", "python3", "-c"},   {"javascript", "js", "node", "-e"},
    {"typescript", "ts", "tsx", "-e"}, {"r", "r", "Rscript", "-e"},
    {"java", "java", "jshell", "-e"},  {"bash", "bash", "bash", "-c"}};

const Language& language_named(std::string_view given) {
  const auto name = lowercase(trim(given));
  for (const auto& language : languages) {
    if (name == language.name || name == language.short_name) return language;
  }
  throw NotModelled("the code interpreter's language " + printable(given, 40));
}

// ---- Contexts.

ContextPtr add_context(Service& service, const Machine& machine, WorldView& world,
                       CodeContext context) {
  const auto seed = fmt::format("code context {}", service.code_contexts_made++);
  context.id = world.record().issue(Random(world.seed(), seed).text(32));
  return service.code_contexts[machine.guest.id()].emplace_back(
      std::make_shared<CodeContext>(std::move(context)));
}

ContextPtr default_context(Service& service, const Machine& machine, WorldView& world,
                           const Language& language) {
  for (const auto& context : service.code_contexts[machine.guest.id()]) {
    if (context->is_default && context->language == language.name) return context;
  }
  return add_context(service, machine, world, {"", std::string(language.name), cell_folder, true});
}

ContextPtr context_with_id(Service& service, const Machine& machine, const std::string& id) {
  for (const auto& context : service.code_contexts[machine.guest.id()]) {
    if (context->id == id) return context;
  }
  throw HttpError(404, fmt::format("Context {} not found", id));
}

struct ContextCall {
  Service& service;
  Machine& machine;
  Exchange& exchange;
  const std::string& id;
};

Json create_context(const ContextCall& call) {
  const auto body = parse_object(call.exchange.request().body, "invalid request body");
  const auto& language = language_named(field<std::string>(body, "language"));
  return add_context(call.service, call.machine, call.exchange.world(),
                     {"", std::string(language.name), field<std::string>(body, "cwd", cell_folder)})
      ->describe();
}

Json list_contexts(const ContextCall& call) {
  default_context(call.service, call.machine, call.exchange.world(), language_named("python"));
  auto listed = Json::array();
  for (const auto& context : call.service.code_contexts[call.machine.guest.id()])
    listed.push_back(context->describe());
  return listed;
}

Json restart_context(const ContextCall& call) {
  const auto context = context_with_id(call.service, call.machine, call.id);
  if (context->busy()) context->latest->signal(Signal::kill, Cause::client, Reach::group);
  context->cells = 0;
  return nullptr;
}

Json remove_context(const ContextCall& call) {
  restart_context(call);
  std::erase(call.service.code_contexts[call.machine.guest.id()],
             context_with_id(call.service, call.machine, call.id));
  return nullptr;
}

struct ContextEndpoint {
  std::string_view methods;
  std::string_view path;
  Json (*serve)(const ContextCall&);
};

constexpr ContextEndpoint context_endpoints[] = {
    {"POST", "contexts", create_context},
    {"GET", "contexts", list_contexts},
    {"POST", "contexts/{id}/restart", restart_context},
    {"DELETE", "contexts/{id}", remove_context},
};

// ---- What a cell sends.

// The server writes only ASCII. The SDK relies on that, since it decodes each piece by itself.
std::string record_line(const Json& record) {
  return record.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

std::string error_line(std::string_view name, std::string_view value, std::string_view trace = {}) {
  return record_line({{"type", "error"}, {"name", name}, {"value", value}, {"traceback", trace}});
}

std::string_view last_line_of(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  return text.substr(text.rfind('\n') + 1);
}

// The last line of standard error names it, as in "ZeroDivisionError: division by zero".
std::string exception_of(const Process& process) {
  if (process.ended_by() == Signal::kill)
    return error_line("ContextRestarting", "Context was restarted");
  const auto trace = process.text(Channel::err);
  const auto line = last_line_of(trace);
  const auto colon = line.find(": ");
  if (colon != std::string_view::npos && line.find(' ') > colon)
    return error_line(line.substr(0, colon), line.substr(colon + 2), trace);
  const auto status = fmt::format("exit status {}", process.exit_code());
  return error_line("Error", line.empty() ? status : line, trace);
}

// Where a cell's value comes from.
enum class CellValue {
  none,       // A shell has no values.
  open_line,  // What a rule prints after its last newline.
  last_line,  // An opaque cell may have one, so its last line stands in.
};

class CellReply {
 public:
  CellReply(ExchangePtr exchange, CellValue value)
      : exchange_(std::move(exchange)), value_(value) {}

  // What the cell has truly printed says which bytes are whole lines, however they arrive here.
  void printed(std::string_view bytes) {
    if (const auto end = bytes.rfind('\n'); end != std::string_view::npos)
      in_lines_ = printed_ + end + 1;
    printed_ += bytes.size();
  }

  void output(Channel channel, std::string_view bytes) {
    if (channel == Channel::err) return log("stderr", bytes);
    if (value_ != CellValue::open_line) return log("stdout", bytes);
    held_ += bytes;
    const auto ready = std::min(held_.size(), in_lines_ - sent_);
    log("stdout", std::string_view(held_).substr(0, ready));
    held_.erase(0, ready);
    sent_ += ready;
  }

  void exit(const Process& process, int code) {
    if (code != 0) {
      log("stdout", held_);
      return end(exception_of(process));
    }
    if (value_ == CellValue::last_line) held_ = last_line_of(process.text(Channel::out));
    end(held_.empty()
            ? ""
            : record_line({{"type", "result"}, {"text", held_}, {"is_main_result", true}}));
  }

  void lost() {
    end(error_line("UnexpectedEndOfExecution", "The connection to the execution closed early"));
  }

 private:
  void log(const char* type, std::string_view text) {
    if (text.empty()) return;
    auto& world = exchange_->world();
    const auto now = world.record().issue(rfc3339_nano(world.now()));
    exchange_->send(record_line({{"type", type}, {"text", text}, {"timestamp", now}}));
  }

  void end(const std::string& outcome) {
    if (!outcome.empty()) exchange_->send(outcome);
    exchange_->finish(record_line({{"type", "end_of_execution"}}));
  }

  ExchangePtr exchange_;
  CellValue value_;
  std::string held_;
  std::size_t printed_ = 0;
  std::size_t in_lines_ = 0;
  std::size_t sent_ = 0;
};

// The server learns by writing that its client has gone, and then interrupts the cell.
void watch_client(const ExchangePtr& exchange, const ProcessPtr& process) {
  auto& scheduler = exchange->world().scheduler();
  const auto ticket = scheduler.after(cell_keepalive_interval, [=] {
    if (!exchange->connected()) {
      return process->signal(Signal{SIGINT}, exchange->damaged() ? Cause::fault : Cause::client,
                             Reach::group);
    }
    exchange->send(record_line({{"type", "keepalive"}}));
    watch_client(exchange, process);
  });
  process->watch({.on_exit = [&scheduler, ticket] { scheduler.cancel(ticket); }});
}

// ---- Running a cell.

LaunchSpec cell_launch(const Json& body, const Language& language, std::string folder) {
  return {.argv = {language.program, language.option, field<std::string>(body, "code")},
          .folder = std::move(folder),
          .environment = field<guest::Environment>(body, "env_vars"),
          .user = "user"};
}

void start_cell(Fleet& fleet, Machine& machine, CodeContext& context, const LaunchSpec& launch,
                const ExchangePtr& exchange) {
  const bool ruled = guest::by_scenario(machine.guest.kernel(), launch.argv).has_value();
  const auto reply =
      std::make_shared<CellReply>(exchange, context.language == "bash" ? CellValue::none
                                            : ruled                    ? CellValue::open_line
                                                                       : CellValue::last_line);
  const auto job = fleet.start(exchange, machine, launch);
  job->forgotten = true;  // envd did not start it, and does not list it.
  context.latest = job->process;
  job->process->watch({[reply](Channel channel, std::string_view bytes) {
    if (channel == Channel::out) reply->printed(bytes);
  }});
  exchange->set_error_frame(
      [](std::string_view message) { return error_line("WebSocketError", message); });
  exchange->open({200}, Framing::chunked);
  exchange->send(
      record_line({{"type", "number_of_executions"}, {"execution_count", ++context.cells}}));
  fleet.follow(
      exchange, machine, *job,
      {.output = [reply](Channel channel,
                         std::string_view bytes) { reply->output(channel, bytes); },
       .exit = [reply, process = job->process.get()](int code) { reply->exit(*process, code); },
       .lost = [reply] { reply->lost(); },
       .splits_characters = false});
  watch_client(exchange, job->process);
}

void start_in_turn(Fleet& fleet, Machine& machine, const ContextPtr& context,
                   const LaunchSpec& launch, const ExchangePtr& exchange) {
  if (!context->busy()) return start_cell(fleet, machine, *context, launch, exchange);
  machine.carry(exchange);
  context->latest->watch({.on_exit = [&fleet, &machine, context, launch, exchange] {
    if (!exchange->connected()) return;
    if (!machine.running()) return exchange->drop(Cause::fault);
    start_in_turn(fleet, machine, context, launch, exchange);
  }});
}

void run_cell(Service& service, const ExchangePtr& exchange) {
  auto& machine = reach(service.fleet, exchange->request());
  const auto body = parse_object(exchange->request().body, "invalid request body");
  if (!field<Json>(body, "code").is_string()) throw HttpError(422, "code is required");
  const auto id = field<std::string>(body, "context_id");
  const auto language = field<std::string>(body, "language");
  if (!id.empty() && !language.empty())
    throw HttpError(400, "Only one of context_id or language can be provided");
  const auto context =
      id.empty() ? default_context(service, machine, exchange->world(), language_named(language))
                 : context_with_id(service, machine, id);
  start_in_turn(service.fleet, machine, context,
                cell_launch(body, language_named(context->language), context->folder), exchange);
}

// The language of the cell in a request. It has no effect, so it makes no default context.
const Language& language_of(const Service& service, const Json& body) {
  const auto id = field<std::string>(body, "context_id");
  for (const auto& [guest, contexts] : service.code_contexts) {
    for (const auto& context : contexts) {
      if (context->id == id) return language_named(context->language);
    }
  }
  return language_named(field<std::string>(body, "language"));
}

Route route_cell(Service& service, const Request& request) {
  Route route;
  try {
    const auto body = parse_object(request.body, "invalid request body");
    route = service.fleet.exec_route(sandbox_of(request),
                                     cell_launch(body, language_of(service, body), ""));
  } catch (const HttpError&) {
    // Serving it finds the same error, and reports it.
    route = service.fleet.route(operation::exec, sandbox_of(request));
    route.lacks |= trait::input;
  }
  route.serve = [&service](const ExchangePtr& exchange) { run_cell(service, exchange); };
  return route;
}

}  // namespace

std::optional<Route> route_interpreter(Service& service, const Request& request) {
  if (sandbox_of(request).empty()) return std::nullopt;
  if (request.method == "POST" && request.path == "/execute") return route_cell(service, request);
  const auto found = find_route(context_endpoints, request.method, request.segments);
  if (!found) return std::nullopt;
  auto route = service.fleet.route(operation::contexts, sandbox_of(request));
  route.serve = [&service, serve = found->row.serve,
                 id = found->captures["id"]](const ExchangePtr& exchange) {
    auto& machine = reach(service.fleet, exchange->request());
    exchange->reply(json_response(200, serve({service, machine, *exchange, id})));
  };
  return route;
}

}  // namespace misfire::vm::e2b
