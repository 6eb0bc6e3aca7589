#pragma once

namespace misfire {

enum class Verdict {
  pass,
  fail,
  inconclusive,  ///< Nothing was proved. Treat it as a failure of the test, not of the client.
};

}  // namespace misfire
