#!/bin/bash
# check.sh MODEL DIRECTORY: the model holds with all its rules, and fails without any one of them.
set -euo pipefail
model=$(realpath "$1")
name=$(basename "$model" .pml)
mkdir -p "$2"
cd "$2"
spin -a "$model"
${CC:-cc} -O1 -w -DSAFETY -DNOREDUCE -o pan pan.c

# -E: a party that is stopped, or asleep with nothing left to do, is no error.
search() {
    WITHOUT=$1 ./pan -E -m100000 >"without-$1.log"
}

search 0
if ! grep -q 'errors: 0$' without-0.log || grep -q 'too small\|not completed' without-0.log; then
    cat without-0.log
    exit 1
fi

count=0
while read -r rule number; do
    search "$number"
    if ! grep -q 'assertion violated' "without-$number.log"; then
        echo "$name still holds without the rule $rule" >&2
        exit 1
    fi
    count=$((count + 1))
done < <(awk '/\/\* rule \*\/$/ { print $2, $3 }' "$model")
[ "$count" -gt 0 ]
echo "  SPIN  $name: holds in $(awk '/states, stored/ { print $1 }' without-0.log) states," \
    "and needs each of its $count rules"
