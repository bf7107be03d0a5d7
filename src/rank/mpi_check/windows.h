/* windows.h: one-sided calls: the epochs that they need, and where in a window they reach. */
#pragma once

#include "rank/mpi_check/call.h"

/** Checks a transfer, or a call that synchronises or frees a window. */
void rk_windows_enter(RkMpiCall *call);

/** Notes what a successful call has done to its window, or the window that it has made. */
void rk_windows_leave(RkMpiCall *call);
