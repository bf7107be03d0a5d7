/* wait_phrases.h: words for what ranks do. A phrase completes "rank 3 ...". The caller frees it. */
#pragma once

#include "front_end/verdict/rank_threads.h"

/** Returns "waits in MPI_Recv", or "polls with MPI_Test". */
char *rk_phrase_call(const RkCaller *caller);

/** Returns "for rank 4 (tag 7, MPI_COMM_WORLD)". @awaited names @wait's group, if it has one. */
char *rk_phrase_target(const RkMpiWait *wait, const char *awaited);

/** Returns "100 MPI_DOUBLE"; the size in bytes if the datatype has no name; or NULL for no data. */
char *rk_phrase_data(int64_t count, const char *datatype, int64_t bytes);

/** Returns ", inside VecNorm, from the destructor Grid::~Grid" or the like; "" for a plain call. */
char *rk_phrase_origin(const RkOrigin *origin);

/** Returns @phrase with its first word, a verb, in the number that @ranks need. */
char *rk_phrase_agree(const RkRankSet *ranks, const char *phrase);

/** Returns the clause "ranks 0-2 wait in MPI_Recv". */
char *rk_phrase_clause(const RkRankSet *ranks, const char *phrase);
