#include "fakes/guest/real/streams.hpp"

namespace misfire::guest {
namespace {

class JailedFile final : public OpenFile {
 public:
  JailedFile(JailStreamPtr stream, std::function<void()> wake)
      : stream_(std::move(stream)), wake_(std::move(wake)) {}
  ~JailedFile() override {
    stream_->closes = true;
    wake_();
  }

  // It reads no sooner than it is asked to, since a shell may share the descriptor.
  Result<std::string> read(std::size_t most, std::optional<char> delimiter) override {
    auto& pieces = stream_->received;
    if (!std::exchange(stream_->reads, true)) wake_();
    if (pieces.empty() && !stream_->has_ended) return Failure{EAGAIN};
    if (pieces.empty()) return std::string();
    std::string part(first_part(pieces.front(), most, delimiter));
    if (pieces.front().erase(0, part.size()).empty()) pieces.erase(pieces.begin());
    return part;
  }

  Result<std::size_t> write(std::string_view bytes, const Caller& /*caller*/) override {
    stream_->to_send += bytes;
    wake_();
    return bytes.size();
  }

  bool is_terminal() const override { return stream_->is_terminal; }
  bool has_unsent_output() const { return !stream_->to_send.empty(); }

 private:
  JailStreamPtr stream_;
  std::function<void()> wake_;
};

}  // namespace

void RealStreams::connect(const ProcessState& process, JailCommand& command) {
  const auto add = [&](int number, Pump pump) {
    pump.stream = command.streams.at(number) =
        std::make_shared<JailStream>(JailStream{.reads = pump.output != nullptr});
    pumps_.push_back(std::move(pump));
  };
  command.on_terminal = process.terminal != nullptr;
  if (const auto& terminal = process.terminal) {
    terminal->pass_through();
    return add(0, {{}, terminal, terminal, terminal});
  }
  for (const auto& [number, file] : process.descriptors) {
    if (number > 2 || file->status().type == FileType::device) continue;
    add(number, number == 0 ? Pump{{}, file} : Pump{{}, {}, file});
  }
}

File RealStreams::as_file(JailStreamPtr stream) {
  auto file = std::make_shared<JailedFile>(std::move(stream), wake_);
  lent_.push_back(file);
  return file;
}

bool RealStreams::has_unsent_output(const File& file) {
  const auto* jailed = dynamic_cast<const JailedFile*>(file.get());
  return jailed != nullptr && jailed->has_unsent_output();
}

bool RealStreams::feed(Pump& pump, ProcessState& driver) {
  auto& stream = *pump.stream;
  const auto before = stream.to_send.size();
  while (pump.input) {
    const auto bytes = pump.input->read(file_size_limit, std::nullopt);
    if (bytes.error() == EAGAIN) {
      pump.input->wait_list().add(driver);
      break;
    }
    stream.to_send += *bytes;
    if (!bytes->empty()) continue;
    pump.input.reset();
    // A terminal has no end of input but the key for it.
    if (pump.terminal) stream.to_send += '\4';
    stream.closes = !pump.terminal;
  }
  if (pump.output && pump.output->has_lost_reader()) stream.closes = true;
  if (const auto size = pump.terminal ? pump.terminal->take_new_size() : std::nullopt)
    stream.new_size = size;
  return stream.to_send.size() != before || stream.closes || stream.new_size;
}

bool RealStreams::feed(ProcessState& driver) {
  bool has_news = false;
  pumps_.remove_if([&](Pump& pump) {
    has_news = feed(pump, driver) || has_news;
    return pump.stream->closes;
  });
  return has_news;
}

void RealStreams::drain() {
  pumps_.remove_if([](Pump& pump) {
    auto& stream = *pump.stream;
    for (const auto& piece : std::exchange(stream.received, {}))
      std::ignore = pump.output->write(piece, {});
    return stream.closes = stream.has_ended;
  });
  std::erase_if(lent_, [](const auto& file) { return file.expired(); });
  for (const auto& file : lent_) file.lock()->wait_list().wake_all();
}

}  // namespace misfire::guest
