#!/bin/bash
# The steps of recipe.yaml.
set -euo pipefail
own=$PREFIX/lib/rankle
zydis=$PWD/build-zydis

npm ci --no-audit --no-fund --ignore-scripts
options=()
if scripts/find-zydis "$zydis"; then
    libraries=("$zydis"/lib/libZydis.*)
    options=(-DZYDIS_HEADERS="$zydis/include" -DZYDIS_LIBRARY="${libraries[0]}")
elif [[ $ZYDIS_ROOT ]]; then
    exit 1
fi

# shellcheck disable=SC2086 # CMAKE_ARGS is a list of words.
cmake $CMAKE_ARGS -S . -B build-package -G Ninja -DCMAKE_BUILD_TYPE=Release \
    "${options[@]}" -DCMAKE_INSTALL_RPATH="$PREFIX/lib;$own/bundled" \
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
