// The tree that the parser makes of a script.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace misfire::guest::shell {

struct Node;
struct Parameter;
struct Assignment;
struct Word;
// Shared, because a function or a background job outlives the line that it was read from.
using Tree = std::shared_ptr<const Node>;

struct Part {
  enum class Kind {
    text,
    parameter,
    bad_substitution,  // An error only if it is reached.
    arithmetic,
    command,
    backquoted,      // `text` is parsed when it runs.
    process_output,  // <(...)
    process_input,   // >(...)
  };
  Kind kind = Kind::text;
  bool quoted = false;
  std::string text{};
  std::shared_ptr<const Parameter> parameter{};
  std::shared_ptr<const Word> expression{};
  Tree commands{};
};

struct Word {
  std::vector<Part> parts;
  std::string source;
  // Where `source` has an unquoted {, } or comma. Brace expansion works on the source.
  std::vector<std::size_t> braces;
  std::shared_ptr<const Assignment> assignment;  // If it has the form of one.
};

// ${name[subscript] operation operands}
struct Parameter {
  std::string name;
  bool length = false;
  bool indirect = false;
  std::optional<Word> subscript;
  std::string operation;
  std::vector<Word> operands;
};

// name[subscript]+=value, or name=(elements). An element has no name.
struct Assignment {
  std::string name;
  std::optional<Word> subscript;
  bool appends = false;
  Word value;
  std::optional<std::vector<Word>> elements;
};

struct Redirection {
  std::string operation;
  int descriptor = 0;
  std::string variable;  // {variable}>file
  Word target;
  // A here-document's text, which the parser fills in when it reaches the end of the line.
  std::shared_ptr<std::string> document;
  bool expands = false;
};

struct Node : std::enable_shared_from_this<Node> {
  enum class Kind {
    simple,          // assignments, words
    pipeline,        // children
    negation,        // one child
    timed,           // one child; text is "-p" or empty
    and_or,          // children; text has & or | for each child after the first
    list,            // children
    background,      // one child; text is its source
    subshell,        // one child
    group,           // one child
    if_clause,       // children: condition, body, ..., and perhaps a last body
    while_loop,      // children: condition, body
    until_loop,      // the same
    for_loop,        // text is the variable; words; one child
    counted_loop,    // three words; one child
    case_clause,     // one word; children are items
    case_item,       // words are patterns; one child; text is ;; or ;& or ;;&
    function,        // text is the name; one child; one word, with the source of the body
    arithmetic,      // one word
    conditional,     // [[ one child ]]
    test_any,        // children
    test_all,        // children
    test_negation,   // one child
    test_operation,  // text is the operator; one or two words
  };
  Kind kind = Kind::list;
  int line = 0;
  bool negated = false;  // The node is the child of a negation.
  std::size_t size = 0;  // About how much memory it takes, if it is a whole line.
  std::string text;
  std::vector<Word> assignments;
  std::vector<Word> words;
  std::vector<Redirection> redirections;
  std::vector<Tree> children;
};

}  // namespace misfire::guest::shell
