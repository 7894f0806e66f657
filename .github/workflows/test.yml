# This workflow has been checked with actionlint and against the runners' documents. It has not been
# run.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - run: scripts/test
      - run: scripts/run

  # In a container, since GitHub is retiring that runner. The tests need an init that reaps orphans.
  ubuntu-22-04:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container:
      image: ubuntu:22.04
      options: --init
    steps:
      - uses: actions/checkout@v5
      - run: scripts/test
      - run: scripts/run

  macos:
    runs-on: macos-26
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - run: brew install check glib lmdb ninja pkgconf
      - run: ulimit -Sn 8192 && scripts/test
      - run: scripts/run
      - name: Install, and build a program through pkg-config
        run: |
          cmake -S . -B build/release -DBUILD_TESTING=OFF -DCMAKE_INSTALL_PREFIX="$RUNNER_TEMP/prefix"
          cmake --build build/release --parallel
          cmake --install build/release
          export PKG_CONFIG_PATH="$RUNNER_TEMP/prefix/lib/pkgconfig"
          # shellcheck disable=SC2046
          cc tests/plain/tour.c -o build/tour $(pkg-config --cflags --libs procstart)
          build/tour

  freebsd:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: vmactions/freebsd-vm@v1
        with:
          usesh: true
          copyback: false
          prepare: pkg install -y bash check cmake-core glib lmdb ninja pkgconf python3 sqlite3
          run: scripts/test && scripts/run

  windows-mingw:
    runs-on: windows-2022
    timeout-minutes: 45
    defaults:
      run:
        shell: msys2 {0}
    steps:
      - uses: actions/checkout@v5
      - uses: msys2/setup-msys2@v2
        with:
          msystem: UCRT64
          pacboy: gcc:p cmake:p ninja:p pkgconf:p glib2:p check:p
      - run: cmake -S . -B build -G Ninja -DPROCSTART_WERROR=OFF
      - run: cmake --build build
      # Some tests run a copy of their program from another folder.
      - run: PATH="$PWD/build/bin:$PATH" ctest --test-dir build -j 4 --output-on-failure --no-tests=error -LE tools
      - run: build/bin/checksum src

  # clang-cl builds the suite. cl has no g_autoptr, and gets the library, the examples and tests/plain.
  windows-visual-studio:
    strategy:
      fail-fast: false
      matrix:
        toolset: [ClangCL, v143]
    runs-on: windows-2022
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - run: vcpkg install --triplet x64-windows glib check
      - name: Configure
        run: |
          $installed = "$env:VCPKG_INSTALLATION_ROOT/installed/x64-windows".Replace('\', '/')
          "$installed/bin".Replace('/', '\'), "$PWD\build\bin\Release" | Add-Content $env:GITHUB_PATH
          cmake -S . -B build -G "Visual Studio 17 2022" -A x64 -T ${{ matrix.toolset }} "-DCMAKE_PREFIX_PATH=$installed"
      - run: cmake --build build --config Release --parallel
      - run: ctest --test-dir build -C Release -j 4 --output-on-failure --no-tests=error -LE tools
      - run: build\bin\Release\checksum.exe src
