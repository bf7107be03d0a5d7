/* patch_view.h: shows gdb the code and the registers of a process as if it had no patches. */
#pragma once

#include "node/recovery/in_gdb/tracee.h"

/** Tests quickly whether a patch of any process may touch these @size bytes. */
bool rk_patch_view_may_differ(const RkTracees *tracees, uint64_t address, size_t size);

/** Tests whether a patch of @process does. */
bool rk_patch_view_differs(const RkTracedProcess *process, uint64_t address, size_t size);

/** Turns @bytes, which were read at @address, into the original code with gdb's breakpoints. */
void rk_patch_view_show_code(const RkTracedProcess *process, uint64_t address, uint8_t *bytes,
                             size_t size);

/** Writes for gdb, and records its breakpoints. Under a jump it can only set and remove those. */
bool rk_patch_view_write_code(RkTracedProcess *process, uint64_t address, const uint8_t *bytes,
                              size_t size);

/** Returns the pc that gdb is to see for the stopped thread, whose real one is @pc. */
uint64_t rk_patch_view_show_pc(const RkGdbTracee *tracee, uint64_t pc);

/** Returns the real pc to give the stopped thread when gdb sets its pc to @shown. */
uint64_t rk_patch_view_take_pc(const RkGdbTracee *tracee, uint64_t shown);
