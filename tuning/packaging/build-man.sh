#!/bin/sh
# Usage: build-man.sh PROGRAM OUTPUT_DIR, from the top of the source tree.
# Renders docs/man/*.scd, and a page for each command. Options come from the program's --help and
# declarations from duering.h, so neither is written twice. In a source page, the line
#   @commands        lists the commands;
#   @declare TITLE   copies that section of the header, whose calls become links to the page;
#   @calls TEXT      names those calls, followed by TEXT.
set -eu
program=$1 out=$2
header=shm/include/duering.h

escape() {
    sed 's/[\\*_]/\\&/g'
}

# Prints "NAME SUMMARY" for each command.
commands() {
    "$program" --help | sed -n 's/^  \([a-z][a-z-]*\)  */\1 /p'
}

header_section() {
    awk -v title="/* ---- $1 ---- */" '
        /^\/\* ---- |^#pragma GCC visibility pop/ { inside = $0 == title; getline; next }
        inside' "$header"
}

declared_calls() {
    sed -n 's/^@declare //p' "$1" | while read -r title; do header_section "$title"; done |
        sed -n '/^typedef/!s/^[a-z].*[ *]\(due_[a-z_]*\)(.*/\1/p'
}

expand() {
    fence='```'
    names=$(declared_calls "$1" | escape | paste -sd, | sed 's/,/, /g')
    while IFS= read -r line; do
        case $line in
        @commands)
            commands | escape | sed 's/^\([^ ]*\) \(.*\)/*duering-\1*(1)\n\t\2\n/'
            ;;
        @declare\ *)
            printf '%s\n' "$fence" '#include <duering.h>' '' \
                "$(header_section "${line#* }" | sed 's/\\/\\\\/g')" "$fence"
            ;;
        @calls\ *) printf '%s\n' "$names ${line#* }" ;;
        *) printf '%s\n' "$line" ;;
        esac
    done <"$1"
}

command_page() {
    printf 'duering-%s(1)\n\n# NAME\n\nduering-%s - %s\n\n' "$1" "$1" "$(echo "$2" | escape)"
    "$program" "$1" --help | escape | awk '
        NR == 1 { print "# SYNOPSIS\n\n*duering " $3 "*" substr($0, 16 + length($3)) "\n\n# DESCRIPTION\n"; next }
        /^Options:/ { print "# OPTIONS"; options = 1; next }
        options && match($0, /^  --[a-z-]+ [^ ]*/) {
            print "\n*" $1 "*" substr($0, 3 + length($1), RLENGTH - 2 - length($1))
            $0 = substr($0, RLENGTH + 1)
        }
        options { sub(/^ +/, ""); if ($0 != "") print "\t" literal($0); next }
        /^ / { sub(/^ +/, ""); print "\n\t" literal($0) "\n"; next }
        { print literal($0) }
        function literal(text) { return text ~ /^[-.#;|:`[\]]/ ? "\\" text : text }'
    printf '\n# SEE ALSO\n\n*duering*(1)\n'
}

rm -rf "$out"
mkdir -p "$out/man1" "$out/man3"
for source in docs/man/*.scd; do
    page=$(basename "$source" .scd)
    expand "$source" | scdoc >"$out/man${page##*.}/$page"
    for call in $(declared_calls "$source"); do
        [ "$call.3" = "$page" ] || ln -s "$page" "$out/man3/$call.3"
    done
done
commands | while read -r name summary; do
    command_page "$name" "$summary" | scdoc >"$out/man1/duering-$name.1"
done
