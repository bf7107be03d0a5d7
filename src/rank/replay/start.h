/* start.h: begins the recording or the replay, as the environment asks. */
#pragma once

#pragma GCC visibility push(hidden)

/** Call it once, in the first thread and within the guard. */
void rk_replay_start(void);

/** In a replay: returns the @index-th text of the first record; see RkLogStart. */
const char *rk_replay_start_text(unsigned index);

enum {
    RK_START_PROGRAM,
    RK_START_FOLDER,
    RK_START_HOST,
    RK_START_ARGUMENTS,
};

#pragma GCC visibility pop
