/* process_view.h: reads strings, symbols and frames of a process that has failed, live or in a core
 * file. Nothing that it reads is trusted. */
#pragma once

#include "common/rank_interface/call_log.h"
#include "node/symbols/unwind.h"

typedef struct {
    RkModuleCache *modules;
    const RkSnapshot *snapshot;
    RkCallLog log; /* All zero if Rankle's library is not loaded. */
} RkProcessView;

void rk_process_view_init(RkProcessView *view, RkModuleCache *modules, const RkSnapshot *snapshot);

/** Also reads a module's constants, which a core file does not hold. */
bool rk_process_view_read(const RkProcessView *view, uint64_t address, void *buffer, size_t size);

/** Returns the word at @address, or 0. */
uint64_t rk_process_view_word(const RkProcessView *view, uint64_t address);

/** Returns the string at @address, cut to 1 KiB; or NULL. */
char *rk_process_view_string(const RkProcessView *view, uint64_t address);

/** Returns the address of @symbol in the first file whose name matches @patterns, or 0. */
uint64_t rk_process_view_find_symbol(const RkProcessView *view, const char *patterns,
                                     const char *symbol);

/** Returns the name of the function at @pc, by the symbol table; or NULL. */
const char *rk_process_view_name_function(const RkProcessView *view, uint64_t pc);

/** Returns how many of the @bytes from @address are mapped without a gap. */
int64_t rk_process_view_mapped_bytes(const RkProcessView *view, uint64_t address, int64_t bytes);

/** Returns the innermost RkMachineFrames of @thread, innermost first. */
GArray *rk_process_view_unwind(const RkProcessView *view, const RkThread *thread);

/** Returns the stack memory of frame @index of those, whose address it puts in *@start. */
GBytes *rk_process_view_read_frame(const RkProcessView *view, const GArray *frames, size_t index,
                                   uint64_t *start);

/** Returns the name of @frame's function, by the symbol table; or NULL. */
const char *rk_machine_frame_function(const RkMachineFrame *frame);
