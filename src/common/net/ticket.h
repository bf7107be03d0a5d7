/* ticket.h: all that an agent on another host needs to reach one front end, keys included. It
 * travels on stdin or in a private file, never on a command line.
 *
 * Its form must stay, since agents of other versions read it to say that they refuse. */
#pragma once

#include "common/model/json_fields.h"

/** Keys are in ZeroMQ's Z85 form. */
typedef struct {
    const char *version;
    const char *addresses; /* Of the front end, with spaces between them. */
    uint32_t port;
    const char *server_key;
    const char *public_key, *secret_key; /* The agents'. */
} RkTicket;

/** Returns @ticket as one line. */
char *rk_ticket_format(const RkTicket *ticket);

/** Reads one line from @fd, and no more. */
bool rk_ticket_read(int fd, int64_t deadline_us, RkTicket *ticket, GError **error);

/** Reads the file @path, which must be the user's own and closed to others. Never waits. */
bool rk_ticket_load(const char *path, RkTicket *ticket, GError **error);
