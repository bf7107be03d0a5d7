/* host_names.c: looking up the addresses of a host. A replay asks no name server. */
#include "rank/replay/system/call.h"

#include <netdb.h>
#include <netinet/in.h>

enum {
    NAME_BYTES = 256,
    MAX_LISTED = 32,
};

/** The data of getaddrinfo() are an array of these. */
typedef struct {
    int32_t flags, family, type, protocol;
    uint32_t address_size;
    struct sockaddr_in6 address; // An IPv4 address is shorter.
    char name[NAME_BYTES];
} Address;

static void log_addresses(const RkCall *call, int result, const struct addrinfo *list)
{
    size_t count = 0;
    for (const struct addrinfo *item = list; item; item = item->ai_next) {
        count++;
    }
    Address *logged = rk_call_reserve(call, count * sizeof *logged);
    if (!logged) {
        return;
    }
    for (const struct addrinfo *item = list; item; item = item->ai_next, logged++) {
        *logged = (Address){item->ai_flags, item->ai_family, item->ai_socktype, item->ai_protocol,
                            rk_count_filled(item->ai_addrlen, sizeof logged->address)};
        memcpy(&logged->address, item->ai_addr, logged->address_size);
        strncpy(logged->name, item->ai_canonname ? item->ai_canonname : "", NAME_BYTES - 1);
    }
    rk_call_commit(call, result, count * sizeof *logged);
}

// glibc's freeaddrinfo() frees each item and its name, so the address lies in the item's block.
static int replay_addresses(const RkCall *call, struct addrinfo **link)
{
    const Address *logged = call->data;
    rk_call_require(call, call->size % sizeof *logged == 0 && (call->size || (int)call->result));
    for (size_t i = 0; i < call->size / sizeof *logged; i++) {
        rk_call_require(call, logged[i].address_size <= sizeof logged->address);
        struct addrinfo *item = *link = malloc(sizeof *item + sizeof logged->address);
        if (!item) {
            return EAI_MEMORY;
        }
        *item = (struct addrinfo){logged[i].flags,
                                  logged[i].family,
                                  logged[i].type,
                                  logged[i].protocol,
                                  logged[i].address_size,
                                  memcpy(item + 1, &logged[i].address, sizeof logged->address),
                                  *logged[i].name ? strndup(logged[i].name, NAME_BYTES) : NULL};
        link = &item->ai_next;
    }
    return (int)call->result;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are its own.
RK_EXPORTED int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                            struct addrinfo **list)
{
    RK_CALL(call, getaddrinfo, host, hints ? hints->ai_family : 0);
    if (call.is_replayed) {
        return replay_addresses(&call, list);
    }
    int result = RK_REAL(getaddrinfo)(host, service, hints, list);
    log_addresses(&call, result, result == 0 ? *list : NULL);
    return result;
}

/** The data of gethostbyname(), whose result is h_errno or 0. The first name is the official one.
 */
typedef struct {
    uint32_t n_names, n_addresses;
    struct in_addr addresses[MAX_LISTED];
    char names[MAX_LISTED][NAME_BYTES];
} Host;

static void copy_host(const struct hostent *found, Host *host)
{
    *host = (Host){.n_names = 1};
    strncpy(host->names[0], found->h_name, NAME_BYTES - 1);
    for (char **alias = found->h_aliases; *alias && host->n_names < MAX_LISTED; alias++) {
        strncpy(host->names[host->n_names++], *alias, NAME_BYTES - 1);
    }
    for (char **at = found->h_addr_list; *at && host->n_addresses < MAX_LISTED; at++) {
        memcpy(&host->addresses[host->n_addresses++], *at, sizeof *host->addresses);
    }
}

static struct hostent *describe_host(const RkCall *call, Host *host)
{
    static char *names[MAX_LISTED + 1], *addresses[MAX_LISTED + 1];
    static struct hostent entry;
    rk_call_require(call, host->n_names > 0);
    for (uint32_t i = 0; i < MAX_LISTED; i++) {
        rk_call_require(call, !host->names[i][NAME_BYTES - 1]);
        names[i] = i < host->n_names ? host->names[i] : NULL;
        addresses[i] = i < host->n_addresses ? (char *)&host->addresses[i] : NULL;
    }
    entry = (struct hostent){names[0], names + 1, AF_INET, sizeof *host->addresses, addresses};
    return &entry;
}

RK_EXPORTED struct hostent *gethostbyname(const char *name)
{
    static Host host;
    RK_CALL(call, gethostbyname, name, 0);
    if (call.is_replayed) {
        h_errno = (int)call.result;
        rk_call_exchange(&call, 0, call.size > 0 ? &host : NULL, sizeof host);
        return call.size > 0 ? describe_host(&call, &host) : NULL;
    }
    struct hostent *found = RK_REAL(gethostbyname)(name);
    if (found && call.is_recorded) {
        copy_host(found, &host);
    }
    rk_call_exchange(&call, found ? 0 : h_errno, found ? &host : NULL, sizeof host);
    return found;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
