#include "front_end/render/text_pending.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/ledger.h"
#include "node/runtimes/mpi_calls.h"

#include <inttypes.h>

enum {
    MAX_ROWS = 4,
    MAX_SITES = 4, // Of one row.
};

/** Messages that differ in nothing but their ranks and peers. */
typedef struct {
    const RkPending *first;
    RkRankSet *ranks, *peers;
    int64_t count;
    bool of_culprit;
    GArray *sites; // RkPendingSite
} Row;

static void site_clear(gpointer site)
{
    rk_rank_set_free(((RkPendingSite *)site)->ranks);
}

static void add_site(Row *row, const RkPending *entry)
{
    RK_FOREACH_VALUE (const RkPendingSite, site, row->sites) {
        if (site->file == entry->file && site->line == entry->line) {
            rk_rank_set_add(site->ranks, entry->rank);
            return;
        }
    }
    if (row->sites->len < MAX_SITES) {
        RkPendingSite site = {rk_rank_set_new_single(entry->rank), entry->file, entry->line};
        g_array_append_val(row->sites, site);
    }
}

static void row_free(gpointer row)
{
    rk_rank_set_free(((Row *)row)->ranks);
    rk_rank_set_free(((Row *)row)->peers);
    g_array_unref(((Row *)row)->sites);
    g_free(row);
}

static bool is_unmatched(const Row *row)
{
    return row->first->state == RK_PENDING_UNMATCHED;
}

static int compare_rows(gconstpointer a, gconstpointer b)
{
    const Row *x = *(Row *const *)a, *y = *(Row *const *)b;
    int order = is_unmatched(y) - is_unmatched(x);
    order = order ? order : y->of_culprit - x->of_culprit;
    return order ? order : rk_rank_set_compare(x->ranks, y->ranks);
}

static bool fits_row(const Row *row, const RkPending *entry, bool of_culprit)
{
    const RkPending *first = row->first;
    return first->operation == entry->operation && first->call == entry->call &&
           first->state == entry->state && first->communicator == entry->communicator &&
           first->tag == entry->tag && first->bytes == entry->bytes &&
           (first->peer < 0) == (entry->peer < 0) && row->of_culprit == of_culprit;
}

static Row *obtain_row(GPtrArray *rows, GHashTable *index, const RkPending *entry, bool of_culprit,
                       bool each_rank)
{
    // A million ranks mostly share a few rows, which are found without making a key.
    for (guint i = 0; !each_rank && i < MIN(rows->len, MAX_ROWS * 4); i++) {
        if (fits_row(rows->pdata[i], entry, of_culprit)) {
            return rows->pdata[i];
        }
    }
    char *key =
        g_strdup_printf("%u %p %u %p %d %" PRId64 " %d %u %d", entry->operation, entry->call,
                        entry->state, entry->communicator, entry->tag, entry->bytes, of_culprit,
                        each_rank ? entry->rank : 0, each_rank ? entry->peer : entry->peer < 0);
    Row *row = g_hash_table_lookup(index, key);
    if (!row) {
        row = g_new(Row, 1);
        *row = (Row){entry, rk_rank_set_new(), rk_rank_set_new(), .of_culprit = of_culprit,
                     .sites = g_array_new(false, false, sizeof(RkPendingSite))};
        g_array_set_clear_func(row->sites, site_clear);
        g_ptr_array_add(rows, row);
    }
    g_hash_table_insert(index, key, row);
    return row;
}

// With @each_rank, a row has one rank and one peer.
static GPtrArray *make_rows(GArray *pending, const RkRankSet *culprits, bool each_rank)
{
    GPtrArray *rows = g_ptr_array_new_with_free_func(row_free);
    g_autoptr(GHashTable) index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    RK_FOREACH_VALUE (const RkPending, entry, pending) {
        bool of_culprit = rk_rank_set_contains(culprits, entry->rank);
        Row *row = obtain_row(rows, index, entry, of_culprit, each_rank);
        // A saved report may hold any number.
        rk_rank_set_add(row->ranks, MIN(entry->rank, RK_MAX_RANKS - 1));
        if (entry->peer >= 0) {
            rk_rank_set_add(row->peers, MIN((uint32_t)entry->peer, RK_MAX_RANKS - 1));
        }
        if (entry->file) {
            add_site(row, entry);
        }
        row->count += CLAMP(entry->count, 0, INT64_MAX - row->count);
    }
    g_ptr_array_sort(rows, compare_rows);
    return rows;
}

static char *describe_row(const Row *row)
{
    const RkPending *entry = row->first;
    g_autofree char *who = rk_rank_set_describe(row->ranks);
    g_autofree char *peers =
        entry->peer < 0 ? g_strdup("any rank") : rk_rank_set_describe(row->peers);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s: %s %s %s (", who, entry->call ? entry->call : "sent",
                    entry->operation == RK_OPERATION_SEND ? "to" : "from", peers);
    g_string_append_printf(text, entry->tag == RK_ANY ? "any tag, " : "tag %d, ", entry->tag);
    if (entry->bytes > 0) {
        g_autofree char *size = rk_text_bytes(entry->bytes);
        g_string_append_printf(text, "%s, ", size);
    }
    g_string_append_printf(text, "%s)", entry->communicator);
    if (row->count > 1) {
        g_string_append_printf(text, ", %" PRId64 " in all", row->count);
    }
    if (entry->state != RK_PENDING_UNKNOWN) {
        g_string_append_printf(text, ", %s",
                               entry->call ? rk_pending_state_name(entry->state) : "not received");
    }
    return g_string_free(text, false);
}

static void line_free(gpointer data)
{
    RkPendingLine *line = data;
    g_free(line->text);
    rk_rank_set_free(line->ranks);
    g_array_unref(line->sites);
    g_free(line);
}

GPtrArray *rk_pending_lines_new(const RkReport *report, const RkRankSet *culprits, size_t max_lines,
                                size_t *n_omitted)
{
    g_autoptr(GPtrArray) rows =
        make_rows(report->pending, culprits, report->pending->len <= max_lines);
    // The count of the omitted ones takes a line too.
    size_t count = rows->len <= max_lines ? rows->len : max_lines - 1;
    GPtrArray *lines = g_ptr_array_new_with_free_func(line_free);
    for (size_t i = 0; i < count; i++) {
        const Row *row = rows->pdata[i];
        RkPendingLine line = {describe_row(row), rk_rank_set_copy(row->ranks),
                              g_array_ref(row->sites)};
        g_ptr_array_add(lines, g_memdup2(&line, sizeof line));
    }
    *n_omitted = rows->len - count;
    return lines;
}

void rk_screen_put_pending(RkScreen *screen, const RkReport *report, const RkRankSet *culprits)
{
    if (report->pending->len == 0) {
        return;
    }
    size_t n_omitted;
    g_autoptr(GPtrArray) lines = rk_pending_lines_new(
        report, culprits, screen->options->all_frames ? SIZE_MAX : MAX_ROWS, &n_omitted);
    rk_screen_put(screen, RK_STRONG, "Pending messages");
    rk_screen_end_line(screen);
    RK_FOREACH (const RkPendingLine, line, lines) {
        rk_screen_pad(screen, 2);
        rk_screen_put_wrapped(screen, RK_PLAIN, line->text, 4);
        rk_screen_end_line(screen);
    }
    rk_screen_put_remainder(screen, n_omitted);
    rk_screen_end_paragraph(screen);
}

char *rk_render_queues(const RkReport *report, const RkRankSet *ranks, bool is_recorded,
                       const RkRenderOptions *options)
{
    RkScreen screen = {.out = g_string_new(NULL), .options = options};
    g_autoptr(RkReport) some = rk_report_new();
    RK_FOREACH_VALUE (const RkPending, pending, report->pending) {
        g_array_append_vals(some->pending, pending, rk_rank_set_contains(ranks, pending->rank));
    }
    RK_FOREACH_VALUE (const RkEnvelope, envelope, report->envelopes) {
        RkPending pending = {envelope->rank,
                             envelope->operation,
                             envelope->call,
                             envelope->communicator ? envelope->communicator : "some communicator",
                             RK_PENDING_UNKNOWN,
                             envelope->peer,
                             envelope->tag};
        g_array_append_vals(some->pending, &pending,
                            !is_recorded && rk_rank_set_contains(ranks, pending.rank) &&
                                pending.peer != RK_UNREAD && pending.tag != RK_UNREAD);
    }
    rk_screen_put_pending(&screen, some, ranks);
    RK_FOREACH_VALUE (const RkWaitEdge, edge, report->waits) {
        RkMpiCall call;
        g_autoptr(RkRankSet) waiting = rk_rank_set_copy(edge->ranks);
        rk_rank_set_keep(waiting, ranks);
        g_autofree char *who = rk_rank_set_describe(waiting),
                        *whom = rk_rank_set_describe(edge->awaited);
        if (!rk_rank_set_is_empty(waiting) && rk_mpi_call_from_function(edge->call, true, &call) &&
            call.kind == RK_MPI_COLLECTIVE) {
            rk_screen_put_sentence(
                &screen, RK_PLAIN,
                rk_text_intern_printf("%s: %s, not yet called by %s", who, edge->call, whom));
        }
    }
    if (!is_recorded) {
        rk_screen_put_sentence(
            &screen, RK_FAINT,
            "Only calls in progress can be read: MPI is not running, or the job was started "
            "without Rankle.");
    } else if (screen.out->len == 0) {
        rk_screen_put_sentence(&screen, RK_PLAIN, "No MPI operation is pending.");
    }
    return g_string_free(screen.out, false);
}
