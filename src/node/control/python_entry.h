/* python_entry.h: puts Python's hook into a job that was attached to.
 *
 * Rankle runs no Python where it happens to have stopped a thread. It leaves the interpreter a
 * request to load the hook's library (rank/python_attach/), which that takes up between two of its
 * instructions, as it does a signal's handler. Until then, what is written to the hook goes into a
 * draft, which is copied when the debugger reports the library. */
#pragma once

#include "node/control/python_link.h"

/** Makes sure that @inferior has the hook, or will load it when it next runs Python. */
RkPythonObstacle rk_python_entry_request(RkInferior *inferior);

/** The same, before a step of the selected thread from the selected Python frame. */
RkPythonObstacle rk_python_entry_prepare_step(RkInferior *inferior);

/** The same, before a step from a native frame, if Python has called that and the step may return.
 */
void rk_python_entry_prepare_return(RkInferior *inferior);

/** Call this when @inferior has stopped for a change of its libraries. */
void rk_python_entry_take_load(RkInferior *inferior);

/** Takes back what the paused @inferior has yet to act on, before it is released. */
void rk_python_entry_withdraw(RkInferior *inferior);
