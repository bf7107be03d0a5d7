#include "front_end/matching/replay.h"

#include "common/base/scoped.h"
#include "front_end/matching/message_matcher.h"

enum {
    // Beyond its share of these, a rank's oldest wait is passed over, as if MPI had buffered it.
    MAX_WAITS = 1 << 18,
    LEAST_SHARE = 1 << 12,
    MAX_BORROWED = 256,
    // What a wait's blocker is, if it is no rank.
    NOBODY = -1,
    NOT_KNOWN = -2,
};

typedef struct {
    RkTracedOp *op;
    const RkCallSite *site;
    uint64_t n_begun; // The rank's operations up to then.
    bool is_uncertain;
    bool is_optional; // A test has found a send done, which MPI may as well have buffered.
} Wait;

typedef struct {
    RkTracedJob *job;
    bool is_final;
    bool has_explained_hang;
    GPtrArray *path; // Ranks, of which each waits for the next.
} Replay;

static Wait *peek(const RkTracedRank *rank)
{
    return rank && rank->waits.head ? rank->waits.head->data : NULL;
}

static void free_wait(gpointer wait)
{
    rk_traced_op_unref(((Wait *)wait)->op);
    g_free(wait);
}

static void pass(RkTracedRank *rank)
{
    free_wait(g_queue_pop_head(&rank->waits));
}

// Without buffering the rank might have gone another way from here, until its peer catches up.
static void borrow(RkTracedRank *rank)
{
    g_queue_push_tail(&rank->borrowed, g_queue_pop_head(&rank->waits));
    if (rank->borrowed.length > MAX_BORROWED) {
        free_wait(g_queue_pop_head(&rank->borrowed));
    }
}

static bool is_receive(const RkTracedOp *op)
{
    return op->flags & RK_TRACE_RECEIVES;
}

void rk_replay_add_wait(RkTracedOp *op, const RkCallSite *site, bool is_timed)
{
    RkTracedRank *rank = op->owner;
    op->is_awaited |= !is_timed;
    if (op->is_settled || op->flags & RK_TRACE_NEEDS_NO_PEER || rank->is_unordered) {
        return;
    }
    Wait wait = {g_rc_box_acquire(op), site, rank->last_operation,
                 is_timed || op->flags & RK_TRACE_TIMED || rank->n_open_wildcards > 0,
                 is_timed && !op->round && !is_receive(op)};
    g_queue_push_tail(&rank->waits, g_memdup2(&wait, sizeof wait));
    if ((int)rank->waits.length > MAX(MAX_WAITS / rank->job->size, LEAST_SHARE)) {
        pass(rank);
    }
}

void rk_replay_drop_waits(RkTracedRank *rank)
{
    g_queue_clear_full(&rank->waits, free_wait);
    g_queue_clear_full(&rank->borrowed, free_wait);
}

static bool has_begun(const RkTracedRank *rank, uint64_t operation)
{
    return !peek(rank) || operation <= peek(rank)->n_begun;
}

// A member that has not come yet may still do so in another thread, which its trace would then say.
static int find_late_member(const Replay *replay, RkRound *round)
{
    const RkTracedJob *job = replay->job;
    for (; !round->is_void && round->n_replayed < (int)round->members->len; round->n_replayed++) {
        int member = g_array_index(round->members, int, round->n_replayed);
        const RkTraceCollective *call = round->entries[round->n_replayed].call;
        if (!rk_traced_job_ignores_messages(job, member) &&
            !(call && has_begun(job->ranks[member], call->operation))) {
            return call || replay->is_final ? member : NOT_KNOWN;
        }
    }
    return NOBODY;
}

static void report_never_sent(Replay *replay, const Wait *wait, RkRankCall peer)
{
    const RkTracedOp *near_miss = rk_message_matcher_find_near_miss(wait->op);
    RkMpiMistake mistake = {RK_PROBLEM_NEVER_SENT,
                            rk_traced_op_party(wait->op),
                            {peer, near_miss ? rk_traced_op_party(near_miss) : (RkRankCall){0}},
                            {wait->op->tag, wait->op->peer, near_miss ? near_miss->tag : 0}};
    rk_traced_job_blame(replay->job, &mistake);
}

static int find_blocker(Replay *replay, const Wait *wait)
{
    const RkTracedJob *job = replay->job;
    const RkTracedOp *op = wait->op;
    if (op->round) {
        return find_late_member(replay, op->round);
    }
    if (op->is_settled ||
        (op->peer != RK_TRACE_ANY && rk_traced_job_ignores_messages(job, op->peer))) {
        return NOBODY;
    }
    if (op->is_probe && replay->is_final && rk_message_matcher_could_match(op)) {
        return NOBODY;
    }
    if (op->partner) {
        return has_begun(job->ranks[op->peer], op->partner) ? NOBODY : op->peer;
    }
    // A receive that is done has got a message, even if no trace shows which.
    if (replay->is_final && op->is_done && is_receive(op)) {
        return NOBODY;
    }
    return replay->is_final && op->peer != RK_TRACE_ANY ? op->peer : NOT_KNOWN;
}

// The finding is placed at a call that MPI let return, since the program should not rely on that.
static void report_circle(Replay *replay, RkTracedRank **circle, guint length)
{
    guint first = 0;
    bool is_hidden = false, is_starved = false;
    for (guint i = 0; i < length; i++) {
        const RkTracedOp *op = peek(circle[i])->op, *best = peek(circle[first])->op;
        int score = 2 * (op->is_done && !is_receive(op)) + !op->round;
        int best_score = 2 * (best->is_done && !is_receive(best)) + !best->round;
        if (score > best_score || (score == best_score && circle[i]->rank < circle[first]->rank)) {
            first = i;
        }
        is_hidden |= op->is_done;
        is_starved |= is_receive(op) && !op->is_done && !op->partner;
    }
    // That receive hangs with buffering too, which is then the finding.
    if (is_hidden && is_starved) {
        return;
    }
    RkMpiMistake mistake = {is_hidden ? RK_PROBLEM_HIDDEN_DEADLOCK : RK_PROBLEM_DEADLOCK,
                            {circle[first]->rank, peek(circle[first])->site},
                            .numbers = {length}};
    for (guint i = 1; i < length && i <= RK_MAX_PARTIES; i++) {
        const RkTracedRank *other = circle[(first + i) % length];
        mistake.others[i - 1] = (RkRankCall){other->rank, peek(other)->site};
    }
    for (guint i = 0; i < length; i++) {
        mistake.is_echo = i != first;
        rk_mistakes_add(&circle[i]->mistakes, &mistake);
    }
    replay->has_explained_hang |= !is_hidden;
}

static bool is_on_certain_course(Replay *replay, RkTracedRank *rank)
{
    while (rank->borrowed.head && find_blocker(replay, rank->borrowed.head->data) == NOBODY) {
        free_wait(g_queue_pop_head(&rank->borrowed));
    }
    return !peek(rank)->is_uncertain && (!rank->borrowed.head || !peek(rank)->op->is_done);
}

// Goes on as MPI did: those calls return that had no need to wait.
static void break_circle(Replay *replay, RkTracedRank **circle, guint length)
{
    bool is_certain = true;
    for (guint i = 0; i < length; i++) {
        is_certain &= is_on_certain_course(replay, circle[i]);
    }
    if (is_certain) {
        report_circle(replay, circle, length);
    }
    bool is_broken = false;
    for (guint i = 0; i < length && (is_certain || !is_broken); i++) {
        if (peek(circle[i])->op->is_done && !is_receive(peek(circle[i])->op)) {
            (is_certain ? pass : borrow)(circle[i]);
            is_broken = true;
        }
    }
    for (guint i = 0; !is_broken && i < length; i++) {
        circle[i]->stalled_in = replay->job->n_replays;
    }
}

static void shorten_path(Replay *replay, guint length)
{
    while (replay->path->len > length) {
        RkTracedRank *last = g_ptr_array_steal_index(replay->path, replay->path->len - 1);
        last->is_on_path = false;
    }
}

// Lets one wait pass: that of @rank, or of one that it waits for. Returns false if none can.
static bool step(Replay *replay, RkTracedRank *rank)
{
    RkTracedJob *job = replay->job;
    if (!replay->path->len) {
        g_ptr_array_add(replay->path, rank);
    }
    for (;;) {
        RkTracedRank *last = replay->path->pdata[replay->path->len - 1];
        last->is_on_path = true;
        int blocker =
            last->stalled_in == job->n_replays ? NOT_KNOWN : find_blocker(replay, peek(last));
        RkTracedRank *next = blocker >= 0 ? job->ranks[blocker] : NULL;
        if (blocker == NOBODY || peek(last)->is_optional) {
            (blocker == NOBODY ? pass : borrow)(last);
            shorten_path(replay, replay->path->len - 1);
            return true;
        }
        if (!peek(next)) {
            RK_FOREACH (RkTracedRank, waiter, replay->path) {
                waiter->stalled_in = job->n_replays;
            }
            shorten_path(replay, 0);
            return false;
        }
        guint start = 0;
        if (next->is_on_path && g_ptr_array_find(replay->path, next, &start)) {
            break_circle(replay, (RkTracedRank **)replay->path->pdata + start,
                         replay->path->len - start);
            shorten_path(replay, start);
            return true;
        }
        g_ptr_array_add(replay->path, next);
    }
}

static void advance(Replay *replay)
{
    replay->path = g_ptr_array_new();
    replay->job->n_replays++;
    for (int i = 0; i < replay->job->size; i++) {
        while (peek(replay->job->ranks[i]) && step(replay, replay->job->ranks[i])) {
        }
    }
    g_clear_pointer(&replay->path, g_ptr_array_unref);
}

void rk_replay_advance(RkTracedJob *job)
{
    advance(&(Replay){job});
}

// In a job that was ended early, a call that returned may wait for a rank that never got that far.
static bool pass_dead_ends(Replay *replay)
{
    RkTracedJob *job = replay->job;
    bool has_passed = false;
    for (int i = 0; i < job->size; i++) {
        for (const Wait *wait; (wait = peek(job->ranks[i])) && wait->op->is_done;) {
            int blocker = find_blocker(replay, wait);
            if (blocker >= 0 && peek(job->ranks[blocker]) &&
                peek(job->ranks[blocker])->op->is_done) {
                break;
            }
            pass(job->ranks[i]);
            has_passed = true;
        }
    }
    return has_passed;
}

// Tests whether each rank is in MPI_Finalize, or in a call that it could not have left.
static bool are_all_stuck(Replay *replay)
{
    const RkTracedJob *job = replay->job;
    for (int i = 0; i < job->size; i++) {
        const Wait *wait = peek(job->ranks[i]);
        if (!job->ranks[i] || rk_traced_job_ignores_messages(job, i) ||
            (wait ? !is_receive(wait->op) && !wait->op->round : !job->ranks[i]->finalize) ||
            (wait && is_receive(wait->op) && rk_message_matcher_could_match(wait->op))) {
            return false;
        }
    }
    return true;
}

void rk_replay_finish(RkTracedJob *job)
{
    Replay replay = {job, true};
    do {
        advance(&replay);
    } while (pass_dead_ends(&replay));
    bool is_hopeless = !replay.has_explained_hang && are_all_stuck(&replay);
    for (int i = 0; i < job->size; i++) {
        const Wait *wait = peek(job->ranks[i]);
        const RkTracedOp *op = wait ? wait->op : NULL;
        if (!op || !is_receive(op) || op->partner || op->is_done ||
            rk_message_matcher_could_match(op)) {
            continue;
        }
        const RkTracedRank *peer = op->peer == RK_TRACE_ANY ? NULL : job->ranks[op->peer];
        if (peer && peer->finalize) {
            report_never_sent(&replay, wait, (RkRankCall){peer->rank, peer->finalize});
        } else if (is_hopeless && (!peer || op->has_wildcard)) {
            report_never_sent(&replay, wait, (RkRankCall){0});
        }
    }
}
