# shellcheck shell=bash
# Loaded through BASH_ENV in a run that records stacks. Before each command it tells misfire which
# lines led there, in the format that tracer/stacks/marker.hpp describes.
#
# It shares its names and options with the script. So each name has a prefix, each global is an
# array, which `set -a` cannot export, no command may fail, and nothing may fork. The braces keep it
# out of what `set -x` prints.
{
  declare -A _misfire=([first_argument]=$_ [adapter]=${BASH_SOURCE[0]} [depth]=0 [calls]=0 [command]=""
    [handler_depth]=0 [trap_frame]="" [trace_descriptor]="" [own_functrace]=${-//[!T]/})
  # By a file's name as bash gives it.
  declare -A _misfire_paths=() _misfire_offsets=()
  _misfire_folders=("$PWD") _misfire_text=("")
  # By depth of call.
  _misfire_frames=() _misfire_activations=() _misfire_lines=() _misfire_enclosing=() _misfire_pids=()

  # A relative name is from the folder in which the file was sourced.
  _misfire_read_file() {
    local _misfire_folder _misfire_path
    _misfire_paths[$1]="" _misfire_offsets[$1]=${#_misfire_text[@]}
    # These stand for code that came from no file.
    if [[ $1 == main || $1 == environment ]]; then return 0; fi
    for _misfire_folder in "${_misfire_folders[@]}"; do
      if [[ $1 == /* ]]; then _misfire_path=$1; else _misfire_path=$_misfire_folder/$1; fi
      if [[ -f $_misfire_path && -r $_misfire_path ]]; then
        _misfire_paths[$1]=$_misfire_path
        mapfile -t -O "${#_misfire_text[@]}" _misfire_text <"$_misfire_path"
        return 0
      fi
    done
  }

  # Of a command that spans lines, bash may give a later one. This moves `_misfire_line` to the first.
  _misfire_find_start() {
    local _misfire_offset=$((${_misfire_offsets[$1]} - 1)) _misfire_above
    local _misfire_word=${BASH_COMMAND%%[[:space:](\`]*}
    [[ $BASH_COMMAND == *[$'\n(`']* || ${_misfire_text[_misfire_offset + _misfire_line - 1]-} == *\\ ]] ||
      return 0
    for ((_misfire_above = _misfire_line; _misfire_above > 0; _misfire_above--)); do
      if [[ ${_misfire_text[_misfire_offset + _misfire_above]-} == *"$_misfire_word"* ]]; then
        _misfire_line=$_misfire_above
        return 0
      fi
    done
  }

  # Takes the depth, the file, the line and the function.
  _misfire_note_frame() {
    local _misfire_line=$3 _misfire_function=$4
    # Inside `$(...)` bash counts lines from the wrong place, so the command around it stands.
    if [[ ${_misfire_pids[$1]-} != "$BASHPID" && ${_misfire_enclosing[$1]-} == *[\(\`]*"$BASH_COMMAND"* ]]; then
      return 0
    fi
    _misfire_pids[$1]=$BASHPID _misfire_enclosing[$1]=$BASH_COMMAND _misfire_frames[$1]=""
    [[ -n $2 ]] || return 0
    [[ -n ${_misfire_offsets[$2]-} ]] || _misfire_read_file "$2"
    [[ -n ${_misfire_paths[$2]} ]] || return 0
    ((_misfire[handler_depth] > 0)) || _misfire_find_start "$2"
    if [[ $4 == source || ($1 == 1 && -z ${BASH_EXECUTION_STRING-}) ]]; then _misfire_function="<script>"; fi
    printf -v "_misfire_frames[$1]" '\x1e%s\x1f%s\x1f%s\x1f%s\x1f' \
      "${_misfire_paths[$2]}" "$_misfire_line" "$_misfire_function" "${_misfire_activations[$1]-}"
  }

  # A trap's handler has its lines counted from 1, and BASH_COMMAND stands still while it runs.
  _misfire_notice_handler() {
    if [[ $BASH_COMMAND != "${_misfire[command]}" ]]; then
      _misfire[command]=$BASH_COMMAND _misfire[handler_depth]=0
    elif ((_misfire[handler_depth] == 0 && $1 <= _misfire[depth] && $2 < ${_misfire_lines[$1]-0})); then
      _misfire[handler_depth]=$1
    fi
    _misfire_lines[$1]=$2
  }

  # For a script that needs the DEBUG trap, or whose RETURN trap `set -T` would spread.
  _misfire_give_way() {
    trap - DEBUG
    [[ -n ${_misfire[own_functrace]} ]] || set +T
  }

  _misfire_set_trap() {
    _misfire[trace_descriptor]=${BASH_XTRACEFD-}
    # As the last argument, `$_` keeps its value.
    # shellcheck disable=SC2064
    trap "{ _misfire_before_command \"\$_\"; } 2>/dev/null ${BASH_XTRACEFD:+$((BASH_XTRACEFD))>/dev/null}" DEBUG
  }

  _misfire_before_command() {
    local _misfire_depth=$((${#BASH_SOURCE[@]} - 1)) _misfire_stack="" _misfire_level
    [[ ${BASH_SOURCE[1]-} != "${_misfire[adapter]}" ]] || return 0
    [[ ${BASH_XTRACEFD-} == "${_misfire[trace_descriptor]}" ]] || _misfire_set_trap
    _misfire_notice_handler "$_misfire_depth" "${BASH_LINENO[0]}"
    for ((_misfire_level = _misfire[depth] + 1; _misfire_level <= _misfire_depth; _misfire_level++)); do
      _misfire_activations[_misfire_level]=$BASHPID.$((++_misfire[calls]))
      _misfire_frames[_misfire_level]="" _misfire_enclosing[_misfire_level]=""
    done
    _misfire[depth]=$_misfire_depth
    if ((_misfire_depth > _misfire[handler_depth])); then
      _misfire_note_frame "$_misfire_depth" "${BASH_SOURCE[1]-}" "${BASH_LINENO[0]}" "${FUNCNAME[1]-}"
    fi
    for ((_misfire_level = _misfire_depth; _misfire_level > _misfire[handler_depth]; _misfire_level--)); do
      _misfire_stack+=${_misfire_frames[_misfire_level]-}
    done
    if ((_misfire[handler_depth] > 0)); then _misfire_stack+=${_misfire[trap_frame]}; fi
    case $BASH_COMMAND in
      "source "* | ". "*) _misfire_folders=("$PWD" "${_misfire_folders[@]}") ;;
      "trap "*" DEBUG"* | "trap "*" RETURN"* | "set +"*T* | "set +o functrace"*)
        _misfire_give_way
        _misfire_stack=""
        ;;
      "set -"*T* | "set -"*functrace*) _misfire[own_functrace]=T ;;
      "trap - "* | "trap '' "* | "trap "[\'\"]exit*) ;;
      "trap "*) _misfire_note_trap "${_misfire_frames[_misfire_depth]-}" ;;
    esac
    [[ -e /proc/misfire-stack/child$_misfire_stack ]] || return 0
  }

  # Nothing says which handler runs, so the line that set it is known only if there is just one.
  _misfire_note_trap() {
    if [[ ${_misfire[trap_line]=${1%$'\x1f'*$'\x1f'}} == "${1%$'\x1f'*$'\x1f'}" ]]; then
      _misfire[trap_frame]=$1
    else
      _misfire[trap_frame]="" _misfire[trap_line]=several
    fi
  }

  if [[ $BASH == */dash ]]; then
    # See tracer/file_calls/bash_for_dash.hpp.
    set -o posix +o braceexpand
    unset BASH BASH_VERSION RANDOM
    # With `xpg_echo` as well, bash would print the -n.
    echo() {
      local IFS=" "
      if [[ ${1-} == -n ]]; then printf %b "${*:2}"; else printf '%b\n' "$*"; fi
    }
  elif [[ -n ${MISFIRE_BASH_ENV-} ]]; then
    _misfire[users_file]=${MISFIRE_BASH_ENV@P}
    [[ ${_misfire[users_file]} == /* ]] || _misfire[users_file]=./${_misfire[users_file]}
  fi
} 2>/dev/null

# shellcheck source=/dev/null
if { [[ -e ${_misfire[users_file]-} ]]; } 2>/dev/null; then . "${_misfire[users_file]}"; fi

{
  set -T
  _misfire_set_trap "${_misfire[first_argument]}"
} 2>/dev/null
