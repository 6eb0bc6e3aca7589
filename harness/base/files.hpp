// Reading and writing the user's files. Failures are InputErrors that name the file.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace misfire {

std::string read_file(const std::filesystem::path& path, std::size_t size_limit);
// Throws InputError past a million lines. Each costs memory, however short it is.
void check_line_limit(std::string_view what, std::string_view text);
// Whether writing to one would change the other, by any spelling or link. Neither need exist.
bool same_file(const std::filesystem::path& first, const std::filesystem::path& second);
// Whether `write_file` would lose what is there now. It only adds to a pipe or to /dev/stdout.
bool would_lose_content(const std::filesystem::path& path);
// Writes the file whole or not at all, making its folder if need be. A file that is replaced keeps
// its mode, and a link to it stays a link.
void write_file(const std::filesystem::path& path, std::string_view content);
// Replaces the file with what `change` makes of its content, or of nothing if there is none. Other
// updates of it wait their turn, in any process. `change` may be called more than once.
void update_file(const std::filesystem::path& path, std::size_t size_limit,
                 const std::function<std::string(const std::optional<std::string>&)>& change);
// Writes `stem`.json in `folder`, or else `stem`-2.json and so on: it never replaces a file. If
// one of those already has this content, returns that one.
std::filesystem::path save_new_file(const std::filesystem::path& folder, const std::string& stem,
                                    std::string_view content);

}  // namespace misfire
