/* uplink.h: an agent's connection to the hub on another host. If it breaks, it is not made again.
 */
#pragma once

#include "common/net/ticket.h"
#include "common/protocol/message.h"

typedef struct RkUplink RkUplink;

/** Tries all of the ticket's addresses at once, and keeps the first at which the keys fit. */
RkUplink *rk_uplink_dial(const RkTicket *ticket, int64_t deadline_us, GError **error);

/** Waits a moment for what was sent to leave. */
void rk_uplink_free(RkUplink *uplink);

/** Returns the next message, or NULL. Never waits. */
RkMessage *rk_uplink_next(RkUplink *uplink);

/**
 * Once rk_uplink_next() and rk_uplink_is_closed() have nothing new: waits until they may have, or
 * until another task sends.
 */
void rk_uplink_wait(RkUplink *uplink, int64_t deadline_us);

/** Tests whether the front end has gone, or its host has been silent for half a minute. */
bool rk_uplink_is_closed(RkUplink *uplink);

/** Queues @message, which it takes. */
void rk_uplink_send(RkUplink *uplink, RkMessage *message);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkUplink, rk_uplink_free)
