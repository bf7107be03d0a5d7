/* area.h: puts the recovery area (layout.h) into a process, and takes it out again. */
#pragma once

#include "node/recovery/injection.h"

#include <glib.h>

typedef struct {
    int memory;       /* The open /proc/PID/mem, or -1. */
    uint64_t address; /* 0 if the process has no area. */
    pid_t pid;
} RkArea;

/** The address of a member of RkAreaLayout in the process. */
#define RK_AREA_AT(area, member) ((area)->address + offsetof(RkAreaLayout, member))

/** The same for an element of an array. */
#define RK_AREA_ELEMENT(area, array, index)                                                        \
    (RK_AREA_AT(area, array) + (index) * sizeof((RkAreaLayout *)NULL)->array[0])

/** Opens the memory of the process of @tid, and looks for an area there. */
RkArea rk_area_open(pid_t tid);
void rk_area_close(RkArea *area);

/** Read and write the memory of the process, inside the area or not. */
bool rk_area_read(const RkArea *area, uint64_t address, void *bytes, size_t size);
bool rk_area_write(const RkArea *area, uint64_t address, const void *bytes, size_t size);

/** Returns the word at @address, or 0. */
uint64_t rk_area_read_word(const RkArea *area, uint64_t address);

/** Maps the area unless it is there, and makes its handler that of SIGTRAP unless it is. */
bool rk_area_install(RkArea *area, RkInjection *injection);

/** Makes the area's other handler that of SIGFPE, or gives the program its own action back. */
bool rk_area_install_float_handler(const RkArea *area, RkInjection *injection);
bool rk_area_remove_float_handler(const RkArea *area, RkInjection *injection);

/**
 * Records that gdb's library has @unblocked signals in the thread @tid, which leaves the mask
 * @signals.
 */
bool rk_area_note_mask(const RkArea *area, pid_t tid, uint64_t signals, uint64_t unblocked);

/** Blocks those again in the stopped thread @tid, unless the thread has changed its mask since.
 */
void rk_area_restore_mask(const RkArea *area, pid_t tid);

/**
 * Tests whether a function that gdb has called has yet to return into the area: the call in
 * record @index, or any call.
 */
bool rk_area_is_call_running(const RkArea *area, size_t index);
bool rk_area_has_running_call(const RkArea *area);

/**
 * Restores the code and the program's action for SIGTRAP, and unmaps the area, through the stopped
 * thread of @stopper. No thread may still need the handler. Returns whether the thread has run.
 */
bool rk_area_remove(RkArea *area, RkStopper stopper);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkArea, rk_area_close)
