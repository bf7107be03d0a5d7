/* Correct PyTorch programs that stand still as a deadlock does must run to their end. */
#include "support/hang_job.h"
#include "support/python.h"

// A network of its own, on which 8 MB take 8 seconds.
#define SLOW_NETWORK                                                                               \
    "unshare -Urn sh -c 'PATH=$PATH:/usr/sbin; ip link set lo up mtu 1500 && "                     \
    "tc qdisc add dev lo root tbf rate 8mbit burst 32k latency 50ms && exec \"$@\"' - "

static void test_lookalike(gconstpointer data)
{
    const char *name = data;
    g_autoptr(Output) job =
        shell("%s\"$RANKLE\" run --dir out -- " TOOLS "/torch/bin/torchrun --standalone "
              "--local-addr 127.0.0.1 --nproc-per-node 3 \"$FIXTURES/torch_lookalikes.py\" %s",
              g_str_has_prefix(name, "slow_") ? SLOW_NETWORK : "", name);
    assert_lacks(job->err, "Deadlock (proven)");
    assert_contains(job->out, "passed");
    g_assert_cmpint(job->status, ==, 0);
}

int main(int argc, char **argv)
{
    static const char *const names[] = {
        "callback",          "remote_call",           "native_thread",       "private_group",
        "slow_network",      "slow_requests",         "caught_by_asyncio",   "caught_by_unittest",
        "caught_by_finally", "caught_as_other_error", "caught_by_finalizer", "caught_by_weakref",
        "caught_by_future",  "caught_by_ctypes",      "renewed_groups",      "uneven_calls",
    };
    suite_init(&argc, &argv);
    g_setenv("GLOO_SOCKET_IFNAME", "lo", true);
    g_setenv("TP_SOCKET_IFNAME", "lo", true);
    g_setenv("OMP_NUM_THREADS", "1", true);
    for (size_t i = 0; g_test_slow() && i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_strconcat("/lookalike/", names[i], NULL);
        g_test_add_data_func(path, names[i], test_lookalike);
    }
    return suite_run();
}
