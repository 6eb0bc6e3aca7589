// The client's side of HTTP/2 and gRPC, for the steps of conversation.cpp.
#pragma once

#include <string>
#include <string_view>

namespace misfire::fuzz {

std::string http2_frame(char type, char flags, unsigned stream, std::string_view payload);
// `text` is "METHOD TARGET", headers and a body, laid out as in HTTP/1.1.
std::string http2_request(unsigned stream, std::string_view text);
// `text` is a path, and after each space an escaped message.
std::string grpc_request(unsigned stream, std::string_view text);
std::string unescaped(std::string_view text);

}  // namespace misfire::fuzz
