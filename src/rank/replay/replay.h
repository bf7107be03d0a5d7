/* replay.h: whether this process is recorded or replayed, and which of its calls count.
 *
 * Only the first thread's calls are in the log, and only the outermost: what MPI or the C library
 * calls on the way is not. All state of a replay is private memory, so a fork is a checkpoint. */
#pragma once

#include "common/rank_interface/replay_log.h"

#include <stdbool.h>

#define RK_EXPORTED __attribute__((visibility("default")))

#pragma GCC visibility push(hidden)

typedef enum {
    RK_REPLAY_OFF, /* Also in a recorded rank's child, and once recording has stopped. */
    RK_REPLAY_RECORDING,
    RK_REPLAY_REPLAYING,
} RkReplayMode;

typedef struct {
    RkReplayMode mode;
    uint32_t rank, size; /* As the launcher gave them. */
    bool ignores_sent_data;
    uint64_t n_taken;        /* Records that the replay has taken. It only grows. */
    const RkLogStart *start; /* In a replay: the first record. */
    const char *files;       /* In a replay: the folder for the files that the rank writes. */
} RkReplay;

extern RkReplay rk_replay;

/**
 * Begins a wrapped call, and returns what to do with it. That is RK_REPLAY_OFF within another
 * wrapped call and in any thread but the first. Always pair it with rk_replay_leave(). Calls of the
 * C library between the two are real and not logged, and threads started there count as MPI's own.
 * Both keep errno.
 */
RkReplayMode rk_replay_enter(void);
void rk_replay_leave(void);

/** Between those: tests whether this is an outermost call in another of the program's threads. */
bool rk_replay_is_other_thread(void);

/**
 * For a callback into the program from within a wrapped call: has its calls count again, until
 * rk_replay_resume_guard() gets the result.
 */
unsigned rk_replay_suspend_guard(void);
void rk_replay_resume_guard(unsigned suspended);

/** Tests whether the calling thread is within a wrapped call, or is one of MPI's own. */
bool rk_replay_is_guarded(void);

/** Ends the recording, or checks that the replay has used the whole log. No call counts after. */
void rk_replay_finish(void);

/** Call it before a longjmp(). One that leaves a wrapped call ends the recording. */
void rk_replay_note_jump(const char *name);

#pragma GCC visibility pop
