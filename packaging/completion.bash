# shellcheck shell=bash
# Completion for warren. The words come from its own help, so they cannot drift. Anything else completes as a file.
_warren() {
  local words command=("${COMP_WORDS[1]}") names='s/^  ([a-z][a-z-]*) .*/\1/p'
  # The steps of a migration are commands of their own.
  [[ ${COMP_WORDS[1]} == migrate ]] && ((COMP_CWORD > 2)) && command+=("${COMP_WORDS[2]}")
  if ((COMP_CWORD == 1)); then
    words=$("$1" --help | sed -nE "$names")" --help --version"
  elif [[ ${command[*]} == migrate ]]; then
    words=$("$1" migrate --help | sed -nE "$names")" --help"
  elif [[ $2 == -* ]]; then
    words=$("$1" "${command[@]}" --help 2>/dev/null | sed -nE 's/^ +(-[a-z], *)?(--[a-z-]+).*/\2/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "${words:-}" -- "$2")
}
complete -o default -F _warren warren
