#include "front_end/matching/collective_matcher.h"

#include "common/base/scoped.h"
#include "front_end/matching/round_judge.h"
#include "front_end/matching/signatures.h"

enum {
    MAX_EARLY_ACCESSES = 1 << 17,
};

typedef struct {
    RkTraceAccess record;
    RkRankCall origin;
} Access;

typedef struct {
    RkTraceWindow record;
    const RkCallSite *site; // NULL until it is known.
} Window;

typedef struct {
    uint64_t id;
    GArray *members;
    int n_gone; // So many of the first members have freed it, or are excused.
    bool *has_left;
    GPtrArray *rounds; // From @first_open on, those that are not judged yet.
    guint first_open;
    uint64_t n_removed;
    bool is_broken; // Its members are out of step, so nothing more can be told.
    Window *windows;
    GArray *early_accesses; // Those whose target's window is not known yet.
} Context;

typedef struct {
    uint64_t id;
    int position;
    uint64_t n_rounds;
} Membership;

static void free_context(gpointer data)
{
    Context *context = data;
    for (guint i = context->first_open; i < context->rounds->len; i++) {
        rk_round_unref(context->rounds->pdata[i]);
    }
    g_ptr_array_unref(context->rounds);
    g_array_unref(context->members);
    g_array_unref(context->early_accesses);
    g_free(context->has_left);
    g_free(context->windows);
    g_free(context);
}

GHashTable *rk_contexts_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, free_context, NULL);
}

GHashTable *rk_memberships_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

static int member_at(const Context *context, int position)
{
    return g_array_index(context->members, int, position);
}

static GArray *expand_members(const RkTraceContext *record, size_t bytes, int job_size)
{
    g_autoptr(GArray) members = g_array_new(false, false, sizeof(int));
    if ((size_t)record->n_runs > (bytes - sizeof *record) / sizeof *record->members) {
        return NULL;
    }
    for (const RkTraceRanks *run = record->members; run < record->members + record->n_runs; run++) {
        for (int64_t i = 0; i < run->count; i++) {
            int64_t rank = run->first + i * run->stride;
            if (rank < 0 || rank >= job_size || (int)members->len == job_size) {
                return NULL;
            }
            g_array_append_vals(members, &(int){(int)rank}, 1);
        }
    }
    return g_steal_pointer(&members);
}

void rk_contexts_join(RkTracedRank *rank, const RkTraceContext *record, size_t bytes)
{
    RkTracedJob *job = rank->job;
    Context *context = g_hash_table_lookup(job->contexts, &record->id);
    GArray *members = context ? NULL : expand_members(record, bytes, job->size);
    if (members) {
        Context made = {record->id, members, .has_left = g_new0(bool, members->len),
                        g_ptr_array_new(),
                        .early_accesses = g_array_new(false, false, sizeof(Access))};
        g_hash_table_add(job->contexts, context = g_memdup2(&made, sizeof made));
    }
    if (context && (guint)record->position < context->members->len &&
        member_at(context, record->position) == rank->rank) {
        Membership membership = {record->id, record->position};
        g_hash_table_add(rank->memberships, g_memdup2(&membership, sizeof membership));
    }
}

static Context *find_context(const RkTracedRank *rank, uint64_t id, Membership **membership)
{
    *membership = g_hash_table_lookup(rank->memberships, &id);
    return *membership ? g_hash_table_lookup(rank->job->contexts, &id) : NULL;
}

static void close_first_round(RkTracedJob *job, Context *context)
{
    RkRound *round = context->rounds->pdata[context->first_open++];
    context->is_broken = context->is_broken || !rk_round_judge(job, round);
    round->is_void = context->is_broken;
    rk_round_unref(round);
    job->n_unmatched -= context->members->len;
    if (2 * context->first_open >= context->rounds->len) {
        g_ptr_array_remove_range(context->rounds, 0, context->first_open);
        context->n_removed += context->first_open;
        context->first_open = 0;
    }
}

static RkRound *peek_round(const Context *context)
{
    return context->first_open < context->rounds->len ? context->rounds->pdata[context->first_open]
                                                      : NULL;
}

static void close_full_rounds(RkTracedJob *job, Context *context)
{
    int size = (int)context->members->len;
    for (RkRound *round; (round = peek_round(context));) {
        while (round->n_seen < size &&
               (round->entries[round->n_seen].call ||
                rk_traced_job_excuses(job, member_at(context, round->n_seen)))) {
            round->n_seen++;
        }
        if (round->n_seen < size && !context->is_broken) {
            return;
        }
        close_first_round(job, context);
    }
}

// A round that some members have left without is kept, to be judged after the job.
void rk_contexts_leave(RkTracedRank *rank, uint64_t id)
{
    Membership *membership;
    Context *context = find_context(rank, id, &membership);
    if (!context) {
        return;
    }
    context->has_left[membership->position] = true;
    g_hash_table_remove(rank->memberships, &id);
    int size = (int)context->members->len;
    while (context->n_gone < size &&
           (context->has_left[context->n_gone] ||
            rk_traced_job_excuses(rank->job, member_at(context, context->n_gone)))) {
        context->n_gone++;
    }
    close_full_rounds(rank->job, context);
    if (context->n_gone == size && !peek_round(context)) {
        g_hash_table_remove(rank->job->contexts, context);
    }
}

static bool fill_entry(struct RkRoundEntry *entry, const RkTraceCollective *record, size_t bytes,
                       guint size)
{
    g_autofree RkTraceCollective *call = g_memdup2(record, bytes);
    int n_data = call->n_sent + call->n_received;
    g_autofree const RkTraceData **data = g_new(const RkTraceData *, n_data);
    size_t at = sizeof *call;
    for (int i = 0; i < n_data; i++) {
        data[i] = (const RkTraceData *)((char *)call + at);
        size_t length = rk_signature_measure(data[i], bytes - at);
        if (!length) {
            return false;
        }
        at += length;
    }
    if ((call->n_sent > 1 && call->n_sent != size) ||
        (call->n_received > 1 && call->n_received != size)) {
        return false;
    }
    entry->call = g_steal_pointer(&call);
    entry->data = g_steal_pointer(&data);
    return true;
}

// A damaged trace may join a context anew, and so come to a round twice.
static bool is_expected(const Context *context, uint64_t index, int position)
{
    if (context->is_broken || index < context->first_open || index > context->rounds->len) {
        return false;
    }
    const RkRound *round = index < context->rounds->len ? context->rounds->pdata[index] : NULL;
    return !round || !round->entries[position].call;
}

void rk_collective_matcher_post(RkTracedOp *op, const RkTraceCollective *record, size_t bytes)
{
    RkTracedJob *job = op->owner->job;
    Membership *membership;
    Context *context = find_context(op->owner, record->context, &membership);
    struct RkRoundEntry entry = {.site = op->site};
    uint64_t index = context ? membership->n_rounds++ - context->n_removed : 0;
    if (!context || !is_expected(context, index, membership->position) ||
        !fill_entry(&entry, record, bytes, context->members->len)) {
        op->is_settled = true;
        return;
    }
    if (index == context->rounds->len) {
        RkRound *round = g_rc_box_alloc0(sizeof *round + context->members->len * sizeof entry);
        round->members = g_array_ref(context->members);
        g_ptr_array_add(context->rounds, round);
        job->n_unmatched += context->members->len;
    }
    op->round = g_rc_box_acquire(context->rounds->pdata[index]);
    op->round->entries[membership->position] = entry;
    close_full_rounds(job, context);
}

// Returns whether a member has reached MPI_Finalize without coming to the round.
static bool blame_callers(RkTracedJob *job, const RkRound *round)
{
    RkRankCall absent = {0};
    for (guint i = 0; !absent.site && i < round->members->len; i++) {
        const RkTracedRank *rank = job->ranks[g_array_index(round->members, int, i)];
        if (!round->entries[i].call && rank && !rank->gap) {
            absent = (RkRankCall){rank->rank, rank->finalize};
        }
    }
    for (guint i = 0; absent.site && i < round->members->len; i++) {
        RkRankCall caller = {g_array_index(round->members, int, i), round->entries[i].site};
        if (caller.site) {
            rk_traced_job_blame(job,
                                &(RkMpiMistake){RK_PROBLEM_SKIPPED_COLLECTIVE, caller, {absent}});
        }
    }
    return absent.site != NULL;
}

void rk_collective_matcher_finish(RkTracedJob *job)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, job->contexts);
    for (Context *context; g_hash_table_iter_next(&iterator, (gpointer *)&context, NULL);) {
        for (RkRound *round; (round = peek_round(context));) {
            context->is_broken = context->is_broken || blame_callers(job, round);
            close_first_round(job, context);
        }
    }
}

// Returns false if the target's window is not known yet.
static bool judge_access(RkTracedJob *job, const Context *context, const Access *access)
{
    const RkTraceAccess *record = &access->record;
    const Window *window = context->windows ? &context->windows[record->target] : NULL;
    if (!window || !window->site) {
        return false;
    }
    // A wild displacement, or a datatype's wild bounds, must not overflow.
    const int64_t most = INT64_MAX / 4, unit = MAX(window->record.unit, 0);
    int64_t limit = most / MAX(unit, 1), start = CLAMP(record->displacement, -limit, limit) * unit;
    int64_t low = start + CLAMP(record->low, -most, most),
            high = start + CLAMP(record->high, -most, most);
    if (low < 0 || high > window->record.bytes) {
        rk_traced_job_blame(job,
                            &(RkMpiMistake){RK_PROBLEM_OUTSIDE_WINDOW,
                                            access->origin,
                                            {{member_at(context, record->target), window->site}},
                                            {low, high, window->record.bytes}});
    }
    return true;
}

void rk_contexts_add_window(RkTracedRank *rank, const RkTraceWindow *record, const RkCallSite *site)
{
    Membership *membership;
    Context *context = find_context(rank, record->context, &membership);
    if (!context) {
        return;
    }
    context->windows = context->windows ? context->windows : g_new0(Window, context->members->len);
    context->windows[membership->position] = (Window){*record, site};
    guint n_kept = 0;
    RK_FOREACH_VALUE (const Access, access, context->early_accesses) {
        if (!judge_access(rank->job, context, access)) {
            g_array_index(context->early_accesses, Access, n_kept++) = *access;
        }
    }
    g_array_set_size(context->early_accesses, n_kept);
}

void rk_contexts_add_access(RkTracedRank *rank, const RkTraceAccess *record, const RkCallSite *site)
{
    Membership *membership;
    Context *context = find_context(rank, record->context, &membership);
    Access access = {*record, {rank->rank, site}};
    if (context && (guint)record->target < context->members->len &&
        !judge_access(rank->job, context, &access) &&
        context->early_accesses->len < MAX_EARLY_ACCESSES) {
        g_array_append_val(context->early_accesses, access);
    }
}
