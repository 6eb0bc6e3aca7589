// base64 and the checksums.
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <boost/crc.hpp>

#include "fakes/guest/utilities/input.hpp"
#include "harness/base/assert.hpp"
#include "harness/base/base64.hpp"

namespace misfire::guest::utilities {
namespace {

Task<> encode_base64(Call& call, Input& input) {
  const auto given = call.value("w").value_or("76");
  const auto wrap = parse_integer(given);
  if (!wrap || *wrap < 0) call.fail("invalid wrap size: {}", quote(given));
  const std::size_t width = *wrap == 0 ? SIZE_MAX : *wrap;
  std::size_t column = 0;
  std::string pending;
  std::string bytes;
  for (bool more = true; more;) {
    more = co_await input.chunk(bytes);
    pending += bytes;
    const auto ready = more ? pending.size() / 3 * 3 : pending.size();
    const auto text = base64_encode(std::string_view(pending).substr(0, ready));
    pending.erase(0, ready);
    for (std::string_view rest = text; !rest.empty();) {
      const auto part = rest.substr(0, width - column);
      rest.remove_prefix(part.size());
      call.print(part);
      column = (column + part.size()) % width;
      if (column == 0) call.print("\n");
    }
  }
  if (column > 0 && *wrap > 0) call.print("\n");
}

// What comes before an error is still written.
Task<> decode_base64(Call& call, Input& input) {
  const bool lenient = call.has("i");
  std::string pending;  // Digits, with no padding.
  bool owes_padding = false;
  const auto emit = [&](std::size_t count) {
    auto digits = pending.substr(0, count);
    pending.erase(0, count);
    digits.resize((count + 3) / 4 * 4, 'A');
    call.print(base64_decode(digits).substr(0, count * 3 / 4));
  };
  const auto refuse = [&] {
    emit(pending.size());
    call.fail("invalid input");
  };
  std::string bytes;
  while (co_await input.chunk(bytes)) {
    for (const char c : bytes) {
      if (is_letter(c) || is_digit(c) || c == '+' || c == '/') {
        if (owes_padding) refuse();
        pending += c;
      } else if (c == '=' && !std::exchange(owes_padding, false)) {
        if (pending.size() % 4 < 2) refuse();
        owes_padding = pending.size() % 4 == 2;
        emit(pending.size());
      } else if (c != '=' && c != '\n' && !lenient) {
        refuse();
      }
    }
    emit(pending.size() / 4 * 4);
  }
  if (!pending.empty() || owes_padding) refuse();
}

Task<> run_base64(Call& call) {
  call.parse("d|decode i|ignore-garbage w|wrap=");
  if (call.operands.size() > 1) call.misused("extra operand " + quote(call.operands[1]));
  Input input(call, call.inputs()[0], {"{2}", "read error"});
  auto work = call.has("d") ? decode_base64(call, input) : encode_base64(call, input);
  co_await work;
}

// "sha256sum" uses "sha256".
const EVP_MD* algorithm_of(Call& call) {
  const auto* algorithm = EVP_get_digestbyname(call.name.substr(0, call.name.size() - 3).c_str());
  MISFIRE_ASSERT(algorithm != nullptr);
  return algorithm;
}

// Returns an empty digest if the file cannot be read.
Task<std::string> digest_of(Call& call, std::string name) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  if (EVP_DigestInit(context.get(), algorithm_of(call)) != 1) call.not_modelled("algorithm");
  Input input(call, std::move(name));
  std::string bytes;
  while (co_await input.chunk(bytes)) EVP_DigestUpdate(context.get(), bytes.data(), bytes.size());
  if (input.failed()) co_return "";
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  EVP_DigestFinal(context.get(), digest.data(), &size);
  co_return fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + size, ""));
}

Task<> check_digests(Call& call, const std::string& list) {
  const std::size_t size = 2 * EVP_MD_size(algorithm_of(call));
  const bool silent = call.has("status");
  std::size_t checked = 0, malformed = 0, unread = 0, wrong = 0;
  Input input(call, list);
  std::string line;
  while (co_await input.line(line)) {
    if (line.empty() || line[0] == '#') continue;
    if (line.find_first_not_of("0123456789abcdefABCDEF") != size || line.size() < size + 2 ||
        line[size] != ' ') {
      ++malformed;
      continue;
    }
    const auto name = line.substr(size + (is_among(line[size + 1], " *") ? 2 : 1));
    if (call.has("ignore-missing") && !call.files.status(name)) continue;
    ++checked;
    const auto digest = co_await digest_of(call, name);
    const bool right = digest == lowercase(line.substr(0, size));
    if (!right) ++(digest.empty() ? unread : wrong);
    if (silent || (right && call.has("quiet"))) continue;
    call.print_line(name + (right            ? ": OK"
                            : digest.empty() ? ": FAILED open or read"
                                             : ": FAILED"));
  }
  if (input.failed()) co_return;
  if (checked == 0) {
    co_return call.report_error("{}: {}", quote_if_needed(list == "-" ? "standard input" : list),
                                call.has("ignore-missing")
                                    ? "no file was verified"
                                    : "no properly formatted checksum lines found");
  }
  if (unread + wrong > 0 || (malformed > 0 && call.has("strict"))) call.status = 1;
  if (silent) co_return;
  if (malformed > 0)
    call.warn("WARNING: {} {} improperly formatted", counted(malformed, "line"),
              malformed == 1 ? "is" : "are");
  if (unread > 0) call.warn("WARNING: {} could not be read", counted(unread, "listed file"));
  if (wrong > 0) call.warn("WARNING: {} did NOT match", counted(wrong, "computed checksum"));
}

Task<> run_digest(Call& call) {
  call.parse("c|check b|binary t|text status quiet strict ignore-missing");
  const auto names = call.inputs();
  for (const auto& name : names) {
    if (call.has("c")) {
      co_await check_digests(call, name);
      continue;
    }
    const auto digest = co_await digest_of(call, name);
    const auto escaped = replace_all(replace_all(name, "\\", "\\\\"), "\n", "\\n");
    if (digest.empty()) continue;
    call.print(fmt::format("{}{} {}{}\n", escaped == name ? "" : "\\", digest,
                           call.has("b") ? '*' : ' ', escaped));
  }
}

Task<> run_cksum(Call& call) {
  call.parse("");
  const auto names = call.inputs();
  std::string bytes;
  for (const auto& name : names) {
    boost::crc_optimal<32, 0x04C11DB7, 0, 0xFFFFFFFF, false, false> checksum;
    std::size_t size = 0;
    Input input(call, name);
    while (co_await input.chunk(bytes)) {
      checksum.process_bytes(bytes.data(), bytes.size());
      size += bytes.size();
    }
    if (input.failed()) continue;
    for (auto rest = size; rest > 0; rest >>= 8U) checksum.process_byte(rest & 0xffU);
    call.print(fmt::format("{} {}{}\n", checksum.checksum(), size,
                           call.operands.empty() ? "" : ' ' + name));
  }
}

}  // namespace

Models encodings_models() {
  return {{"base64", run_base64},    {"cksum", run_cksum},      {"md5sum", run_digest},
          {"sha1sum", run_digest},   {"sha224sum", run_digest}, {"sha256sum", run_digest},
          {"sha384sum", run_digest}, {"sha512sum", run_digest}};
}

}  // namespace misfire::guest::utilities
