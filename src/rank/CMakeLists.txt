# The libraries that are loaded into ranks. They take the warnings but not the sanitizers or GLib,
# since they must fit into any program; see preload/libc_compat.h.
include(CheckLinkerFlag)

add_library(rankle_preload_options INTERFACE)
target_link_libraries(rankle_preload_options INTERFACE rankle_warnings)
target_include_directories(rankle_preload_options SYSTEM INTERFACE ${DW_INCLUDE_DIRS}) # dwarf.h
# They lie on the path of every message, so a debug build optimises them too. Fortified calls, the
# stack protector and other TLS models need symbols that musl lacks.
target_compile_options(rankle_preload_options INTERFACE
  -O2 -ftls-model=initial-exec -fno-stack-protector -Wp,-U_FORTIFY_SOURCE
  "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/preload/libc_compat.h")
target_link_options(rankle_preload_options INTERFACE LINKER:-z,defs LINKER:--as-needed)
# Some distributions pack relocations by default, which needs the loader of glibc 2.36.
check_linker_flag(C LINKER:--fatal-warnings,-z,nopack-relative-relocs RANKLE_CAN_UNPACK_RELOCATIONS)
if(RANKLE_CAN_UNPACK_RELOCATIONS)
  target_link_options(rankle_preload_options INTERFACE LINKER:-z,nopack-relative-relocs)
endif()

# glibc 2.34 moved libdl and libpthread into libc, and gave their functions a new version. Linking
# against a stub of the old library records the old version and the old file, which every glibc
# accepts. `.symver` would record libc as the file, and a loader before 2.30 then looks no further.
# The stubs are not installed, and never loaded.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(base_version GLIBC_2.2.5)
else()
  set(base_version GLIBC_2.17)
endif()
function(link_as_in_old_glibc soname)
  string(MAKE_C_IDENTIFIER stub_${soname} stub)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${stub})
  set(definitions "")
  set(names_${base_version} "")
  set(versions ${base_version})
  foreach(entry ${ARGN})
    # NAME@VERSION gives the version on x86-64. On AArch64 all have the base version.
    string(REPLACE @ ";" parts ${entry}@${base_version})
    list(GET parts 0 name)
    list(GET parts 1 version)
    if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
      set(version ${base_version})
    endif()
    string(APPEND definitions "void ${name}(void) {}\n")
    string(APPEND names_${version} "${name}; ")
    list(APPEND versions ${version})
  endforeach()
  list(REMOVE_DUPLICATES versions)
  set(script "")
  foreach(version ${versions})
    string(APPEND script "${version} { global: ${names_${version}}};\n")
  endforeach()
  file(GENERATE OUTPUT ${stem}.c CONTENT "${definitions}")
  file(GENERATE OUTPUT ${stem}.map CONTENT "${script}")
  add_library(${stub} SHARED ${stem}.c)
  target_compile_options(${stub} PRIVATE -fno-builtin)
  target_link_options(${stub} PRIVATE LINKER:-soname,${soname} LINKER:--version-script=${stem}.map)
  set_target_properties(${stub} PROPERTIES NO_SONAME ON LINK_DEPENDS ${stem}.map)
  target_link_libraries(rankle_preload_options INTERFACE ${stub})
endfunction()

link_as_in_old_glibc(libdl.so.2
  dladdr dladdr1@GLIBC_2.3.3 dlclose dlerror dlinfo@GLIBC_2.3.3 dlopen dlsym dlvsym)
link_as_in_old_glibc(libpthread.so.0
  pthread_attr_getstacksize pthread_attr_setstacksize
  pthread_attr_getstack pthread_getattr_np pthread_getspecific pthread_key_create
  pthread_mutex_trylock pthread_once pthread_rwlock_rdlock pthread_rwlock_unlock
  pthread_rwlock_wrlock pthread_setspecific pthread_sigmask)

function(add_preload_library name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE rankle_preload_options)
  set_target_properties(${name} PROPERTIES
    C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} SKIP_BUILD_RPATH ON)
  install(TARGETS ${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/rankle)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS preload/*.c)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/preload/exports.map)
add_preload_library(rankle-preload ${sources} ../common/rank_interface/python_layout.c)
file(GLOB scripts CONFIGURE_DEPENDS preload/*.py)
set_source_files_properties(preload/python_debug.c preload/torch_teardown.c PROPERTIES
  OBJECT_DEPENDS "${scripts}"
  COMPILE_DEFINITIONS RK_PYTHON_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/preload")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set_source_files_properties(preload/fallback.c preload/fallback_stacks.c preload/fallback_state.c
    PROPERTIES COMPILE_OPTIONS -mgeneral-regs-only)
endif()
target_link_options(rankle-preload PRIVATE LINKER:-z,initfirst LINKER:--version-script=${exports})
set_target_properties(rankle-preload PROPERTIES LINK_DEPENDS ${exports})

# The interpreter of a job that was attached to loads this one. Under `rankle run` the process has
# the preload library too, whose functions of the same names it must not use.
add_preload_library(rankle-python python_attach/python_attach.c python_attach/settrace_watch.c
                    preload/python_debug.c
                    preload/python_interruption.c preload/python_native_threads.c
                    preload/loaded_objects.c)
target_link_options(rankle-python PRIVATE LINKER:-Bsymbolic)
add_dependencies(rankle-preload rankle-python)

# It goes ahead of the others into a container.
add_preload_library(rankle-entry entry/entry.c preload/join.c)
target_link_options(rankle-entry PRIVATE LINKER:-z,initfirst)
add_dependencies(rankle-preload rankle-entry)

# Only `rankle check` loads these two.
add_preload_library(rankle-check check/gate.c check/plugins.c preload/apptainer.c
  preload/exec_calls.c preload/join.c preload/launcher_options.c preload/next_program.c
  preload/own_libraries.c)
target_link_options(rankle-check PRIVATE LINKER:-z,initfirst)
file(GLOB sources CONFIGURE_DEPENDS gpu_api/*.c buffers/*.c)
add_preload_library(rankle-gpu-api ${sources} preload/loaded_objects.c preload/thread_stack.c
  preload/python_frames.c ../common/rank_interface/python_layout.c)
# Its malloc() and dlsym() are called from anywhere, also from the loader.
target_link_options(rankle-gpu-api PRIVATE LINKER:-z,now)

# Only `rankle check --tool mpi` loads this one.
file(GLOB sources CONFIGURE_DEPENDS mpi_check/*.c buffers/*.c)
add_preload_library(rankle-mpi ${sources} preload/abi.c preload/call_sites.c preload/frame_rules.c
  preload/join.c preload/loaded_objects.c preload/next_function.c preload/python_frames.c
  preload/thread_stack.c preload/topology.c ../common/rank_interface/python_layout.c)
set(mpi_exports ${CMAKE_CURRENT_SOURCE_DIR}/mpi_check/exports.map)
target_link_options(rankle-mpi PRIVATE LINKER:-z,initfirst,-z,now
  LINKER:--version-script=${mpi_exports})
set_target_properties(rankle-mpi PROPERTIES LINK_DEPENDS ${mpi_exports})
add_dependencies(rankle-preload rankle-mpi)

# `rankle check --tool heap` and `rankle debug --heap` load this one.
file(GLOB sources CONFIGURE_DEPENDS heap/*.c)
add_preload_library(rankle-heap ${sources} preload/frame_rules.c preload/loaded_objects.c
  preload/python_frames.c ../common/rank_interface/python_layout.c)
target_link_options(rankle-heap PRIVATE LINKER:-z,now)
add_dependencies(rankle-preload rankle-heap)

# The ranks that `rankle record` records load this one, and so does the process of `rankle replay`.
file(GLOB sources CONFIGURE_DEPENDS replay/*.c replay/*/*.c)
add_preload_library(rankle-replay ${sources} preload/join.c preload/loaded_objects.c)
# It defines the C library's functions, of which the compiler must assume nothing.
target_compile_options(rankle-replay PRIVATE -fno-delete-null-pointer-checks -U_FILE_OFFSET_BITS)
target_link_options(rankle-replay PRIVATE LINKER:-z,now,-Bsymbolic-functions)
include(replay/mpi/sources.cmake)
add_dependencies(rankle-preload rankle-replay)

# Only `rankle check --tool tsan` loads this one.
file(GLOB sources CONFIGURE_DEPENDS openmp/*.c)
add_preload_library(rankle-openmp ${sources})
add_dependencies(rankle-preload rankle-openmp)

# Only `rankle check --tool nan` loads this one.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  file(GLOB sources CONFIGURE_DEPENDS nan/*.c ../common/rank_interface/float_*.c)
  add_preload_library(rankle-nan ${sources} preload/frame_rules.c preload/loaded_objects.c
    preload/python_frames.c preload/thread_stack.c ../common/rank_interface/python_layout.c)
  target_link_options(rankle-nan PRIVATE LINKER:-z,now)
  add_dependencies(rankle-preload rankle-nan)
endif()

# Only `rankle run --gpu-dumps` loads this one.
add_preload_library(rankle-gpu-dumps
  gpu_dumps/dump_scan.c gpu_dumps/folder.c gpu_dumps/guard.c gpu_dumps/settings.c)
add_dependencies(rankle-preload rankle-gpu-dumps)

# Only `rankle compare` loads this one.
add_preload_library(rankle-writes writes/claims.c writes/log_writes.c writes/wrappers.c)

# NCCL loads this one as its profiler, and closes it with its last communicator.
add_preload_library(rankle-nccl nccl/plugin.c nccl/recorder.c preload/call_sites.c
  preload/frame_rules.c preload/python_frames.c preload/thread_stack.c
  ../common/rank_interface/python_layout.c)
target_link_options(rankle-nccl PRIVATE LINKER:-z,nodelete,-z,now)
add_dependencies(rankle-preload rankle-nccl rankle-check rankle-gpu-api rankle-writes)
