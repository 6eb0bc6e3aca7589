// Modal's control plane. Each function names the fields of its messages by their numbers.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "fakes/modal/service.hpp"
#include "harness/base/base64.hpp"
#include "harness/base/strings.hpp"
#include "harness/base/time.hpp"

namespace misfire::vm::modal {
namespace {

using namespace std::chrono_literals;

// A JSON Web Token, which the SDKs read only for its expiry, here in the year 2100.
std::string access_token() {
  return "e30." + base64_encode(R"({"exp":4102444800})") + ".misfire";
}

// Equal requests get equal ids, whichever attempt it is.
std::string id_for(std::string_view prefix, std::string_view name) {
  return fmt::format("{}-{:016x}", prefix, stable_hash(name));
}

// The SDKs insist on https. For a server on this machine they drop TLS, or accept any certificate.
Writer router_access(const Request& request) {
  enum { jwt = 1, url = 2 };
  return Writer()
      .bytes(jwt, access_token())
      .bytes(url, fmt::format("https://{}", request.header("host")));
}

// A `GenericResult`.
Writer result_of(const Sandbox& sandbox) {
  enum { status = 1, exit_code = 3 };
  enum { success = 1, failure = 2, terminated = 3, timeout = 4 };
  if (sandbox.ending != Sandbox::Ending::exited)
    return Writer().number(status,
                           sandbox.ending == Sandbox::Ending::timed_out ? timeout : terminated);
  const int code = sandbox.main->process().exit_code();
  return Writer().number(status, code == 0 ? success : failure).number(exit_code, code);
}

// A `SandboxHandleMetadata`.
Writer metadata_of(const Sandbox& sandbox) {
  enum { result = 1, app_id = 2 };
  Writer metadata;
  if (sandbox.ending) metadata.message(result, result_of(sandbox));
  return metadata.bytes(app_id, sandbox.app.empty() ? id_for("ap", "") : sandbox.app);
}

void get_token(const Context& context) {
  context.reply(Writer().bytes(1, access_token()));
}

void get_environment(const Context& context) {
  enum { id = 1, metadata = 2, name = 1, settings = 2, image_builder_version = 1 };
  const auto described = Writer()
                             .bytes(name, "main")
                             .message(settings, Writer().bytes(image_builder_version, "2025.06"));
  context.reply(Writer().bytes(id, id_for("en", "main")).message(metadata, described));
}

void get_app(const Context& context) {
  enum { name = 1, id = 1 };
  context.reply(Writer().bytes(id, id_for("ap", context.message.bytes(name))));
}

// An image is built at once, and holds the scenario's files whatever its commands say.
void get_image(const Context& context) {
  enum { image = 2, id = 1, result = 2, status = 1, success = 1 };
  context.reply(Writer()
                    .bytes(id, id_for("im", context.message.bytes(image)))
                    .message(result, Writer().number(status, success)));
}

void get_image_by_id(const Context& context) {
  context.reply(Writer().bytes(1, context.message.bytes(1)));
}

// One that is looked up by name exists, and is empty.
void get_secret(const Context& context) {
  enum { name = 1, env_dict = 5, secret_id = 1 };
  auto& secrets = context.service.secrets;
  const auto id = context.message.has(name) ? id_for("st", context.message.bytes(name))
                                            : fmt::format("st-{}", secrets.size() + 1);
  secrets.emplace(id, context.message.pairs(env_dict));
  context.reply(Writer().bytes(secret_id, id));
}

const Sandbox* running_with_name(const Service& service, std::string_view app,
                                 std::string_view name) {
  for (const auto& [machine, sandbox] : service.sandboxes) {
    if (!name.empty() && sandbox.app == app && sandbox.name == name && !sandbox.ending)
      return &sandbox;
  }
  return nullptr;
}

constexpr int definition_field = 2;

LaunchSpec main_command(const Reader& request) {
  enum { entrypoint_args = 1, workdir = 8, pty_info = 15 };
  const auto definition = request.message(definition_field);
  if (definition.has(pty_info)) throw NotModelled("a Modal pty");
  const auto words = definition.all(entrypoint_args);
  return {
      .argv = {words.begin(), words.end()}, .folder = definition.text(workdir), .has_input = true};
}

// A request that repeats an idempotency key gets the first one's sandbox.
const Sandbox& create_sandbox(const Context& context, const guest::Environment& variables) {
  enum { app_id = 1, tags = 4 };
  enum { image_id = 3, timeout_secs = 7, name = 30 };
  auto& [service, exchange, message] = context;
  const auto key = exchange->request().header("x-idempotency-key");
  if (const auto first = service.creations.find(key); first != service.creations.end())
    return *first->second;
  const auto definition = message.message(definition_field);
  if (running_with_name(service, message.bytes(app_id), definition.bytes(name)) != nullptr)
    throw grpc::Error(grpc::Code::already_exists,
                      "a running sandbox with this name already exists");
  const auto seconds = definition.number(timeout_secs);
  if (std::cmp_greater(seconds, 24h / 1s))
    throw grpc::Error(grpc::Code::invalid_argument, "the timeout must be at most 24 hours");
  auto main = main_command(message);
  auto labels = message.pairs(tags);

  auto& machine = service.fleet.create(definition.text(image_id), std::move(labels));
  machine.lease.environment = variables;
  service.fleet.expire_after(machine, std::chrono::seconds(seconds == 0 ? 300 : seconds));
  auto& sandbox = service.open(machine, exchange, std::move(main));
  sandbox.app = message.text(app_id);
  sandbox.name = definition.text(name);
  if (!key.empty()) service.creations.emplace(key, &sandbox);
  return sandbox;
}

guest::Environment sandbox_variables(const Context& context) {
  enum { secret_ids = 4, secret_sources = 6 };
  guest::Environment variables;
  add_secrets(context.service, context.message.message(definition_field).all(secret_ids),
              context.message.all(secret_sources), variables);
  return variables;
}

void create_v1(const Context& context) {
  enum { sandbox_id = 1, metadata = 2 };
  const auto variables = sandbox_variables(context);
  const auto& sandbox = create_sandbox(context, variables);
  context.reply(Writer().bytes(sandbox_id, sandbox.id()).message(metadata, metadata_of(sandbox)));
}

void create_v2(const Context& context) {
  enum { ephemeral_secrets = 3, contents = 1 };
  enum { sandbox_id = 1, task_id = 3, metadata = 4, command_router_access = 5 };
  auto variables = sandbox_variables(context);
  for (const auto& [name, value] : context.message.message(ephemeral_secrets).pairs(contents))
    variables[name] = value;
  const auto& sandbox = create_sandbox(context, variables);
  context.reply(Writer()
                    .bytes(sandbox_id, sandbox.id())
                    .bytes(task_id, sandbox.task_id())
                    .message(metadata, metadata_of(sandbox))
                    .message(command_router_access, router_access(context.exchange->request())));
}

// Finds the sandbox of a request that starts with the id of the sandbox, or of its task.
Sandbox& named_sandbox(const Context& context) {
  return context.service.sandbox(context.message.bytes(1));
}

void get_task(const Context& context) {
  enum { task_id = 1, task_result = 2 };
  const auto& sandbox = named_sandbox(context);
  auto answer = Writer().bytes(task_id, sandbox.task_id());
  if (sandbox.ending) answer.message(task_result, result_of(sandbox));
  context.reply(answer);
}

void get_router(const Context& context) {
  context.reply(router_access(context.exchange->request()));
}

void get_by_name(const Context& context) {
  enum { name = 1, app_name = 3, sandbox_id = 1, metadata = 2 };
  const auto* sandbox = running_with_name(
      context.service, id_for("ap", context.message.bytes(app_name)), context.message.bytes(name));
  if (sandbox == nullptr)
    throw grpc::Error(grpc::Code::not_found, "no running sandbox has this name");
  context.reply(Writer().bytes(sandbox_id, sandbox->id()).message(metadata, metadata_of(*sandbox)));
}

// The first page holds them all.
void list_sandboxes(const Context& context) {
  enum { app_id = 1, before_timestamp = 2, include_finished = 4, tags = 5 };
  enum { sandboxes = 1, id = 1, created_at = 3, metadata = 16 };
  const auto& message = context.message;
  if (message.number(include_finished) != 0) throw NotModelled("listing finished Modal sandboxes");
  if (message.number(before_timestamp) != 0) return context.reply();
  const auto wanted = message.pairs(tags);
  Writer page;
  for (const auto* machine : context.service.fleet.created()) {
    const auto* sandbox = context.service.find(machine->name);
    if (sandbox == nullptr || sandbox->ending ||
        !std::ranges::includes(machine->lease.labels, wanted) ||
        (message.has(app_id) && message.bytes(app_id) != sandbox->app)) {
      continue;
    }
    const auto created = static_cast<double>((run_epoch + machine->booted) / 1s);
    page.message(sandboxes, Writer()
                                .bytes(id, sandbox->id())
                                .real(created_at, created)
                                .message(metadata, metadata_of(*sandbox)));
  }
  context.reply(page);
}

void set_tags(const Context& context) {
  enum { sandbox_id = 2, tags = 3 };
  const auto& sandbox = context.service.sandbox(context.message.bytes(sandbox_id));
  context.service.fleet.machine(sandbox.machine).lease.labels = context.message.pairs(tags);
  context.reply();
}

void get_tags(const Context& context) {
  enum { tags = 1, tag_name = 1, tag_value = 2 };
  Writer answer;
  const auto& machine = context.service.fleet.machine(named_sandbox(context).machine);
  for (const auto& [name, value] : machine.lease.labels)
    answer.message(tags, Writer().bytes(tag_name, name).bytes(tag_value, value));
  context.reply(answer);
}

void terminate(const Context& context) {
  enum { existing_result = 1 };
  auto& sandbox = named_sandbox(context);
  Writer answer;
  if (sandbox.ending) answer.message(existing_result, result_of(sandbox));
  sandbox.terminating = true;
  auto& machine = context.service.fleet.machine(sandbox.machine);
  if (machine.state != Machine::State::removed) context.service.fleet.remove(machine);
  context.reply(answer);
}

void await_sandbox(const Context& context) {
  enum { timeout = 2, result = 1, metadata = 2 };
  const auto& sandbox = named_sandbox(context);
  const auto answer = [exchange = context.exchange, &sandbox, answered = std::make_shared<bool>()] {
    if (!exchange->connected() || std::exchange(*answered, true)) return;
    Writer message;
    if (sandbox.ending) message.message(result, result_of(sandbox));
    if (sandbox.ending == Sandbox::Ending::exited) sandbox.main->process().report_exit();
    grpc::reply(*exchange, message.message(metadata, metadata_of(sandbox)));
  };
  const float seconds = context.message.real(timeout);
  // Written so that a NaN does not wait either.
  if (!(seconds > 0)) return answer();
  const std::chrono::duration<float> limit(std::min(seconds, 3600.0F));
  context.service.world.scheduler().after(std::chrono::duration_cast<Duration>(limit), answer);
  sandbox.main->await_exit(context.exchange, answer);
}

// A fault's `match` finds what is prepared where a command would be.
template <const std::string_view& What>
void about(const Service& /*service*/, const Reader& /*message*/, Route& route) {
  route.command = What;
}

constexpr std::string_view the_token = "token";
constexpr std::string_view the_environment = "environment";
constexpr std::string_view the_app = "app";
constexpr std::string_view the_image = "image";
constexpr std::string_view the_secret = "secret";
constexpr std::string_view the_router = "router";
constexpr std::string_view no_subject;

template <int Field>
void about_sandbox(const Service& /*service*/, const Reader& message, Route& route) {
  route.target = machine_in(message.bytes(Field));
  route.lacks |= trait::exit_code | trait::handle;
}

void about_creation(const Service& /*service*/, const Reader& message, Route& route) {
  const auto main = main_command(message);
  if (main.argv.empty()) return;
  route.operation = &operation::run;
  route.command = main.text();
  route.lacks |= trait::race;
}

constexpr Method control_table[] = {
    {"AuthTokenGet", operation::prepare, about<the_token>, get_token},
    {"EnvironmentGetOrCreate", operation::prepare, about<the_environment>, get_environment},
    {"AppGetOrCreate", operation::prepare, about<the_app>, get_app},
    {"ImageGetOrCreate", operation::prepare, about<the_image>, get_image},
    {"ImageFromId", operation::prepare, about<the_image>, get_image_by_id},
    {"SecretGetOrCreate", operation::prepare, about<the_secret>, get_secret},
    {"TaskGetCommandRouterAccess", operation::prepare, about<the_router>, get_router},
    {"SandboxGetCommandRouterAccess", operation::prepare, about<the_router>, get_router},
    {"SandboxCreate", operation::create, about_creation, create_v1},
    {"SandboxCreateV2", operation::create, about_creation, create_v2},
    {"SandboxGetTaskId", operation::get, about_sandbox<1>, get_task},
    {"SandboxGetFromName", operation::get, about<no_subject>, get_by_name},
    {"SandboxList", operation::list, about<no_subject>, list_sandboxes},
    {"SandboxTagsSet", operation::patch, about_sandbox<2>, set_tags},
    {"SandboxTagsGet", operation::get, about_sandbox<1>, get_tags},
    {"SandboxTerminate", operation::remove, about_sandbox<1>, terminate},
    {"SandboxWait", operation::wait, about_sandbox<1>, await_sandbox},
};

}  // namespace

std::span<const Method> control_methods() {
  return control_table;
}

}  // namespace misfire::vm::modal
