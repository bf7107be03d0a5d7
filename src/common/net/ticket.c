#include "common/net/ticket.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/streams.h"
#include "common/base/task.h"

#include <fcntl.h>
#include <stddef.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_BYTES = 4096,
};

static const RkField fields[] = {
    {"version", RK_FIELD_TEXT, offsetof(RkTicket, version), true},
    {"addresses", RK_FIELD_TEXT, offsetof(RkTicket, addresses), true},
    {"port", RK_FIELD_U32, offsetof(RkTicket, port), true},
    {"server_key", RK_FIELD_TEXT, offsetof(RkTicket, server_key), true},
    {"public_key", RK_FIELD_TEXT, offsetof(RkTicket, public_key), true},
    {"secret_key", RK_FIELD_TEXT, offsetof(RkTicket, secret_key), true},
    {NULL},
};

char *rk_ticket_format(const RkTicket *ticket)
{
    g_autoptr(json_t) json = rk_fields_to_json(fields, ticket);
    g_autofree char *text = json_dumps(json, JSON_COMPACT);
    return g_strconcat(text, "\n", NULL);
}

// Once the deadline has passed this does not touch the event loop, which rk_ticket_load() relies
// on.
static bool await_byte(int fd, int64_t deadline_us)
{
    return rk_fd_is_ready(fd, POLLIN) ||
           (g_get_monotonic_time() < deadline_us && rk_wait_for_fd(fd, G_IO_IN, deadline_us));
}

bool rk_ticket_read(int fd, int64_t deadline_us, RkTicket *ticket, GError **error)
{
    char line[MAX_BYTES];
    size_t size = 0;
    while (size < sizeof line && await_byte(fd, deadline_us) && read(fd, &line[size], 1) == 1 &&
           line[size] != '\n') {
        size++;
    }
    g_autoptr(json_t) json = json_loadb(line, size, 0, NULL);
    return (json && rk_fields_from_json(fields, json, ticket, NULL)) ||
           rk_fail(error, RK_ERROR_FORMAT,
                   "the agent got no key; the command that starts it must pass on its stdin");
}

bool rk_ticket_load(const char *path, RkTicket *ticket, GError **error)
{
    rk_autofd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0) {
        return rk_fail_errno(error, "cannot read the agent's key in %s", path);
    }
    // Whoever writes the ticket gets to read the ranks.
    if (file.st_uid != geteuid() || file.st_mode & (S_IRWXG | S_IRWXO)) {
        return rk_fail(error, RK_ERROR_SYSTEM,
                       "%s is not private to you; name a folder on another file system in "
                       "RANKLE_SHARED_DIR",
                       path);
    }
    return rk_ticket_read(fd, 0, ticket, error);
}
