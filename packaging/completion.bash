# shellcheck shell=bash
# Completion for warren. The words come from its own help, so they cannot drift. Anything else completes as a file.
_warren() {
  local words
  if ((COMP_CWORD == 1)); then
    words=$("$1" --help | sed -nE 's/^  ([a-z][a-z-]*) .*/\1/p')" --help --version"
  elif [[ $2 == -* ]]; then
    words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -nE 's/^ +(-[a-z], *)?(--[a-z-]+).*/\2/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "${words:-}" -- "$2")
}
complete -o default -F _warren warren
