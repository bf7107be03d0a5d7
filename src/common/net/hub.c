#include "common/net/hub.h"

#include "common/base/error.h"
#include "common/base/task.h"
#include "common/base/text.h"
#include "common/net/wire.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>

#define ZAP_ENDPOINT "inproc://zeromq.zap.01"

enum {
    KEY_BYTES = 32,
    Z85_KEY_BYTES = 41,
    MAX_ADDRESSES = 16,
    HANDSHAKE_MS = 10000,
};

// The frames of a request, as the ZeroMQ Authentication Protocol (RFC 27) orders them.
enum {
    ZAP_REQUEST_ID = 1,
    ZAP_CLIENT_KEY = 6,
};

struct RkHub {
    void *context;
    void *router;
    void *authenticator; // Without this ZAP handler, CURVE would let in any client key.
    RkTicket ticket;
    RkCondition has_sent; // See rk_wire_fd().
};

static bool is_usable(const struct ifaddrs *entry, int family, const char *interface)
{
    if (!entry->ifa_addr || entry->ifa_addr->sa_family != family || !(entry->ifa_flags & IFF_UP) ||
        (family == AF_INET6 &&
         IN6_IS_ADDR_LINKLOCAL(&((struct sockaddr_in6 *)entry->ifa_addr)->sin6_addr))) {
        return false;
    }
    return interface ? g_str_equal(entry->ifa_name, interface) : !(entry->ifa_flags & IFF_LOOPBACK);
}

// Appends this host's addresses, written as ZeroMQ takes them in an endpoint.
static void list_addresses(int family, const char *interface, GPtrArray *addresses)
{
    struct ifaddrs *entries = NULL;
    getifaddrs(&entries);
    size_t limit = interface ? 1 : MAX_ADDRESSES;
    for (struct ifaddrs *entry = entries; entry && addresses->len < limit;
         entry = entry->ifa_next) {
        char text[NI_MAXHOST];
        if (is_usable(entry, family, interface) &&
            getnameinfo(entry->ifa_addr, sizeof(struct sockaddr_in6), text, sizeof text, NULL, 0,
                        NI_NUMERICHOST) == 0) {
            g_ptr_array_add(addresses, g_strdup_printf(family == AF_INET ? "%s" : "[%s]", text));
        }
    }
    freeifaddrs(entries);
}

static bool listen_on(RkHub *hub, const char *interface, GError **error)
{
    g_autoptr(GPtrArray) addresses = g_ptr_array_new_with_free_func(g_free);
    list_addresses(AF_INET, interface, addresses);
    size_t n_ipv4 = addresses->len;
    list_addresses(AF_INET6, interface, addresses);
    rk_wire_set(hub->router, ZMQ_IPV6, addresses->len > n_ipv4);
    if (addresses->len == 0 && interface) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "RANKLE_INTERFACE is '%s', but no such interface is up and has an address; "
                       "`ip address` lists them",
                       interface);
    }
    if (addresses->len == 0) {
        g_ptr_array_add(addresses, g_strdup("127.0.0.1"));
    }
    g_autofree char *wanted =
        g_strdup_printf("tcp://%s:*", interface ? (char *)addresses->pdata[0] : "*");
    char bound[NI_MAXHOST];
    if (zmq_bind(hub->router, wanted) != 0 ||
        zmq_getsockopt(hub->router, ZMQ_LAST_ENDPOINT, bound, &(size_t){sizeof bound}) != 0) {
        return rk_fail_errno(error, "cannot open a port for the other hosts' agents");
    }
    g_ptr_array_add(addresses, NULL);
    g_autofree char *list = g_strjoinv(" ", (char **)addresses->pdata);
    hub->ticket.addresses = rk_text_intern(list);
    hub->ticket.port = g_ascii_strtoull(strrchr(bound, ':') + 1, NULL, 10);
    return true;
}

static bool make_keys(RkHub *hub, GError **error)
{
    char public_key[Z85_KEY_BYTES], secret_key[Z85_KEY_BYTES];
    if (zmq_curve_keypair(public_key, secret_key) != 0) {
        return rk_fail(error, RK_ERROR_SYSTEM,
                       "this ZeroMQ cannot encrypt; use one that was built with libsodium");
    }
    hub->ticket.server_key = rk_text_intern(public_key);
    rk_wire_set(hub->router, ZMQ_CURVE_SERVER, true);
    bool ok = zmq_setsockopt(hub->router, ZMQ_CURVE_SECRETKEY, secret_key, Z85_KEY_BYTES) == 0 &&
              zmq_setsockopt(hub->router, ZMQ_ZAP_DOMAIN, "rankle", strlen("rankle")) == 0 &&
              zmq_bind(hub->authenticator, ZAP_ENDPOINT) == 0 &&
              zmq_curve_keypair(public_key, secret_key) == 0;
    hub->ticket.public_key = rk_text_intern(public_key);
    hub->ticket.secret_key = rk_text_intern(secret_key);
    return ok || rk_fail_errno(error, "cannot prepare to check the agents' keys");
}

RkHub *rk_hub_open(GError **error)
{
    g_autoptr(RkHub) hub = g_new(RkHub, 1);
    void *context = zmq_ctx_new();
    *hub = (RkHub){context, rk_wire_open(context, ZMQ_ROUTER), rk_wire_open(context, ZMQ_REP),
                   .ticket.version = RK_VERSION};
    rk_wire_set(hub->router, ZMQ_ROUTER_MANDATORY, true);
    rk_wire_set(hub->router, ZMQ_BACKLOG, SOMAXCONN);
    rk_wire_set(hub->router, ZMQ_HANDSHAKE_IVL, HANDSHAKE_MS);
    const char *interface = g_getenv("RANKLE_INTERFACE");
    return make_keys(hub, error) &&
                   listen_on(hub, interface && *interface ? interface : NULL, error)
               ? g_steal_pointer(&hub)
               : NULL;
}

void rk_hub_free(RkHub *hub)
{
    zmq_close(hub->router);
    zmq_close(hub->authenticator);
    zmq_ctx_term(hub->context);
    g_free(hub);
}

const RkTicket *rk_hub_ticket(const RkHub *hub)
{
    return &hub->ticket;
}

static bool send_bytes(void *socket, GBytes *bytes)
{
    return zmq_send(socket, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
                    ZMQ_SNDMORE | ZMQ_DONTWAIT) >= 0;
}

static void check_client(RkHub *hub, const GPtrArray *request)
{
    uint8_t key[KEY_BYTES];
    zmq_z85_decode(key, hub->ticket.public_key);
    g_autoptr(GBytes) known = g_bytes_new(key, sizeof key);
    bool is_known =
        request->len > ZAP_CLIENT_KEY && g_bytes_equal(request->pdata[ZAP_CLIENT_KEY], known);
    zmq_send(hub->authenticator, "1.0", strlen("1.0"), ZMQ_SNDMORE);
    send_bytes(hub->authenticator, request->pdata[ZAP_REQUEST_ID]);
    zmq_send(hub->authenticator, is_known ? "200" : "400", strlen("200"), ZMQ_SNDMORE);
    zmq_send(hub->authenticator, "", 0, ZMQ_SNDMORE); // The status in words,
    zmq_send(hub->authenticator, "", 0, ZMQ_SNDMORE); // the user,
    zmq_send(hub->authenticator, "", 0, 0);           // and other properties.
}

void rk_hub_wait(RkHub *hub)
{
    GPollFD fds[] = {{rk_wire_fd(hub->router), G_IO_IN}, {rk_wire_fd(hub->authenticator), G_IO_IN}};
    rk_wait((RkWakeUp){fds, G_N_ELEMENTS(fds), &hub->has_sent, true}, RK_NO_DEADLINE);
}

RkMessage *rk_hub_next(RkHub *hub, GBytes **sender)
{
    for (GPtrArray *request; (request = rk_wire_receive(hub->authenticator));
         g_ptr_array_unref(request)) {
        check_client(hub, request);
    }
    for (;;) {
        g_autoptr(GPtrArray) frames = rk_wire_receive(hub->router);
        if (!frames) {
            return NULL;
        }
        RkMessage *message = frames->len == 2 ? rk_wire_read_message(frames->pdata[1]) : NULL;
        if (message) {
            *sender = g_bytes_ref(frames->pdata[0]);
            return message;
        }
    }
}

bool rk_hub_send(RkHub *hub, GBytes *peer, const char *text)
{
    rk_condition_notify(&hub->has_sent);
    return send_bytes(hub->router, peer) &&
           zmq_send(hub->router, text, strlen(text), ZMQ_DONTWAIT) >= 0;
}
