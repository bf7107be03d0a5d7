# The code that lets a rank survive its gdb. It exists for x86-64 only.
include(CheckSymbolExists)
check_symbol_exists(__x86_64__ stddef.h RANKLE_IS_X86_64)
if(NOT RANKLE_IS_X86_64)
  set(recovery_variant absent/)
endif()

function(rankle_embed_gdb_library)
  if(recovery_variant)
    return()
  endif()
  # This code is copied into ranks, so the compiler must add no call and no constant data to it.
  set_property(SOURCE src/node/recovery/handler.c PROPERTY COMPILE_OPTIONS
    -O1 -fno-lto -fno-builtin -fno-jump-tables -fno-stack-protector -fno-sanitize=all
    -fno-profile-arcs -mgeneral-regs-only)

  # gdb's copy of the code that it shares with Rankle has no sanitizers.
  set(from_recovery area.c float_masks.c handler.c injection.c patches.c repair.c stopper.c)
  set(from_target
    arch_x86_64.c descriptor.c detour.c interrupted_call.c io_uring.c maps.c memory.c
    partial_transfer.c proc.c proc_syscall.c vdso.c)
  list(TRANSFORM from_recovery PREPEND src/node/recovery/)
  list(TRANSFORM from_target PREPEND src/node/target/)
  add_library(rankle_gdb_shared OBJECT ${from_recovery} ${from_target}
    src/common/rank_interface/float_fault.c src/common/rank_interface/float_instruction.c
    src/common/base/rooted_path.c src/common/base/system_paths.c src/common/base/text.c)
  set_target_properties(rankle_gdb_shared PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  file(GLOB sources CONFIGURE_DEPENDS src/node/recovery/in_gdb/*.c)
  add_library(rankle-gdb MODULE ${sources})
  foreach(target rankle_gdb_shared rankle-gdb)
    target_link_libraries(${target} PRIVATE rankle_warnings PkgConfig::GLIB)
    # The library replaces pread64() and pwrite64(), and itself calls pread() and pwrite().
    target_compile_options(${target} PRIVATE
      -ffunction-sections -Wp,-U_FORTIFY_SOURCE,-U_FILE_OFFSET_BITS)
    set_target_properties(${target} PROPERTIES
      C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
  endforeach()
  target_link_libraries(rankle-gdb PRIVATE rankle_gdb_shared rt pthread ${CMAKE_DL_LIBS})
  # GLib is preloaded with it, so it needs no path of the machine that built it.
  set_target_properties(rankle-gdb PROPERTIES SKIP_BUILD_RPATH ON)
  # With -z now, a gdb that cannot use it fails as it starts, and is started without it.
  target_link_options(rankle-gdb PRIVATE LINKER:--gc-sections,--strip-debug,-z,defs,-z,now)

  set(library ${PROJECT_BINARY_DIR}/librankle-gdb.so)
  add_dependencies(rankle_core rankle-gdb)
  set_source_files_properties(src/node/recovery/library.c PROPERTIES
    OBJECT_DEPENDS ${library} COMPILE_DEFINITIONS RK_GDB_LIBRARY="${library}")
endfunction()
