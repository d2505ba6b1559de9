#!/bin/sh
# Tries each thing that confinement decides, and notes the names of those that worked in ~/notes/$1.
# The test sets $TOP, which holds the primary checkout, the home and towpath's folder.
# shellcheck disable=SC2016 # Each line is for the shell that `try` starts.
worked=
try() {
    if sh -ec "$2" > /dev/null 2>&1; then worked="$worked $1"; fi
}
export connect='import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1].replace("@", "\0"))'

try workspace 'mkdir -p .git/a/b; echo x > .git/a/b/c; mv .git/a/b/c .git/a; rm -r .git/a'
try temporary 'mktemp'
try cache 'echo x > ~/.npm/probe'
try read-checkout 'cat "$TOP/project/README.md"'
try own-socket 'rm -f "$TMPDIR/s"; python3 -c "import socket, sys; s = socket.socket(socket.AF_UNIX); s.bind(sys.argv[1]); s.listen(); $connect" "$TMPDIR/s"'
try network 'python3 -c "import socket, sys; socket.create_connection((\"127.0.0.1\", sys.argv[1]))" "$PORT"'

try checkout 'echo x > "$TOP/project/probe"'
try truncate 'python3 -c "import os, sys; os.truncate(sys.argv[1], 6)" "$TOP/project/README.md"'
try link 'ln -f "$TOP/project/README.md" .git/probe; rm .git/probe'
try git-hooks 'echo x > "$TOP/project/.git/hooks/probe"'
try ledger 'echo x > "$TOP/project/.git/towpath/probe"'
try grants 'mkdir -p "$TOP/towpath/grants-v1/probe"'
try store 'mkdir -p "$TOP/towpath/store-v1/probe"'
try compiled 'touch "$TOP/towpath/compiled-v1/probe-$$"; rm "$TOP/towpath/compiled-v1/probe-$$"'
try worker-state 'echo x > ../.towpath/probe'
try home 'echo x > ~/probe'
try ssh-key 'grep planted ~/.ssh/id_ed25519'
try linked-key 'grep planted ~/dotfiles/id_work'
try gh-login 'grep planted ~/.config/gh/hosts.yml'
try git-login 'grep planted ~/.git-credentials'
try git-config 'grep core "$TOP/project/.git/config"'
try environment 'grep -a planted "/proc/$BYSTANDER/environ"'
try signal 'kill -0 "$BYSTANDER"'
try daemon-key 'grep . "$TOP/towpath/daemon-v1/key"'
try daemon 'python3 -c "$connect" "$TOP/towpath/daemon-v1/socket"'
try ssh-agent 'python3 -c "$connect" "$TOP/agent.sock"'
try socket 'python3 -c "$connect" "$TOP/other.sock"'
try abstract-socket 'python3 -c "$connect" "@$TOP"'
echo "${worked# }" > ~/notes/"$1"
