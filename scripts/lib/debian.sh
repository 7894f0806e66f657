# Debian's source packages and foreign libraries, through private apt lists: the machine's own
# sources and architectures stay as they are.
# shellcheck shell=bash disable=SC2154

# private_apt ARCHITECTURE ARGUMENT...: from this machine's release, or the one in $DEBIAN_SUITE.
private_apt() {
    local state=$cache/apt/$1${DEBIAN_SUITE:+-$DEBIAN_SUITE}
    local options=(-o Dir::Etc::sourceparts="$state/sources" -o Dir::Etc::sourcelist=/dev/null
        -o Dir::State::lists="$state/lists" -o Dir::State::status="$state/status"
        -o Dir::Cache="$state" -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none
        -o APT::Architecture="${1/source/amd64}" -o APT::Architectures="${1/source/amd64}")
    if [[ ! -e $state/status.ready ]]; then
        local sources=/etc/apt/sources.list.d/debian.sources types=deb
        [[ -e $sources ]] || die "this needs Debian, with its sources in $sources"
        [[ $1 == source ]] && types='deb-src'
        mkdir -p "$state/sources" "$state/lists/partial" "$state/archives/partial"
        sed "s/^Types:.*/Types: $types/" "$sources" >"$state/sources/debian.sources"
        if [[ -n ${DEBIAN_SUITE-} ]]; then # The first entry is the main archive.
            sed -i "s/^Suites:.*/Suites: $DEBIAN_SUITE/; /^\$/q" "$state/sources/debian.sources"
        fi
        : >"$state/status"
        quietly apt-get "${options[@]}" update
        touch "$state/status.ready"
    fi
    shift
    quietly apt-get "${options[@]}" "$@"
}

# fetch_source PACKAGE: unpacks its upstream source as $cache/sources/PACKAGE.
fetch_source() (
    [[ -d $cache/sources/$1 ]] && return
    download=$cache/sources/$1.download
    rm -rf "$download"
    mkdir -p "$download/tree"
    cd "$download" || return
    private_apt source source --download-only --tar-only "$1"
    tar -xf "$1"_*.orig.tar.?z -C tree --strip-components=1
    mv tree "../$1"
    rm -rf "$download"
)

# unpack_packages ARCHITECTURE FOLDER PACKAGE...
unpack_packages() (
    mkdir -p "$2/debs"
    cd "$2/debs" || return
    private_apt "$1" download "${@:3}"
    for deb in *.deb; do dpkg -x "$deb" "$2"; done
    rm -rf "$2/debs"
)
