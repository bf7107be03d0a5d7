# Finds what Rankle cannot be built without, and names all that is missing in one message.

# Notes that @what is missing, with the packages that have it. An empty name means that none does.
macro(rankle_lacks what debian rhel suse)
  string(APPEND missing "    ${what}\n")
  list(APPEND for_debian ${debian})
  list(APPEND for_rhel ${rhel})
  list(APPEND for_suse ${suse})
endmacro()

# Makes the target PkgConfig::@target.
macro(rankle_require target title module version debian rhel suse)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${target} QUIET IMPORTED_TARGET ${module}>=${version})
  endif()
  if(NOT PKG_CONFIG_FOUND)
    rankle_lacks("${title} ${version} or later, unless pkg-config finds it" ${debian} ${rhel} ${suse})
  elseif(NOT ${target}_FOUND)
    execute_process(COMMAND ${PKG_CONFIG_EXECUTABLE} --modversion ${module}
      OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    if(found AND found VERSION_LESS ${version})
      rankle_lacks("${title} ${version} or later; this machine has ${found}" "" "" "")
    else()
      rankle_lacks("${title} ${version} or later, with its headers" ${debian} ${rhel} ${suse})
    endif()
  endif()
endmacro()

# Sets @result to whether @code compiles, and links with the libraries that follow. Only success is
# remembered, so that the next run sees a package that was installed since.
function(rankle_try result code)
  include(CheckCSourceCompiles)
  set(CMAKE_REQUIRED_LIBRARIES ${ARGN})
  set(CMAKE_REQUIRED_QUIET ON)
  check_c_source_compiles("${code}\nint main(void) { return 0; }" ${result})
  if(NOT ${result})
    unset(${result} CACHE)
  endif()
endfunction()

if(NOT CMAKE_C_COMPILER AND NOT DEFINED ENV{CC})
  find_program(RANKLE_ANY_COMPILER NAMES cc gcc clang)
endif()
if(CMAKE_C_COMPILER OR DEFINED ENV{CC} OR RANKLE_ANY_COMPILER)
  enable_language(C)
  set(compiler "${CMAKE_C_COMPILER} is ${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}")
  if(NOT CMAKE_C_COMPILER_ID MATCHES "^(GNU|Clang|IntelLLVM)$" OR
     CMAKE_C_COMPILER_VERSION VERSION_LESS 8)
    rankle_lacks("GCC or Clang, version 8 or later; ${compiler}. Name another with CC" "" "" "")
  endif()
  rankle_try(RANKLE_HAS_GLIBC
    "#include <features.h>\n#if !__GLIBC_PREREQ(2, 28)\n#error too old\n#endif")
  if(NOT RANKLE_HAS_GLIBC)
    rankle_lacks("glibc 2.28 or later. Rankle cannot run with an older one" "" "" "")
  endif()
  rankle_try(RANKLE_HAS_LIBSTDCXX "" stdc++)
  if(NOT RANKLE_HAS_LIBSTDCXX)
    rankle_lacks("libstdc++, which comes with the C++ compiler" g++ gcc-c++ gcc-c++)
  endif()
else()
  rankle_lacks("GCC or Clang, version 8 or later" "gcc;g++" "gcc;gcc-c++" "gcc;gcc-c++")
endif()

find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  rankle_lacks(pkg-config pkg-config pkgconf-pkg-config pkg-config)
endif()
# A library that is added here belongs in scripts/install-deps, scripts/build-portable and the
# recipes for conda and Spack too.
rankle_require(GLIB GLib glib-2.0 2.68 libglib2.0-dev glib2-devel glib2-devel)
rankle_require(JANSSON Jansson jansson 2.11 libjansson-dev jansson-devel libjansson-devel)
rankle_require(YAJL YAJL yajl 2.0 libyajl-dev yajl-devel libyajl-devel)
rankle_require(ELF "libelf of elfutils" libelf 0.176 libelf-dev elfutils-libelf-devel libelf-devel)
rankle_require(DW "libdw of elfutils" libdw 0.176 libdw-dev elfutils-devel libdw-devel)
rankle_require(EDIT libedit libedit 3.0 libedit-dev libedit-devel libedit-devel)
rankle_require(ZMQ ZeroMQ libzmq 4.3 libzmq3-dev zeromq-devel zeromq-devel)

if(missing)
  # CMake leaves a line as it is if it begins with a space.
  set(text "Rankle cannot be built here. It needs:\n${missing}")
  string(APPEND text "This builds and installs Rankle without root. It takes the compiler and the "
    "libraries from conda-forge, and needs only glibc 2.28 and micromamba, mamba or conda:\n"
    "    scripts/install-rankle ~/.local\n")
  if(for_debian)
    foreach(list for_debian for_rhel for_suse)
      list(JOIN ${list} " " ${list})
    endforeach()
    string(APPEND text "An administrator can install the packages that are missing:\n"
      "    Debian, Ubuntu:  apt-get install ${for_debian}\n"
      "    RHEL, Fedora:    dnf install ${for_rhel}\n"
      "    SLES, openSUSE:  zypper install ${for_suse}\n")
  endif()
  message(FATAL_ERROR "${text}")
endif()
