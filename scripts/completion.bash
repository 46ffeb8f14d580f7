# shellcheck shell=bash
# Completes Ingot's options, commands, types and devices, by asking the program itself.

_ingot() {
    local program=$1 word=$2 previous=$3 choices command=()
    if [[ $program == *gguf ]] && ((COMP_CWORD > 1)); then
        command=("${COMP_WORDS[1]}")
    fi
    local help
    help=$("$program" "${command[@]}" --help 2>/dev/null)
    if [[ $word == -* ]]; then
        choices=$(grep -o '^  \(-., \)\?--[a-z0-9-]*' <<<"$help" | grep -o -- '--.*')
    elif [[ $previous == --device ]]; then
        choices="auto $("$program" --version | sed -n 's/^Devices://p')"
    elif [[ $program == *gguf ]] && ((COMP_CWORD == 1)); then
        choices=$(sed -n '/^Commands/,$s/^  \([a-z]*\) .*/\1/p' <<<"$help")
    elif [[ $previous == --outtype || $previous == *.gguf && $word == [A-Z]* ]]; then
        choices=$(sed -n '/^Types, /,$s/^ *[0-9]* *\([A-Z][A-Z0-9_]*\)\b.*/\1/p' <<<"$help")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
