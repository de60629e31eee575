#!/bin/bash
# Uses an installation as a user would: check.sh PREFIX. Builds its programs in the current folder.
set -euo pipefail
sources=$(dirname "$0")
# shellcheck source=docs/examples/private-instance.sh
. "$sources/../../docs/examples/private-instance.sh"

export PKG_CONFIG_PATH=$1/lib/pkgconfig
libdir=$(pkg-config --variable=libdir duering)

# expect WHAT EXPECTED FOUND
expect() {
    [ "$2" = "$3" ] || { echo "$1: expected '$2', found '$3'" >&2 && exit 1; }
}

prefixes_of_symbols() {
    nm --defined-only --extern-only --just-symbols "$@" | cut -c1-4 | sort -u
}

expect "the shared library's symbols" due_ "$(prefixes_of_symbols --dynamic "$libdir/libduering.so")"
expect "the static library's symbols" due_ "$(prefixes_of_symbols "$libdir/libduering.a")"
expect "the library's needs" libc.so.6 \
    "$(objdump -p "$libdir/libduering.so" | awk '$1 == "NEEDED" && $2 !~ /^ld-/ { print $2 }')"

strict=(-Wall -Wextra -Wpedantic -Werror)
read -ra shared <<<"$(pkg-config --cflags --libs duering)"
read -ra static <<<"$(pkg-config --static --cflags --libs duering)"
cc -std=c11 "${strict[@]}" "$sources/event.c" "${shared[@]}" -o c-shared
cc -std=c11 "${strict[@]}" "$sources/event.c" -Wl,-Bstatic "${static[@]}" -Wl,-Bdynamic -o c-static
c++ -std=c++17 "${strict[@]}" "$sources/event.cpp" "${shared[@]}" -o cpp-shared

start_private_instance "$1/bin/duering" --timers 4096 --clients 4 --hugepages off
LD_LIBRARY_PATH=$libdir ./c-shared
LD_LIBRARY_PATH=$libdir ./cpp-shared
./c-static
