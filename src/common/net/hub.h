/* hub.h: the front end's network port. Only holders of its ticket get through, and the keys last
 * as long as the hub. */
#pragma once

#include "common/net/ticket.h"
#include "common/protocol/message.h"

typedef struct RkHub RkHub;

/** Listens on the network interface that RANKLE_INTERFACE names, or else on all. */
RkHub *rk_hub_open(GError **error);

/** Closes every connection, which ends the agents. */
void rk_hub_free(RkHub *hub);

const RkTicket *rk_hub_ticket(const RkHub *hub);

/** Returns the next message and sets its @sender, which the caller frees; or NULL. Never waits. */
RkMessage *rk_hub_next(RkHub *hub, GBytes **sender);

/** Once rk_hub_next() has returned NULL: waits until it may have more, or the task is cancelled. */
void rk_hub_wait(RkHub *hub);

/** Queues @text from rk_wire_encode(). Returns false if the connection to @peer has closed. */
bool rk_hub_send(RkHub *hub, GBytes *peer, const char *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkHub, rk_hub_free)
