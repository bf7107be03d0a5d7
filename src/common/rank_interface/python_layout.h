/* python_layout.h: where each version of CPython keeps what Rankle reads. All are offsets in bytes,
 * for 64-bit release builds. Plain C, since the preload library reads frames too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RK_PYTHON_OLDEST 8
#define RK_PYTHON_NEWEST 15

/** From 3.13 on _PyRuntime begins with a table of offsets, which is no longer than this. */
#define RK_PYTHON_TABLE_WORDS 128

typedef struct {
    uint32_t minor; /* The version that the layout is of. */
    uint32_t runtime_interpreters, runtime_gil;
    uint32_t interp_next, interp_threads, interp_modules, interp_gil;
    uint32_t gil_holder, gil_locked, gil_size;
    uint32_t thread_next, thread_interp, thread_handle, thread_tid, thread_frame, thread_cframe;
    uint32_t cframe_frame, cframe_previous;
    uint32_t frame_previous, frame_code, frame_instruction, frame_owner, frame_globals,
        frame_locals;
    uint32_t frame_values, frame_n_blocks, frame_blocks; /* Up to 3.10. */
    uint32_t frame_copy, code_copies; /* Free-threaded from 3.14: each thread's own bytecode. */
    uint32_t code_file, code_name, code_first_line, code_lines, code_names, code_instructions;
    uint32_t code_cells, code_handlers, code_flags, code_n_arguments;
    uint32_t generator_frame; /* From 3.11 on. */
    uint32_t type_shared_keys;
    uint32_t header;         /* The size of PyObject. */
    uint32_t str_kind_shift; /* In bits. */
} RkPythonLayout;

/** Fills @layout for CPython 3.@minor, which is at most 3.12. Returns false if it is too old. */
bool rk_python_layout_from_version(uint32_t minor, RkPythonLayout *layout);

/** Returns the minor version that @table is of, or 0 if it is no table of offsets. */
uint32_t rk_python_table_version(const uint64_t table[RK_PYTHON_TABLE_WORDS]);

/**
 * Fills @layout from an interpreter's own @table. One newer than we know is read like the newest.
 * Returns false if an offset lies outside its struct.
 */
bool rk_python_layout_from_table(const uint64_t table[RK_PYTHON_TABLE_WORDS],
                                 RkPythonLayout *layout);
