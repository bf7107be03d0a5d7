/* events.h: keeps a group's inferiors up to date with what its gdb announces. */
#pragma once

#include "gdb/crew.h"

/** An RkGdbListener whose data is an RkGroup. It sends no commands. */
void rk_group_take_event(RkGdb *gdb, const RkMiRecord *event, void *data);
