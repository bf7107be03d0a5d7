if(CMAKE_VERSION VERSION_LESS 3.18)
  message(FATAL_ERROR "Rankle needs CMake 3.18, and this is ${CMAKE_VERSION}. "
    "`scripts/install-rankle FOLDER` builds and installs Rankle without it, and without root.")
endif()
cmake_minimum_required(VERSION 3.18)
project(rankle VERSION 0.1.0 LANGUAGES NONE)

option(RANKLE_WERROR "Treat warnings as errors" OFF)
option(RANKLE_SANITIZE "Build Rankle with AddressSanitizer and UBSan" OFF)
option(RANKLE_FUZZ "Build the fuzzer, with those sanitizers; needs Clang" OFF)
set(RANKLE_PLAIN_BUILD "" CACHE PATH "A finished build from which to copy the ranks' libraries")
option(RANKLE_TESTS "Build the tests, which need MPI, C++ and Fortran compilers" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(packaging/requirements.cmake)
include(GNUInstallDirs)

add_library(rankle_warnings INTERFACE)
target_compile_definitions(rankle_warnings INTERFACE _GNU_SOURCE)
target_include_directories(rankle_warnings INTERFACE src)
target_compile_options(rankle_warnings INTERFACE
  -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wno-format-zero-length
  -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers $<$<BOOL:${RANKLE_WERROR}>:-Werror>)
# Without optimisation Clang makes every jump long, and the code in target/arch_x86_64.c has fixed offsets.
target_compile_options(rankle_warnings INTERFACE $<$<C_COMPILER_ID:Clang>:-mno-relax-all>)

add_library(rankle_options INTERFACE)
target_link_libraries(rankle_options INTERFACE rankle_warnings PkgConfig::GLIB)
target_compile_definitions(rankle_options INTERFACE RK_VERSION="${PROJECT_VERSION}")
if(RANKLE_FUZZ)
  target_compile_options(rankle_options INTERFACE -fsanitize=fuzzer-no-link)
endif()
if(RANKLE_SANITIZE)
  target_compile_options(rankle_options INTERFACE -Og -g1) # -O2 -g takes 70% longer to compile.
endif()
if(RANKLE_SANITIZE OR RANKLE_FUZZ)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_options(rankle_options INTERFACE ${sanitizers})
  target_link_options(rankle_options INTERFACE ${sanitizers})
endif()

# All but the ranks' libraries and the command line is one library, which the tests link too.
# scripts/lint checks which folder may use which.
include(src/node/recovery/recovery.cmake)
include(src/node/patcher/patcher.cmake)
include(page/page.cmake)
file(GLOB sources CONFIGURE_DEPENDS src/common/*/*.c src/node/*/*.c src/front_end/*/*.c)
list(FILTER sources EXCLUDE REGEX "/src/node/(recovery|patcher|reverse)/")
file(GLOB variable_sources CONFIGURE_DEPENDS
  src/node/recovery/${recovery_variant}*.c src/node/patcher/${patcher_variant}*.c
  src/node/reverse/${patcher_variant}*.c
  src/faces/dap/*.c src/faces/web/${web_variant}*.c)
add_library(rankle_core STATIC ${sources} ${variable_sources})
target_link_libraries(rankle_core PUBLIC rankle_options
  PkgConfig::JANSSON ${YAJL_LINK_LIBRARIES} PkgConfig::ELF PkgConfig::DW PkgConfig::ZMQ
  ${patcher_libraries} m
  ${CMAKE_DL_LIBS} pthread rt util # Parts of libc since glibc 2.34
  stdc++) # libstdc++ has the C++ demangler
# pkg-config names the folder yajl, but the headers there include each other from its parent.
get_filename_component(yajl_headers "${YAJL_INCLUDEDIR}" DIRECTORY)
set_source_files_properties(src/front_end/storage/json_stream.c PROPERTIES
  INCLUDE_DIRECTORIES "${yajl_headers}")
set(region_script ${CMAKE_CURRENT_SOURCE_DIR}/src/node/gdb/omp_region.py)
set_source_files_properties(src/node/gdb/fortran_names.c PROPERTIES
  OBJECT_DEPENDS ${region_script} COMPILE_DEFINITIONS RK_OMP_REGION_SCRIPT="${region_script}")
if(RANKLE_SANITIZE OR RANKLE_FUZZ) # The plain build still finds an #include that is missing.
  target_precompile_headers(rankle_core PRIVATE <glib.h>)
  # Some of these have options of their own.
  set_source_files_properties(${variable_sources} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endif()
rankle_embed_gdb_library()
rankle_embed_page()
set(contents_script ${CMAKE_CURRENT_SOURCE_DIR}/src/node/gdb/contents.py)
set_source_files_properties(src/node/gdb/value_contents.c PROPERTIES
  OBJECT_DEPENDS ${contents_script} COMPILE_DEFINITIONS RK_CONTENTS_SCRIPT="${contents_script}")
set(pretest_script ${CMAKE_CURRENT_SOURCE_DIR}/src/node/gdb/pretest.py)
set_source_files_properties(src/node/gdb/pretests.c PROPERTIES
  OBJECT_DEPENDS ${pretest_script} COMPILE_DEFINITIONS RK_PRETEST_SCRIPT="${pretest_script}")
file(RELATIVE_PATH preload_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/rankle)
target_compile_definitions(rankle_core PRIVATE RK_PRELOAD_FOLDER="${preload_folder}")

file(GLOB sources CONFIGURE_DEPENDS src/faces/cli/*.c)
add_executable(rankle ${sources})
target_link_libraries(rankle PRIVATE rankle_core PkgConfig::EDIT ${CMAKE_DL_LIBS})
install(TARGETS rankle)

# The ranks' libraries take no sanitizer, so a sanitized build can share those of a plain one.
if(RANKLE_PLAIN_BUILD)
  file(GLOB libraries ${RANKLE_PLAIN_BUILD}/librankle-*.so)
  list(FILTER libraries EXCLUDE REGEX "librankle-gdb") # Each build embeds its own.
  foreach(library ${libraries})
    get_filename_component(name ${library} NAME)
    configure_file(${library} ${name} COPYONLY)
  endforeach()
else()
  add_subdirectory(src/rank)
endif()
include(packaging/packaging.cmake)

add_executable(many_nodes EXCLUDE_FROM_ALL bench/simulation/many_nodes.c)
target_link_libraries(many_nodes PRIVATE rankle_core)
add_executable(many_ranks EXCLUDE_FROM_ALL bench/simulation/many_ranks.c bench/simulation/made_up_job.c)
target_link_libraries(many_ranks PRIVATE rankle_core)
target_link_options(many_ranks PRIVATE LINKER:--wrap=rk_agents_request,--wrap=g_get_monotonic_time)
add_executable(patch_coverage EXCLUDE_FROM_ALL bench/simulation/patch_coverage.c)
target_link_libraries(patch_coverage PRIVATE rankle_core)

include(tests/fuzz/fuzz.cmake)

if(RANKLE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
