// With FIXED set, `run` checks the exit code and does not retry.
#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstring>

std::string send(const std::string& command) {
  sockaddr_in address{AF_INET, htons(atoi(strrchr(getenv("MISFIRE_SANDBOX_URL"), ':') + 1))};
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  connect(fd, reinterpret_cast<sockaddr*>(&address), sizeof address);
  const auto body = R"({"waitForCompletion": true, "command": ")" + command + "\"}";
  dprintf(fd, "POST /process HTTP/1.0\r\nContent-Length: %zu\r\n\r\n%s", body.size(), body.c_str());
  std::string reply;
  for (char byte = 0; read(fd, &byte, 1) == 1;) reply += byte;
  close(fd);
  return reply;
}

int run(const std::string& command, int attempts = 1) {
  std::string reply;
  for (int left = getenv("FIXED") ? 1 : attempts; reply.empty() && left > 0; --left)
    reply = send(command);
  if (reply.empty() || (getenv("FIXED") && reply.find("\"exitCode\":0") == std::string::npos))
    throw std::runtime_error("it failed");
  const auto start = reply.find("\"stdout\":\"");
  const auto output = reply.substr(start, reply.find("\\n\"", start) + 2 - start);
  int lines = 0;
  for (auto at = output.find("\\n"); at != std::string::npos; at = output.find("\\n", at + 1)) ++lines;
  return lines;
}

TEST(Sandbox, Runs) { EXPECT_NO_THROW(run("./status")); }
TEST(Sandbox, Counts) { EXPECT_EQ(run("./list"), 5); }
TEST(Sandbox, CountsAgain) { EXPECT_EQ(run("./other"), 5); }
TEST(Sandbox, Retries) { run("./migrate", 2); }
TEST(Sandbox, Plain) { EXPECT_EQ(1 + 1, 2); }
TEST(Sandbox, DISABLED_Fails) { FAIL(); }
