/* waits.h: waits for running ranks, and tells when they wait in MPI for stopped ones. */
#pragma once

#include "debugger/debugger.h"

/**
 * Waits for those of @ranks that run: in batch mode until all have stopped or ended, cannot go on,
 * or the timeout has passed; else for a moment. Ctrl-C halts them. Adds what has happened.
 */
void rk_await_ranks(RkDebugger *debugger, const RkSelection *ranks, RkAnswers *answers);

/** Tests whether all ranks that run are known to wait for stopped ones, or for each other. */
bool rk_are_all_blocked(RkDebugger *debugger);

/** Halts those of @ranks that run, and waits for that. */
void rk_halt_ranks(RkDebugger *debugger, const RkSelection *ranks);

/** Call it about twice a second while ranks run. Adds whom they wait for, when that is new. */
void rk_tell_of_waits(RkDebugger *debugger, RkAnswers *answers);

/** Moves what has happened into @answers, followed by the displays of the ranks that have stopped.
 */
void rk_take_happenings(RkDebugger *debugger, RkAnswers *answers);
