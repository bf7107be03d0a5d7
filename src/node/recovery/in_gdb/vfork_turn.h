/* vfork_turn.h: holds back the stops of other processes while gdb deals with a vfork().
 *
 * At a vfork gdb stops all threads of that process. If meanwhile it learns of a stop in another
 * process, it keeps that thread stopped for ever, and shows it as running.
 *
 * gdb calls waitpid() in rounds: again and again, until nothing is found. It begins a round only
 * when it has dealt with all that the last one brought. So the vfork is reported first in a round,
 * and other processes wait for a round that begins with all threads of that process stopped. */
#pragma once

#include "node/recovery/in_gdb/tracee.h"

/** Call this at the start of each of gdb's polls for any child. */
void rk_vfork_turn_update(RkTracees *tracees);

/** Tests whether such a poll must leave the event of @info for a later round. */
bool rk_vfork_turn_holds_back(RkTracees *tracees, const siginfo_t *info);
