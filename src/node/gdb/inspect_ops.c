/* inspect_ops.c: backend/inspect_ops.h in GDB/MI. */
#include "node/gdb/backends.h"
#include "node/gdb/callees.h"
#include "node/gdb/libraries.h"
#include "node/gdb/stack_listing.h"
#include "node/gdb/threads.h"

const RkInspectOps rk_gdb_inspect_ops = {
    .list_frames = rk_gdb_list_frames,
    .read_frame = rk_gdb_read_frame,
    .read_stack_pointers = rk_gdb_read_stack_pointers,
    .find_tid = rk_gdb_find_tid,
    .read_thread_name = rk_gdb_read_thread_name,
    .find_thread = rk_gdb_find_thread,
    .copy_threads = rk_gdb_copy_threads,
    .synchronise = rk_gdb_synchronise,
    .read_symbols = rk_library_read,
    .read_all_symbols = rk_libraries_read_all,
    .read_stack_pointer = rk_gdb_read_stack_pointer,
    .evaluate_callee = rk_gdb_evaluate_callee,
    .find_address = rk_gdb_find_address,
    .is_fortran_array = rk_gdb_is_fortran_array,
    .has_symbol = rk_gdb_has_symbol,
    .list_instructions = rk_gdb_list_instructions,
};
