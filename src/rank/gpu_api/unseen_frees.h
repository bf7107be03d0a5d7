/* unseen_frees.h: keeps a block from counting as a leak if a call that is not in calls.h, or a
 * vendor's library, has freed it. */
#pragma once

/** Asks the runtime about each live block, and forgets those that it no longer has. */
void rk_unseen_frees_collect(void);
