#include "fakes/routes/yaml.hpp"

#include <fmt/format.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <set>

#include "harness/base/input_error.hpp"
#include "harness/base/json_limits.hpp"
#include "harness/base/strings.hpp"

namespace misfire::routes {
namespace {

// An alias shares its anchor's node, so a small file can stand for a huge or an endless value.
class YamlExpander {
 public:
  Tree expand(const YAML::Node& node) {
    check(limiter_.value(), node);
    if (node.IsScalar()) return scalar(node);
    if (!node.IsMap() && !node.IsSequence()) return nullptr;
    check(limiter_.open(), node);
    auto value = node.IsMap() ? mapping(node) : sequence(node);
    limiter_.close();
    return value;
  }

 private:
  using Members = std::vector<std::pair<std::string, Tree>>;

  [[noreturn]] static void refuse(const YAML::Node& node, const std::string& problem) {
    throw YAML::Exception(node.Mark(), "with its aliases written out, it is " + problem);
  }

  void check(bool within_limits, const YAML::Node& node) const {
    if (!within_limits) refuse(node, *limiter_.problem());
  }

  const std::string& text(const YAML::Node& node) {
    constexpr auto text_limit = 4 * document_size_limit;
    bytes_ += node.Scalar().size();
    if (bytes_ > text_limit)
      refuse(node, fmt::format("over the limit of {} MiB", text_limit >> 20));
    return node.Scalar();
  }

  Tree scalar(const YAML::Node& node) {
    const auto& spelt = text(node);
    const bool quoted = node.Tag() == "!" || node.Tag().ends_with(":str");
    if (quoted || spelt.empty()) return spelt;
    if (spelt == "true" || spelt == "True" || spelt == "TRUE") return true;
    if (spelt == "false" || spelt == "False" || spelt == "FALSE") return false;
    if (spelt.find_first_not_of("0123456789+-.eE") != std::string::npos) return spelt;
    auto number = Tree::parse(spelt, nullptr, false);
    return number.is_number() ? number : Tree(spelt);
  }

  Tree sequence(const YAML::Node& node) {
    auto items = Tree::array();
    for (const auto& item : node) items.push_back(expand(item));
    return items;
  }

  static void merge(Tree& source, Members& members) {
    if (source.is_array()) {
      for (auto& each : source) merge(each, members);
    }
    if (!source.is_object()) return;
    for (auto& [key, value] : source.get_ref<Tree::object_t&>())
      members.emplace_back(key, std::move(value));
  }

  Tree mapping(const YAML::Node& node) {
    Members members;
    auto merged = Tree::array();
    for (const auto& entry : node) {
      check(limiter_.key(), node);
      const auto& key = text(entry.first);
      if (key == "<<") {
        merged.push_back(expand(entry.second));
      } else {
        members.emplace_back(key, expand(entry.second));
      }
    }
    merge(merged, members);
    // The object's own insertion looks at every key, and copies every value when it grows.
    Tree::object_t object;
    object.reserve(members.size());
    std::set<std::string_view> seen;
    for (auto& [key, value] : members) {
      if (seen.insert(key).second) object.emplace_back(key, std::move(value));
    }
    return object;
  }

  JsonLimiter limiter_;
  std::size_t bytes_ = 0;
};

}  // namespace

Tree parse_yaml(const std::string& name, const std::string& text) {
  try {
    return YamlExpander().expand(YAML::Load(text));
  } catch (const YAML::Exception& error) {
    const bool too_deep = dynamic_cast<const YAML::DeepRecursion*>(&error) != nullptr;
    throw InputError(fmt::format("{}:{}:{}: {}", name, error.mark.line + 1, error.mark.column + 1,
                                 too_deep ? "nested deeper than the limit" : printable(error.msg)));
  }
}

}  // namespace misfire::routes
