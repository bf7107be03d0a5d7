#include "faces/web/http.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/task.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <string.h>
#include <sys/random.h>

#define FLUSH_US (50 * G_TIME_SPAN_MILLISECOND)

enum {
    TOKEN_BYTES = 24,
    MAX_BODY_BYTES = 1 << 20,
    IDLE_SECONDS = 60,
};

struct RkHttp {
    struct MHD_Daemon *daemon;
    uint16_t port;
    char token[2 * TOKEN_BYTES + 1];
    RkRequestHandler *handle;
    void *data;
    RkTask *server;
    GPtrArray *handlers;       // RkTask, one for each request that is being served.
    RkCondition has_responded; // Wakes the server.
};

struct RkHttpRequest {
    RkHttp *http;
    struct MHD_Connection *connection;
    GString *body;
    const char *path;
    json_t *parsed;
    unsigned status;
    struct MHD_Response *response;
};

// Inline styles are allowed since CodeMirror, which shows the source, writes its own style sheets.
static const char *const headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; connect-src 'self'; "
     "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
};

static struct MHD_Response *make_response(const char *type, const char *text)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);
    g_autofree char *full_type = g_strconcat(type, "; charset=utf-8", NULL);
    MHD_add_response_header(response, "Content-Type", full_type);
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++) {
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    }
    return response;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status,
                              const char *reason)
{
    struct MHD_Response *response = make_response("text/plain", reason);
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

// Takes the same time wherever @text differs from the token, so that timing reveals nothing.
static bool is_token(const RkHttp *http, const char *text)
{
    if (!text || strlen(text) != strlen(http->token)) {
        return false;
    }
    unsigned difference = 0;
    for (size_t i = 0; text[i]; i++) {
        difference |= (unsigned char)text[i] ^ (unsigned char)http->token[i];
    }
    return difference == 0;
}

// The port is not checked, since ssh may forward another. The token is in no cookie, which a
// browser would send to every other user's port too.
static const char *find_refusal(const RkHttp *http, struct MHD_Connection *connection)
{
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host"),
               *origin = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Origin");
    if (!host || !g_regex_match_simple("^(localhost|127\\.0\\.0\\.1|\\[::1\\])(:\\d+)?$", host,
                                       G_REGEX_RAW, 0)) {
        return "Rankle answers only as localhost; forward its port with ssh -L.\n";
    }
    g_autofree char *own = g_strconcat("http://", host, NULL);
    if (origin && !g_str_equal(origin, own)) {
        return "Rankle answers only its own page.\n";
    }
    return is_token(http, MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "token"))
               ? NULL
               : "The token is missing or wrong; open the whole address that Rankle has printed.\n";
}

// libmicrohttpd keeps the request and its path for as long as the connection is suspended.
static void run_handler(void *data)
{
    RkHttpRequest *request = data;
    request->http->handle(request, request->path, request->parsed, request->http->data);
}

// Is called for the headers, for each part of the body, for its end, and once more when resumed.
static enum MHD_Result take_request(void *data, struct MHD_Connection *connection, const char *path,
                                    const char *method, const char *version G_GNUC_UNUSED,
                                    const char *bytes, size_t *size, void **own)
{
    RkHttp *http = data;
    RkHttpRequest *request = *own;
    if (!request) {
        const char *refusal = find_refusal(http, connection);
        *own = g_memdup2(&(RkHttpRequest){http, connection, g_string_new(NULL)},
                         sizeof(RkHttpRequest));
        return refusal ? refuse(connection, MHD_HTTP_FORBIDDEN, refusal) : MHD_YES;
    }
    if (*size > 0) {
        g_string_append_len(request->body, bytes,
                            request->body->len > MAX_BODY_BYTES ? 0 : (gssize)*size);
        *size = 0;
        return MHD_YES;
    }
    if (request->response) {
        return MHD_queue_response(connection, request->status, request->response);
    }
    if (!g_str_equal(method, "GET")) {
        request->parsed = json_loadb(request->body->str, request->body->len, 0, NULL);
        if (!json_is_object(request->parsed) || request->body->len > MAX_BODY_BYTES) {
            return refuse(connection, MHD_HTTP_BAD_REQUEST,
                          "Send a JSON object of at most 1 MiB.\n");
        }
    }
    MHD_suspend_connection(connection);
    request->path = path;
    g_ptr_array_add(http->handlers, rk_task_start(run_handler, request));
    return MHD_YES;
}

static void end_request(void *data G_GNUC_UNUSED, struct MHD_Connection *connection G_GNUC_UNUSED,
                        void **own, enum MHD_RequestTerminationCode code G_GNUC_UNUSED)
{
    g_autofree RkHttpRequest *request = g_steal_pointer(own);
    if (request) {
        g_string_free(request->body, true);
        json_decref(request->parsed);
        g_clear_pointer(&request->response, MHD_destroy_response);
    }
}

static int listen_on_loopback(uint32_t wanted, uint16_t *port, GError **error)
{
    if (wanted > UINT16_MAX) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "--port: the highest is %d", UINT16_MAX);
        return -1;
    }
    struct sockaddr_in address = {AF_INET, htons(wanted), {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 ||
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(listener, (struct sockaddr *)&address, size) != 0 ||
        listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0) {
        rk_fail_errno(error, "choose another --port, or none, since %u cannot be had", wanted);
        rk_close(&listener);
    }
    *port = ntohs(address.sin_port);
    return listener;
}

// Returns when libmicrohttpd must run again even if its descriptor stays silent.
static int64_t run_daemon(RkHttp *http)
{
    MHD_run(http->daemon);
    MHD_UNSIGNED_LONG_LONG timeout_ms;
    return MHD_get_timeout(http->daemon, &timeout_ms) == MHD_YES
               ? g_get_monotonic_time() + (int64_t)timeout_ms * G_TIME_SPAN_MILLISECOND
               : RK_NO_DEADLINE;
}

static void join_returned_handlers(RkHttp *http)
{
    for (size_t i = http->handlers->len; i-- > 0;) {
        if (rk_task_has_returned(http->handlers->pdata[i])) {
            rk_task_join(g_ptr_array_remove_index_fast(http->handlers, i));
        }
    }
}

// Once cancelled, it goes on until no connection is suspended, as MHD_stop_daemon() demands, and
// for a moment more while responses are being sent.
static void run_server(void *data)
{
    RkHttp *http = data;
    GPollFD ready = {MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
                     G_IO_IN};
    for (int64_t flush_until_us = 0;;) {
        join_returned_handlers(http);
        int64_t deadline_us = run_daemon(http), now_us = g_get_monotonic_time();
        bool is_closing = rk_task_is_cancelled();
        if (is_closing && http->handlers->len == 0) {
            flush_until_us = flush_until_us ? flush_until_us : now_us + FLUSH_US;
            if (deadline_us > now_us || now_us > flush_until_us) {
                return;
            }
        }
        rk_wait((RkWakeUp){&ready, 1, &http->has_responded, .is_cancellable = !is_closing},
                deadline_us);
    }
}

RkHttp *rk_http_new(uint32_t port, RkRequestHandler *handle, void *data, GError **error)
{
    g_autofree RkHttp *http = g_memdup2(&(RkHttp){.handle = handle, .data = data}, sizeof *http);
    unsigned char secret[TOKEN_BYTES];
    if (getentropy(secret, sizeof secret) != 0) {
        rk_fail_errno(error, "cannot make a token");
        return NULL;
    }
    for (size_t i = 0; i < sizeof secret; i++) {
        g_snprintf(http->token + 2 * i, 3, "%02x", secret[i]);
    }
    int listener = listen_on_loopback(port, &http->port, error);
    if (listener < 0) {
        return NULL;
    }
    http->daemon = MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
                                    take_request, http, MHD_OPTION_LISTEN_SOCKET, listener,
                                    MHD_OPTION_NOTIFY_COMPLETED, end_request, NULL,
                                    MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    if (!http->daemon) {
        rk_fail_errno(error, "cannot start the web server");
        return NULL;
    }
    http->handlers = g_ptr_array_new();
    http->server = rk_task_start(run_server, http);
    return g_steal_pointer(&http);
}

void rk_http_free(RkHttp *http)
{
    rk_task_stop(http->server);
    g_ptr_array_unref(http->handlers);
    MHD_stop_daemon(http->daemon);
    g_free(http);
}

uint16_t rk_http_port(const RkHttp *http)
{
    return http->port;
}

const char *rk_http_token(const RkHttp *http)
{
    return http->token;
}

void rk_http_respond(RkHttpRequest *request, unsigned status, const char *type, const char *text)
{
    request->status = status;
    request->response = make_response(type, text);
    MHD_resume_connection(request->connection);
    rk_condition_notify(&request->http->has_responded);
}

void rk_http_respond_json(RkHttpRequest *request, json_t *body)
{
    g_autofree char *text = json_dumps(body, JSON_COMPACT);
    json_decref(body);
    rk_http_respond(request, MHD_HTTP_OK, "application/json", text);
}
