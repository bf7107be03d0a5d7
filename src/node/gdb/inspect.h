/* inspect.h: old forms of RkInspectOps. */
#pragma once

#include "node/control/thread_snapshots.h"
#include "node/gdb/threads.h"

#define rk_inspect_find_tid rk_gdb_find_tid
#define rk_inspect_find_thread rk_gdb_find_thread
#define rk_inspect_copy rk_snapshots_copy
