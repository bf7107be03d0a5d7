/* Debug files are fetched only when asked for, and never while a rank is paused. */
#include "common/base/scoped.h"
#include "support/look.h"

#include <netinet/in.h>
#include <poll.h>

#define CLIENT "env no_proxy='*' DEBUGINFOD_URLS=http://127.0.0.1:%d DEBUGINFOD_CACHE_PATH=$PWD/%s "

// Returns a socket on loopback that takes connections and never answers.
static int listen_silently(int *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    g_assert_no_errno(bind(server, (struct sockaddr *)&address, size));
    g_assert_no_errno(getsockname(server, (struct sockaddr *)&address, &size));
    g_assert_no_errno(listen(server, 16));
    *port = ntohs(address.sin_port);
    return server;
}

static bool has_caller(int server)
{
    return poll(&(struct pollfd){server, POLLIN}, 1, 0) > 0;
}

static void test_only_when_asked(void)
{
    int port;
    rk_autofd int server = listen_silently(&port);
    build_chain_with_debug_file("chain");
    g_autoptr(Job) job = parked(job_start("./chain"), 1);
    g_autofree char *rankle = g_strdup_printf(CLIENT "$RANKLE", port, "unasked");
    look_with(rankle, job, "");
    assert_jq_matches(LOOK, NOTES, "chain has no line tables");
    shell_ok(
        "echo -e '==1==ERROR: AddressSanitizer: SEGV\\n    #0 0x1 (%s/chain+0x1100)' >rank0.log",
        ".");
    g_autofree char *target = g_strdup_printf("%d", job->pid);
    const char *const others[][2] = {{"doctor", "./chain"},
                                     {"doctor", target},
                                     {"show", "."},
                                     {"debug --batch -ex 'break chain.c:1' -ex bt", target}};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        g_autoptr(Output) other = shell("%s %s %s", rankle, others[i][0], others[i][1]);
        assert_contains(other->out, "chain");
    }
    g_assert_false(has_caller(server));
    release(job);
}

static void test_never_during_a_pause(void)
{
    int port;
    rk_autofd int server = listen_silently(&port);
    shell_ok(BUILD_WITH_LIBRARY " && strip libchain.so");
    g_autoptr(Job) job = parked(job_start("./chain"), 1);
    g_autoptr(Job) rankle = job_start(CLIENT "DEBUGINFOD_TIMEOUT=3600 $RANKLE stacks --debuginfod "
                                             "--format json -o " LOOK " %d",
                                      port, "stalled", job->pid);
    await(has_caller(server));
    release(job); // It runs to its end while Rankle waits for the library's debug file.

    rk_close(&server);
    g_assert_cmpint(job_finish(rankle), ==, 0);
    assert_jq(LOOK, NAMES_IN("libchain.so"), "chain_enter > ? > park");
    assert_calls("main"); // From a file that was first opened when the process had gone.
}

// debuginfod cannot be told to listen on loopback alone, so it gets a network that has no more.
static void test_real_server(void)
{
    enum {
        PORT = 8002
    };
    build_chain_with_debug_file("chain");
    g_autoptr(Job) server = job_start("unshare -Urn sh -c 'ip link set lo up && echo isolated && "
                                      "exec debuginfod -p %d -d served.sqlite -F served'",
                                      PORT);
    job_await_output(server, "isolated", 1);
    g_autofree char *enter =
        g_strdup_printf("nsenter -U -n --preserve-credentials -t %d", server->pid);
    shell_ok("until rm -rf probe; %s " CLIENT
             "debuginfod-find debuginfo ./chain; do sleep 0.05; done",
             enter, PORT, "probe");

    g_autoptr(Job) job = parked(job_start("%s ./chain", enter), 1);
    g_autofree char *rankle = g_strdup_printf("%s " CLIENT "$RANKLE", enter, PORT, "fetched");
    look_with(rankle, job, "--debuginfod");
    assert_calls(CHAIN);
    release(job);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/debuginfod/only-when-asked", test_only_when_asked);
    g_test_add_func("/debuginfod/never-during-a-pause", test_never_during_a_pause);
    g_test_add_func("/debuginfod/real-server", test_real_server);
    return suite_run();
}
