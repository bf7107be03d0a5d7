#include "front_end/verdict/group_waits.h"

#include "common/base/scoped.h"

enum {
    MAX_WAITS = 64, // Of one rank.
    // A pause between collectives is usual if so many were as long. Starting a job makes a few.
    USUAL_PAUSES = 3,
};

#define LEAST_USUAL_US G_TIME_SPAN_SECOND

typedef struct {
    RkGroupWaits *all;
    const RkReport *report;
    uint32_t rank;
    RkGroupRank *entry;
    GArray *waits; // RkGroupWait
} Search;

static bool is_opposite(const RkGroupWait *wait, const RkGroupOp *other)
{
    RkGroupOpKind kind =
        wait->op->kind == RK_GROUP_OP_SEND ? RK_GROUP_OP_RECEIVE : RK_GROUP_OP_SEND;
    return other->group == wait->op->group && other->kind == kind && rk_group_op_is_open(other) &&
           (other->peer == (int32_t)wait->rank || other->peer == RK_ANY);
}

static bool is_same_batch(const RkGroupOp *a, const RkGroupOp *b)
{
    return a == b || (a->group == b->group && a->number == b->number &&
                      a->kind != RK_GROUP_OP_COLLECTIVE && b->kind != RK_GROUP_OP_COLLECTIVE);
}

static void match_with(const RkGroupWaits *all, RkGroupWait *wait, uint32_t peer)
{
    const RkGroupRank *other = rk_group_rank(all, peer);
    if (!other) {
        return;
    }
    const RkGroupOp *running = wait->group->group->backend == RK_GROUP_BACKEND_NCCL
                                   ? rk_meetings_running(all->meetings, peer)
                                   : NULL;
    RK_FOREACH_VALUE (const RkGroupOp, op, other->record->group_ops) {
        if (!wait->is_matched && is_opposite(wait, op)) {
            wait->counterpart = op;
            wait->is_matched = op->tag == wait->op->tag && (!running || is_same_batch(running, op));
        }
    }
}

static RkGroupWait describe_wait(const Search *search, const RkGroupOp *op)
{
    RkMeetings *meetings = search->all->meetings;
    RkGroupWait wait = {search->rank, op, rk_meetings_group(meetings, search->entry->record, op)};
    if (wait.group && op->kind == RK_GROUP_OP_COLLECTIVE) {
        wait.meeting = rk_meetings_obtain(meetings, wait.group, op->number);
    } else if (wait.group && op->kind != RK_GROUP_OP_MESSAGES && op->peer != RK_ANY) {
        match_with(search->all, &wait, (uint32_t)op->peer);
    } else if (wait.group && op->kind == RK_GROUP_OP_RECEIVE) {
        RK_FOREACH_RANK (member, wait.group->members) {
            match_with(search->all, &wait, member);
        }
    }
    return wait;
}

static void add_wait(const Search *search, const RkGroupOp *op)
{
    bool has_peer = op->kind == RK_GROUP_OP_SEND || op->kind == RK_GROUP_OP_RECEIVE;
    if (search->waits->len == MAX_WAITS) {
        search->entry->threads.is_blocked &= search->entry->needs_all;
    } else if (!has_peer || op->peer == RK_ANY || (uint32_t)op->peer < search->all->size) {
        RkGroupWait wait = describe_wait(search, op);
        // A rank that came after the others had given up is no victim.
        if (wait.group && !(wait.meeting && rk_rank_set_contains(wait.meeting->late, wait.rank))) {
            g_array_append_val(search->waits, wait);
        }
    }
}

static bool has_timed_out(const RkRankLedger *record, const RkGroupOp *op)
{
    int64_t time_us = rk_group_op_time(record, op);
    int64_t waited_us = record->read_us + record->clock_offset_us - time_us;
    return time_us && op->timeout_ms && waited_us / G_TIME_SPAN_MILLISECOND >= op->timeout_ms;
}

// gloo records a collective that has failed like one that has completed. But it cannot have
// completed without a member that it needs.
static bool has_failed(const Search *search, const RkGroupOp *op)
{
    if (op->state == RK_GROUP_OP_FAILED || op->state == RK_GROUP_OP_COMPLETED) {
        return op->state == RK_GROUP_OP_FAILED;
    }
    const RkMeeting *meeting = describe_wait(search, op).meeting;
    if (op->state == RK_GROUP_OP_PENDING) {
        return search->entry->threads.backend_aborted &&
               (rk_meeting_is_mismatch(meeting) || has_timed_out(search->entry->record, op));
    }
    uint32_t absent = meeting ? rk_rank_set_next(meeting->lacking, 0) : RK_NO_RANK;
    return rk_meeting_is_mismatch(meeting) ||
           (rk_group_op_needs_all(op) && rk_group_rank(search->all, absent));
}

// Returns the first of the operations that failed and after which none has succeeded; or NULL.
static const RkGroupOp *find_failed(const Search *search)
{
    const RkRankLedger *record = search->entry->record;
    const RkGroupOp *running = rk_meetings_running(search->all->meetings, search->rank);
    if (running) {
        return has_failed(search, running) ? running : NULL;
    }
    const RkGroupOp *first = NULL;
    for (guint i = record->group_ops->len; i-- > 0 && record->group_ops->len - i <= MAX_WAITS;) {
        const RkGroupOp *op = &g_array_index(record->group_ops, RkGroupOp, i);
        if (has_failed(search, op)) {
            first = op;
        } else if (op->state != RK_GROUP_OP_PENDING) {
            break;
        }
    }
    return first;
}

static bool is_from_place(const Search *search, const RkGroupOp *op)
{
    const RkFrame *site = rk_group_op_place(search->entry->record, op);
    const RkFrame *place = search->entry->threads.activity.place;
    return site && place && site->file == place->file && site->line == place->line;
}

// Returns the operation that the call in which the rank stands has enqueued, if that is clear.
static const RkGroupOp *find_own(const Search *search)
{
    RkMpiKind call = search->entry->threads.activity.mpi_call.kind;
    RkGroupOpKind kind = call == RK_MPI_SEND      ? RK_GROUP_OP_SEND
                         : call == RK_MPI_RECEIVE ? RK_GROUP_OP_RECEIVE
                                                  : RK_GROUP_OP_COLLECTIVE;
    const RkGroupOp *last = NULL;
    size_t n_pending = 0;
    RK_FOREACH_VALUE (const RkGroupOp, op, search->entry->record->group_ops) {
        last = op->kind == kind ? op : last;
        n_pending += op->kind == kind && op->state == RK_GROUP_OP_PENDING;
    }
    bool is_clear = last && (last->site ? is_from_place(search, last) : n_pending == 1);
    return is_clear ? last : NULL;
}

static void add_pending(const Search *search)
{
    RkGroupRank *entry = search->entry;
    RkHostState state = entry->threads.state;
    const RkGroupOp *own = state == RK_HOST_IN_CALL ? find_own(search) : NULL;
    bool is_narrowed = own;
    RK_FOREACH_VALUE (const RkGroupOp, op, entry->record->group_ops) {
        is_narrowed |= state == RK_HOST_IN_DDP && op->state == RK_GROUP_OP_PENDING &&
                       is_from_place(search, op);
    }
    entry->needs_all = is_narrowed || !search->report;
    RK_FOREACH_VALUE (const RkGroupOp, op, entry->record->group_ops) {
        if (op->state == RK_GROUP_OP_PENDING &&
            (!is_narrowed || (own ? op == own : is_from_place(search, op)))) {
            add_wait(search, op);
        }
    }
}

static void add_running(const Search *search, const RkGroupOp *running)
{
    search->entry->needs_all = true;
    RK_FOREACH_VALUE (const RkGroupOp, op, search->entry->record->group_ops) {
        if (op == running || (op > running && rk_group_op_is_open(op) &&
                              op->kind != RK_GROUP_OP_MESSAGES && is_same_batch(running, op))) {
            add_wait(search, op);
        }
    }
}

static bool is_over(const Search *search)
{
    const RkGroupRank *entry = search->entry;
    const RkReport *report = search->report;
    bool has_failure = false;
    for (guint i = 0; report && i < report->failures->len; i++) {
        const RkFailure *failure = &g_array_index(report->failures, RkFailure, i);
        has_failure |= failure->rank == search->rank && failure->kind == RK_VERDICT_EXIT;
    }
    return report && (has_failure || entry->threads.traceback || entry->threads.backend_aborted ||
                      entry->record->gone || entry->threads.state == RK_HOST_UNREAD);
}

static bool is_for_gloo(const RkRankLedger *record, const RkGroupOp *op)
{
    const RkGroup *group = rk_groups_find(record->groups, op->group);
    return group && group->backend != RK_GROUP_BACKEND_NCCL;
}

static void find_waits(const Search *search)
{
    RkGroupRank *entry = search->entry;
    RkHostState state = entry->threads.state;
    const RkGroupOp *failed = is_over(search) ? find_failed(search) : NULL;
    const RkGroupOp *running = rk_meetings_running(search->all->meetings, search->rank);
    const RkGroupOp *own = state == RK_HOST_IN_CALL ? find_own(search) : NULL;
    if (failed) {
        add_wait(search, failed);
        entry->gave_up = search->waits->len > 0;
    } else if (entry->threads.traceback || entry->record->gone) {
        return;
    } else if (running && !(own && is_for_gloo(entry->record, own))) {
        add_running(search, running);
    } else if (state == RK_HOST_UNREAD || state >= RK_HOST_IN_WORK) {
        add_pending(search);
    }
}

static void find_background(const Search *search)
{
    RkGroupRank *entry = search->entry;
    RK_FOREACH_VALUE (const RkGroupOp, op, entry->record->group_ops) {
        if (op->state != RK_GROUP_OP_PENDING || op->kind != RK_GROUP_OP_COLLECTIVE ||
            !is_for_gloo(entry->record, op) || (entry->n_waits == 1 && entry->waits->op == op)) {
            continue;
        }
        if (!entry->background) {
            entry->background = g_array_new(false, false, sizeof(RkGroupWait));
        }
        RkGroupWait wait = describe_wait(search, op);
        g_array_append_val(entry->background, wait);
    }
}

// Returns the longest pause between collectives that is usual for the rank, or -1 if it has made
// too few. Sets *@last_us to the time of the last.
static int64_t find_usual_pause(const RkRankLedger *record, int64_t *last_us)
{
    int64_t longest[USUAL_PAUSES] = {-1, -1, -1};
    RK_FOREACH_VALUE (const RkGroupOp, op, record->group_ops) {
        int64_t time_us = rk_group_op_time(record, op);
        int64_t pause_us = time_us && *last_us ? time_us - *last_us : -1;
        for (size_t i = 0; i < USUAL_PAUSES; i++) {
            int64_t shorter_us = MIN(pause_us, longest[i]);
            longest[i] = MAX(pause_us, longest[i]);
            pause_us = shorter_us;
        }
        *last_us = MAX(*last_us, time_us);
    }
    return longest[USUAL_PAUSES - 1];
}

static void measure_idleness(const Search *search, const RkWaitHistory *history)
{
    RkGroupRank *entry = search->entry;
    const RkRankLedger *record = entry->record;
    const RkReport *report = search->report;
    const RkRankState *state = search->rank < history->size ? &history->ranks[search->rank] : NULL;
    int64_t last_us = 0, usual_us = find_usual_pause(record, &last_us);
    // gloo's sends and receives have no times.
    bool is_timed = last_us && record->read_us &&
                    (!entry->n_waits || rk_group_op_time(record, entry->waits[0].op));
    entry->idle_us = state && state->ledger ? state->still_us
                     : is_timed ? MAX(record->read_us + record->clock_offset_us - last_us, 0)
                                : -1;
    if (!report || !search->all->has_stacks || report->failures->len || entry->gave_up ||
        record->gone) {
        entry->has_lasted = true;
        return;
    }
    bool stood_still = report->samples > 1 && !rk_rank_set_contains(report->moving, search->rank);
    entry->has_lasted =
        record->whole && (entry->idle_us < 0 ? stood_still : entry->idle_us >= RK_PROOF_WAIT_US);
    entry->keeps_pace =
        !record->whole || (usual_us >= 0 && entry->idle_us >= 0 &&
                           entry->idle_us <= MAX(USUAL_PAUSES * usual_us, LEAST_USUAL_US));
}

// Returns the records by rank, or NULL if there are none.
static const RkRankLedger **list_records(const RkReport *report, const RkWaitHistory *history,
                                         uint32_t size)
{
    const RkRankLedger **records = NULL;
    // Without stacks, the rounds do not tell whether a rank waits.
    bool uses_rounds = !report || report->stacks->len > 0;
    for (uint32_t rank = 0; uses_rounds && rank < MIN(history->size, size); rank++) {
        const RkRankLedger *ledger = history->ranks[rank].ledger;
        if (ledger && ledger->groups->len > 0) {
            records = records ? records : g_new0(const RkRankLedger *, size);
            records[rank] = ledger;
        }
    }
    RK_FOREACH (const RkRankLedger, record, report ? report->group_records : NULL) {
        if (record->rank < size) {
            records = records ? records : g_new0(const RkRankLedger *, size);
            records[record->rank] = record;
        }
    }
    return records;
}

RkGroupWaits *rk_group_waits_new(const RkReport *report, const RkWaitHistory *history,
                                 uint32_t size)
{
    RkGroupWaits *all = g_new0(RkGroupWaits, 1);
    g_autofree const RkRankLedger **records = list_records(report, history, size);
    if (!records) {
        return all;
    }
    *all = (RkGroupWaits){size, g_new0(RkGroupRank, size), rk_meetings_new(records, size),
                          report && report->stacks->len > 0};
    g_autofree RkGroupThreads *threads = report ? rk_group_threads_survey(report, size) : NULL;
    for (uint32_t rank = 0; rank < size; rank++) {
        all->ranks[rank] =
            (RkGroupRank){records[rank], threads ? threads[rank] : (RkGroupThreads){0}};
    }
    for (uint32_t rank = 0; rank < size; rank++) {
        if (records[rank]) {
            RkGroupRank *entry = &all->ranks[rank];
            Search search = {all, report, rank, entry,
                             g_array_new(false, false, sizeof(RkGroupWait))};
            find_waits(&search);
            entry->n_waits = search.waits->len;
            entry->waits = (RkGroupWait *)g_array_free(search.waits, false);
            measure_idleness(&search, history);
            if (all->has_stacks) {
                find_background(&search);
            }
        }
    }
    return all;
}

void rk_group_waits_free(RkGroupWaits *waits)
{
    if (waits) {
        for (uint32_t rank = 0; rank < waits->size; rank++) {
            g_free(waits->ranks[rank].waits);
            g_clear_pointer(&waits->ranks[rank].background, g_array_unref);
        }
        g_free(waits->ranks);
        rk_meetings_free(waits->meetings);
        g_free(waits);
    }
}

const RkGroupRank *rk_group_rank(const RkGroupWaits *waits, uint32_t rank)
{
    return rank < waits->size && waits->ranks[rank].record ? &waits->ranks[rank] : NULL;
}

bool rk_group_wait_lacks_ranks(const RkGroupWait *wait)
{
    return wait->meeting ? rk_meeting_is_mismatch(wait->meeting) ||
                               !rk_rank_set_is_empty(wait->meeting->lacking)
                         : wait->op->kind != RK_GROUP_OP_MESSAGES && !wait->is_matched;
}

const RkGroupWait *rk_group_wait_of(const RkGroupWaits *waits, uint32_t rank)
{
    const RkGroupRank *entry = rk_group_rank(waits, rank);
    for (uint32_t i = 0; entry && i < entry->n_waits; i++) {
        if (rk_group_wait_lacks_ranks(&entry->waits[i])) {
            return &entry->waits[i];
        }
    }
    return entry && entry->n_waits ? entry->waits : NULL;
}

const RkFrame *rk_group_wait_place(const RkGroupWaits *waits, const RkGroupWait *wait)
{
    const RkGroupRank *entry = &waits->ranks[wait->rank];
    const RkFrame *place = rk_group_op_place(entry->record, wait->op);
    bool stands_there = entry->threads.state >= RK_HOST_IN_DDP ||
                        (entry->gave_up && entry->threads.activity.mpi && !wait->meeting);
    return place || !stands_there ? place : entry->threads.activity.place;
}

bool rk_group_rank_has_left(const RkGroupWaits *waits, uint32_t rank)
{
    const RkGroupRank *entry = rank < waits->size ? &waits->ranks[rank] : NULL;
    return entry && !entry->threads.traceback && !entry->n_waits &&
           (entry->threads.state == RK_HOST_LEAVING || (entry->record && entry->record->gone));
}
