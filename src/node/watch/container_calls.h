/* container_calls.h: answers a process that needs help to get Rankle's library into a container. */
#pragma once

#include "node/watch/process_table.h"
#include "node/watch/rank_links.h"

/** Serves @call if it is an RK_LINK_LIBRARY or an RK_LINK_IDENTITY, and returns whether it is. */
bool rk_container_call_serve(const RkProcessTable *table, const RkLinkCall *call);
