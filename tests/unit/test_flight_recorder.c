/* Reading NCCL's flight recorder, from a stand-in that this program loads. */
#include "common/base/scoped.h"
#include "common/model/group_records.h"
#include "node/runtimes/flight_recorder.h"
#include "support/shell.h"

#include <dlfcn.h>

typedef struct {
    void *library;
    size_t (*enqueue)(size_t pg_id, const char *title, size_t number, int is_p2p, int64_t elements,
                      const void *frames, size_t n_frames);
    void (*complete)(size_t id);
} StandIn;

static StandIn load(const char *flags)
{
    shell_ok("g++ -std=c++17 -shared -fPIC -fvisibility=hidden -fno-gnu-unique -DCAPACITY=8 %s "
             "\"$FIXTURES/nccl_recorder.cpp\" -o libtorch_cuda.so",
             flags);
    void *library = dlopen("./libtorch_cuda.so", RTLD_NOW);
    g_assert_nonnull(library);
    ((void (*)(void))dlsym(library, "start"))();
    return (StandIn){library, dlsym(library, "enqueue"), dlsym(library, "complete")};
}

static void unload(const StandIn *nccl)
{
    ((void (*)(void))dlsym(nccl->library, "stop"))();
    dlclose(nccl->library);
}

// This process is rank 2 of 4, and group 1 has the ranks 3 and 2.
static RkRankLedger *read_own(RkFlightResult expected, uint64_t *progress)
{
    g_autoptr(RkSnapshot) self = rk_snapshot_prepare(getpid());
    g_autoptr(RkHeap) heap = rk_heap_new(self->memory, &(RkInterpreter){0});
    g_assert_cmpuint(rk_flight_recorder_find(heap, self->maps, RK_GROUP_BACKEND_GLOO).address, ==,
                     0);
    RkFlightRecorder recorder = rk_flight_recorder_find(heap, self->maps, RK_GROUP_BACKEND_NCCL);
    g_assert_cmpuint(recorder.address, !=, 0);
    RkRankLedger *ledger = rk_rank_ledger_new();
    ledger->rank = 2;
    ledger->size = 4;
    RkFlightRecord *record = rk_flight_record_new(ledger);
    rk_flight_record_add_members(record, "0", (uint32_t[]){0, 1, 2, 3}, 4);
    rk_flight_record_add_members(record, "1", (uint32_t[]){3, 2}, 2);
    RkFlightResult result = rk_flight_recorder_read(&(RkCxxMemory){heap}, &recorder,
                                                    &(RkFlightReading){.kept = 2}, record);
    rk_flight_record_finish(record, result == RK_FLIGHT_WRAPPED, 2);
    g_assert_cmpint(result, ==, expected);
    g_assert_true(rk_rank_ledger_is_valid(ledger));
    *progress = rk_flight_recorder_progress(heap, &recorder);
    return ledger;
}

static void assert_record(const RkRankLedger *ledger, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    RK_FOREACH_VALUE (const RkGroup, group, ledger->groups) {
        g_string_append_printf(text, "%s: %ld/%ld, gaps %u; ", group->name, group->completed,
                               group->enqueued, group->gaps);
    }
    RK_FOREACH_VALUE (const RkGroupOp, op, ledger->group_ops) {
        g_string_append_printf(text, "%s%s %ld %s", op->state == RK_GROUP_OP_PENDING ? "*" : "",
                               op->name, op->number, op->inputs);
        bool has_peer = op->kind == RK_GROUP_OP_SEND || op->kind == RK_GROUP_OP_RECEIVE;
        g_string_append_printf(text, has_peer ? " peer %d; " : "; ", op->peer);
        g_assert_cmpstr(op->dtype, ==, "float32");
    }
    g_assert_cmpstr(g_strchomp(text->str), ==, expected);
}

static void test_release(gconstpointer flags)
{
    StandIn nccl = load(flags);
    uint64_t at_start, before, after;
    g_autoptr(RkRankLedger) empty = read_own(RK_FLIGHT_WHOLE, &at_start);
    assert_record(empty, "");

    nccl.complete(nccl.enqueue(0, "nccl:broadcast", 1, false, 3, NULL, 0));
    size_t second = nccl.enqueue(0, "nccl:all_reduce", 2, false, 4, NULL, 0);
    g_autoptr(RkRankLedger) young = read_own(RK_FLIGHT_WHOLE, &before);
    assert_record(young, "0: 1/2, gaps 0; broadcast 1 [3]; *all_reduce 2 [4];");
    nccl.complete(second);

    for (size_t number = 3; number <= 20; number++) {
        nccl.complete(nccl.enqueue(0, "nccl:all_reduce", number, false, 100, NULL, 0));
    }
    // The parts of a batch are never retired.
    nccl.enqueue(1, "nccl:send 1->0", 1, true, 5, NULL, 0);
    nccl.complete(nccl.enqueue(1, "nccl:coalesced", 1, true, 0, NULL, 0));
    size_t last = nccl.enqueue(0, "nccl:_all_gather_base", 21, false, 64, NULL, 0);
    nccl.enqueue(1, "nccl:recv 1<-0", 2, true, 7, NULL, 0);
    g_autoptr(RkRankLedger) stuck = read_own(RK_FLIGHT_WRAPPED, &before);
    assert_record(stuck,
                  "0: 20/21, gaps 0; 1: 0/0, gaps 0; all_reduce 19 [100]; all_reduce 20 [100]; "
                  "send 1 [5] peer 3; coalesced 1 [0]; *_all_gather_base 21 [64]; "
                  "*recv 2 [7] peer 3;");
    g_assert_cmpuint(before, !=, at_start);

    nccl.complete(last);
    g_autoptr(RkRankLedger) freed = read_own(RK_FLIGHT_WRAPPED, &after);
    g_assert_cmpint(g_array_index(freed->groups, RkGroup, 0).completed, ==, 21);
    g_assert_true(after != before || strstr(flags, "RELEASE=4"));

    // The host runs so far ahead that the collective which is stuck is overwritten.
    for (size_t number = 22; number <= 40; number++) {
        nccl.enqueue(0, "nccl:all_reduce", number, false, 100, NULL, 0);
    }
    g_autoptr(RkRankLedger) overrun = read_own(RK_FLIGHT_WRAPPED, &after);
    g_assert_cmpuint(g_array_index(overrun->groups, RkGroup, 0).gaps, ==, RK_GROUP_GAP_OVERFLOW);
    unload(&nccl);
}

static void test_unknown_layout(void)
{
    StandIn nccl = load("-DRELEASE=13 -DUNKNOWN_MEMBER");
    for (size_t number = 1; number <= 20; number++) {
        nccl.enqueue(0, "nccl:all_reduce", number, false, 100, NULL, 0);
        uint64_t progress;
        g_autoptr(RkRankLedger) ledger = read_own(RK_FLIGHT_UNKNOWN, &progress);
        assert_record(ledger, "");
    }
    unload(&nccl);
}

static void test_no_watchdog(void)
{
    StandIn nccl = load("-DRELEASE=13");
    g_setenv("TORCH_NCCL_BLOCKING_WAIT", "1", true);
    uint64_t progress;
    nccl.enqueue(0, "nccl:all_reduce", 1, false, 4, NULL, 0);
    g_autoptr(RkRankLedger) first = read_own(RK_FLIGHT_WHOLE, &progress);
    assert_record(first, "0: 0/1, gaps 0; *all_reduce 1 [4];");
    nccl.enqueue(0, "nccl:broadcast", 2, false, 5, NULL, 0);
    g_autoptr(RkRankLedger) second = read_own(RK_FLIGHT_WHOLE, &progress);
    assert_record(second, "0: 1/2, gaps 2; all_reduce 1 [4]; *broadcast 2 [5];");
    g_unsetenv("TORCH_NCCL_BLOCKING_WAIT");
    unload(&nccl);
}

static RkRankLedger *make_record(uint32_t rank, bool knows_members)
{
    RkRankLedger *ledger = rk_rank_ledger_new();
    ledger->rank = rank;
    ledger->size = knows_members ? 1000 : rank + 1;
    RkFlightRecord *record = rk_flight_record_new(ledger);
    uint32_t members[500];
    for (uint32_t i = 0; i < G_N_ELEMENTS(members); i++) {
        members[i] = 2 * i + rank % 2;
    }
    rk_flight_record_add_members(record, "split", members, knows_members * G_N_ELEMENTS(members));
    for (int64_t number = 1; number <= 100; number++) {
        rk_flight_record_add_entry(record,
                                   &(RkFlightEntry){1, "split", "", "gloo:barrier", number});
    }
    rk_flight_record_finish(record, false, 100);
    return ledger;
}

static void test_records_travel_and_share_members(void)
{
    g_autoptr(GPtrArray) sent = rk_rank_ledgers_new(), got = rk_rank_ledgers_new();
    for (uint32_t rank = 0; rank < 1000; rank++) {
        g_ptr_array_add(sent, make_record(rank, rank != 7));
    }
    g_autoptr(GBytes) bytes = rk_group_records_pack(sent);
    g_assert_cmpuint(g_bytes_get_size(bytes), <, 60 * sent->len);
    g_assert_true(rk_group_records_unpack(bytes, got));
    rk_group_records_share_members(got);
    const RkRankLedger *ended = got->pdata[7], *odd = got->pdata[9], *even = got->pdata[8];
    const RkGroup *group = (const RkGroup *)ended->groups->data;
    g_assert_cmpuint(group->id, ==, ((const RkGroup *)odd->groups->data)->id);
    g_assert_cmpuint(group->id, !=, ((const RkGroup *)even->groups->data)->id);
    g_assert_cmpuint(group->gaps, ==, 0);
    g_assert_cmpuint(g_array_index(ended->group_ops, RkGroupOp, 99).group, ==, group->id);
    g_autoptr(RkRankSet) members = rk_group_members(ended->group_members, group->id);
    g_assert_cmpuint(rk_rank_set_count(members), ==, 500);
    g_assert_true(rk_rank_set_contains(members, 999));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *path, *flags;
        bool is_quick;
    } releases[] = {
        {"/release/2.10", "-DRELEASE=10", true},
        {"/release/2.8", "-DRELEASE=8"},
        {"/release/2.6", "-DRELEASE=6"},
        {"/release/2.6-old-strings", "-DRELEASE=6 -D_GLIBCXX_USE_CXX11_ABI=0"},
        {"/release/2.5", "-DRELEASE=5 -O2"},
        {"/release/2.5-old-strings", "-DRELEASE=5 -D_GLIBCXX_USE_CXX11_ABI=0", true},
        {"/release/2.4-old-strings", "-DRELEASE=4 -D_GLIBCXX_USE_CXX11_ABI=0"},
    };
    suite_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(releases); i++) {
        if (releases[i].is_quick || g_test_slow()) {
            g_test_add_data_func(releases[i].path, releases[i].flags, test_release);
        }
    }
    g_test_add_func("/unknown-layout", test_unknown_layout);
    g_test_add_func("/no-watchdog", test_no_watchdog);
    g_test_add_func("/records-travel", test_records_travel_and_share_members);
    return suite_run();
}
