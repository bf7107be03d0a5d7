# The recipe for rattler-build. `make conda` builds it from this checkout.
package:
  name: rankle
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    file: build.sh
    env:
      ZYDIS_ROOT: ${{ env.get("ZYDIS_ROOT", default="") }}
      CMAKE_C_COMPILER_LAUNCHER: ${{ env.get("CMAKE_C_COMPILER_LAUNCHER", default="") }}
      # For npm, at a site that has a certificate authority of its own.
      NODE_EXTRA_CA_CERTS: ${{ env.get("NODE_EXTRA_CA_CERTS", default="") }}
  dynamic_linking:
    # The libraries that go into a job must not lead it to this environment's.
    binary_relocation:
      - bin/rankle

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }} # For its library's demangler, and its pretty-printers.
    - ${{ stdlib("c") }}
    - cmake >=3.18
    - ninja
    - nodejs >=18
    - patchelf
    - pkg-config
  host:
    - elfutils >=0.176
    - glib >=2.68
    - jansson >=2.11
    - libedit
    - libmicrohttpd >=0.9.71
    - yajl
    - zeromq >=4.3
    # pkg-config wants the headers of what those libraries use.
    - bzip2
    - liblzma-devel
    - zlib
    - zstd
  run:
    - gdb >=14
    - libedit
  ignore_run_exports:
    from_package: [bzip2, liblzma-devel, zlib, zstd]

tests:
  - script:
      - rankle --version | grep -Fx "rankle $PKG_VERSION"
      - rankle run --dir report -- true
      - rankle debug --batch -ex 'python print(6 * 7)' -- sleep 100 | grep 42

about:
  summary: A debugger for whole parallel jobs
  description: |
    Rankle asks every rank of an MPI or PyTorch job, merges the equal answers, and says which rank,
    which line, and why.
  # The page's libraries and Zydis are under MIT and the like, and GCC's pretty-printers under the GPL.
  license: Apache-2.0 AND MIT AND GPL-3.0-or-later
  license_file: LICENSE
