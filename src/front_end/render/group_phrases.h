/* group_phrases.h: words for the operations of process groups. All results are interned. */
#pragma once

#include "front_end/verdict/group_fact.h"

/** Returns "ranks 0-2". */
const char *rk_group_say_ranks(const RkRankSet *ranks);

/** Returns " at train.py:8", or "". @place may be NULL. */
const char *rk_group_say_place(const RkFrame *place);

/** Returns "the default group", or "group 3 (mesh_tp, ranks 0-1)". */
const char *rk_group_say_group(const RkGroupCallFact *fact);

/** Returns "all_reduce of float32 [4, 8]", or "recv from rank 1 (tag 0)". */
const char *rk_group_say_call(const RkGroupCallFact *fact);

/** Returns " at train.py:8, inside backward", or as much of that as is known. */
const char *rk_group_say_site(const RkGroupCallFact *fact);

/** Returns "collective 5 of the default group"; for a send or receive, "in the default group". */
const char *rk_group_say_position(const RkGroupCallFact *fact);

/** Returns @phrase with its first word, a verb, in the number that @ranks need. */
const char *rk_group_agree(const RkRankSet *ranks, const char *phrase);
