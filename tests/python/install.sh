#!/bin/sh
# Installs the package as a user would, without a network: from a wheel, and from a git URL.
# Usage: install.sh PYTHON WHEEL
set -eu
python=$1 wheel=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# A repository of the working tree, which need not be a checkout itself.
mkdir "$scratch/repository"
cp -R Makefile core shm io tests tuning "$scratch/repository"
git -C "$scratch/repository" init -q
git -C "$scratch/repository" add .
git -C "$scratch/repository" -c user.name=test -c user.email=test@localhost commit -qm test

for source in "$wheel" "git+file://$scratch/repository#subdirectory=io/python"; do
    rm -rf "$scratch/venv"
    "$python" -m venv --system-site-packages --without-pip "$scratch/venv"
    "$scratch/venv/bin/python" -I -m pip install --quiet --no-index --no-cache-dir "$source"
    "$scratch/venv/bin/python" -I -c '
import duering, pathlib, sys
assert duering.__file__.startswith(sys.prefix)
assert pathlib.Path(duering.__file__).with_name("_native.pyi").exists()
client = duering.Simulation().attach("test")
client.arm(after=duering.SECOND, tag=7)
assert client.wait()[0].tag == 7'
    test -x "$scratch/venv/bin/duering-relay"
    echo "Installed from ${source##*/}"
done
