/* events.h: keeps a group's inferiors up to date with what its gdb announces. */
#pragma once

#include "node/gdb/gdb_pool.h"

/** An RkGdbListener whose data is an RkGdbInstance. It sends no commands. */
void rk_gdb_instance_take_event(RkGdb *gdb, const RkMiRecord *event, void *data);

/** gdb announces an end before its signal. This waits for that, if it may be on its way. */
void rk_gdb_instance_await_cause_of_death(RkGdbInstance *instance);
