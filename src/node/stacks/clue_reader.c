#include "node/stacks/clue_reader.h"

#include "common/base/text.h"
#include "node/runtimes/bad_argument.h"
#include "node/runtimes/failure_signs.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/last_words.h"
#include "node/runtimes/mpi_buffers.h"
#include "node/runtimes/mpich_message.h"
#include "node/runtimes/printed_errors.h"

#include <string.h>

enum {
    // No MPI runs out with fewer, and `ulimit -n` is mostly 1,024.
    MANY_HANDLES = 300,
    // So many can use up memory, and so fail any call.
    VERY_MANY_HANDLES = 100000,
    MAX_SITES_NAMED = 64,
    MAX_SOURCES = 3,
    SLOTS_PER_READ = 1024,
};

static const char *const handle_types[RK_N_HANDLE_KINDS] = {
    [RK_HANDLE_COMMUNICATOR] = "MPI_Comm", [RK_HANDLE_DATATYPE] = "MPI_Datatype",
    [RK_HANDLE_GROUP] = "MPI_Group",       [RK_HANDLE_WINDOW] = "MPI_Win",
    [RK_HANDLE_FILE] = "MPI_File",         [RK_HANDLE_REQUEST] = "MPI_Request",
};

void rk_clue_reader_init(RkClueReader *reader, RkStackReader *stack_reader, RkModuleCache *modules,
                         const RkSnapshot *snapshot, const RkSubject *subject, RkReport *report)
{
    rk_process_view_init(&reader->view, modules, snapshot);
    // A forked child has a copy of its parent's log.
    if (subject->child) {
        memset(&reader->view.log, 0, sizeof reader->view.log);
    }
    reader->stack_reader = stack_reader;
    reader->subject = subject;
    reader->rank = subject->rank;
    reader->clues = report->clues;
}

RkFrame *rk_clue_reader_place(const RkClueReader *reader, uint16_t site)
{
    if (!site || !reader->subject->ledger || !reader->subject->find_site) {
        return NULL;
    }
    RkFrame place = reader->subject->find_site(reader->stack_reader, reader->view.snapshot->pid,
                                               reader->subject->ledger, site);
    return rk_place_copy(&place);
}

static int compare_sources(gconstpointer a, gconstpointer b)
{
    int64_t x = (*(RkHandleSource *const *)a)->count, y = (*(RkHandleSource *const *)b)->count;
    return (x < y) - (x > y);
}

static int compare_site_counts(gconstpointer a, gconstpointer b, gpointer counts)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(counts, b)) -
           GPOINTER_TO_INT(g_hash_table_lookup(counts, a));
}

// Several call paths may end at one line.
static void add_source(GPtrArray **sources, const RkFrame *place, int64_t count)
{
    RK_FOREACH (RkHandleSource, source, *sources) {
        if (rk_frame_same_place(&source->place, place)) {
            source->count += count;
            return;
        }
    }
    RkHandleSource *source = rk_schema_list_add(&rk_handle_source_schema, sources);
    *source = (RkHandleSource){count, *place};
}

void rk_clue_reader_add_handles(const RkClueReader *reader, RkHandleKind kind, int64_t alive,
                                GHashTable *site_counts)
{
    g_auto(RkClue) found = {.kind = RK_CAUSE_HANDLES_EXHAUSTED,
                            .facts = {reader->rank, .handles = rk_text_intern(handle_types[kind]),
                                      .alive = alive, .sources = g_ptr_array_new()}};
    g_autoptr(GList) sites =
        g_list_sort_with_data(g_hash_table_get_keys(site_counts), compare_site_counts, site_counts);
    size_t n_named = 0;
    for (GList *site = sites; site && n_named < MAX_SITES_NAMED; site = site->next, n_named++) {
        g_autofree RkFrame *place = rk_clue_reader_place(reader, GPOINTER_TO_UINT(site->data));
        if (place) {
            add_source(&found.facts.sources, place,
                       GPOINTER_TO_INT(g_hash_table_lookup(site_counts, site->data)));
        }
    }
    GPtrArray *sources = found.facts.sources;
    g_ptr_array_sort(sources, compare_sources);
    while (sources->len > MAX_SOURCES) {
        g_free(g_ptr_array_steal_index(sources, sources->len - 1));
    }
    rk_clue_add(reader->clues, &found);
}

static void add_logged_handles(const RkClueReader *reader, RkHandleKind kind)
{
    const RkCallLog *log = &reader->view.log;
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    g_autofree RkLoggedHandle *slots = g_new(RkLoggedHandle, SLOTS_PER_READ);
    for (size_t first = 0; first < log->n_handle_slots; first += SLOTS_PER_READ) {
        size_t got = rk_memory_read_constant(
            reader->view.snapshot->memory, log->handles + first * sizeof *slots, slots,
            MIN(log->n_handle_slots - first, SLOTS_PER_READ) * sizeof *slots);
        for (size_t i = 0; i < got / sizeof *slots; i++) {
            gpointer site = GUINT_TO_POINTER(slots[i].site);
            if (slots[i].kind == kind && !slots[i].is_freed) {
                int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, site));
                g_hash_table_insert(counts, site, GINT_TO_POINTER(count + 1));
            }
        }
    }
    rk_clue_reader_add_handles(reader, kind, log->alive[kind], counts);
}

// Windows and files each use up a communicator too.
static bool uses_communicator(RkHandleKind kind)
{
    return kind == RK_HANDLE_COMMUNICATOR || kind == RK_HANDLE_WINDOW || kind == RK_HANDLE_FILE;
}

// Adds the kind of handle that @call, which has failed, may have run out of.
static void suspect_handles(const RkClueReader *reader, const RkKeptCall *call)
{
    const int64_t *alive = reader->view.log.alive;
    RkHandleKind made = RK_HANDLE_NONE, most = RK_HANDLE_NONE;
    for (size_t i = 0; i < call->n_arguments; i++) {
        if (call->arguments[i].effect == '+') {
            made = rk_handle_kind_from_letter(g_ascii_tolower(call->arguments[i].kind));
        }
    }
    for (RkHandleKind kind = RK_HANDLE_COMMUNICATOR; kind < RK_HANDLE_REQUEST; kind++) {
        bool is_scarce = uses_communicator(kind) && uses_communicator(made);
        if (alive[kind] >= (is_scarce ? MANY_HANDLES : VERY_MANY_HANDLES) &&
            (!most || alive[kind] > alive[most])) {
            most = kind;
        }
    }
    if (most) {
        add_logged_handles(reader, most);
    }
}

// Fills in what is at fault in @call, and the kind of @found. That stays unknown if the call has no
// error class, and nothing is seen to be wrong.
static void explain_call(const RkClueReader *reader, const RkKeptCall *call, RkClue *found)
{
    RkFailureFacts *facts = &found->facts;
    uint16_t site = 0;
    if (rk_bad_argument_find(&reader->view, call, facts, &site)) {
        found->kind = RK_CAUSE_BAD_ARGUMENT;
        facts->related_place = rk_clue_reader_place(reader, site);
    } else if (facts->error_class) {
        bool is_truncation = g_str_equal(facts->error_class, "MPI_ERR_TRUNCATE");
        found->kind = is_truncation ? RK_CAUSE_TRUNCATED_MESSAGE : RK_CAUSE_MPI_ERROR;
        if (is_truncation) {
            rk_mpi_buffers_describe_receive(&reader->view, call, found);
        }
    }
    if (!facts->flaw && (!facts->returned || found->is_latest)) {
        suspect_handles(reader, call);
    }
}

void rk_clue_reader_add_returned(const RkClueReader *reader)
{
    const RkCallLog *log = &reader->view.log;
    for (size_t i = 0; i < log->n_failures; i++) {
        const RkLoggedFailure *failure = &log->failures[i];
        RkKeptCall call = rk_kept_call_from_log(&reader->view, failure);
        const char *error_class = rk_mpi_name_error_class(log->interface, failure->error_class);
        g_auto(RkClue) found = {.kind = RK_CAUSE_MPI_ERROR, i == log->latest_failure};
        found.facts = (RkFailureFacts){reader->rank,
                                       rk_mpi_message_shorten(failure->message),
                                       call.call,
                                       error_class,
                                       .returned = true,
                                       failure->times,
                                       rk_clue_reader_place(reader, failure->site)};
        if (call.call) {
            explain_call(reader, &call, &found);
            rk_clue_add(reader->clues, &found);
        }
    }
}

// Returns whether the call was made before MPI_Init or after MPI_Finalize, or is a second MPI_Init.
static bool add_untimely_call(const RkClueReader *reader, const char *call)
{
    const RkCallLog *log = &reader->view.log;
    bool is_early = log->lifetime == RK_LIFETIME_BEFORE_INIT &&
                    !rk_text_matches(call, "MPI MPI_Init* MPI_Session_* MPI_Abort");
    bool is_late = log->lifetime == RK_LIFETIME_FINALIZED && !g_str_equal(call, "MPI_Abort");
    bool is_repeated = log->lifetime == RK_LIFETIME_INITIALIZED &&
                       rk_text_matches(call, "MPI_Init MPI_Init_thread");
    if (!log->magic || log->has_session || (!is_early && !is_late && !is_repeated)) {
        return false;
    }
    g_auto(RkClue) found = {
        .kind = is_early  ? RK_CAUSE_BEFORE_INIT
                : is_late ? RK_CAUSE_AFTER_FINALIZE
                          : RK_CAUSE_SECOND_INIT,
        .facts = {reader->rank, .call = call,
                  .related_place = rk_clue_reader_place(reader, log->finalize_site)}};
    rk_clue_add(reader->clues, &found);
    return true;
}

// Open MPI ends a job in the same way for MPI_Abort, and with the code 1 for an error of no class.
static const char *find_open_mpi_class(const RkProcessView *view, const RkKeptCall *call,
                                       bool is_aborting)
{
    int code = view->log.fatal_error;
    bool has_buffer = rk_kept_call_argument(call, "buf buffer sendbuf inbuf origin_addr");
    return is_aborting || (code == 1 && !has_buffer)
               ? NULL
               : rk_mpi_name_error_class(view->log.interface, code);
}

static void add_failed_call(const RkClueReader *reader, const RkKeptCall *call,
                            const GArray *frames, const char *name, bool is_aborting)
{
    const RkProcessView *view = &reader->view;
    g_auto(RkClue) found = {.facts = {reader->rank, .call = name}};
    if (add_untimely_call(reader, name) || g_str_equal(name, "MPI_Abort")) {
        return;
    }
    if (!rk_mpich_message_read(view, frames, &found.facts)) {
        found.facts.error_class = find_open_mpi_class(view, call, is_aborting);
    }
    explain_call(reader, call, &found);
    if (found.kind) {
        rk_clue_add(reader->clues, &found);
    }
}

void rk_clue_reader_add_thread(const RkClueReader *reader, const RkThread *thread,
                               const RkStack *stack)
{
    if (stack->child || stack->frames->len == 0) {
        return;
    }
    const RkProcessView *view = &reader->view;
    RkActivity activity = rk_stack_activity(stack);
    // A rank with a fatal MPI error may still wait for its launcher when another is killed.
    const RkFailureSign *sign = activity.mpi ? rk_stack_find_failure_sign(stack) : NULL;
    bool has_failed = stack->failed || (sign && sign->ends_job);
    if (has_failed) {
        rk_last_words_read(view, thread, stack, reader->rank, reader->clues);
    }
    if (has_failed || rk_stack_is_main(stack)) {
        rk_printed_errors_read(view, reader->rank, has_failed, reader->clues);
    }
    if (!activity.mpi || (!has_failed && !view->log.magic)) {
        return;
    }
    g_autoptr(GArray) frames = rk_process_view_unwind(view, thread);
    RkKeptCall call = rk_kept_call_find(view, frames);
    if (has_failed) {
        add_failed_call(reader, &call, frames, call.call ? call.call : activity.mpi_call.name,
                        sign && sign->id == RK_SIGN_MPI_ABORT);
    }
    rk_mpi_buffers_examine(view, &call, reader->rank, has_failed, reader->clues);
}
