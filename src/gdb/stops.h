/* stops.h: decides what each stop of a thread means for its rank. */
#pragma once

#include "gdb/crew.h"

/**
 * Acts on the stops that gdb has announced: a rank becomes stopped, with news of why and where, or
 * it goes on. Call it after anything that may have taken events.
 */
void rk_crew_settle(RkCrew *crew);

/** Returns when rk_crew_settle() has more to do without any further event. */
int64_t rk_crew_settle_at_us(const RkCrew *crew);
