/* Reads ledgers that this process writes itself: sound ones, foreign ones and overwritten ones. */
#include "common/base/error.h"
#include "common/model/report_json.h"
#include "node/runtimes/ledger_reader.h"
#include "support/fake_job.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    int fd;
    RkLedgerPage *page;
} Shared;

static void shared_clear(Shared *shared)
{
    munmap(shared->page, sizeof *shared->page);
    close(shared->fd);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Shared, shared_clear)

// Rank 0 of 4, in its third send to the first rank of a communicator of the ranks 3 and 0. It has
// also posted a receive, and made one collective call.
static Shared share_ledger(bool sealed)
{
    int fd = memfd_create("ledger", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    g_assert_no_errno(ftruncate(fd, sizeof(RkLedgerPage)));
    g_assert_no_errno(fcntl(fd, F_ADD_SEALS, sealed ? F_SEAL_SHRINK : 0));
    RkLedgerPage *page = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    g_assert_true(page != MAP_FAILED);
    page->header = (RkLedgerHeader){.magic = RK_LEDGER_MAGIC,
                                    .version = 10,
                                    .size = 4,
                                    .phase = RK_PHASE_RUNNING,
                                    .n_threads = 1,
                                    .n_comms = 1,
                                    .n_requests = 1,
                                    .n_channels = 1};
    const char *const names[] = {"", "MPI_Send", "MPI_Irecv", "MPI_Comm_split"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_strlcpy(page->call_names[i], names[i], RK_LEDGER_NAME_BYTES);
    }
    page->threads[0] = (RkLedgerThread){
        .tid = 1,
        .call = 1,
        .ops = {{.kind = RK_OP_SEND, .call = 1, .tag = 5, .count = 4096, .type_bytes = 1}}};
    page->comms[0] = (RkLedgerComm){FAKE_WORLD, .collectives = 1, .rank = 1,
                                    .peers = 2, .n_runs = 1,      .origin = 3};
    page->comms[0].n_series = 1;
    page->recent[0][0] = (RkLedgerSeries){{1, .kind = RK_OP_COLLECTIVE, .call = 3}, 1, 1};
    page->runs[0][0] = (RkLedgerRun){3, -3, 2};
    page->requests[0] = (RkLedgerRequest){
        {1, .kind = RK_OP_RECEIVE, .call = 2, .peer = RK_ANY, .tag = 6}, .active = true};
    page->channels[0] = (RkLedgerChannel){.sent = 2, .tag = 5, .used = true};
    return (Shared){fd, page};
}

static RkRankLedger *copy_whole(const Shared *shared)
{
    g_autoptr(RkLedgerReader) reader = rk_ledger_reader_new(shared->fd, getpid(), NULL);
    return reader ? rk_ledger_reader_copy(reader, RK_COPY_WHOLE) : NULL;
}

static void test_copy(void)
{
    g_auto(Shared) shared = share_ledger(true);
    g_autoptr(RkRankLedger) ledger = copy_whole(&shared);
    g_assert_true(ledger->whole && !ledger->gone && !ledger->gaps);
    g_assert_cmpstr(rk_rank_ledger_call(ledger, 1), ==, "MPI_Send");
    g_assert_cmpuint(ledger->operations->len, ==, 2);
    const RkMpiOperation *send = &g_array_index(ledger->operations, RkMpiOperation, 0);
    g_assert_cmpint(send->peer, ==, 3);
    g_assert_cmpint(send->number, ==, 3);
    g_assert_cmpint(g_array_index(ledger->channels, RkChannel, 0).sent, ==, 3);
    g_assert_cmpstr(g_array_index(ledger->comms, RkComm, 0).name, ==,
                    "a communicator from MPI_Comm_split");
}

static void test_whole_only_when_still(void)
{
    g_auto(Shared) shared = share_ledger(true);
    g_autoptr(RkLedgerReader) reader = rk_ledger_reader_new(shared.fd, getpid(), NULL);
    g_autoptr(RkRankLedger) first = rk_ledger_reader_copy(reader, RK_COPY_IF_STILL);
    g_autoptr(RkRankLedger) second = rk_ledger_reader_copy(reader, RK_COPY_IF_STILL);
    shared.page->header.version++;
    g_autoptr(RkRankLedger) while_written = rk_ledger_reader_copy(reader, RK_COPY_WHOLE);
    g_assert_false(first->whole);
    g_assert_true(second->whole);
    g_assert_false(while_written->whole);
}

static void test_foreign_files(void)
{
    for (int sealed = 0; sealed < 2; sealed++) {
        g_auto(Shared) shared = share_ledger(sealed);
        shared.page->header.magic += sealed;
        g_autoptr(GError) error = NULL;
        g_assert_null(rk_ledger_reader_new(shared.fd, getpid(), &error));
        g_assert_error(error, RK_ERROR, RK_ERROR_FORMAT);
    }
}

static void test_json(void)
{
    g_auto(Shared) shared = share_ledger(true);
    g_autoptr(RkRankLedger) ledger = copy_whole(&shared);
    g_autoptr(json_t) json = rk_rank_ledger_to_json(ledger);
    g_autoptr(RkRankLedger) back = rk_rank_ledger_from_json(json, NULL);
    g_autoptr(json_t) again = rk_rank_ledger_to_json(back);
    g_assert_true(json_equal(json, again));

    json_object_set_new(json, "size", json_integer(3));
    g_autoptr(GError) error = NULL;
    g_assert_null(rk_rank_ledger_from_json(json, &error));
    g_assert_error(error, RK_ERROR, RK_ERROR_FORMAT);
}

static void overwrite(RkLedgerPage *page, GRand *random)
{
    const struct {
        void *start;
        gint32 bytes;
    } parts[] = {
        {&page->header, sizeof page->header},     {page->call_names, 4 * RK_LEDGER_NAME_BYTES},
        {page->threads, sizeof *page->threads},   {page->comms, sizeof *page->comms},
        {page->runs, sizeof(RkLedgerRun)},        {page->requests, sizeof *page->requests},
        {page->channels, sizeof *page->channels}, {page->recent, sizeof(RkLedgerSeries)},
        {page->sends, sizeof *page->sends},
    };
    for (int n = g_rand_int_range(random, 1, 6); n > 0; n--) {
        int part = g_rand_int_range(random, 0, G_N_ELEMENTS(parts));
        ((uint8_t *)parts[part].start)[g_rand_int_range(random, 0, parts[part].bytes)] =
            g_rand_int_range(random, 0, g_rand_boolean(random) ? 8 : 256);
    }
}

// Whatever a rank has overwritten, the copy is valid, travels, and can be judged with the others.
static void test_damage(void)
{
    int noticed = 0, verdicts = 0;
    for (guint32 seed = 0; seed < (g_test_slow() ? 30000 : 1500); seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_auto(Shared) shared = share_ledger(true);
        g_autoptr(RkLedgerReader) reader = rk_ledger_reader_new(shared.fd, getpid(), NULL);
        overwrite(shared.page, random);
        RkRankLedger *ledger = rk_ledger_reader_copy(reader, RK_COPY_WHOLE);
        g_assert_true(rk_rank_ledger_is_valid(ledger));
        noticed += (ledger->gaps & RK_GAP_DAMAGED) != 0;

        g_autoptr(FakeJob) job = fake_job_new(4);
        fake_receive(job, 1, 0, 0);
        fake_collective(job, 2, "MPI_Barrier");
        fake_receive(job, 3, RK_ANY, 0);
        rk_rank_ledger_free(job->ledgers->pdata[0]);
        job->ledgers->pdata[0] = ledger;
        ledger->gone = ledger->rank == RK_NO_RANK; // So that it is given no stack.
        verdicts += fake_judge(job) != NULL;
        g_autoptr(json_t) json = rk_report_to_json(job->report);
        g_autoptr(RkReport) back = rk_report_from_json(json, NULL);
        g_assert_nonnull(back);
    }
    g_assert_cmpint(noticed, >, 0);
    g_assert_cmpint(verdicts, >, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ledger/copy", test_copy);
    g_test_add_func("/ledger/still", test_whole_only_when_still);
    g_test_add_func("/ledger/foreign", test_foreign_files);
    g_test_add_func("/ledger/json", test_json);
    g_test_add_func("/ledger/damage", test_damage);
    return g_test_run();
}
