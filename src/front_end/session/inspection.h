/* inspection.h: asks ranks about their frames, threads, source files and GPU kernels.
 *
 * Each function adds the answers that common/protocol/inspect_messages.h names for its request.
 * Ranks that are not stopped answer with their state. */
#pragma once

#include "common/protocol/inspect_messages.h"
#include "front_end/session/session.h"

void rk_session_select_frame(RkSession *session, const RkSelection *ranks,
                             const RkSelectFrame *request, RkAnswers *answers);

/** Selects the frame that has @index in each rank's RkFrameList, where there is one. */
void rk_session_select_listed_frame(RkSession *session, const RkSelection *ranks, int index);

void rk_session_select_thread(RkSession *session, const RkSelection *ranks, uint32_t number,
                              RkAnswers *answers);

/** Selects a kernel's thread. With neither index, the ranks only say which one is selected. */
void rk_session_select_gpu_thread(RkSession *session, const RkSelection *ranks,
                                  const RkSelectGpuThread *request, RkAnswers *answers);

void rk_session_list(RkSession *session, const RkSelection *ranks, RkListTopic topic,
                     RkAnswers *answers);

/** Returns the interned paths of the user's source files in all applications. */
GPtrArray *rk_session_list_source_files(RkSession *session);

/** Notes the frames that @answers say are selected, as the functions above do. */
void rk_session_remember_frames(RkSession *session, const RkAnswers *answers);
