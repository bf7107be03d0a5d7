/* events.h: keeps a gdb's inferiors up to date with what that gdb announces. */
#pragma once

#include "node/gdb/inferior_commands.h"

/** An RkGdbListener whose data is an RkInstance. It sends no commands. */
void rk_gdb_instance_take_event(RkGdb *gdb, const RkMiRecord *event, void *data);
