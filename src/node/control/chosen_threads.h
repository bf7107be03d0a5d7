/* chosen_threads.h: serves a request in the threads that a set names. */
#pragma once

#include "common/protocol/thread_choice.h"
#include "node/control/rank_call.h"

/** Runs @handler for @call, with the threads of @choice as @use says. @choice may be NULL. */
void rk_chosen_threads_serve(const RkRankHandler *handler, const RkRankCall *call,
                             const RkThreadChoice *choice, RkThreadUse use);
