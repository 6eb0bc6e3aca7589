// An ordinary Asio program, with nothing of misfire's in it. It sleeps for 300 s, and then makes a
// request with the timeout given.
#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <cstdlib>
#include <iostream>

int main(int /*argc*/, char** argv) {
  namespace asio = boost::asio;
  using std::chrono::seconds;
  const auto start = std::chrono::steady_clock::now();
  asio::io_context io;
  asio::steady_timer timer(io, seconds(300));
  timer.async_wait([](auto) {});
  io.run();

  const std::string url = std::getenv("MISFIRE_SANDBOX_URL");
  asio::ip::tcp::socket socket(io);
  socket.connect({asio::ip::address_v4::loopback(),
                  static_cast<std::uint16_t>(std::stoi(url.substr(url.rfind(':') + 1)))});
  asio::write(socket, asio::buffer(std::string_view("GET /process HTTP/1.1\r\nHost: x\r\n\r\n")));
  std::array<char, 4096> reply{};
  bool timed_out = false;
  socket.async_read_some(asio::buffer(reply), [&](auto, auto) { timer.cancel(); });
  timer.expires_after(seconds(std::stoi(argv[1])));
  timer.async_wait([&](auto cancelled) {
    timed_out = !cancelled;
    socket.close();
  });
  io.restart();
  io.run();
  if (timed_out)
    std::cerr << "timeout at " << (std::chrono::steady_clock::now() - start) / seconds(1) << '\n';
  return timed_out ? 1 : 0;
}
