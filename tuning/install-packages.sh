#!/bin/sh
# Installs those of the named Debian packages that are missing. `make deps` runs it.
set -eu

if ! command -v apt-get >/dev/null; then
    echo "This host has no apt-get. Install its equivalents of: $*" >&2
    exit 1
fi

for package; do
    shift
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
        set -- "$@" "$package"
done
[ $# -gt 0 ] || exit 0

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

echo "Installing: $*"
as_root apt-get update -qq
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
