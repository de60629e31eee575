# Bash completion for duering. Commands, flags and choices come from the program's own --help.

_duering_commands() {
    "$1" --help 2>/dev/null | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p'
}

# Prints "--flag PLACEHOLDER" for each flag of a command.
_duering_flags() {
    "$1" help "$2" 2>/dev/null | sed -n '/^Options:/,$s/^  \(--[a-z-]* [^ ]*\).*/\1/p'
}

_duering_instances() {
    local directory
    for directory in "${DUERING_DIR:-/dev/shm}"/duering.*/; do
        directory=${directory%/}
        if [[ -d $directory ]]; then printf '%s\n' "${directory##*/duering.}"; fi
    done
}

# Offers the lines of stdin that start with $1. compgen -W would expand what is in them, and anyone
# can make a directory in /dev/shm.
_duering_offer() {
    local word
    while IFS= read -r word; do
        if [[ $word == "$1"* ]]; then COMPREPLY+=("$(printf %q "$word")"); fi
    done
}

_duering() {
    local program=$1 word=$2 previous=$3
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
        _duering_offer "$word" < <(_duering_commands "$program")
        return
    fi
    if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi

    local flags flag placeholder value=
    flags=$(_duering_flags "$program" "${COMP_WORDS[1]}")
    while read -r flag placeholder; do
        if [[ $flag == "$previous" ]]; then value=$placeholder; fi
    done <<<"$flags"

    if [[ $previous == --name ]]; then
        _duering_offer "$word" < <(_duering_instances)
    elif [[ $value == *'|'* ]]; then
        _duering_offer "$word" <<<"${value//|/$'\n'}"
    elif [[ $value == DIR ]]; then
        compopt -o dirnames 2>/dev/null
    elif [[ -z $value && $word == -* ]]; then
        _duering_offer "$word" < <(cut -d' ' -f1 <<<"$flags")
    elif [[ -z $value || $value == FILE ]]; then
        compopt -o default 2>/dev/null
    fi
    return 0
}

complete -F _duering duering
