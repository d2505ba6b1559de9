#!/bin/sh
# A SCRIPTED stand-in for a coding agent. It reads its prompt, and makes a prepared change.
# shellcheck disable=SC2016 # The quoted text is the code that it writes.
set -eu
prompt=$(cat)

add() {
    mkdir -p sums cases
    echo "$1() { echo \$(($2)); }" > "sums/$1.sh"
    echo "$1 $3" > "cases/$1"
    git add sums cases
    git commit --quiet --message "$4"
}

case $prompt in
    *'FAIL: square 3 printed 6'*) add square '$1 * $1' '3 9' 'Multiply in square' ;;
    *'# Add `double`'*) add double '$1 * 2' '4 8' 'Add double' ;;
    # A mistake, for the gate to catch.
    *'# Add `square`'*) add square '$1 + $1' '3 9' 'Add square' ;;
    *'# Add `cube`'*) add cube '$1 * $(square "$1")' '3 27' 'Add cube' ;;
    *) printf 'I am a script, and know only three tickets.\n<promise>BLOCKED</promise>\n' && exit ;;
esac
sleep 1
printf '(scripted) Committed.\n<promise>DONE</promise>\n'
