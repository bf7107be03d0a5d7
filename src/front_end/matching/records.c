#include "front_end/matching/records.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/matching/collective_matcher.h"
#include "front_end/matching/message_matcher.h"
#include "front_end/matching/replay.h"
#include "front_end/matching/signatures.h"

#include <string.h>

typedef struct {
    RkTracedLaunch *launch;
    RkTracedRank *rank;
    unsigned flags;
    const void *body;
    size_t bytes;
} Record;

static const RkCallSite *find_site(const Record *record, uint32_t number)
{
    return g_hash_table_lookup(record->rank->sites, GUINT_TO_POINTER(number));
}

static const char *intern_field(const char *text, size_t room)
{
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, room));
    return *valid ? rk_text_intern(valid) : NULL;
}

// A path need not be UTF-8, and must stay as it is.
static const char *intern_text_at(const Record *record, size_t offset)
{
    const char *text = (const char *)record->body + MIN(offset, record->bytes);
    return *text ? rk_text_intern(text) : NULL;
}

static void take_site(const Record *record)
{
    const RkTraceSite *traced = record->body;
    if (sizeof *traced + traced->n_frames * sizeof *traced->frames > record->bytes ||
        !intern_text_at(record, traced->call)) {
        return;
    }
    // Ranks number the same site differently.
    g_autoptr(GBytes) key = g_bytes_new(&traced->call, record->bytes - sizeof traced->site);
    RkCallSite *site = g_hash_table_lookup(record->launch->sites, key);
    if (!site) {
        site = g_new(RkCallSite, 1);
        *site = (RkCallSite){intern_text_at(record, traced->call), rk_frames_new()};
        for (const RkTraceFrame *at = traced->frames; at < traced->frames + traced->n_frames;
             at++) {
            const char *path = intern_text_at(record, at->path);
            RkFrame frame = {intern_text_at(record, at->function), at->offset ? NULL : path,
                             at->offset ? path : NULL, .address = at->offset, .line = at->line};
            g_array_append_val(site->frames, frame);
        }
        g_hash_table_insert(record->launch->sites, g_steal_pointer(&key), site);
    }
    g_hash_table_insert(record->rank->sites, GUINT_TO_POINTER(traced->site), site);
}

// Jobs that follow each other may have one key. Their traces are read in the order of their starts.
static void take_world(const Record *record)
{
    const RkTraceWorld *world = record->body;
    RkTracedRank *rank = record->rank;
    if (rank->job || world->rank < 0 || world->rank >= world->size ||
        (unsigned)world->size > RK_MAX_RANKS) {
        return;
    }
    const char *key = intern_field(world->job, sizeof world->job);
    RK_FOREACH (RkTracedJob, job, record->launch->jobs) {
        if (!rank->job && job->key == key && job->size == world->size && !job->ranks[world->rank]) {
            rank->job = job;
        }
    }
    if (!rank->job) {
        RkTracedJob job = {key,
                           world->size,
                           g_new0(RkTracedRank *, world->size),
                           record->launch->checked,
                           rk_channels_new(),
                           rk_contexts_new()};
        g_ptr_array_add(record->launch->jobs, rank->job = g_memdup2(&job, sizeof job));
    }
    rank->rank = world->rank;
    rank->pid = world->pid;
    rank->job->ranks[rank->rank] = rank;
}

static void take_context(const Record *record)
{
    rk_contexts_join(record->rank, record->body, record->bytes);
}

static void take_context_end(const Record *record)
{
    rk_contexts_leave(record->rank, ((const RkTraceContext *)record->body)->id);
}

static RkTracedOp *begin_operation(const Record *record, uint64_t number, uint32_t site)
{
    RkTracedRank *rank = record->rank;
    if (number <= rank->last_operation || !find_site(record, site)) {
        return NULL;
    }
    RkTracedOp *op = g_rc_box_new(RkTracedOp);
    *op = (RkTracedOp){rank, number, .site = find_site(record, site), .flags = record->flags};
    g_hash_table_insert(rank->operations, &op->number, op);
    rank->last_operation = number;
    rank->finalize = NULL;
    return op;
}

static void take_message(const Record *record)
{
    const RkTraceMessage *message = record->body;
    RkTracedRank *rank = record->rank;
    bool receives = record->flags & RK_TRACE_RECEIVES;
    size_t data_bytes = rk_signature_measure(message + 1, record->bytes - sizeof *message);
    if (rank->is_unordered || !data_bytes || message->peer >= rank->job->size ||
        MIN(message->peer, message->tag) < (receives ? RK_TRACE_ANY : 0)) {
        return;
    }
    RkTracedOp *op = g_hash_table_lookup(rank->operations, &message->operation);
    if (op && op->flags & RK_TRACE_PROBED && find_site(record, message->site)) {
        g_free(op->data);
        op->data = g_memdup2(message + 1, data_bytes);
        op->site = find_site(record, message->site);
    }
    if (!(op = begin_operation(record, message->operation, message->site))) {
        return;
    }
    op->context = message->context;
    op->peer = message->peer;
    op->tag = message->tag;
    op->data = g_memdup2(message + 1, data_bytes);
    op->has_wildcard = op->peer == RK_TRACE_ANY || op->tag == RK_TRACE_ANY;
    op->is_certain = op->flags & RK_TRACE_BLOCKS;
    rank->n_open_wildcards += op->has_wildcard;
    rk_message_matcher_post(op);
    if (op->flags & RK_TRACE_BLOCKS) {
        rk_replay_add_wait(op, op->site, false);
    }
}

static void take_probe(const Record *record)
{
    const RkTraceMessage *message = record->body;
    RkTracedOp *op = message->peer >= RK_TRACE_ANY && message->peer < record->rank->job->size
                         ? begin_operation(record, message->operation, message->site)
                         : NULL;
    if (op) {
        op->is_probe = true;
        op->context = message->context;
        op->peer = message->peer;
        op->tag = message->tag;
        rk_replay_add_wait(op, op->site, false);
    }
}

static void take_collective(const Record *record)
{
    const RkTraceCollective *collective = record->body;
    RkTracedOp *op = begin_operation(record, collective->operation, collective->site);
    if (op) {
        rk_collective_matcher_post(op, collective, record->bytes);
    }
    if (op && op->flags & RK_TRACE_BLOCKS) {
        rk_replay_add_wait(op, op->site, false);
    }
}

static void take_wait(const Record *record)
{
    const RkTraceStep *step = record->body;
    RkTracedOp *op = g_hash_table_lookup(record->rank->operations, &step->operation);
    if (op && find_site(record, step->site)) {
        rk_replay_add_wait(op, find_site(record, step->site), false);
    }
}

static void take_done(const Record *record)
{
    const RkTraceStep *step = record->body;
    RkTracedOp *op = g_hash_table_lookup(record->rank->operations, &step->operation);
    record->rank->waits_for_more = false;
    record->rank->waits_for_any = NULL;
    if (!op) {
        return;
    }
    op->is_settled |= op->is_probe;
    if (op->flags & RK_TRACE_RECEIVES) {
        rk_message_matcher_resolve(op, step, record->flags & RK_TRACE_CANCELLED);
    }
    if (record->flags & RK_TRACE_TIMED) {
        rk_replay_add_wait(op, op->site, true);
    }
    op->is_done = true;
    record->rank->n_open_wildcards -= op->has_wildcard;
    g_hash_table_remove(record->rank->operations, &step->operation);
}

static void take_window(const Record *record)
{
    const RkTraceWindow *window = record->body;
    rk_contexts_add_window(record->rank, window, find_site(record, window->site));
}

static void take_access(const Record *record)
{
    const RkTraceAccess *access = record->body;
    rk_contexts_add_access(record->rank, access, find_site(record, access->site));
}

static RkRankCall party_at(const Record *record, uint32_t site)
{
    return (RkRankCall){record->rank->rank, find_site(record, site)};
}

static void take_transfer(const Record *record)
{
    const RkTraceStep *step = record->body;
    size_t room = record->bytes - sizeof *step, first = rk_signature_measure(step + 1, room);
    const void *second = (const char *)(step + 1) + first;
    RkMpiMistake mistake = {.own = party_at(record, step->site)};
    if (first && rk_signature_measure(second, room - first) &&
        rk_signatures_differ((const void *)(step + 1), second, false, &mistake)) {
        rk_mistakes_add(&record->rank->mistakes, &mistake);
    }
}

static void take_variable_use(const Record *record)
{
    const RkTraceVariableUse *use = record->body;
    RkMpiMistake mistake = {.own = party_at(record, use->site)};
    if (rk_variable_judge_objects(record->launch->variables, use, &mistake)) {
        mistake.argument = intern_field(use->argument, sizeof use->argument);
        rk_mistakes_add(&record->rank->mistakes, &mistake);
    }
}

static void take_heap_use(const Record *record)
{
    const RkTraceHeapUse *use = record->body;
    RkMpiMistake mistake = {.own = party_at(record, use->site)};
    if (mistake.own.site &&
        rk_variable_judge_objects_to_block(record->launch->variables, use, &mistake)) {
        mistake.argument = intern_field(use->argument, sizeof use->argument);
        rk_mistakes_add(&record->rank->mistakes, &mistake);
    }
}

static void take_mistake(const Record *record)
{
    const RkTraceMistake *traced = record->body;
    RkMpiMistake mistake = {traced->problem,
                            party_at(record, traced->site),
                            {party_at(record, traced->other_site)},
                            .argument = intern_field(traced->argument, sizeof traced->argument)};
    memcpy(mistake.numbers, traced->numbers, sizeof mistake.numbers);
    if (traced->problem >= RK_N_RANK_PROBLEMS) {
        return;
    }
    if (record->flags & RK_TRACE_PROVISIONAL) {
        g_array_append_val(record->rank->provisional, mistake);
    } else {
        rk_mistakes_add(&record->rank->mistakes, &mistake);
    }
}

static void take_finalize(const Record *record)
{
    record->rank->finalize = find_site(record, ((const RkTraceStep *)record->body)->site);
}

static void take_exit(const Record *record)
{
    record->rank->exited = find_site(record, ((const RkTraceStep *)record->body)->site);
}

static void take_not_alone(const Record *record)
{
    record->rank->is_not_alone = true;
}

static void take_waits_for_more(const Record *record)
{
    record->rank->waits_for_more = true;
}

static void take_waits_for_any(const Record *record)
{
    record->rank->waits_for_any = find_site(record, ((const RkTraceStep *)record->body)->site);
    record->rank->waits_for_receive = record->flags & RK_TRACE_RECEIVES;
}

static void take_closed(const Record *record)
{
    record->rank->is_closed = true;
}

static void take_unordered(const Record *record)
{
    record->rank->is_unordered = true;
    rk_replay_drop_waits(record->rank);
}

void rk_records_note_gap(RkTracedRank *rank, RkTraceGap gap)
{
    rank->gap = rank->gap ? rank->gap : gap;
    rk_replay_drop_waits(rank);
}

static void take_gap(const Record *record)
{
    rk_records_note_gap(record->rank, RK_TRACED_TO_FAILED_CALL);
}

static void take_session(const Record *record)
{
    rk_records_note_gap(record->rank, RK_TRACED_TO_SESSION);
}

static const struct {
    void (*take)(const Record *record);
    size_t bytes;
    bool is_matched; // It is of use only while the rank is matched with others.
} takers[] = {
    [RK_TRACE_SITE] = {take_site, sizeof(RkTraceSite)},
    [RK_TRACE_WORLD] = {take_world, sizeof(RkTraceWorld)},
    [RK_TRACE_CONTEXT] = {take_context, sizeof(RkTraceContext), true},
    [RK_TRACE_CONTEXT_END] = {take_context_end, sizeof(RkTraceContext), true},
    [RK_TRACE_MESSAGE] = {take_message, sizeof(RkTraceMessage), true},
    [RK_TRACE_COLLECTIVE] = {take_collective, sizeof(RkTraceCollective), true},
    [RK_TRACE_PROBE] = {take_probe, sizeof(RkTraceMessage), true},
    [RK_TRACE_WAIT] = {take_wait, sizeof(RkTraceStep), true},
    [RK_TRACE_DONE] = {take_done, sizeof(RkTraceStep), true},
    [RK_TRACE_WINDOW] = {take_window, sizeof(RkTraceWindow), true},
    [RK_TRACE_ACCESS] = {take_access, sizeof(RkTraceAccess), true},
    [RK_TRACE_TRANSFER] = {take_transfer, sizeof(RkTraceStep)},
    [RK_TRACE_HEAP_USE] = {take_heap_use, sizeof(RkTraceHeapUse)},
    [RK_TRACE_VARIABLE_USE] = {take_variable_use, offsetof(RkTraceVariableUse, module)},
    [RK_TRACE_MISTAKE] = {take_mistake, sizeof(RkTraceMistake)},
    [RK_TRACE_FINALIZING] = {take_finalize, sizeof(RkTraceStep)},
    [RK_TRACE_FINALIZED] = {take_finalize, sizeof(RkTraceStep)},
    [RK_TRACE_EXITED] = {take_exit, sizeof(RkTraceStep)},
    [RK_TRACE_UNORDERED] = {take_unordered},
    [RK_TRACE_GAP] = {take_gap},
    [RK_TRACE_SESSION] = {take_session},
    [RK_TRACE_NOT_ALONE] = {take_not_alone},
    [RK_TRACE_WAITS_FOR_MORE] = {take_waits_for_more},
    [RK_TRACE_WAITS_FOR_ANY] = {take_waits_for_any, sizeof(RkTraceStep)},
    [RK_TRACE_CLOSED] = {take_closed},
};

void rk_records_apply(RkTracedLaunch *launch, RkTracedRank *rank, RkTraceHeader header,
                      const void *body, size_t bytes)
{
    // The call that is about to fail may still describe itself.
    if (rank->provisional->len && header.type != RK_TRACE_SITE && header.type != RK_TRACE_MISTAKE &&
        header.type != RK_TRACE_COLLECTIVE && header.type != RK_TRACE_VARIABLE_USE &&
        header.type != RK_TRACE_CLOSED) {
        g_array_set_size(rank->provisional, 0);
    }
    if (rank->job) {
        rank->job->n_records++;
    }
    if (header.type < G_N_ELEMENTS(takers) && takers[header.type].take &&
        bytes >= takers[header.type].bytes &&
        (!takers[header.type].is_matched || (rank->job && !rank->gap))) {
        takers[header.type].take(&(Record){launch, rank, header.flags, body, bytes});
    }
}
