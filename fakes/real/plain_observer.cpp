#include "fakes/real/plain_observer.hpp"

#include <fmt/format.h>

#include <map>

#include "fakes/guest/real_command.hpp"
#include "fakes/kit/json_body.hpp"
#include "harness/base/json_limits.hpp"
#include "harness/base/strings.hpp"

namespace misfire::real {
namespace {

void add_values(const Json& value, std::string& lines) {
  if (value.is_structured()) {
    for (const auto& part : value) add_values(part, lines);
    return;
  }
  lines += value.is_string() ? value.get<std::string>() : value.dump();
  if (!lines.ends_with('\n')) lines += '\n';
}

bool add_if_json(std::string_view text, std::string& lines) {
  if (!trim(text).starts_with('{') && !trim(text).starts_with('[')) return false;
  const auto value = over_json_limits(text) ? Json() : Json::parse(text, nullptr, false);
  if (value.is_structured()) add_values(value, lines);
  return value.is_structured();
}

// A line for each value, as a client would print it. The judge looks for those in the answer.
std::string data_in(std::string_view body) {
  std::string lines;
  if (add_if_json(body, lines)) return lines;
  for (auto line : split(body, '\n')) {
    if (line.starts_with("data:")) line = trim(line.substr(line.find(':') + 1));
    if (!add_if_json(line, lines)) lines.append(line).append("\n");
  }
  return lines;
}

class PlainObserver final : public TrafficObserver {
 public:
  PlainObserver(WorldView& world, const Backing& backing) : world_(world), backing_(backing) {
    for (const auto& namer : backing.namers) namers_.push_back(namer.make(world));
  }

  Route route(const Request& request) override {
    for (const auto& namer : namers_) {
      try {
        return namer->route(request);
      } catch (const NotModelled&) {
        continue;
      } catch (const HttpError&) {
        continue;  // The real server may know better.
      }
    }
    return {};
  }

  Response error(int status, std::string_view message) const override {
    return namers_.front()->error(status, message);
  }

  ReplyWatcher watch(const Route& route, const ExchangePtr& exchange) override {
    if (!backing_.is_service) record_request(route, exchange->request());
    return {.on_end = [exchange, name = name_of(exchange->request())](const Response& reply, bool) {
      if (reply.status < 400)
        exchange->observe({Source::Kind::body, name}, data_in(reply.body), /*is_final=*/true);
    }};
  }

 private:
  // Requests to one path that ask for different things must not stand for each other.
  std::string name_of(const Request& request) {
    const auto line = request.method + ' ' + request.path;
    auto& numbers = variants_[line];
    const auto number =
        numbers.emplace(request.query_as_sent + '\n' + request.body, numbers.size() + 1)
            .first->second;
    return number == 1 ? line : fmt::format("{} ({})", line, number);
  }

  void record_request(const Route& route, const Request& request) {
    const auto provider = route.operation->provider();
    auto& record = world_.record();
    record.warn(
        "only_traffic_seen",
        fmt::format(
            "only the traffic of the upstream {} can be seen, so no_leak was not judged there, and "
            "at_most_once and truthful_outcome only by the requests that reached it",
            provider));
    // HTTP itself says that a PUT may be repeated.
    if ((route.operation->traits & trait::starts_command) == 0 || request.method == "PUT") return;
    if (!guest_) guest_ = record.guest_booted(provider, "the upstream");
    auto start = describe_unwatched(
        *backing_.guest, route.command.empty() ? Command{request.method + ' ' + request.path, {}}
                                               : parse_shell_command(route.command));
    start.guest = *guest_;
    start.execution = record.command_started(*guest_, start.command, 0);
    start.only_requested = true;
    record.command_ended(start.execution, 0, Cause::itself);
    record.program_ended(record.program_started(std::move(start)), 0, Cause::itself);
  }

  WorldView& world_;
  const Backing& backing_;
  std::vector<std::unique_ptr<Provider>> namers_;
  std::map<std::string, std::map<std::string, std::size_t>> variants_;
  std::optional<GuestId> guest_;
};

}  // namespace

std::unique_ptr<TrafficObserver> plain_observer(WorldView& world, const Backing& backing) {
  return std::make_unique<PlainObserver>(world, backing);
}

}  // namespace misfire::real
