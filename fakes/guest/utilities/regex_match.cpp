// A backtracking search. Without back-references it never takes one branch twice at one position,
// so its work is at most the length of the text times that of the program.
#include <algorithm>

#include "fakes/guest/utilities/regex.hpp"
#include "fakes/guest/utilities/text.hpp"

namespace misfire::guest::utilities {
namespace {

class RegexMatcher {
 public:
  RegexMatcher(const Regex& regex, const RegexSearch& search, const RegexMeter& meter)
      : regex_(regex),
        text_(search.text.substr(0, search.to)),
        size_(static_cast<int>(text_.size())),
        ends_line_(search.to >= search.text.size()),
        any_will_do_(search.any_will_do),
        meter_(meter) {}

  std::optional<Match> find(int from) {
    const auto& opening = regex_.program[0];
    const int last = opening.kind == Step::anchor && opening.value == '^' ? 0 : size_;
    for (start_ = from; start_ <= last && !best_; ++start_) {
      const int before = start_;
      while (start_ < last && !regex_.first[byte_at(start_)]) ++start_;
      work_ += (start_ - before) / 4;
      if (start_ == size_ || regex_.first[byte_at(start_)]) try_here();
    }
    report();
    return std::move(best_);
  }

 private:
  using Step = Regex::Instruction;
  // Where to go on after a failure: at `step`, from each position down to `lowest`. With a negative
  // `step`, `position` is what a slot held before.
  struct Retry {
    int step;
    int position;
    int lowest;
  };

  unsigned char byte_at(int position) const { return text_[position]; }

  void report(std::size_t more_bytes = 0) {
    meter_(std::exchange(work_, 0),
           2 * (retries_.size() * sizeof(Retry) + taken_.size() * sizeof taken_[0] + more_bytes));
  }

  void try_here() {
    constexpr std::size_t work_per_report = 4096;
    if (slots_.empty()) {
      slots_.assign(regex_.slots, -1);
      work_ += regex_.slots;
    }
    if (start_ > furthest_) {
      taken_.clear();
      base_ = start_;
    }
    step_ = 0;
    position_ = start_;
    do {
      if (++work_ >= work_per_report) report();
    } while (advance() || go_back());
  }

  // False if the way ends here.
  bool advance() {
    const auto [kind, value, branch] = regex_.program[step_++];
    switch (kind) {
      case Step::byte:
        return position_ < size_ && regex_.sets[value][byte_at(position_++)];
      case Step::bytes:
        return take_all(regex_.sets[value], branch);
      case Step::choice:
        if (!is_new(branch, position_)) return false;
        retries_.push_back({step_ - 1 + value, position_, position_});
        return true;
      case Step::jump:
        step_ += value - 1;
        return true;
      case Step::progress:
        if (!regex_.refers_back) return true;
        if (slots_[value] == position_) return false;
        [[fallthrough]];
      case Step::save:
        if (regex_.refers_back || !any_will_do_)
          retries_.push_back({~value, std::exchange(slots_[value], position_), 0});
        return true;
      case Step::anchor:
        return is_at(static_cast<char>(value));
      case Step::repeated:
        return take_again(slots_[2 * value], slots_[2 * value + 1]);
      case Step::done:
        note_match();
    }
    return false;
  }

  bool go_back() {
    for (; !retries_.empty() && retries_.back().step < 0; retries_.pop_back())
      slots_[~retries_.back().step] = retries_.back().position;
    if (retries_.empty()) return false;
    auto& retry = retries_.back();
    step_ = retry.step;
    position_ = retry.position--;
    if (position_ == retry.lowest) retries_.pop_back();
    return true;
  }

  bool is_new(std::uint32_t branch, int position) {
    if (regex_.refers_back) return true;
    const auto bit = static_cast<std::size_t>(position - base_) * regex_.branches + branch;
    if (bit / 64 >= taken_.size()) {
      const auto more = bit / 64 + 8 - taken_.size();
      work_ += more;
      if (more > 1024 || taken_.size() + more > taken_.capacity()) report(more * sizeof taken_[0]);
      taken_.resize(taken_.size() + more);
    }
    furthest_ = std::max(furthest_, position);
    const auto mask = std::uint64_t{1} << bit % 64;
    return (std::exchange(taken_[bit / 64], taken_[bit / 64] | mask) & mask) == 0;
  }

  bool take_all(const std::bitset<256>& members, std::uint32_t branch) {
    const int lowest = position_;
    if (!is_new(branch, position_)) return false;
    while (position_ < size_ && members[byte_at(position_)] && is_new(branch, position_ + 1))
      ++position_;
    work_ += position_ - lowest;
    if (position_ > lowest) retries_.push_back({step_, position_ - 1, lowest});
    return true;
  }

  bool take_again(int begin, int end) {
    if (begin < 0 || end < begin || end - begin > size_ - position_) return false;
    for (; begin < end; ++begin, ++position_, ++work_) {
      const char a = text_[begin];
      const char b = text_[position_];
      if (a != b && !(regex_.ignores_case && to_lower(a) == to_lower(b))) return false;
    }
    return true;
  }

  bool is_at(char anchor) const {
    if (anchor == '^' || anchor == '`') return position_ == 0;
    if (anchor == '$' || anchor == '\'') return position_ == size_ && (ends_line_ || anchor != '$');
    const auto in_word = [&](int at) {
      return at >= 0 && at < size_ &&
             (is_letter(text_[at]) || is_digit(text_[at]) || text_[at] == '_');
    };
    const bool after = in_word(position_);
    if (in_word(position_ - 1) == after) return anchor == 'B';
    return anchor == 'b' || anchor == (after ? '<' : '>');
  }

  // Of the ways to one end the first is the greediest, and its groups are the ones that count.
  void note_match() {
    if (best_ && position_ <= best_->slots[1]) return;
    work_ += slots_.size();
    if (!best_) best_.emplace();
    best_->slots = slots_;
    best_->slots.resize(2 * (regex_.groups + 1));
    best_->slots[0] = start_;
    best_->slots[1] = position_;
    if (any_will_do_ || position_ == size_) retries_.clear();
  }

  const Regex& regex_;
  std::string_view text_;
  int size_;
  bool ends_line_;
  bool any_will_do_;
  const RegexMeter& meter_;
  int start_ = 0;
  int step_ = 0;
  int position_ = 0;
  std::vector<int> slots_;
  std::vector<Retry> retries_;
  std::vector<std::uint64_t> taken_;  // A bit for each branch, at each position from `base_` on.
  int base_ = 0;
  int furthest_ = -1;  // The last position that has a bit set.
  std::size_t work_ = 8;
  std::optional<Match> best_;
};

}  // namespace

std::string_view Match::group(std::string_view text, std::size_t number) const {
  if (2 * number >= slots.size() || slots[2 * number] < 0) return {};
  return text.substr(slots[2 * number], slots[2 * number + 1] - slots[2 * number]);
}

std::optional<Match> find_match(const Regex& regex, const RegexSearch& search,
                                const RegexMeter& meter) {
  return RegexMatcher(regex, search, meter).find(static_cast<int>(search.from));
}

}  // namespace misfire::guest::utilities
