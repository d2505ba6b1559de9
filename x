#!/bin/sh
# The project's one script. Each command first provides the tools that it needs.
set -eu
cd "$(dirname "$0")"

cache=${XDG_CACHE_HOME:-$HOME/.cache}/towpath-dev
target_dir=${CARGO_TARGET_DIR:-target}
wasm_target=wasm32-unknown-unknown
own_path=$PATH
PATH=$PATH:$cache/tools/bin:$cache/bin

usage() {
    cat <<'END'
usage: ./x COMMAND [ARGUMENTS]

  demo    build towpath, and watch it work in a scratch repository
  test    run every test, or those whose names hold the argument
  soak    run the whole crash campaign, and fuzz the parsers at length
  lint    run each language's linter and type checker, and check the dependencies' licences
  bench   measure all, or one of `loop`, `agents`, `daemon`, `hook`, `plugins`, `recall`, `requests`, `review`, `rsp`, `scale` and `train`
  dist    build the release archive, the image's folder, each agent host's package and the marketplace, in dist/
  trial   install what `dist` built, and the last commit with cargo, and run each one's demo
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
    if [ -n "$missing" ]; then
        have micromamba || fail "these are not installed:$missing" "install them, or install micromamba and run this again"
        # shellcheck disable=SC2086 # One word for each package.
        conda_forge "$cache/tools" $missing
    fi
    # Some packages bring a git, which takes twice as long to start. The tests keep to this machine's.
    if own_git=$(PATH=$own_path command -v git); then
        mkdir -p "$cache/bin"
        ln -sf "$(realpath "$own_git")" "$cache/bin/git"
    fi
}

provide_node() {
    # Claude Code and pnpm need this version, so ours goes first.
    PATH=$cache/tools/bin:$PATH
    provide 'node -e "process.exit(+(parseInt(process.versions.node) < 22))" && npm --version' nodejs=22
}

# As `provide`, for what only Debian and its kin package.
provide_from_apt() {
    sh -c "$1" > /dev/null 2>&1 && return
    shift
    if ! have apt-get || [ "$(id -u)" != 0 ]; then
        fail "these are not all installed: $*" "install them, as with \`sudo apt-get install $*\`"
    fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$@" >&2
}

# Unpacked, since installing the package would start a registry on this machine.
provide_registry() {
    have docker-registry && return
    have apt-get || fail "docker-registry is not installed" "put the Distribution project's registry on the PATH by that name"
    mkdir -p "$cache/registry" "$cache/bin"
    (cd "$cache/registry" && { apt-get download -qq docker-registry || { apt-get update -qq && apt-get download -qq docker-registry; }; })
    dpkg --extract "$cache"/registry/docker-registry_*.deb "$cache/registry"
    ln -sf "$cache/registry/usr/bin/docker-registry" "$cache/bin"
}

# Installs PROGRAM==VERSION from PyPI, in an environment of its own.
provide_from_pip() {
    for pinned; do
        folder=$cache/pip/$pinned
        if [ ! -x "$folder/bin/${pinned%==*}" ]; then
            python3 -m venv "$folder"
            "$folder/bin/pip" install --quiet --disable-pip-version-check "$pinned"
        fi
        mkdir -p "$cache/bin"
        ln -sf "$folder/bin/${pinned%==*}" "$cache/bin"
    done
}

# What the starters in Python and C need. The tests install JavaScript's from npm.
provide_toolchains() {
    provide_node
    provide 'python3 -c "import ensurepip"' python
    provide_from_pip componentize-py==0.25.1
    provide_from_apt 'clang --target=wasm32-wasi -mexec-model=reactor -x c /dev/null -o /dev/null' \
        clang lld wasi-libc libclang-rt-dev-wasm32
}

# Lints the stand-in for GitHub, the scripts for OpenCode and Pi, and the starters as users get them, with their generated bindings.
lint_other_languages() (
    provide_toolchains
    provide_from_pip ruff==0.17.8 mypy==2.5.0
    provide_from_apt 'clang-tidy --version' clang-tidy
    node_tools=$cache/npm/lint-2
    [ -x "$node_tools/node_modules/.bin/eslint" ] || npm install --silent --no-audit --no-fund --prefix "$node_tools" \
        @bytecodealliance/jco@1.42.0 @eslint/js@10 @types/node@22 eslint@10.17.0 typescript@7.0.2
    PATH=$node_tools/node_modules/.bin:$cache/bin:$PATH
    cargo build --locked --workspace --bins --tests
    towpath=$(cd "$target_dir" && pwd)/debug/towpath
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    echo "module.exports = [require('$node_tools/node_modules/@eslint/js').configs.recommended];" > "$scratch/eslint.cjs"
    eslint --config "$scratch/eslint.cjs" tests/github tests/e2e/support tests/e2e/rsp tests/e2e/dashboard
    clang-tidy --quiet --warnings-as-errors='*' tests/e2e/support/pretend.c -- -Wall
    eslint --config "$scratch/eslint.cjs" --global console runners/opencode/src/*.js plugins/adapter*/src/*.js
    tsc --allowJs --checkJs --strict --noEmit --module esnext --moduleResolution bundler \
        --typeRoots "$node_tools/node_modules/@types" --types node runners/opencode/src/*.js plugins/adapter*/src/*.js
    # The type checker knows a browser's names.
    eslint --config "$scratch/eslint.cjs" --rule 'no-undef: off' host/cli/src/dashboard/web/*.js
    tsc --allowJs --checkJs --strict --noEmit --module esnext --moduleResolution bundler --target es2023 host/cli/src/dashboard/web/*.js
    cd "$scratch"
    for language in python js c; do
        "$towpath" plugin new gate "in-$language" --lang "$language" > /dev/null
    done
    cd "$scratch/in-python"
    componentize-py --quiet --wit-path .towpath/wit bindings .towpath/bindings
    ruff check --quiet app.py
    mypy --strict --no-error-summary app.py
    cd "$scratch/in-js"
    jco guest-types .towpath/wit --quiet --out-dir .towpath/bindings
    eslint --config "$scratch/eslint.cjs" plugin.js .towpath/guard.js
    tsc --project jsconfig.json
    cd "$scratch/in-c"
    clang-tidy --quiet --warnings-as-errors='*' --extra-arg=-Wall gate.c
)

command=${1:-help}
[ $# -eq 0 ] || shift
case $command in
    setup)
        provide_wasm_target
        ;;
    demo)
        provide_wasm_target
        cargo build --locked
        exec "$target_dir/debug/towpath" demo "$@"
        ;;
    test)
        provide_wasm_target
        provide_toolchains
        provide_from_apt 'minisign -v' minisign
        provide_registry
        provide 'oras version' oras 'git lfs version' git-lfs 'go version' go-nocgo 'make --version' make \
            'python3 -m pytest --version' pytest 'command -v ssh-keygen' openssh \
            'unshare --version && script --version' util-linux 'gitea --version' gitea=1.25 'gh --version' gh \
            'tmux -V' tmux 'actionlint --version' actionlint 'shellcheck --version' shellcheck 'jq --version' jq 'curl --version' curl 'xz --version' xz \
            'docker --version' docker-cli 'kubectl version --client' kubernetes-client
        provide_from_apt 'chromium --version && podman --version && runc --version' chromium fonts-dejavu-core podman runc
        # Many tests wait for a server, so one more runs than there are cores.
        RUST_TEST_THREADS=${RUST_TEST_THREADS:-$(($(getconf _NPROCESSORS_ONLN) + 1))} \
            cargo test --locked --workspace --no-fail-fast -- "$@"
        ;;
    soak)
        provide_wasm_target
        provide 'unshare --version' util-linux 'gitea --version' gitea=1.25 'python3 --version' python
        FUZZ_CASES=${FUZZ_CASES:-200000} cargo test --locked --profile fuzz --workspace --lib \
            --exclude towpath --exclude towpath-engine --exclude towpath-runtime -- fuzzed
        cargo test --locked --profile bench --bench soak -- --nocapture "$@"
        ;;
    lint)
        provide_wasm_target
        provide 'shellcheck --version' shellcheck 'cargo-deny --version' cargo-deny
        cargo fmt --all --check
        cargo deny --locked --workspace check licenses
        git ls-files -z x .ci/run '*.sh' | xargs -0 shellcheck
        cargo clippy --locked --workspace --all-targets -- --deny warnings
        lint_other_languages
        ;;
    bench)
        provide_wasm_target
        provide_toolchains
        [ $# -gt 0 ] || set -- loop agents daemon hook plugins recall requests review rsp scale train
        for benchmark; do
            case $benchmark in
                loop | agents | daemon | hook | recall | rsp | scale | train) cargo bench --locked --bench "$benchmark" ;;
                # In memory, where a disk's changing speed cannot hide a few milliseconds.
                plugins) TMPDIR=/dev/shm cargo bench --locked --bench plugins ;;
                # Counts, and a ratio of two waits, need no optimised build.
                requests | review) cargo test --locked --workspace --bench "$benchmark" ;;
                *) fail "there is no benchmark $benchmark" "choose loop, agents, daemon, hook, plugins, recall, requests, review, rsp, scale or train" ;;
            esac
        done
        ;;
    dist)
        provide_wasm_target
        cargo build --locked --release
        towpath=$target_dir/release/towpath
        rm -rf dist/hosts dist/image dist/towpath-*.tar.gz
        release/package.sh "$towpath" "$(rustc --print host-tuple)" dist
        mkdir dist/image
        cp "$towpath" lanes/Containerfile lanes/once.sh dist/image
        ln -s Containerfile dist/image/Dockerfile
        "$towpath" plugin export dist/hosts
        set -- ${TOWPATH_RELEASE_SECRET_KEY:+--secret-key "$TOWPATH_RELEASE_SECRET_KEY"}
        [ -e dist/market/index.json ] || "$towpath" market init dist/market --name towpath "$@"
        "$towpath" plugin publish --embedded --market dist/market "$@"
        cargo package --locked --allow-dirty --package towpath-sdk
        ;;
    trial)
        provide_wasm_target
        [ -e dist/install.sh ] || fail "there is nothing in dist/" "run \`./x dist\` first"
        release/trial.sh "$PWD/dist"
        ;;
    help | -h | --help)
        usage
        ;;
    *)
        usage >&2
        exit 2
        ;;
esac
