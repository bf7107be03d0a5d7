/* torch_teardown.h: takes an uncaught exception before the program destroys its process group, as
 * in a `finally` block. Afterwards its peers would have failed too. */
#pragma once

#include "rank/preload/python_api.h"

/** Is to be given each of Python's audit events. It does nothing unless a debugger is wanted. */
void rk_torch_teardown_audit(const char *event);
