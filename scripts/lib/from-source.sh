# Builds PCRE2, GLib and Check into $prefix, for a target that Debian has no packages for.
# shellcheck shell=bash disable=SC2154

# cmake_source PACKAGE TARGET [CMAKE-OPTION...]: builds one static library in $prefix/work/PACKAGE.
cmake_source() {
    fetch_source "$1"
    quietly cmake -S "$cache/sources/$1" -B "$prefix/work/$1" -G Ninja -DCMAKE_C_FLAGS=-fPIC \
        --toolchain "$prefix/toolchain.cmake" "${@:3}"
    quietly ninja -C "$prefix/work/$1" "$2"
}

# write_pc NAME VERSION CFLAGS LIBS
write_pc() {
    mkdir -p "$prefix/lib/pkgconfig"
    printf 'Name: %s\nDescription: %s\nVersion: %s\nCflags: %s\nLibs: %s\n' "$1" "$@" \
        >"$prefix/lib/pkgconfig/$1.pc"
}

build_pcre2() {
    cmake_source pcre2 pcre2-8-static -DPCRE2_BUILD_TESTS=OFF -DPCRE2_BUILD_PCRE2GREP=OFF
    write_pc libpcre2-8 10.42 "-I$prefix/work/pcre2 -DPCRE2_STATIC" "-L$prefix/work/pcre2 -lpcre2-8"
}

build_check() {
    cmake_source check check -DBUILD_TESTING=OFF
    mkdir -p "$prefix/include" "$prefix/lib"
    cp "$prefix"/work/check/{src/check.h,check_stdint.h} "$prefix/include"
    cp "$prefix/work/check/src/libcheck.a" "$prefix/lib"
    write_pc check 0.15 "-I$prefix/include" "-L$prefix/lib -lcheck -lpthread -lm"
}

# For examples/gzip and examples/thumbnail on Windows. Debian has zlib for MinGW, but no libpng.
build_example_libraries() (
    local work=$prefix/work/png zlib=$prefix/work/zlib/usr/x86_64-w64-mingw32 file
    unpack_packages amd64 "$prefix/work/zlib" libz-mingw-w64-dev
    fetch_source libpng1.6
    mkdir -p "$work" "$prefix/include" "$prefix/lib"
    cp "$zlib"/include/{zlib,zconf}.h "$cache"/sources/libpng1.6/png{,conf}.h "$prefix/include"
    cp "$cache/sources/libpng1.6/scripts/pnglibconf.h.prebuilt" "$prefix/include/pnglibconf.h"
    cp "$zlib/lib/libz.a" "$prefix/lib"
    cd "$work" || return
    for file in "$cache"/sources/libpng1.6/png*.c; do
        [[ $file == */pngtest.c ]] || quietly "$prefix/cc" -c -I"$prefix/include" "$file"
    done
    quietly x86_64-w64-mingw32-ar rcs "$prefix/lib/libpng.a" ./*.o
    write_pc zlib 1.2 "-I$prefix/include" "-L$prefix/lib -lz"
    write_pc libpng 1.6 "-I$prefix/include" "-L$prefix/lib -lpng -lz"
)

# Leaves libglib alone in the build, so that it needs no libffi, zlib or translations.
trim_glib() {
    local intl=$1/subprojects/proxy-libintl
    sed -i -E "/^lib(ffi|z)_dep = /d; /^ *subdir\('(gobject|gthread|gmodule|gio|fuzzing|docs.*)'\)/d" \
        "$1/meson.build"
    mkdir -p "$intl"
    printf '%s\n' "project('proxy-libintl')" "intl_dep = declare_dependency(include_directories: '.')" \
        >"$intl/meson.build"
    printf '#define %s\n' 'textdomain(d) "messages"' 'bindtextdomain(d, f) (f)' 'gettext(s) (s)' \
        'bind_textdomain_codeset(d, c) (c)' 'dgettext(d, s) (s)' 'dcgettext(d, s, c) (s)' \
        'dngettext(d, s, p, n) ((n) == 1 ? (s) : (p))' >"$intl/libintl.h"
}

# build_glib SYSTEM [LINE-OF-BINARIES...]
build_glib() {
    local work=$prefix/work/glib
    fetch_source glib2.0
    trim_glib "$cache/sources/glib2.0"
    printf '%s\n' '[binaries]' "c = '$prefix/cc'" "pkgconfig = 'pkg-config'" "${@:2}" \
        '[properties]' "pkg_config_libdir = '$prefix/lib/pkgconfig'" \
        '[host_machine]' "system = '$1'" "cpu_family = 'x86_64'" "cpu = 'x86_64'" "endian = 'little'" \
        >"$work.ini"
    quietly meson setup "$work" "$cache/sources/glib2.0" --cross-file "$work.ini" --prefix "$prefix" \
        --libdir lib --wrap-mode nodownload --auto-features disabled -Doptimization=1 -Ddebug=false \
        -Dtests=false -Dxattr=false
    quietly meson install -C "$work"
    sed -i '/^Requires.private/d' "$prefix/lib/pkgconfig/glib-2.0.pc"
}

# build_dependencies SYSTEM [LINE-OF-BINARIES...]
build_dependencies() {
    build_pcre2
    build_glib "$@"
    build_check
    rm -rf "$prefix/work" "$prefix/lib/pkgconfig/libpcre2-8.pc"
}
