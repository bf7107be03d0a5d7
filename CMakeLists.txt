cmake_minimum_required(VERSION 3.18)
project(rankle VERSION 0.1.0 LANGUAGES C)

option(RANKLE_WERROR "Treat warnings as errors" OFF)
option(RANKLE_SANITIZE "Build Rankle with AddressSanitizer and UBSan" OFF)
option(RANKLE_TESTS "Build the tests, which need MPI, C++ and Fortran compilers" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.68)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)
pkg_check_modules(ELF REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(DW REQUIRED IMPORTED_TARGET libdw>=0.176)
pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)
pkg_check_modules(ZMQ REQUIRED IMPORTED_TARGET libzmq>=4.3)

add_library(rankle_warnings INTERFACE)
target_compile_definitions(rankle_warnings INTERFACE _GNU_SOURCE)
target_include_directories(rankle_warnings INTERFACE src)
target_compile_options(rankle_warnings INTERFACE
  -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wstrict-prototypes
  -Wmissing-prototypes -Wno-missing-field-initializers $<$<BOOL:${RANKLE_WERROR}>:-Werror>)

add_library(rankle_options INTERFACE)
target_link_libraries(rankle_options INTERFACE rankle_warnings PkgConfig::GLIB)
target_compile_definitions(rankle_options INTERFACE RK_VERSION="${PROJECT_VERSION}")
if(RANKLE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_options(rankle_options INTERFACE ${sanitizers})
  target_link_options(rankle_options INTERFACE ${sanitizers})
endif()

# One library per folder of src/, each linked to the one before it. scripts/lint checks that
# includes run the same way.
set(below rankle_options)
macro(rankle_layer name)
  file(GLOB sources CONFIGURE_DEPENDS src/${name}/*.c)
  if(sources)
    add_library(rankle_${name} STATIC ${sources})
    target_link_libraries(rankle_${name} PUBLIC ${below} ${ARGN})
    set(below rankle_${name})
  endif()
endmacro()

rankle_layer(base)
rankle_layer(model PkgConfig::JANSSON)
rankle_layer(target PkgConfig::ELF)
rankle_layer(symbols PkgConfig::DW stdc++) # libstdc++ has the C++ demangler
rankle_layer(runtimes)
rankle_layer(doctor)
rankle_layer(gdb)
rankle_layer(checkers)
rankle_layer(launchers)
rankle_layer(net PkgConfig::ZMQ)
rankle_layer(agent)
rankle_layer(verdict)
rankle_layer(render)
rankle_layer(session)
file(RELATIVE_PATH preload_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/rankle)
target_compile_definitions(rankle_session PRIVATE RK_PRELOAD_FOLDER="${preload_folder}")
rankle_layer(debugger)
add_library(rankle_core INTERFACE)
target_link_libraries(rankle_core INTERFACE ${below})

file(GLOB sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(rankle ${sources})
target_link_libraries(rankle PRIVATE rankle_core PkgConfig::EDIT)
install(TARGETS rankle)

add_subdirectory(src/preload)

add_executable(many_nodes EXCLUDE_FROM_ALL bench/programs/many_nodes.c)
target_link_libraries(many_nodes PRIVATE rankle_core)

if(RANKLE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
