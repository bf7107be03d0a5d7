/* opening.h: what the wrappers that open a descriptor share. */
#pragma once

#include "rank/replay/system/call.h"

#include <fcntl.h>

#pragma GCC visibility push(hidden)

/** Those flags of open() that must be the same in a replay. */
#define RK_OPEN_MODE(flags) ((flags) & (O_ACCMODE | O_CREAT | O_TRUNC | O_APPEND))

/** Tests whether nothing old can be read from a file that is opened so. A rebuilt program may open
 * more such files than the recorded one did, for its added prints. */
static inline bool rk_open_is_for_output(int flags)
{
    return (flags & O_ACCMODE) == O_WRONLY || flags & O_TRUNC;
}

/** Tests whether rk_open_replay() must take the place of the real call. */
static inline bool rk_open_needs_stand_in(const RkCall *call, int flags)
{
    return call->is_replayed || (call->is_unlogged && (flags & O_ACCMODE) != O_RDONLY);
}

/** Returns a stand-in for the file that @call opens in @folder, or -1 if that had failed. */
int rk_open_replay(const RkCall *call, int folder, int flags);

/** Logs that @call has opened @fd, or has failed. Returns @fd. */
int rk_open_log(const RkCall *call, int folder, int flags, int fd);

#pragma GCC visibility pop
