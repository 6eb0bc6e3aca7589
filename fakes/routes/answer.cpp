#include "fakes/routes/answer.hpp"

#include "fakes/guest/relay.hpp"
#include "harness/base/strings.hpp"

namespace misfire::routes {
namespace {

Response head_of(const Job& job) {
  Response head{job.reply.status};
  head.headers.reserve(job.reply.headers.size());
  for (const auto& [name, value] : job.reply.headers) {
    head.headers.emplace_back(name, fill_header(value, job.values));
  }
  return head;
}

Data values_at_end(Exchange& exchange, const Job& job) {
  auto values = job.values;
  if (job.awaited) job.process->report_exit();
  if (job.in_guest) {
    values["stdout"] = job.process->text(Channel::out);
    values["stderr"] = job.process->text(Channel::err);
    values["exit"] = job.process->exit_code();
  }
  if (job.process->ended_by()) values["exit"] = -1;
  if (!job.reply.has_exit) return values;
  const auto code = exchange.report({values["exit"].get<std::int64_t>()}).code;
  values["exit"] = code ? Data(*code) : Data();
  return values;
}

void answer_whole(const ExchangePtr& exchange, const JobPtr& job) {
  const auto send = [exchange, weak = std::weak_ptr(job)] {
    const auto done = weak.lock();
    if (!done || !exchange->connected()) return;
    if (done->lost) return exchange->reply(error_response(502, reason_phrase(502)));
    if (done->in_guest && done->reply.has_output) observe_output(*exchange, *done->process);
    auto response = head_of(*done);
    response.body = body_of(done->reply, values_at_end(*exchange, *done));
    exchange->reply(std::move(response));
  };
  if (!job->process->running()) return send();
  job->process->watch({.on_exit = send});
}

// What a scripted process prints is framed already, and what a command prints is not.
auto output_sender(const ExchangePtr& exchange, const Job& job) {
  return [exchange, &reply = job.reply, in_guest = job.in_guest, known = job.values](
             Channel channel, std::string_view bytes) {
    if (!in_guest) return exchange->send(std::string(bytes));
    const auto& record = channel == Channel::out ? reply.stdout_record : reply.stderr_record;
    if (!record) return;
    auto values = known;
    values[channel == Channel::out ? "stdout" : "stderr"] = bytes;
    exchange->send(fill_frame(reply, *record, values));
  };
}

void answer_streamed(const ExchangePtr& exchange, const JobPtr& job) {
  if (job->reply.error_record) {
    exchange->set_error_frame([&reply = job->reply, known = job->values](std::string_view message) {
      auto values = known;
      values["message"] = message;
      return fill_frame(reply, *reply.error_record, values);
    });
  }
  exchange->open(head_of(*job), Framing::chunked);
  if (job->in_guest) {
    for (const auto& piece : job->reply.pieces)
      exchange->send(fill_frame(job->reply, piece, job->values));
  }
  const auto send = output_sender(exchange, *job);
  for (const auto& piece : job->process->output()) send(piece.channel, piece.bytes);
  relay(exchange, job->process,
        {.output = send,
         .exit =
             [exchange, weak = std::weak_ptr(job)](int) {
               const auto done = weak.lock();
               if (!done || done->lost) return exchange->drop(Cause::fault);
               const auto& record = done->reply.final_record;
               const auto values = values_at_end(*exchange, *done);
               exchange->finish(record ? fill_frame(done->reply, *record, values) : "");
             },
         .splits_characters = false});
}

}  // namespace

void answer(const ExchangePtr& exchange, const JobPtr& job) {
  if (job->reply.streamed) return answer_streamed(exchange, job);
  answer_whole(exchange, job);
}

std::string body_of(const Reply& reply, const Data& values) {
  return reply.json ? json_text(fill_json(*reply.json, values)) : fill_text(reply.text, values);
}

std::string frame_of(const Reply& reply, const Data& record) {
  return reply.events && !record.is_string() ? concat({"data: ", record_text(record), "\n"})
                                             : record_text(record);
}

std::string fill_frame(const Reply& reply, const Data& pattern, const Data& values) {
  return frame_of(reply, pattern.is_string() ? Data(fill_text(pattern.get<std::string>(), values))
                                             : fill_json(pattern, values));
}

Response error_response(int status, std::string_view message) {
  return {status, {{"Content-Type", "application/json"}}, json_text({{"error", message}})};
}

}  // namespace misfire::routes
