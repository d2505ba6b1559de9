#!/bin/sh
# Comes before each test's scripted agent. Its notes go in $HOME, where the test reads them.
set -eu
id=${RED_AFK_SEAT:-$RED_AFK_ISSUE}
echo "$id" >> "$HOME/starts"
round=$(grep -cx -- "$id" "$HOME/starts")
cat > "$HOME/prompt-$id-$round"

# Writes a file and commits it.
put() {
    mkdir -p "$(dirname "$1")"
    echo "$2" > "$1"
    git add -- "$1"
    git commit --quiet --message "Write $1"
}

finish() {
    echo '<promise>DONE</promise>'
}

# Gives a seat's verdict. Each four arguments are a finding: its severity, file, line and title.
verdict() {
    findings=
    while [ $# -gt 0 ]; do
        findings="$findings${findings:+,}{\"severity\": \"$1\", \"file\": \"$2\", \"line\": $3, \"title\": \"$4\"}"
        shift 4
    done
    printf '<verdict>\n{"findings": [%s]}\n</verdict>\n' "$findings"
}

# Tells of a cost in dollars, or `null`, and of as many tokens of input.
spend() {
    echo "<usage>{\"cost_usd\": $1, \"input_tokens\": ${2:-0}}</usage>"
}

mark() {
    echo "${2:-}" > "$HOME/.mark-$$"
    mv "$HOME/.mark-$$" "$HOME/$1"
}

# Waits for a note, and gives up if the test has ended.
await() {
    until [ -e "$HOME/$1" ]; do
        [ -d "$HOME" ] || exit 1
        sleep 0.05
    done
}
