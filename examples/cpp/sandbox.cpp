#include "sandbox.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
#include <boost/property_tree/json_parser.hpp>
#include <iomanip>
#include <sstream>
#include <thread>

namespace sandbox {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using namespace std::chrono_literals;

std::string post(const std::string& target, std::string body) {
  const char* variable = std::getenv("MISFIRE_SANDBOX_URL");
  const std::string url = variable == nullptr ? "http://127.0.0.1:8080" : variable;
  asio::io_context io;
  beast::tcp_stream stream(io);
  stream.connect(asio::ip::tcp::resolver(io).resolve("127.0.0.1", url.substr(url.rfind(':') + 1)));
  http::request<http::string_body> request(http::verb::post, target, 11, std::move(body));
  request.set(http::field::host, "sandbox");
  request.prepare_payload();
  http::write(stream, request);

  beast::flat_buffer buffer;
  http::response<http::string_body> reply;
  stream.expires_after(60s);
  http::async_read(stream, buffer, reply, [](beast::error_code error, std::size_t) {
    if (error) throw beast::system_error(error);
  });
  io.run();
  if (reply.result() == http::status::ok) return reply.body();
  // Nothing but a failure of the server's own is worth another attempt.
  if (reply.result_int() < 500 || reply.count(http::field::retry_after) > 0)
    throw std::invalid_argument("the sandbox refused the request");
  throw std::runtime_error("the sandbox failed");
}

}  // namespace

std::string run(const std::string& command) {
  std::ostringstream body;
  body << R"({"waitForCompletion": true, "command": )" << std::quoted(command) << '}';
  std::istringstream reply(post("/process", body.str()));
  boost::property_tree::ptree process;
  read_json(reply, process);
  // After exit -1 the output may be only a part.
  if (process.get<std::string>("status") != "completed" || process.get<int>("exitCode") != 0)
    throw std::runtime_error(command + " failed, or its outcome is unknown");
  return process.get<std::string>("stdout");
}

std::string run_with_retries(const std::string& command) {
  for (int attempt = 1;; ++attempt) {
    try {
      return run(command);
    } catch (const std::runtime_error&) {
      if (attempt == 3) throw;
      std::this_thread::sleep_for(attempt * 5s);
    }
  }
}

}  // namespace sandbox
