#include "harness/clients/process/readable_form.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <sqlite3.h>

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "harness/base/strings.hpp"

namespace misfire {
namespace {

using Parts = std::map<std::string, std::string>;

// What an archive unpacks to beyond this is compared as the packed bytes.
constexpr std::size_t most_unpacked = std::size_t{64} << 20;

bool for_each_row(sqlite3* database, const std::string& query,
                  const std::function<void(const std::vector<std::string>&)>& take) {
  sqlite3_stmt* prepared = nullptr;
  sqlite3_prepare_v2(database, query.c_str(), -1, &prepared, nullptr);
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared, sqlite3_finalize);
  int result = 0;
  while ((result = sqlite3_step(prepared)) == SQLITE_ROW) {
    std::vector<std::string> row(sqlite3_column_count(prepared));
    for (int i = 0; i < std::ssize(row); ++i) {
      if (const auto* text = sqlite3_column_text(prepared, i))
        row[i].assign(reinterpret_cast<const char*>(text), sqlite3_column_bytes(prepared, i));
    }
    take(row);
  }
  return result == SQLITE_DONE;
}

std::string as_identifier(const std::string& name) {
  return '"' + replace_all(name, "\"", "\"\"") + '"';
}

// Without each table's integer key, which only counts the rows that were ever inserted.
std::optional<Parts> rows_of(std::string content) {
  constexpr std::size_t header_size = 100;
  if (!content.starts_with({"SQLite format 3\0", 16}) || content.size() < header_size)
    return std::nullopt;
  // These say that it has a write-ahead log, which a database in memory cannot.
  content[18] = content[19] = 1;
  sqlite3* database = nullptr;
  sqlite3_open(":memory:", &database);
  const std::unique_ptr<sqlite3, int (*)(sqlite3*)> closes(database, sqlite3_close);
  sqlite3_deserialize(database, "main", reinterpret_cast<unsigned char*>(content.data()),
                      std::ssize(content), std::ssize(content), SQLITE_DESERIALIZE_READONLY);
  std::map<std::string, std::string> columns;  // By table.
  bool is_whole = for_each_row(database, R"(
      select t.name, c.name, c.pk and upper(c.type) = 'INTEGER' from sqlite_master t, pragma_table_info(t.name) c
      where t.type = 'table' and t.rootpage > 0 and t.name not like 'sqlite_%')",
                               [&](const auto& row) {
                                 columns[row[0]] +=
                                     row[2] == "1" ? "" : ", " + as_identifier(row[1]);
                               });
  std::string text;
  for (const auto& entry : columns) {
    is_whole =
        is_whole &&
        for_each_row(database,
                     concat({"select null", entry.second, " from ", as_identifier(entry.first)}),
                     [&](const auto& row) {
                       text += entry.first;
                       for (std::size_t i = 1; i < row.size(); ++i)
                         text += " | " + printable(row[i], SIZE_MAX);
                       text += '\n';
                     });
  }
  return is_whole ? std::optional(Parts{{"", std::move(text)}}) : std::nullopt;
}

std::optional<Parts> members_of(const std::string& content) {
  const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  for (const auto support : {archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
                             archive_read_support_filter_xz, archive_read_support_filter_zstd,
                             archive_read_support_format_tar, archive_read_support_format_zip,
                             archive_read_support_format_raw})
    support(reader.get());
  archive_read_set_options(reader.get(), "tar:read_concatenated_archives");
  archive_entry* entry = nullptr;
  int result = archive_read_open_memory(reader.get(), content.data(), content.size());
  if (result == ARCHIVE_OK) result = archive_read_next_header(reader.get(), &entry);
  // Any file that begins with zeros reads as an empty tar.
  if (result < ARCHIVE_WARN || result == ARCHIVE_EOF ||
      (archive_format(reader.get()) == ARCHIVE_FORMAT_RAW &&
       archive_filter_count(reader.get()) < 2))
    return std::nullopt;
  Parts parts{{"/", ""}};
  std::size_t unpacked = 0;
  for (; result == ARCHIVE_OK || result == ARCHIVE_WARN;
       result = archive_read_next_header(reader.get(), &entry)) {
    const std::string name =
        archive_entry_pathname(entry) == nullptr ? "?" : archive_entry_pathname(entry);
    std::string member;
    std::array<char, 65536> block{};
    la_ssize_t count = 0;
    while ((count = archive_read_data(reader.get(), block.data(), block.size())) > 0) {
      if ((unpacked += count) > most_unpacked) return std::nullopt;
      member.append(block.data(), count);
    }
    parts["/"] += printable(name, SIZE_MAX) + (count < 0 ? " (broken)\n" : "\n");
    if (!name.empty() && !name.ends_with('/')) parts['/' + name] = std::move(member);
  }
  if (result != ARCHIVE_EOF) parts["/"] += "(broken)\n";
  return parts;
}

}  // namespace

std::map<std::string, std::string> readable_form(std::string content) {
  if (contains(content, {"\0", 1})) {
    if (auto parts = content.starts_with("SQLite") ? rows_of(content) : members_of(content))
      return std::move(*parts);
  }
  return {{"", std::move(content)}};
}

}  // namespace misfire
