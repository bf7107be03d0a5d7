#!/bin/bash
# The steps of recipe.yaml.
set -euo pipefail
own=$PREFIX/lib/rankle
zydis=$PWD/build-zydis

npm ci --no-audit --no-fund --ignore-scripts
if [[ $(uname -m) == x86_64 ]] && ! scripts/find-zydis "$zydis"; then
    [[ ! $ZYDIS_ROOT ]] # Else CMake says what is left out.
fi

# shellcheck disable=SC2086 # CMAKE_ARGS is a list of words.
cmake $CMAKE_ARGS -S . -B build-package -G Ninja -DCMAKE_BUILD_TYPE=Release \
    -DZYDIS_ROOT="$zydis" -DCMAKE_INSTALL_RPATH="$PREFIX/lib;$own/bundled" \
    -DRANKLE_CXX_PRINTERS="$(echo "$BUILD_PREFIX"/share/gcc-*/python/libstdcxx/v6)"
cmake --build build-package --parallel "$CPU_COUNT"
cmake --install build-package --strip
patchelf --remove-rpath "$own"/*.so

if [[ -d $zydis ]]; then
    install -D -m 644 "$zydis/LICENCE" "$PREFIX/share/doc/rankle/licences/zydis"
    for name in $(patchelf --print-needed "$PREFIX/bin/rankle"); do
        [[ ! -e $zydis/lib/$name ]] || install -D "$zydis/lib/$name" "$own/bundled/$name"
    done
fi

# By this Rankle finds the environment's gdb, also where the environment is not activated.
mkdir -p "$own/gdb/bin"
ln -s ../../../../bin/gdb "$own/gdb/bin/gdb"
