// A file as the judge compares it. Bytes that differ with no difference in content, such as times
// in an archive and free pages in a database, are left out.
#pragma once

#include <map>
#include <string>

namespace misfire {

// Texts by what to add to the file's path. A plain file has one, under "". An SQLite database has
// its rows there, one on each line. An archive has its list of members under "/", and each member
// under "/NAME".
std::map<std::string, std::string> readable_form(std::string content);

}  // namespace misfire
