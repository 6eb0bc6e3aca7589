// Debian has no static fmt. This file is compiled with fmt's header-only definitions and keeps
// them all, so it supplies what the other files expect from the library.
#include <fmt/format.h>
