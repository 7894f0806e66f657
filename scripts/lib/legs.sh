# The legs of scripts/matrix. Each runs in a subshell, with $leg its name and $folder its build.
# shellcheck shell=bash disable=SC2154,SC2034

# The one list of legs: the name, whether .ci/run has it, and what it runs. A leg called a-b is the
# function leg_a_b.
leg_table() {
    cat <<'END'
linux        -   the suite on this machine, with the slow tests
asan         ci  the suite under AddressSanitizer and UBSan
tsan         ci  the suite under ThreadSanitizer
valgrind     -   the suite under Memcheck
coverage     -   the suite, with a report of lines and branches in build/coverage/report
no-pidfd     ci  the suite with the pidfd calls failing, as before Linux 5.3
gvisor       ci  the suite on gVisor, another kernel
linux-5.10   -   the suite on that kernel under qemu; no test starts after EMULATION_MINUTES or 17
glib-oldest  ci  the suite on GLib 2.68; needs micromamba
glib-latest  -   the suite on conda-forge's newest GLib, with _FORTIFY_SOURCE; needs micromamba
musl         -   the suite on another C library
i386         -   the suite with 32-bit pointers
aarch64      -   the suite under qemu-user; needs Linux 6.7 and user namespaces
s390x        -   the same, big-endian
portable     -   the suite on the code for macOS and FreeBSD, as far as Linux can run it
bsd-traits   ci  a model: portable, with the traits of those kernels injected
macos        -   nothing: it compiles and links, with zig and a stub of GLib; needs micromamba
freebsd      -   the same for FreeBSD
glibc-oldest -   the same for the library and the examples, against glibc 2.29
windows      ci  the suite, built by MinGW-w64, under Wine
clang-cl     -   the suite in MSVC mode, on Microsoft's C runtime under Wine; needs micromamba
cross        -   an x86-64 parent with i386 and s390x workers
mpi-short    ci  jobs under Open MPI and MPICH, with three ranks on this machine
mpi          -   those, the pool's tests and cut links, across three network namespaces; needs root
slurm        -   jobs under srun, on a Slurm in those namespaces; needs root
packaging    ci  each way to install and consume the library, its exports and its ABI
fuzz         ci  every libFuzzer target, each for FUZZ_SECONDS or 20 seconds
END
}

# Half the time to compile, for a leg that is not about the optimiser.
lightly_optimised=(-DCMAKE_BUILD_TYPE=None '-DCMAKE_C_FLAGS=-O1 -g1')

# Notes what the table will say of this leg, should it get no further.
if_it_ends_now() { echo "$1" >"$results/$leg.status"; }

# compile [CMAKE-OPTION...]: builds the targets in the array $targets, or everything.
compile() {
    if_it_ends_now "FAILED to build"
    configure "$folder" "$@"
    build "$folder" "${targets[@]}"
}

# cross_compile TOOLCHAIN [CMAKE-OPTION...]
cross_compile() {
    local toolchain
    if_it_ends_now "NOT RUN: its toolchain could not be set up; the reason is above"
    toolchain=$("$root/scripts/toolchain" "$1")
    compile --toolchain "$toolchain" "${@:2}"
}

# The build that scripts/test makes.
compile_native() {
    folder=$builds/native
    compile -DPROCSTART_WERROR=ON
}

# check [CTEST-OPTION...]
check() {
    if_it_ends_now FAILED
    run_suite "$folder" "$@" "${ctest_options[@]}"
}

# These take long, and scripts/test has run them. So in CI a leg leaves them out, unless it says
# otherwise.
fault_injection='^faults\.(spawn|fork|forkserver)$'
left_out_in_ci="$fault_injection|^pool-nodes\\."

# Tests that only run the compiler or a script would be the same on every leg.
check_suite() {
    local left_out=()
    ((!in_ci)) || left_out=(-E "$left_out_in_ci")
    check -LE 'tools|packaging' "${left_out[@]}" "$@"
}

leg_linux() {
    compile_native
    TEST_SLOW=1 check -LE packaging
}

leg_windows() {
    cross_compile windows "${lightly_optimised[@]}"
    suite_wrapper=("$root/scripts/with-wine" "$folder")
    check_suite
}

# The first build hides clang's attributes, so that GLib has no g_autoptr, as with the real cl, and
# refuses GNU extensions. It has only the library, the examples and the tests that cl can build.
leg_clang_cl() {
    local options=(-DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE=/O1)
    folder=$builds/cl
    cross_compile clang-cl "${options[@]}" -DCMAKE_C_FLAGS='/WX -U__has_attribute -Wgnu -Wvla -Wpointer-arith'
    suite_wrapper=("$root/scripts/with-wine" "$folder")
    if_it_ends_now FAILED
    run_suite "$folder"
    folder=$builds/clang-cl
    cross_compile clang-cl "${options[@]}" -DCMAKE_C_FLAGS=/WX
    [[ -e $folder/bin/test-process.exe ]] || die "CMake found no g_autoptr, and left the suite out"
    suite_wrapper=("$root/scripts/with-wine" "$folder")
    check_suite
}

leg_i386() {
    cross_compile i386
    check_suite
}

run_under_qemu() {
    suite_wrapper=("$root/scripts/with-qemu" "$leg")
    "$root/scripts/toolchain" "$leg" >/dev/null
    "${suite_wrapper[@]}" true
    cross_compile "$leg"
    TEST_UNDER=qemu check_suite
}

leg_aarch64() { run_under_qemu; }

leg_s390x() { run_under_qemu; }

leg_musl() {
    cross_compile musl
    check_suite
}

leg_glib_oldest() {
    cross_compile glib-oldest "${lightly_optimised[@]}"
    left_out_in_ci+='|^(pool|process|channel.*)\.(fork|forkserver)$'
    check_suite
}

# With the hardening that Ubuntu and Fedora switch on, which brings warnings of its own.
leg_glib_latest() {
    cross_compile glib-latest -DCMAKE_C_FLAGS=-D_FORTIFY_SOURCE=2
    check_suite
}

# GLib's own allocator would hide its blocks from the checkers.
use_plain_malloc() { export G_SLICE=always-malloc G_DEBUG=gc-friendly; }

# sanitize SANITIZERS
sanitize() {
    local flags="-O1 -g1 -fno-omit-frame-pointer -fsanitize=$1 -fno-sanitize-recover=all"
    compile -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="$flags" -DCMAKE_CXX_FLAGS="$flags"
    use_plain_malloc
    left_out_in_ci=$fault_injection
    check_suite
}

# Tests crash children and exhaust their memory on purpose, and must see what a user would.
sanitizer_options=allocator_may_return_null=1:handle_segv=0:handle_sigbus=0:handle_sigfpe=0

leg_asan() {
    export ASAN_OPTIONS=$sanitizer_options UBSAN_OPTIONS=print_stacktrace=1
    sanitize address,undefined
}

# The library forks while its background thread is parked, and the child may start another.
leg_tsan() {
    export TSAN_OPTIONS=$sanitizer_options:die_after_fork=0:halt_on_error=1:atexit_sleep_ms=0
    TSAN_OPTIONS+=":suppressions='$root/tests/support/tsan.supp'"
    sanitize thread
}

# Memcheck would have glibc flush every stream at _exit(), also those that a test has left stuck.
leg_valgrind() {
    compile -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_CROSSCOMPILING_EMULATOR=valgrind
    use_plain_malloc
    export VALGRIND_OPTS="-q --vgdb=no --error-exitcode=99 --leak-check=full --show-leak-kinds=definite
        --errors-for-leak-kinds=definite --trace-children=yes --trace-children-skip=/usr/*,/bin/*
        --run-libc-freeres=no --run-cxx-freeres=no --read-inline-info=no
        --suppressions=$root/tests/support/valgrind.supp"
    TEST_UNDER=valgrind check_suite
}

compile_portable() {
    folder=$builds/portable
    compile -DPROCSTART_PORTABLE=ON "${lightly_optimised[@]}"
}

leg_portable() {
    compile_portable
    check_suite
}

leg_bsd_traits() {
    compile_portable
    suite_wrapper=(env LD_PRELOAD="$folder/bin/bsd-traits.so")
    success="passed, as a model"
    TEST_UNDER=bsd-traits check_suite
}

# A system call is slow there, so CI keeps to one method, and to the tests that lean on the kernel.
leg_gvisor() {
    need runsc
    compile_native
    left_out_in_ci+='|\.(fork|forkserver)$|^(example-|nodes|modules|method|registry)'
    suite_wrapper=("$root/scripts/with-gvisor")
    TEST_UNDER=gvisor check_suite
}

leg_linux_5_10() {
    compile_native
    suite_wrapper=("$root/scripts/with-linux")
    TEST_UNDER=emulation TEST_UNTIL=$(($(date +%s) + 60 * ${EMULATION_MINUTES:-17})) \
        check_suite -E '^(faults\.|example-)'
}

leg_no_pidfd() {
    compile_native
    suite_wrapper=("$folder/bin/without-pidfd")
    TEST_UNDER=no-pidfd check_suite
}

leg_coverage() {
    need gcovr
    compile -DPROCSTART_COVERAGE=ON -DCMAKE_BUILD_TYPE=Debug
    find "$folder" -name '*.gcda' -delete
    local status=0
    TEST_UNDER=coverage check_suite || status=$?
    mkdir -p "$folder/report"
    gcovr --root "$root" --filter "$root/(src|platform)/" --txt "$folder/report/lines.txt" \
        --html-details "$folder/report/index.html" --print-summary "$folder" >"$folder/report/summary.txt"
    cat "$folder"/report/{lines,summary}.txt
    say "The report is $folder/report/index.html"
    success="passed; $(awk '/^(lines|branches):/ { printf "%s%s %s", gap, $1, $2; gap = ", " }' \
        "$folder/report/summary.txt")"
    return "$status"
}

leg_cross() {
    local name
    targets=(cross-worker)
    for name in i386 s390x; do
        folder=$builds/$name
        cross_compile "$name"
    done
    # The worker starts nothing itself, so a plain wrapper will do for qemu.
    printf '#!/bin/sh\nexec qemu-s390x %q "$@"\n' "$builds/s390x/bin/cross-worker" >"$builds/s390x/worker"
    chmod +x "$builds/s390x/worker"
    targets=(test-cross)
    compile_native
    CROSS_WORKER_I386=$builds/i386/bin/cross-worker CROSS_WORKER_S390X=$builds/s390x/worker check -L cross
}

# check_mpi [TARGET...]: runs the tests of tests/mpi that have the leg's name as their label.
check_mpi() {
    need openmpi-bin libopenmpi-dev mpich libmpich-dev
    targets=(mpi-tests "$@")
    compile_native
    check -C mpi -L "^$leg\$" -j 2
}

need_nodes() {
    need iproute2 util-linux mount hostname
    "$root/scripts/with-nodes" true
}

leg_mpi_short() { check_mpi; }

leg_mpi() {
    need git binutils
    need_nodes
    check_mpi test-nodes test-pool-nodes
}

leg_slurm() {
    need slurmctld slurmd slurm-client
    need_nodes
    check_mpi
}

leg_packaging() {
    need abigail-tools dpkg-dev file git
    targets=(procstart procstart_static procstart-host)
    compile_native
    if ninja -C "$folder" -t query procstart-mpi &>/dev/null; then build "$folder" procstart-mpi; fi
    check -L packaging
}

leg_fuzz() {
    need clang libclang-rt-dev
    if_it_ends_now "FAILED to build"
    CC=clang configure "$folder" -DPROCSTART_FUZZ=ON -DPROCSTART_FUZZ_SECONDS="${FUZZ_SECONDS:-20}"
    mapfile -t targets < <(ninja -C "$folder" -t targets all | sed -n 's/^\(fuzz-[a-z0-9-]*\): phony$/\1/p')
    build "$folder" "${targets[@]}"
    check -L fuzz
}

# compile_only TOOLCHAIN...
compile_only() {
    local name
    for name; do
        folder=$builds/$name
        cross_compile "$name" -DCMAKE_BUILD_TYPE=None
    done
    success="compiled and linked only"
    say "$*: $success"
}

leg_macos() { compile_only macos-x86_64 macos-aarch64; }

leg_glibc_oldest() {
    cross_compile glibc-oldest -DCMAKE_BUILD_TYPE=None -DBUILD_TESTING=OFF
    success="compiled and linked only"
}

leg_freebsd() { compile_only freebsd-x86_64; }
