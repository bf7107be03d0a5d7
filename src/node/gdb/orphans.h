/* orphans.h: the inferiors of a gdb that has ended. node/recovery/layout.h says how they survive
 * it. */
#pragma once

#include "node/gdb/inferior_commands.h"

/**
 * Repairs the processes that the ended gdb of @instance still had, and makes them lost, and reports
 * what became of them. With @has_quit, that gdb has detached from them in good order.
 */
void rk_orphans_take(RkInstance *instance, bool has_quit);

/** Tries once more for those whose repair could not be finished. */
void rk_orphans_retry(RkInstance *instance);
