"""Makes a small bash script from a seed.

The scripts run on this machine, so they are harmless by construction: each command's name and each
file's name is written out here, no value holds a slash, and every loop is counted.
"""
import random
import re

# @name stands for one choice from that rule. A rule's first choice is the way out of deep nesting.
GRAMMAR = {
    "name": ["a", "b", "c", "unset_"],
    "variable": ["a", "b", "c"],
    "parameter": ["a", "b", "c", "a", "b", "unset_", "1", "2", "@", "*", "list[@]", "list[*]",
                  "list[1]", "list[n]", "list[-1]", "map[k]", "map[@]"],
    "digit": ["1", "0", "2", "3", "7"],
    "plain": ["x", "ab", "f1", "a.b", "Ab", "x:y", "a,b", "-", "12", "aXbXc", "k"],
    "inside": ["@plain", " ", "  ", "a b", " x ", "*", "f?", ":", "a::b:", ", ", "[ab]", "#", "&",
               "{a,b}", "\\\\", "\t", "\n", ""],
    "pattern": ["@plain", "*", "?", "a*", "*b", "*.", "[a-c]", "[!a]*", "X*", "*X", "[[:upper:]]",
                "\\*", "' '", "\"$@variable\"", "$@variable", "*:", "@pattern@pattern"],
    "operation": [":-@word", "-@word", ":+@word", "+@word", "#@pattern", "##@pattern", "%@pattern",
                  "%%@pattern", "/@pattern/@part", "//@pattern/@part", "/#@pattern/@plain",
                  "/%@pattern/@plain", "//@pattern", ":@digit", ":@digit:@digit", ": -@digit",
                  ":@digit:-@digit", "^", "^^", ",,", "@Q"],
    "expansion": ["${@name}", "${@parameter}", "${@parameter}", "${@parameter@operation}",
                  "${@parameter@operation}", "${#@parameter}", "${@variable:=@word}", "$?", "$#",
                  "$@", "$*", "$((@sum))", "$( @list )", "$(echo @word)", "`echo @plain`",
                  "${!list[@]}", "${!pointer}", "${PIPESTATUS[*]}"],
    "part": ["@plain", "@plain", "'@inside'", "\"@inside\"", "@expansion", "@expansion",
             "\"@expansion\"", "\"@expansion\"", "\"@inside@expansion@inside\"", "\\ ", "\\*",
             "$'a\\tb'", "''"],
    "word": ["@part", "@part", "@part", "@part@part", "@part@part@part"],
    "argument": ["@word", "@word", "@word", "@word", "@word", "f*", "[fg]?", "{@plain,@word}",
                 "@plain{@digit..@digit}"],
    "arguments": ["@argument", "@argument @argument", "@argument @arguments"],
    "operator": ["+", "-", "*", "/", "%", "<", "<=", "==", "!=", "&&", "||", "&", "|", "^", "<<"],
    "sum": ["@digit", "n", "n", "$n", "${#@name}", "@sum @operator @sum", "@sum @operator @sum",
            "(@sum)", "- @sum", "!@sum", "n++", "--n", "(n += @sum)", "@sum ? @sum : @sum", "0x1f"],
    "test": ["-n @word", "-z @word", "@word == @pattern", "@word != @pattern", "@word < @word",
             "n -lt @digit", "-f @file", "-s @file", "-v @name", "! @test", "( @test )",
             "@test && @test", "@test || @test", "@word =~ ^(a|x)(.*)$"],
    "file": ["f1", "f2", "g1"],
    "redirection": ["> @file", ">> @file", "2>&1 > @file", "&> @file", "< @file", "> /dev/null",
                    "<<< @word", "> missing/file", "3> @file >&3"],
    "separators": [":", "', '", "''", "$'\\n'", "' '", "X"],
    "simple": [
        "show @arguments", "show @arguments", "show @arguments", "show @arguments",
        "echo @arguments", "echo $?", "true", "false", "@variable=@word", "@variable=@word",
        "@variable+=@word", "list=(@arguments)", "list+=(@arguments)", "list[@digit]=@word",
        "map[@plain]=@word", "unset @variable", "unset 'list[@digit]'", "set -- @arguments",
        "shift",
        "IFS=@separators", "unset IFS", "((@sum))", "[[ @test ]]", "[ \"$@name\" = @plain ]",
        "read -r a b <<< @word", "IFS=@separators read a b c <<< @word", "read -ra list <<< @word",
        "export @variable=@word", "@variable=@word show \"$a\"", "eval 'show \"$@name\"' @plain",
        "printf -v @variable %s @word", "declare -p @variable list", "set -@option", "set +@option",
        "trap 'echo trapped $?' @trap", "show @arguments @redirection", "@simple @redirection",
        "readonly c", "declare -@attribute @variable=@word", "let \"@sum\"", "shopt -s @setting",
        "getopts ab: c @arguments", "mapfile -t list <<< @word"],
    "attribute": ["x", "u", "l", "a", "g"],
    "setting": ["nullglob", "nocasematch", "inherit_errexit"],
    "option": ["e", "e", "u", "f", "o pipefail", "E", "C"],
    "trap": ["EXIT", "ERR"],
    "filter": ["cat", "tr a-z A-Z", "wc -l", "while read -r a b; do show \"$a\" \"$b\"; done",
               "{ cat; false; }"],
    "jump": ["break", "continue", "break 2", "@simple"],
    "command": [
        "@simple", "@simple", "@simple", "@simple", "@simple", "@simple", "@simple", "@simple",
        "{ @list; }", "( @list )", "( @list; exit @digit )", "{ @list; } @redirection",
        "if @list; then @list; fi", "if @list; then @list; elif @list; then @list; else @list; fi",
        "for @variable in @arguments; do @list; done",
        "for i in 1 2; do for j in 1 2; do @list && @jump; @list; done; done",
        "for count in 1; do for ((k = 0; k < 2; k++)); do @simple; done; done",
        "printf '1\\n2\\n' > lines; while read -r -u 4 i; do @list; done 4< lines",
        "case @word in @pattern) @list ;; @pattern | @pattern) @list ;& *) @list ;; esac",
        "{ @list; } | @filter", "{ { @list; } & wait $!; }", "task @arguments",
        "{ cat <<END\n@inside @expansion \"@expansion\"\nEND\n}"],
    "list": ["@command", "@command", "@command; @command", "@command && @command",
             "@command || @command", "! @command", "@command\n@command"],
}
PRELUDE = """show() { printf '[%s]' "$@"; echo; }
a='x y' b='a.b:c' c= n=3 pointer=a list=(one 'two 2' ''); declare -A map=([k]=v); set -- p 'q r'
"""
SCRIPT = """task() {
  [[ ${busy-} ]] && return; local busy=1
  local @variable=@word; @simple; @simple || return @digit
}
@simple
@list
@simple
@list
show @arguments
"""
RULE = re.compile("@(" + "|".join(sorted(GRAMMAR, key=len, reverse=True)) + ")")


def choose(rule: str, depth: int, chance: random.Random) -> str:
    deepest = 5 if rule in ("list", "command") else 11
    return GRAMMAR[rule][0] if depth > deepest else chance.choice(GRAMMAR[rule])


def generate(seed: int) -> str:
    chance = random.Random(seed)

    def expand(text: str, depth: int) -> str:
        return RULE.sub(lambda rule: expand(choose(rule[1], depth, chance), depth + 1), text)

    return PRELUDE + expand(SCRIPT, 0)
