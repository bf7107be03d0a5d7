/* source_files.h: finds a source file on whichever host has it. */
#pragma once

#include "front_end/session/session.h"

/**
 * Returns the contents of @path on this host; or else as the lowest rank that has it sees it. What
 * comes from a rank is kept while its job is the session's, so it can be read after the ranks' end.
 */
GBytes *rk_session_read_source(RkSession *session, const char *path, GError **error);

/** Lists the source around @line. With 0, around the selected line and then on from there. */
void rk_session_list_source(RkSession *session, const RkSelection *ranks, uint32_t line,
                            RkAnswers *answers);
