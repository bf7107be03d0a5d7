#include "node/reverse/stub.h"

#include "node/reverse/clocks.h"
#include "node/reverse/stub_state.h"

#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>

enum {
    TICK_US = 20000,
};

bool rk_stub_is_built(void)
{
    return true;
}

static void do_nothing(int number G_GNUC_UNUSED)
{
}

// Each tick breaks off the wait at hand, so that nothing needs to wait for two things at once.
static void start_ticking(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, TICK_US}, {0, TICK_US}}, NULL);
}

// The rank may be killed while it waits for a fork, or for gdb.
static bool has_been_killed(const RkStub *stub)
{
    siginfo_t info = {0};
    waitid(stub->has_threads ? P_ALL : P_PID, stub->history->rank->pid, &info,
           WEXITED | WNOHANG | WNOWAIT | __WALL);
    return info.si_code == CLD_KILLED;
}

static bool is_interrupted(void *data)
{
    RkStub *stub = data;
    rk_packets_read(&stub->packets, false);
    return stub->packets.has_interruption || stub->packets.is_closed ||
           (!stub->has_threads && has_been_killed(stub));
}

RkStub rk_stub_begin(RkHistory *history)
{
    RkStub stub = {{g_string_new(NULL)},
                   rk_register_set_new(),
                   .history = history,
                   .changes = rk_changes_new(history),
                   .traps = rk_traps_new(),
                   .threads = g_array_new(false, false, sizeof(RkStubThread)),
                   .selected = history->rank->pid};
    g_array_append_vals(stub.threads, &(RkStubThread){stub.selected}, 1);
    return stub;
}

void rk_stub_clear(RkStub *stub)
{
    rk_changes_free(stub->changes);
    rk_traps_clear(&stub->traps);
    rk_register_set_clear(&stub->registers);
    g_array_unref(stub->threads);
    g_string_free(stub->packets.input, true);
}

bool rk_stub_answer_next(RkStub *stub)
{
    g_autofree char *packet = rk_packets_take(&stub->packets);
    if (!packet) {
        return false;
    }
    g_autoptr(GString) reply = g_string_new(NULL);
    const RkPacketHandler *const tables[] = {rk_query_packets, rk_resume_packets};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const RkPacketHandler *handler = tables[i]; handler->prefix; handler++) {
            if (g_str_has_prefix(packet, handler->prefix)) {
                handler->serve(stub, packet + strlen(handler->prefix), reply);
            }
        }
    }
    rk_packets_send(&stub->packets, reply);
    return true;
}

bool rk_stub_serve(pid_t pid, GError **error)
{
    RkCopy *rank = rk_copy_attach(pid, error);
    if (!rank) {
        return false;
    }
    rk_clocks_take_over(rank);
    RkStub stub = {0};
    RkHistory *history = rk_history_new(rank, is_interrupted, &stub);
    stub = rk_stub_begin(history);
    start_ticking();
    while (!stub.is_over && !stub.packets.is_closed) {
        if (!rk_stub_answer_next(&stub)) {
            size_t length = stub.packets.input->len;
            rk_packets_read(&stub.packets, true);
            stub.is_over = length == stub.packets.input->len && has_been_killed(&stub);
        }
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    rk_stub_clear(&stub);
    rk_history_free(history);
    return true;
}
