/* recording.h: what `rankle record` adds to a run: it tells the ranks which of them are to be
 * recorded, and the user how their logs fare. */
#pragma once

#include "common/base/rank_set.h"
#include "common/rank_interface/replay_log.h"

typedef struct {
    RkRankSet *ranks;  /* NULL if nothing is recorded. */
    uint64_t max_size; /* Of each log, or 0. */
} RkRecordOptions;

typedef struct RkRecording RkRecording;

/** Call it before the launch. @options must outlive the result. */
RkRecording *rk_recording_new(const RkRecordOptions *options, const char *folder,
                              void (*say)(const char *sentence));
void rk_recording_free(RkRecording *recording);

/** Adds RK_RECORD_VARIABLE to @environment, which it takes. */
char **rk_recording_announce(const RkRecording *recording, char **environment);

/** Says what is new in the logs, now and then. @recording may be NULL, here and below. */
void rk_recording_follow(RkRecording *recording);

/** Says the rest, and each log's size. */
void rk_recording_conclude(RkRecording *recording);
