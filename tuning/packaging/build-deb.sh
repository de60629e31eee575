#!/bin/sh
# Usage: build-deb.sh STAGE VERSION MAINTAINER OUTPUT
# Turns a staged `make install PREFIX=/usr` into a Debian package.
set -eu
umask 022
templates=$(cd "$(dirname "$0")/debian" && pwd)
stage=$1 version=$2 maintainer=$3 output=$(realpath "$4")
cd "$stage"

library=$(find usr/lib -name "libduering.so.$version")
strip --strip-unneeded --remove-section=.comment usr/bin/duering "$library"
strip --strip-debug --enable-deterministic-archives "${library%.so.*}.a"
find usr/share/man -type f -exec gzip -9n {} +
find usr/share/man -type l | while read -r alias; do
    ln -s "$(readlink "$alias").gz" "$alias.gz"
    rm "$alias"
done

# dpkg-shlibdeps insists on a source package's control file, though it needs nothing from it.
mkdir debian DEBIAN
touch debian/control
libraries=$(dpkg-shlibdeps -O "$PWD/usr/bin/duering" "$PWD/$library")
rm -r debian

install -m 755 "$templates/postinst" "$templates/prerm" "$templates/postrm" DEBIAN
install -m 644 "$templates/triggers" DEBIAN
find etc -type f -printf '/%p\n' | sort >DEBIAN/conffiles
find usr -type f -exec md5sum {} + | sort -k2 >DEBIAN/md5sums
echo "libduering ${version%%.*} duering (>= $version)" >DEBIAN/shlibs
sed -e "s#@VERSION@#$version#; s#@ARCHITECTURE@#$(dpkg --print-architecture)#" \
    -e "s#@MAINTAINER@#$maintainer#; s#@LIBRARIES@#${libraries#*=}#" \
    -e "s#@SIZE@#$(du -sk --apparent-size . | cut -f1)#" "$templates/control.in" >DEBIAN/control
chmod 755 .
dpkg-deb --root-owner-group --build . "$output"
