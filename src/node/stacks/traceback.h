/* traceback.h: reads the exception that a Python rank sends with RK_LINK_RAISE. */
#pragma once

#include "common/model/stack.h"

/** Returns a stack with no ranks; or NULL if @fd holds none, or the user's Ctrl-C. */
RkStack *rk_traceback_read(int fd);
