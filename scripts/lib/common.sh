# What the scripts share. It writes to stderr only.
# shellcheck shell=bash

set -euo pipefail

root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck disable=SC2034
cache=${PROCSTART_CACHE:-$root/.cache}
# shellcheck disable=SC2034
builds=${PROCSTART_BUILDS:-$root/build}
jobs=$(getconf _NPROCESSORS_ONLN)
suite_wrapper=()

say() { printf '%s\n' "$*" >&2; }

die() {
    say "${0##*/}: $*"
    exit 1
}

# Prints the comment at the top of the script.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" | grep -v '^shellcheck'; }

help_if_asked() {
    case ${1-} in -h | --help)
        usage
        exit 0
        ;;
    esac
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) && return
    say "$output"
    say "This failed: $*"
    return 1
}

# need PACKAGE...: installs the Debian packages that are missing. Elsewhere it does nothing, and the
# step that lacks one fails.
need() {
    local package missing=() sudo=()
    command -v apt-get >/dev/null || return 0
    for package; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "install these packages as root: ${missing[*]}"
        sudo=(sudo)
    fi
    say "Installing ${missing[*]}"
    # Scripts may run side by side, and apt waits only for some of its locks.
    local apt=("${sudo[@]}" flock /var/lib/apt env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300)
    # One unreachable source fails the update, and need not stop the install.
    quietly "${apt[@]}" update || true
    quietly "${apt[@]}" install -y --no-install-recommends "${missing[@]}" ||
        die "cannot install ${missing[*]}"
}

# insist NAME TEST [NAME TEST...]: names all that is missing, where nothing could install it.
insist() {
    local absent=
    while (($#)); do
        eval "$2" &>/dev/null || absent+="${absent:+, }$1"
        shift 2
    done
    [[ -z $absent ]] || die "install these first: $absent"
}

need_build_tools() {
    need gcc libc6-dev cmake ninja-build pkg-config libglib2.0-dev
    insist "a C compiler" "command -v ${CC:-cc}" CMake "command -v cmake" Ninja "command -v ninja" \
        pkg-config "command -v pkg-config" \
        "GLib 2.68 or newer with its headers" "pkg-config --atleast-version=2.68 glib-2.0"
}

need_test_tools() {
    need_build_tools
    need check g++ liblmdb-dev libsqlite3-dev python3 python3-cbor2 strace valgrind \
        libpng-dev libseccomp-dev zlib1g-dev
    insist Check "pkg-config --exists check" "Python 3" "command -v python3"
}

# configure FOLDER [CMAKE-OPTION...]
configure() { quietly cmake -S "$root" -G Ninja -B "$@"; }

# build FOLDER [TARGET...]: shows what the compiler says, and no progress.
build() { NINJA_STATUS='@@ ' ninja -j "$jobs" -C "$@" </dev/null | sed '/^@@ /d; /^ninja: [En]/d' >&2; }

# run_suite FOLDER [CTEST-OPTION...]: runs CTest, behind the command in the array suite_wrapper if
# there is one, and then lists the skipped tests and the counts. The tests wait more than they
# compute, so two run per core.
run_suite() {
    local status=0 results=${PROCSTART_RESULTS:-$1/results.xml}
    rm -f "$results"
    env -u PROCSTART_WORKERS -u PROCSTART_DEBUG ${suite_wrapper[@]+"${suite_wrapper[@]}"} \
        ctest -j $((2 * jobs)) --output-on-failure --no-tests=error --output-junit "$results" \
        --test-output-size-passed 1000000 --test-dir "$@" </dev/null || status=$?
    python3 "$root/scripts/lib/results.py" summary "$results"
    return "$status"
}

# conda_install FOLDER [OPTION...] PACKAGE: from conda-forge, once.
conda_install() {
    [[ -e $1/.installed ]] && return
    command -v micromamba >/dev/null || die "${*: -1} comes from conda-forge, which needs micromamba"
    rm -rf "$1"
    quietly micromamba create -y --override-channels -c conda-forge -p "$@"
    touch "$1/.installed"
}
