// The speed of in-process runs, each as a ratio to another measured in the same run.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <algorithm>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/_experimental/test/stream.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <nlohmann/json.hpp>

#include "fakes/kit/document.hpp"
#include "fakes/providers.hpp"
#include "harness/clients/asio/in_process.hpp"
#include "harness/search/trials.hpp"
#include "scenarios/clients/transport.hpp"

namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::use_awaitable;
using Json = nlohmann::json;

// The client of both benchmarks: it starts a command, and reads its state and its logs.
template <class Stream>
asio::awaitable<std::string> three_exchanges(Stream& stream) {
  beast::flat_buffer buffer;
  std::string answer;
  for (const std::string_view target : {"/process", "/process/job", "/process/job/logs"}) {
    const bool exec = target == "/process";
    http::request<http::string_body> request(exec ? http::verb::post : http::verb::get, target, 11);
    request.set(http::field::host, "sandbox");
    if (exec) request.body() = R"({"command":"echo done","name":"job","waitForCompletion":true})";
    request.prepare_payload();
    co_await http::async_write(stream, request, use_awaitable);
    http::response<http::string_body> response;
    co_await http::async_read(stream, buffer, response, use_awaitable);
    answer = Json::parse(response.body()).at("stdout").template get<std::string>();
  }
  co_return answer;
}

std::string bare_reply(const std::string& request) {
  const auto command = request.empty() ? "" : Json::parse(request).value("command", "");
  return Json{{"pid", "101"}, {"command", command}, {"status", "completed"}, {"stdout", "done\n"}}
      .dump();
}

asio::awaitable<void> bare_server(beast::test::stream& stream) {
  beast::flat_buffer buffer;
  for (int exchange = 0; exchange < 3; ++exchange) {
    http::request<http::string_body> request;
    co_await http::async_read(stream, buffer, request, use_awaitable);
    http::response<http::string_body> response(http::status::ok, 11, bare_reply(request.body()));
    response.set(http::field::content_type, "application/json");
    response.prepare_payload();
    co_await http::async_write(stream, response, use_awaitable);
  }
}

// A new io_context, in-memory pipes and three JSON exchanges. No clock and no ledger.
void bare_baseline(benchmark::State& state) {
  while (state.KeepRunning()) {
    asio::io_context io;
    beast::test::stream client(io);
    auto server = beast::test::connect(client);
    std::string answer;
    asio::co_spawn(io, bare_server(server), asio::detached);
    asio::co_spawn(io, three_exchanges(client),
                   [&](const std::exception_ptr&, std::string text) { answer = std::move(text); });
    io.run();
    if (answer != "done\n") state.SkipWithError("the exchanges failed");
  }
}

asio::awaitable<std::string> sandbox_client(misfire::Environment& environment) {
  misfire::Stream stream(environment);
  co_await stream.async_connect("sandbox", use_awaitable);
  co_return co_await three_exchanges(stream);
}

// A new world, the same three exchanges with the fake sandbox, one fault, and every invariant.
void whole_run(benchmark::State& state) {
  const misfire::Trials trials(
      {misfire::default_world().providers, misfire::in_process(sandbox_client)});
  const misfire::Plan plan{{.on = "sandbox.exec", .fault = "delay_reply"}};
  while (state.KeepRunning()) {
    const auto trial = trials.run(plan);
    if (!trial.fired(0) || !trial.ledger.claims.at(0).ok) state.SkipWithError("the run failed");
  }
}

asio::awaitable<std::string> run_jobs(misfire::Environment& environment, std::size_t count) {
  misfire::clients::HttpConnection connection(environment, "sandbox");
  std::string answer;
  for (std::size_t job = 0; job < count;) {
    const misfire::clients::HttpRequest request{
        "POST", "/process",
        fmt::format(R"({{"command":"./job {}","waitForCompletion":true}})", job)};
    const auto reply = co_await connection.send(request);
    answer += Json::parse(reply.body).value("stdout", "retrying\n");
    job += reply.status == 200 ? 1 : 0;
  }
  co_return answer;
}

// An error, a retry and a progress line: the answers differ, so the invariants have work to do.
void time_runs(benchmark::State& state, std::size_t operations, std::size_t lines) {
  std::vector<std::string> output;
  output.reserve(lines);
  for (std::size_t line = 0; line < lines; ++line) output.push_back(fmt::format("{:.<99}\n", line));
  const Json rule{{"match", "./job *"}, {"takes", "1s"}, {"stdout", output}};
  const Json scenario{{"world", {{"commands", Json::array({rule})}}}};
  const auto world = misfire::read_world(misfire::Document("the benchmark", scenario.dump()));
  const auto client = [=](auto& environment) { return run_jobs(environment, operations); };
  const misfire::Trials trials({world.providers, misfire::in_process(client)});
  const misfire::Plan plan{{.on = "sandbox.exec", .fault = "error"}};
  while (state.KeepRunning()) {
    const auto trial = trials.run(plan);
    if (!trial.judgement.violations.empty() || !trial.fired(0))
      state.SkipWithError("the run failed");
  }
}

void operations(benchmark::State& state) {
  time_runs(state, state.range(), 2);
}

void output_lines(benchmark::State& state) {
  time_runs(state, 1, state.range());
}

class RatioReporter final : public benchmark::ConsoleReporter {
 public:
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const auto& run : runs) {
      if (run.aggregate_name != "median" && !run.error_occurred) continue;
      medians_[run.run_name.str()] = run.GetAdjustedCPUTime();
      ConsoleReporter::ReportRuns({run});
    }
  }

  void Finalize() override {
    const auto baseline = medians_.find("bare_baseline");
    for (const auto& [name, time] : medians_) {
      if (const auto tenfold = medians_.find(name + '0'); tenfold != medians_.end()) {
        fmt::print("{}: {:.1f}x the time of {}\n", tenfold->first, tenfold->second / time, name);
      } else if (!name.ends_with('0') && baseline != medians_.end() && name != baseline->first) {
        fmt::print("{}: {:.2f}x the speed of the bare baseline\n", name, baseline->second / time);
      }
    }
  }

 private:
  std::map<std::string, double> medians_;
};

BENCHMARK(bare_baseline);
BENCHMARK(whole_run);

BENCHMARK(operations)->Arg(10)->Arg(100)->Arg(1000);
BENCHMARK(output_lines)->Arg(100)->Arg(1000)->Arg(10'000);

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  RatioReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
}
