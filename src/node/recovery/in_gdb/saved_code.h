/* saved_code.h: records in the area what each of gdb's breakpoints replaces. */
#pragma once

#include "node/recovery/in_gdb/tracee.h"

/** Call this before gdb writes an int3 to @address. */
void rk_saved_code_add(RkTracedProcess *process, uint64_t address);

/** Takes the breakpoint at @address out, if there is one. */
bool rk_saved_code_restore(const RkTracedProcess *process, uint64_t address);

/** Changes @size bytes of code, and keeps the records of the breakpoints beside them valid. */
void rk_saved_code_overwrite(RkTracedProcess *process, uint64_t address, const uint8_t *bytes,
                             size_t size);

/** Tests whether @address has, or has had, a breakpoint. */
bool rk_saved_code_contains(const RkTracedProcess *process, uint64_t address);

/** Returns the byte that the breakpoint at @address replaces; an int3 if there is no record. */
uint8_t rk_saved_code_original(const RkTracedProcess *process, uint64_t address);

/** Reads the records of an area that the process already has. */
void rk_saved_code_load(RkTracedProcess *process);

/** Writes the records so far into a new area. */
void rk_saved_code_store(RkTracedProcess *process);
