#include "node/stacks/site_reader.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/frame_roles.h"
#include "node/stacks/stack_builder.h"

enum {
    MAX_PATH_NODES = RK_SITE_NATIVE_FRAMES + RK_SITE_PYTHON_FRAMES + 1,
    MAX_ROWS = 12, // Of one site.
};

typedef struct {
    RkStackBuilder builder;
    const RkLedgerSites *recorded;
    GHashTable *ids; // From the rank's number for a site to its id, or to 0.
    GArray *rows;    // RkSiteFrame
} SiteReader;

static const char *read_text(const RkLedgerSites *sites, uint32_t offset)
{
    size_t start = MIN(offset, sizeof sites->texts - 1);
    g_autofree char *text =
        g_strndup(sites->texts + start, MIN(sizeof sites->texts - start, PATH_MAX));
    return rk_text_intern(text);
}

// The ledger may hold anything, so the walk has a cap.
static void read_stack(SiteReader *reader, uint32_t number, RkStack *stack)
{
    uint64_t addresses[MAX_PATH_NODES];
    g_autoptr(GArray) python = rk_frames_new();
    RkCallPath path = {addresses, .python = python};
    for (size_t i = 0; number && number < RK_LEDGER_SITE_NODES && i < MAX_PATH_NODES; i++) {
        RkSiteNode node = reader->recorded->nodes[number];
        if (node.kind == RK_SITE_NATIVE) {
            addresses[path.n_addresses++] = node.address;
        } else if (node.kind == RK_SITE_UNWINDING) {
            path.is_unwinding = true;
        } else {
            RkFrame frame = {read_text(reader->recorded, node.function),
                             read_text(reader->recorded, node.file),
                             .language = rk_text_intern("python"), .line = node.line};
            g_array_append_val(python, frame);
        }
        number = node.parent;
    }
    rk_stack_builder_describe_path(&reader->builder, &path, stack);
}

// Keeps the user's frames, and those of a library whose source is there to be edited.
static GArray *list_rows(const RkStack *stack)
{
    GArray *rows = g_array_new(false, true, sizeof(RkSiteFrame));
    RkActivity activity = rk_stack_activity(stack);
    for (const RkFrame *frame = rk_frames_at(stack->frames, 0);
         activity.place && activity.mpi && frame < activity.mpi; frame++) {
        bool is_place = frame == activity.place;
        if (is_place || (rk_frame_is_users(stack, frame) &&
                         (frame < activity.place ? frame->file != NULL : frame->source != NULL))) {
            RkSiteFrame row = {0, *frame, is_place, is_place ? activity.origin : (RkOrigin){0}};
            g_array_append_val(rows, row);
        }
    }
    while (rows->len > MAX_ROWS) {
        g_array_remove_index(rows, g_array_index(rows, RkSiteFrame, 0).is_place);
    }
    return rows;
}

static uint32_t name_site(SiteReader *reader, uint32_t number)
{
    gpointer known;
    if (g_hash_table_lookup_extended(reader->ids, GUINT_TO_POINTER(number), NULL, &known)) {
        return GPOINTER_TO_UINT(known);
    }
    g_autoptr(RkStack) stack = rk_stack_new();
    stack->program = reader->builder.program;
    read_stack(reader, number, stack);
    g_autoptr(GArray) rows = list_rows(stack);
    uint32_t id = rk_sites_add(reader->rows, rows);
    g_hash_table_insert(reader->ids, GUINT_TO_POINTER(number), GUINT_TO_POINTER(id));
    return id;
}

void rk_stack_reader_name_sites(RkStackReader *reader, pid_t pid, const RkLedgerReader *source,
                                RkRankLedger *ledger)
{
    g_autoptr(RkSnapshot) snapshot =
        ledger->whole && !ledger->gone && !ledger->sites->len ? rk_snapshot_prepare(pid) : NULL;
    if (!snapshot || snapshot->obstacle.cause) {
        return;
    }
    RkInterpreter python = rk_python_finder_find(rk_stack_reader_python_finder(reader), snapshot);
    g_autoptr(RkLabels) notes = rk_labels_new(); // The stacks give the same ones.
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    const char *path = snapshot->executable;
    SiteReader sites = {{rk_stack_reader_modules(reader), rk_stack_reader_sources(reader),
                         rk_stack_reader_glue(reader), snapshot, notes,
                         .program = rk_text_intern(path ? rk_text_basename(path) : NULL),
                         .interpreter = python.module ? rk_module_name(python.module) : NULL},
                        rk_ledger_reader_sites(source),
                        ids,
                        ledger->sites};
    GArray *tables[] = {ledger->operations, ledger->locks, ledger->recent, ledger->tallies,
                        ledger->sends};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        RK_FOREACH_VALUE (RkMpiOperation, op, tables[i]) {
            op->site = op->site ? name_site(&sites, op->site) : 0;
        }
    }
}

RkFrame rk_stack_reader_find_site(RkStackReader *reader, pid_t pid, const RkLedgerReader *source,
                                  uint16_t number)
{
    g_autoptr(RkRankLedger) ledger = rk_rank_ledger_new();
    ledger->whole = true;
    g_array_append_vals(ledger->operations, &(RkMpiOperation){.site = number}, 1);
    rk_stack_reader_name_sites(reader, pid, source, ledger);
    RkSite site =
        rk_site_find(ledger->sites, g_array_index(ledger->operations, RkMpiOperation, 0).site);
    return site.place ? *site.place : (RkFrame){0};
}
