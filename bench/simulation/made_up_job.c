#include "made_up_job.h"

#include "cast.h"
#include "common/base/text.h"
#include "common/protocol/watch_messages.h"
#include "node/watch/ledger_tracker.h"

#define JOB_ID "openmpi-1234567890-0b1c2d3e"

enum {
    WORLD = 1,
    STEPS = 100000,
    HALO = 64,
    PER_STEP = 3,   // Collectives.
    HISTORY = 64,   // Of them, as many as a ledger holds.
    RIGHTWARDS = 1, // Tags, and the sites of their sends.
    LEFTWARDS,
    FIRST_COLLECTIVE, // The sites of the collectives.
    N_SITES = FIRST_COLLECTIVE + PER_STEP,
    REAL_ODD_RANK = 1,
};

struct MadeUpJob {
    JobShape shape;
    RkRankLedger *moving, *common,
        *odd; // Ranks share the tables of these that they have in common.
    RkLedgerTracker **trackers;
    GPtrArray **hung; // Each node's ledgers, once they no longer change.
    int64_t *first_round_us;
};

uint32_t job_shape_odd_rank(const JobShape *shape)
{
    return shape->skips ? shape->n_nodes * shape->per_node / 3 : RK_NO_RANK;
}

static uint32_t rank_at(const JobShape *shape, uint32_t node, uint32_t index)
{
    return shape->is_block ? node * shape->per_node + index : index * shape->n_nodes + node;
}

static RkMpiOperation make_collective(int64_t number)
{
    const char *calls[PER_STEP] = {"MPI_Allreduce", "MPI_Bcast", "MPI_Allreduce"};
    const char *reductions[PER_STEP] = {"MPI_MIN", NULL, "MPI_SUM"};
    int which = (int)((number - 1) % PER_STEP);
    return (RkMpiOperation){rk_text_intern(calls[which]),
                            RK_OP_COLLECTIVE,
                            WORLD,
                            reductions[which] ? RK_ABSENT : 0,
                            .bytes = sizeof(double),
                            .number = number,
                            .site = RK_SITE_ID_BIT | (FIRST_COLLECTIVE + which),
                            .count = 1,
                            .datatype = rk_text_intern("MPI_DOUBLE"),
                            .reduction = rk_text_intern(reductions[which]),
                            .times = 1,
                            .last = number};
}

static RkMpiOperation make_message(RkOpKind kind, int32_t peer, int32_t tag, int64_t number)
{
    return (RkMpiOperation){rk_text_intern("MPI_Sendrecv"),
                            kind,
                            WORLD,
                            peer,
                            tag,
                            HALO * sizeof(double),
                            number,
                            .count = HALO,
                            .datatype = rk_text_intern("MPI_DOUBLE")};
}

static void add_sites(RkRankLedger *ledger)
{
    for (uint32_t site = 1; site < N_SITES; site++) {
        RkSiteFrame row = {RK_SITE_ID_BIT | site,
                           {rk_text_intern("main"), rk_text_intern("/src/hung.c"),
                            rk_text_intern("hung"), rk_text_intern("c"), .line = 100 + site},
                           .is_place = true};
        g_array_append_val(ledger->sites, row);
    }
}

// Returns a ledger that lacks what depends on the rank's number.
static RkRankLedger *make_common(uint32_t size, int64_t collectives)
{
    RkRankLedger *ledger = rk_rank_ledger_new();
    ledger->size = size;
    ledger->phase = RK_PHASE_RUNNING;
    ledger->whole = true;
    g_array_append_vals(ledger->comms,
                        &(RkComm){WORLD, rk_text_intern("MPI_COMM_WORLD"), collectives}, 1);
    g_array_append_vals(ledger->members, &(RkMemberRun){WORLD, 0, 1, size}, 1);
    for (int64_t number = collectives - HISTORY + 1; number <= collectives; number++) {
        RkMpiOperation op = make_collective(number);
        g_array_append_val(ledger->recent, op);
    }
    for (int64_t number = 1; number <= PER_STEP; number++) {
        RkMpiOperation op = make_collective(number);
        op.times = (collectives - number) / PER_STEP + 1;
        op.last = number + (op.times - 1) * PER_STEP;
        g_array_append_val(ledger->tallies, op);
    }
    add_sites(ledger);
    return ledger;
}

MadeUpJob *made_up_job_new(const JobShape *shape)
{
    uint32_t size = shape->n_nodes * shape->per_node;
    MadeUpJob job = {*shape,
                     rk_rank_ledger_new(),
                     make_common(size, (int64_t)STEPS * PER_STEP),
                     make_common(size, (int64_t)STEPS * PER_STEP - 1),
                     g_new(RkLedgerTracker *, shape->n_nodes),
                     g_new0(GPtrArray *, shape->n_nodes),
                     g_new0(int64_t, shape->n_nodes)};
    job.moving->size = size;
    job.moving->phase = RK_PHASE_RUNNING;
    for (uint32_t node = 0; node < shape->n_nodes; node++) {
        job.trackers[node] = rk_ledger_tracker_new();
    }
    return g_memdup2(&job, sizeof job);
}

static RkRankLedger *share(const RkRankLedger *common, uint32_t rank, int64_t progress)
{
    RkRankLedger *ledger = g_memdup2(common, sizeof *common);
    for (size_t i = 0; i < rk_n_ledger_tables; i++) {
        g_array_ref(G_STRUCT_MEMBER(GArray *, ledger, rk_ledger_tables[i].offset));
    }
    ledger->rank = rank;
    ledger->progress = progress;
    return ledger;
}

static void set_table(GArray **table, const void *elements, guint count)
{
    GArray *own = g_array_new(false, true, g_array_get_element_size(*table));
    g_array_unref(*table);
    *table = g_array_append_vals(own, elements, count);
}

static void add_exchanges(RkRankLedger *ledger, int32_t left, int32_t right, bool has_sent_again)
{
    RkChannel channels[] = {{WORLD, right, RIGHTWARDS, .sent = STEPS + has_sent_again},
                            {WORLD, left, RIGHTWARDS, .received = STEPS},
                            {WORLD, left, LEFTWARDS, .sent = STEPS},
                            {WORLD, right, LEFTWARDS, .received = STEPS}};
    set_table(&ledger->channels, channels, G_N_ELEMENTS(channels));
    RkMpiOperation sends[] = {make_message(RK_OP_SEND, right, RIGHTWARDS, 1),
                              make_message(RK_OP_SEND, left, LEFTWARDS, 1)};
    for (size_t i = 0; i < G_N_ELEMENTS(sends); i++) {
        sends[i].site = RK_SITE_ID_BIT | sends[i].tag;
        sends[i].times = sends[i].last = STEPS + (has_sent_again && i == 0);
        sends[i].order = 2 * sends[i].last - 1 + (int64_t)i;
    }
    set_table(&ledger->sends, sends, G_N_ELEMENTS(sends));
}

static RkRankLedger *make_hung(const MadeUpJob *job, uint32_t rank, int32_t tid)
{
    bool is_odd = rank == job_shape_odd_rank(&job->shape);
    RkRankLedger *ledger = share(is_odd ? job->odd : job->common, rank, (int64_t)STEPS * 20);
    int32_t left = (int32_t)((rank + ledger->size - 1) % ledger->size);
    int32_t right = (int32_t)((rank + 1) % ledger->size);
    ledger->cpu_us = G_TIME_SPAN_HOUR + g_random_int_range(0, G_USEC_PER_SEC);
    add_exchanges(ledger, left, right, is_odd);
    RkMpiOperation ops[] = {make_message(RK_OP_RECEIVE, left, RIGHTWARDS, 2 * STEPS + 1),
                            make_message(RK_OP_SEND, right, RIGHTWARDS, STEPS + 1)};
    if (!job->shape.skips) {
        ops[0].call = rk_text_intern("MPI_Recv");
    } else if (!is_odd) {
        ops[0] = make_collective((int64_t)STEPS * PER_STEP);
    }
    ops[0].tid = ops[1].tid = tid;
    set_table(&ledger->operations, ops, 1 + is_odd);
    set_table(&ledger->callers, &(RkCaller){tid, ops[0].call, .blocked = true}, 1);
    return ledger;
}

static GPtrArray *copy_ledgers(MadeUpJob *job, uint32_t node, int64_t now_us)
{
    if (job->hung[node]) {
        return g_ptr_array_ref(job->hung[node]);
    }
    bool hangs = now_us >= job->shape.hangs_at_us;
    GPtrArray *round = rk_rank_ledgers_new();
    int32_t tid = g_random_int_range(1000, 4000000);
    for (uint32_t i = 0; i < job->shape.per_node; i++) {
        uint32_t rank = rank_at(&job->shape, node, i);
        tid += g_random_int_range(1, 8);
        g_ptr_array_add(round,
                        hangs ? make_hung(job, rank, tid) : share(job->moving, rank, now_us + i));
    }
    job->hung[node] = hangs ? g_ptr_array_ref(round) : NULL;
    return round;
}

static RkMessage *answer_round(MadeUpJob *job, uint32_t node, const RkRoundRequest *request)
{
    g_autoptr(GPtrArray) round = copy_ledgers(job, node, request->times.start_us);
    int64_t *first_us = &job->first_round_us[node];
    *first_us = *first_us ? *first_us : request->times.start_us;
    RkRoundReply reply = {0};
    RkJobProgress *progress = rk_schema_list_add(&rk_job_progress_schema, &reply.jobs);
    *progress = (RkJobProgress){rk_text_intern(JOB_ID), .is_parallel = true, .in_mpi = true,
                                .ledgers = rk_ledger_summary_pack(rk_ledger_tracker_add_round(
                                    job->trackers[node], round, request->times)),
                                .roster_us = *first_us};
    if (*first_us > request->known_us) {
        progress->roster = g_memdup2(&(RkJobRoster){rk_rank_set_new()}, sizeof(RkJobRoster));
        RK_FOREACH (const RkRankLedger, ledger, round) {
            rk_rank_set_add(progress->roster->ranks, ledger->rank);
        }
    }
    return rk_message_pack_and_clear(&rk_round_reply_schema, &reply);
}

static void add_envelopes(RkReport *part, const RkRankLedger *ledger)
{
    RK_FOREACH_VALUE (const RkMpiOperation, op, ledger->operations) {
        if (op->kind != RK_OP_COLLECTIVE) {
            RkEnvelope envelope = {
                ledger->rank, op->call,
                22,           op->kind == RK_OP_SEND ? RK_OPERATION_SEND : RK_OPERATION_RECEIVE,
                op->peer,     op->peer,
                op->tag,      rk_text_intern("MPI_COMM_WORLD")};
            rk_report_add_envelope(part, &envelope);
        }
    }
}

// Each rank plays one of the real ones at random, as ranks are caught anywhere inside MPI.
static RkMessage *answer_sample(const MadeUpJob *job, uint32_t node, const RkRankSet *wanted)
{
    const RkReport *real = job->shape.real;
    g_autoptr(GPtrArray) cast = cast_new(real);
    g_autoptr(RkReport) part = rk_report_new();
    part->size = job->common->size;
    g_autofree char *host = g_strdup_printf("node%04u", node);
    RK_FOREACH (const RkRankLedger, ledger, job->hung[node]) {
        if (wanted && !rk_rank_set_contains(wanted, ledger->rank)) {
            continue;
        }
        uint32_t played =
            ledger->rank == job_shape_odd_rank(&job->shape)
                ? REAL_ODD_RANK
                : (REAL_ODD_RANK + g_random_int_range(1, (int)real->size)) % real->size;
        rk_rank_set_add(cast->pdata[played], ledger->rank);
        rk_labels_add_rank(part->hosts, ledger->rank, NULL, host);
        add_envelopes(part, ledger);
    }
    cast_stacks(part, real, cast);
    return rk_message_from_report(part);
}

RkMessage *made_up_job_answer(MadeUpJob *job, uint32_t node, RkMessage *request)
{
    const RkRoundRequest *round = rk_message_as(request, &rk_round_request_schema);
    const RkLedgersRequest *ledgers = rk_message_as(request, &rk_ledgers_request_schema);
    if (round) {
        return answer_round(job, node, round);
    }
    if (ledgers) {
        RkLedgersReply reply = rk_ledger_tracker_answer(job->trackers[node], ledgers);
        return rk_message_pack_and_clear(&rk_ledgers_reply_schema, &reply);
    }
    return rk_message_has_type(request, &rk_sample_request_schema)
               ? answer_sample(job, node, request->ranks)
               : rk_message_pack(&rk_done_schema, NULL);
}
