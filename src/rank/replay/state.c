/* state.c: the state that replay.h declares. It is apart from the guard, since the files that the
 * guard calls use it too. */
#include "rank/replay/replay.h"

RkReplay rk_replay;
