/* starting.h: brings an application under the debugger, stopped, and with the breakpoints set. */
#pragma once

#include "debugger/debugger.h"

/** Returns the application called @name, which must be over or new; with NULL, a new one. */
RkApp *rk_debugger_obtain_app(RkDebugger *debugger, const char *name, GError **error);

/** Carries out @app's plan, and adds where the ranks have stopped. */
bool rk_debugger_launch(RkDebugger *debugger, RkApp *app, RkAnswers *answers, GError **error);

/** The same for a job that runs already, or for cores. */
bool rk_debugger_attach(RkDebugger *debugger, RkApp *app, RkStacksRequest *request,
                        const RkWhere *where, RkAnswers *answers, GError **error);

/** Sets @breakpoint in @ranks. */
void rk_debugger_plant(RkDebugger *debugger, RkBreakpoint *breakpoint, const RkSelection *ranks,
                       RkAnswers *answers);
