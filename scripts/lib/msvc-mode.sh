# Builds, in $prefix, what is as near to Microsoft's toolchain as Debian and conda-forge allow:
# clang-cl, passing for cl, with Wine's headers and import libraries, a GLib that MSVC built, and
# Microsoft's own C runtime. The front end and the preprocessor are still clang's.
# shellcheck shell=bash disable=SC2154

install_msvc_headers() {
    cp -rL /usr/include/wine/wine/{msvcrt,windows} "$prefix/include"
    rm "$prefix"/include/msvcrt/{unistd,dirent}.h # Microsoft has neither
    cat "$root/scripts/lib/msvc/missing.h" >>"$prefix/include/windows/windows.h"
    cp "$root/scripts/lib/msvc/intrin.h" "$prefix/include/msvcrt"
    echo '#define MB_CUR_MAX __mb_cur_max' >>"$prefix/include/msvcrt/stdlib.h"
    sed -i '/ atexit(/s/^_ACRTIMP //' "$prefix/include/msvcrt/stdlib.h" # it is in the start-up code
    echo 'typedef int sig_atomic_t;' >>"$prefix/include/msvcrt/signal.h"
    # As for cl, it is the compiler's own, and calls this function of the C runtime.
    printf '%s\n' 'int __cdecl _setjmp(jmp_buf);' \
        '#pragma comment(linker, "/alternatename:_setjmp=__intrinsic_setjmp")' >>"$prefix/include/msvcrt/setjmp.h"
    echo '#include <winsock2.h>' >"$prefix/include/windows/WinSock2.h"
}

# Without __clang__, code takes its branches for cl, and so does CMake. clang-cl would take a source
# file's absolute path for an option, unless "--" comes first. GLib marks what is deprecated in
# places where only the real cl takes it.
write_msvc_compiler() {
    local command=(clang-cl-14 --target=x86_64-pc-windows-msvc -fms-compatibility-version=19.38 /X /GS-
        -U__clang__ -U__ATOMIC_SEQ_CST -U__GCC_HAVE_SYNC_COMPARE_AND_SWAP_4
        -D_UCRT -DGLIB_DISABLE_DEPRECATION_WARNINGS
        -Wno-builtin-macro-redefined -Wno-unused-command-line-argument -Wno-extern-initializer
        -imsvc "$prefix/include/msvcrt" -imsvc "$prefix/include/windows" -fuse-ld=lld)
    cat >"$prefix/cc" <<END
#!/usr/bin/env bash
export LIB=${prefix@Q}/lib
[[ \$# -gt 0 && -f \${!#} ]] && set -- "\${@:1:\$#-1}" -- "\${!#}"
exec ${command[*]@Q} "\$@"
END
    chmod +x "$prefix/cc"
    write_program link lld-link-14 "/libpath:$prefix/lib"
}

build_msvc_libraries() (
    local file part
    for file in /usr/lib/x86_64-linux-gnu/wine/x86_64-windows/lib*.a; do
        part=${file##*/lib}
        cp "$file" "$prefix/lib/${part%.a}.lib"
    done
    mv "$prefix"/lib/{ucrtbase,ucrt}.lib
    llvm-ar-14 d "$prefix/lib/ucrt.lib" crt_{main,wmain,winmain,wwinmain}.o # Wine's entry points
    rm "$prefix"/lib/msvcrt{,d}.lib
    mkdir -p "$prefix/work"
    cd "$prefix/work" || return
    for part in COMMON THREAD_STORAGE PROGRAM WIDE_PROGRAM LIBRARY DEFAULT_DLL_MAIN; do
        quietly "$prefix/cc" /c /O1 /Zl "-D$part" "/Fo$part.obj" "$root/scripts/lib/msvc/startup.c"
    done
    quietly llvm-lib-14 /out:../lib/msvcrt.lib ./*.obj
    cp ../lib/{msvcrt,msvcrtd}.lib
    echo '!<arch>' >../lib/oldnames.lib # Wine's headers map the old names themselves
)

# conda-forge's libglib lacks only glibconfig.h, which is the same as MinGW's but for the version.
install_msvc_glib() {
    local library=$prefix/conda/Library version
    CONDA_OVERRIDE_WIN=10 conda_install "$prefix/conda" --platform win-64 ucrt libglib
    cp "$library"/bin/{glib-2.0-0,charset,iconv,intl-8,pcre2-8,vcruntime140,ucrtbase}.dll "$prefix/bin"
    cp "$library/lib/glib-2.0.lib" "$prefix/lib"
    cp -r "$library/include/glib-2.0" "$prefix/include"
    version=$(basename "$prefix"/conda/conda-meta/libglib-*.json | cut -d - -f 2)
    mkdir -p "$prefix/lib/glib-2.0/include"
    sed -E "s/(define GLIB_MINOR_VERSION) .*/\\1 $(cut -d . -f 2 <<<"$version")/
            s/(define GLIB_MICRO_VERSION) .*/\\1 ${version##*.}/" \
        "$cache/windows/lib/glib-2.0/include/glibconfig.h" >"$prefix/lib/glib-2.0/include/glibconfig.h"
    rm -rf "$prefix/conda"
}

build_msvc_check() {
    fetch_source check
    cp "$root/scripts/lib/msvc/check-mutex.c" "$cache/sources/check/lib/pthread_mutex.c"
    cmake_source check check -DBUILD_TESTING=OFF -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS=-w
    cp "$prefix"/work/check/{src/check.h,check_stdint.h} "$prefix/include"
    cp "$prefix/work/check/src/check.lib" "$prefix/lib"
    mkdir -p "$prefix/lib/cmake/check"
    printf '%s\n' 'add_library(Check::check STATIC IMPORTED)' \
        "set_target_properties(Check::check PROPERTIES IMPORTED_LOCATION \"$prefix/lib/check.lib\"" \
        "                      INTERFACE_INCLUDE_DIRECTORIES \"$prefix/include\")" \
        >"$prefix/lib/cmake/check/check-config.cmake"
}

# It has no pkg-config, like most machines with Visual Studio.
set_up_clang_cl() {
    mkdir -p "$prefix"/{bin,include,lib}
    install_msvc_headers
    write_msvc_compiler
    build_msvc_libraries
    install_msvc_glib
    write_toolchain Windows AMD64 "$prefix/lib/pkgconfig" "set(CMAKE_PREFIX_PATH /)" \
        "set(CMAKE_LINKER \"$prefix/link\" CACHE FILEPATH \"\")" \
        "set(CMAKE_AR /usr/bin/llvm-lib-14 CACHE FILEPATH \"\")" \
        "set(CMAKE_RC_COMPILER llvm-rc-14)" "set(CMAKE_MT true CACHE FILEPATH \"\")" \
        "foreach(kind EXE SHARED MODULE)" "    set(CMAKE_\${kind}_LINKER_FLAGS_INIT /MANIFEST:NO)" "endforeach()" \
        "set(CMAKE_TRY_COMPILE_CONFIGURATION Release)" "set(PKG_CONFIG_EXECUTABLE false CACHE FILEPATH \"\")" \
        "set(CMAKE_CROSSCOMPILING_EMULATOR wine)"
    build_msvc_check
    rm -rf "$prefix/work"
}
