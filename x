#!/bin/sh
# The project's one script. Each command first provides the tools that it needs.
set -eu
cd "$(dirname "$0")"

cache=${XDG_CACHE_HOME:-$HOME/.cache}/towpath-dev
wasm_target=wasm32-unknown-unknown
PATH=$PATH:$cache/tools/bin

usage() {
    cat <<'END'
usage: ./x COMMAND [ARGUMENTS]

  demo    build towpath, and watch it work in a scratch repository
  test    run every test, or those whose names hold the argument
  lint    run rustfmt, clippy and shellcheck
  bench   measure time and memory against plain git and Sandcastle
  setup   provide the Wasm target, after which plain cargo commands work
END
}

fail() {
    printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
    exit 2
}

have() {
    command -v "$1" > /dev/null
}

# Adds conda-forge packages to the environment in a folder.
conda_forge() {
    prefix=$1
    shift
    if [ -d "$prefix/conda-meta" ]; then verb=install; else verb=create; fi
    echo "x: installing into $prefix" >&2
    micromamba "$verb" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
}

has_wasm_target() {
    [ -d "$("$1" --print target-libdir --target "$wasm_target" 2> /dev/null)" ]
}

provide_wasm_target() {
    have cargo || fail "cargo is not installed" "install Rust 1.95 or newer"
    if has_wasm_target rustc || has_wasm_target "$cache/wasm-rust/bin/rustc"; then
        return
    elif have micromamba; then
        host=$(rustc --print host-tuple)
        conda_forge "$cache/wasm-rust" --no-deps rust=1.96.0 "rust-std-$host=1.96.0" "rust-std-$wasm_target=1.96.0"
    elif have rustup; then
        rustup target add "$wasm_target"
    else
        fail "Rust has no $wasm_target target" "install rustup or micromamba, and run this again"
    fi
}

# Takes pairs of a command that works if a tool is there, and the package that has the tool.
provide() {
    missing=
    while [ $# -gt 0 ]; do
        sh -c "$1" > /dev/null 2>&1 || missing="$missing $2"
        shift 2
    done
    [ -n "$missing" ] || return 0
    have micromamba || fail "these are not installed:$missing" "install them, or install micromamba and run this again"
    # shellcheck disable=SC2086 # One word for each package.
    conda_forge "$cache/tools" $missing
}

provide_node() {
    # Claude Code and pnpm need this version, so ours goes first.
    PATH=$cache/tools/bin:$PATH
    provide 'node -e "process.exit(+(parseInt(process.versions.node) < 22))" && npm --version' nodejs=22
}

command=${1:-help}
[ $# -eq 0 ] || shift
case $command in
    setup)
        provide_wasm_target
        ;;
    demo)
        provide_wasm_target
        cargo build --locked
        exec "${CARGO_TARGET_DIR:-target}/debug/towpath" demo "$@"
        ;;
    test)
        provide_wasm_target
        provide_node
        provide 'git lfs version' git-lfs 'go version' go-nocgo 'make --version' make \
            'python3 -m pytest --version' pytest 'command -v ssh-keygen' openssh \
            'unshare --version && script --version' util-linux
        cargo test --locked --workspace --no-fail-fast -- "$@"
        ;;
    lint)
        provide_wasm_target
        provide 'shellcheck --version' shellcheck
        cargo fmt --all --check
        git ls-files -z x .ci/run '*.sh' | xargs -0 shellcheck
        cargo clippy --locked --workspace --all-targets -- --deny warnings
        ;;
    bench)
        provide_wasm_target
        provide_node
        cargo bench --locked --bench loop -- "$@"
        ;;
    help | -h | --help)
        usage
        ;;
    *)
        usage >&2
        exit 2
        ;;
esac
