/* uplink.h: an agent's connection to the hub on another host. It is made once, and never mended. */
#pragma once

#include "common/net/ticket.h"

#include <poll.h>

#define RK_UPLINK_N_FDS 2

typedef struct RkUplink RkUplink;

/** Tries all of the ticket's addresses at once, and keeps the first at which the keys fit. */
RkUplink *rk_uplink_dial(const RkTicket *ticket, int64_t deadline_us, GError **error);

/** Waits a moment for what was sent to leave. */
void rk_uplink_free(RkUplink *uplink);

/** Sets what to poll, which is safe only right after rk_uplink_next() has returned NULL. */
void rk_uplink_get_fds(const RkUplink *uplink, struct pollfd fds[RK_UPLINK_N_FDS]);

/** Returns the next message, or NULL. Never waits. */
json_t *rk_uplink_next(RkUplink *uplink);

/** Tests whether the front end has gone, or its host has been silent for half a minute. */
bool rk_uplink_is_closed(RkUplink *uplink);

/** Queues @message, which it takes. */
void rk_uplink_send(RkUplink *uplink, json_t *message);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkUplink, rk_uplink_free)
