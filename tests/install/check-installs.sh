#!/bin/bash
# Usage: check-installs.sh TARBALL DEB
# Installs from the package, the tarball and a clone, fires timers with each, and removes it again.
# /usr, /etc and /var are overlaid with scratch layers, so the host itself never changes.
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/../..")
# shellcheck source=tests/install/common.sh
source "$checkout/tests/install/common.sh"
enter_private_mounts "$@"
tarball=$(realpath "$1") deb=$(realpath "$2")
unset MAKEFLAGS MFLAGS MAKELEVEL BUILD SANITIZE PREFIX DESTDIR

scratch=$(mktemp -d -p /dev/shm)
trap stop_daemon EXIT
cp "$tarball" "$scratch/source.tar.gz"
cp "$deb" "$scratch/package.deb"
git clone --quiet "$checkout" "$scratch/clone"
chmod 755 "$scratch"
cd "$scratch"
for tree in usr etc var; do
    mkdir -p "layers/$tree" "work/$tree"
    mount -t overlay -o "lowerdir=/$tree,upperdir=layers/$tree,workdir=work/$tree" overlay "/$tree"
done
mount -t tmpfs -o mode=755 tmpfs /run # so that the package's scripts find no systemd to talk to

# Runs the unit's own command line as its user, and the clients as another member of its group.
exercise() {
    local prefix=$1 units=$1/lib/systemd/system command complaints
    local member=(setpriv --reuid nobody --regid nogroup --groups duering)
    hash -r
    [[ $(command -v duering) -ef $prefix/bin/duering ]] || fail "another duering is in \$PATH"
    complaints=$(systemd-analyze verify duering@default.service duering-standby@default.service \
        run-duering-hugepages.mount 2>&1) || fail "$complaints"
    [[ $complaints != *duering* ]] || fail "$complaints" # an unknown key is only a warning
    man -w duering duering-serve due_arm due_cancel >/dev/null

    read -ra command < <(sed -n 's/%i/default/g; s|%S|/var/lib|; s/^ExecStart=//p' "$units/duering@.service")
    install -d -o duering -g duering /var/lib/duering/default
    start_daemon setpriv --reuid duering --regid duering --init-groups "${command[@]}"
    fire_timer "${member[@]}" duering
    if setpriv --reuid nobody --regid nogroup --clear-groups duering arm --to check --after 1h &>/dev/null; then
        fail "a user outside the group could attach"
    fi
    stop_daemon
    duering destroy
    rm -r /var/lib/duering
    "$checkout/tests/install/check.sh" "$prefix"
}

expect_nothing_left() {
    local left
    left=$(find layers/usr layers/etc ! -type d \( -path '*duering*' -o -name 'due_*' \))
    [[ -z $left ]] || fail "left behind: $left"
}

# Unoptimised, because the package has the optimised build and these two would take minutes.
check_source_tree() {
    make -s -C "$1" -j"$(nproc)" CFLAGS=-O0 LTO= install >/dev/null
    ldconfig
    systemd-sysusers duering.conf
    exercise /usr/local
    rm -r "$1/build"
    make -s -C "$1" uninstall
    expect_nothing_left
}

echo "== the Debian package"
dpkg --install package.deb >/dev/null
exercise /usr
echo 'lead = 20ms' >>/etc/duering/default.conf
dpkg --install package.deb >/dev/null
grep -q '^lead = 20ms' /etc/duering/default.conf || fail "an upgrade overwrote the settings"
dpkg --purge duering >/dev/null
expect_nothing_left

echo "== the tarball"
tar -xzf source.tar.gz
check_source_tree duering-*/

echo "== a git clone"
check_source_tree clone
echo "All three installed, fired and left nothing behind."
