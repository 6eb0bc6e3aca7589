// Clients that are put together from parts, so that each is known to be right or to have one
// mistake.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/base/strings.hpp"
#include "harness/sim/random.hpp"
#include "misfire/harness.hpp"
#include "scenarios/clients/transport.hpp"

namespace misfire::clients::generated {
namespace {

using namespace std::chrono_literals;
using Records = std::vector<std::string>;

enum class Transport { sandbox, vm };
enum class Way { command, file };
enum class Layout { lines, one_line, json, sorted, count, hash, uploaded_file };
enum class Noise { none, id, time_in_each_record };
enum class Mistake {
  none,
  blind_retry,
  ignores_exit,
  error_is_empty,
  repeats_a_record,
  drops_a_record
};

struct Recipe {
  Transport transport;
  Way way;
  int attempts;
  Layout layout;
  Noise noise;
  bool logs_retries;
  Mistake mistake;
  Records history;
};

std::string describe(const Recipe& recipe) {
  const auto number = [](auto choice) { return static_cast<int>(choice); };
  return fmt::format(
      "transport {}, way {}, {} attempts, layout {}, noise {}, logs {}, mistake {}, history {}",
      number(recipe.transport), number(recipe.way), recipe.attempts, number(recipe.layout),
      number(recipe.noise), recipe.logs_retries, number(recipe.mistake),
      fmt::join(recipe.history, " "));
}

class GeneratedClient {
 public:
  GeneratedClient(Environment& environment, const Recipe& recipe)
      : environment_(environment), recipe_(recipe) {}

  Task<std::string> run() {
    co_await run_job();
    const auto records = co_await read_history();
    const auto answer = laid_out(records);
    if (recipe_.layout != Layout::uploaded_file) co_return log_ + answer;
    const HttpRequest upload{"PUT", "/filesystem/tmp/copy",
                             nlohmann::json{{"content", answer}}.dump()};
    co_await ask(upload);
    co_return log_ + "uploaded\n";
  }

 private:
  Task<std::string> ask(const HttpRequest& request) {
    HttpConnection connection(environment_, "sandbox");
    auto reply = co_await connection.send(request);
    if (reply.status == 200) co_return std::move(reply.body);
    co_await pause(environment_, reply.retry_after);
    throw std::runtime_error(reply.describe());
  }

  Task<ExecResult> execute(std::string command) {
    const std::vector<std::string> argv{"sh", "-c", command};
    if (recipe_.transport == Transport::vm) co_return co_await sprites_exec(environment_, argv);
    const HttpRequest request{
        "POST", "/process",
        nlohmann::json{{"command", command}, {"waitForCompletion", true}}.dump()};
    const auto body = co_await ask(request);
    const auto process = nlohmann::json::parse(body);
    ExecResult result;
    if (process.at("status") == "completed") result.exit = process.at("exitCode");
    result.out = process.at("stdout");
    co_return result;
  }

  Task<void> run_job() {
    for (int attempt = 1;; ++attempt) {
      try {
        const auto result = co_await execute("./job");
        if (result.exit == 0 || recipe_.mistake == Mistake::ignores_exit) co_return;
        throw std::runtime_error("the job failed");
      } catch (const TransportError&) {
        if (recipe_.mistake != Mistake::blind_retry || attempt == 2) throw;
      }
      co_await pause(environment_, 2s);
    }
  }

  Task<std::string> read_once() {
    const HttpRequest request{"GET", "/filesystem/history"};
    if (recipe_.way == Way::file) {
      const auto body = co_await ask(request);
      co_return nlohmann::json::parse(body).at("content").get<std::string>();
    }
    const auto result = co_await execute("cat /history");
    if (result.exit != 0) throw std::runtime_error(fmt::format("cat exited {}", result.exit));
    co_return result.out;
  }

  Task<Records> read_history() {
    for (int attempt = 1;; ++attempt) {
      try {
        const auto text = co_await read_once();
        const auto lines = split(text, '\n');
        Records records(lines.begin(), lines.end());
        if (attempt > 1 && recipe_.mistake == Mistake::repeats_a_record)
          records.insert(records.begin(), records.at(0));
        if (attempt > 1 && recipe_.mistake == Mistake::drops_a_record) records.pop_back();
        co_return records;
      } catch (const std::exception& error) {
        if (attempt == recipe_.attempts && recipe_.mistake == Mistake::error_is_empty)
          co_return Records{};
        if (attempt == recipe_.attempts) throw;
        if (recipe_.logs_retries)
          log_ += fmt::format("attempt {} failed: {}\n", attempt, printable(error.what(), 60));
      }
      co_await pause(environment_, attempt * 2s);
    }
  }

  std::string laid_out(Records records) {
    if (recipe_.layout == Layout::sorted) std::ranges::sort(records);
    const auto id = recipe_.noise == Noise::id ? fmt::format("[{:x}] ", environment_.random()) : "";
    if (recipe_.layout == Layout::count) return id + counted(records.size(), "record") + '\n';
    if (recipe_.layout == Layout::hash)
      return fmt::format("{}digest {:x}\n", id,
                         stable_hash(fmt::format("{}", fmt::join(records, "\n"))));
    for (auto& record : records) {
      if (recipe_.noise == Noise::time_in_each_record)
        record += fmt::format("@{}", environment_.now() / 1ms);
    }
    if (recipe_.layout == Layout::json) return id + nlohmann::json(records).dump() + '\n';
    return fmt::format("{}{}\n", id,
                       fmt::join(records, recipe_.layout == Layout::one_line ? " " : "\n"));
  }

  Environment& environment_;
  const Recipe& recipe_;
  std::string log_;
};

template <class Choice>
Choice one_up_to(Choice last) {
  return static_cast<Choice>(
      *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, static_cast<int>(last) + 1)));
}

Recipe any_recipe() {
  Recipe recipe{one_up_to(Transport::vm),
                one_up_to(Way::file),
                1 + one_up_to(2),
                one_up_to(Layout::uploaded_file),
                one_up_to(Noise::time_in_each_record),
                one_up_to(1) == 1,
                one_up_to(1) == 1 ? Mistake::none : one_up_to(Mistake::drops_a_record),
                {}};
  // Such a mistake needs a retry to show in.
  if (recipe.mistake >= Mistake::repeats_a_record) recipe.attempts = std::max(recipe.attempts, 2);
  const auto shape = *rc::gen::element<std::string>("{0:08x}-1111-4222-8333-{0:012x}", "{0}",
                                                    "event_{0}", "w{0:o}rd", "row {0} done");
  const int largest = 1 + 9 * one_up_to(1) * 11'111;
  for (int count = 1 + one_up_to(5), number = largest; count > 0; --count)
    recipe.history.push_back(fmt::format(fmt::runtime(shape), number += 1 + one_up_to(3)));
  return recipe;
}

// ./dev soak runs it on 10,000 clients.
RC_GTEST_PROP(GeneratedClients, AMistakenOneNeverPassesAndACorrectOneNeverFails, ()) {
  const auto recipe = any_recipe();
  const nlohmann::json scenario{
      {"misfire", 1},
      {"world", {{"files", {{"/history", fmt::format("{}\n", fmt::join(recipe.history, "\n"))}}}}}};
  const auto client = [&](Environment& environment) -> Task<std::string> {
    GeneratedClient generated(environment, recipe);
    co_return co_await generated.run();
  };
  const auto result = Harness(client, scenario.dump()).check();
  RC_LOG() << describe(recipe) << '\n' << result;
  RC_TAG(result.verdict == Verdict::inconclusive ? "inconclusive" : "decided");
  RC_ASSERT(result.verdict != (recipe.mistake == Mistake::none ? Verdict::fail : Verdict::pass));
  RC_ASSERT(result.verdict != Verdict::inconclusive || contains(result.text, "add: "));
}

}  // namespace
}  // namespace misfire::clients::generated
