#!/bin/sh
# Each file in sums/ defines one function. Each line in cases/ is a call and what it must print.
for file in sums/*.sh; do
    # shellcheck source=/dev/null
    [ -f "$file" ] && . "./$file"
done
cat cases/* 2>/dev/null | while read -r name argument expected; do
    printed=$("$name" "$argument")
    if [ "$printed" != "$expected" ]; then
        echo "FAIL: $name $argument printed $printed, not $expected"
        exit 1
    fi
done
