#include "node/stacks/site_names.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/nccl_log.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/nccl_record.h"

enum {
    MAX_PATH_NODES = RK_SITE_NATIVE_FRAMES + RK_SITE_PYTHON_FRAMES + 1,
    MAX_ROWS = 12, // Of one site.
};

static const char nccl_calls[] =
    "ncclAllReduce ncclAllGather ncclAlltoAll ncclBcast ncclBroadcast ncclReduce ncclReduceScatter "
    "ncclSend ncclRecv ncclEnqueueCheck pnccl*";

static const char *read_text(const RkLedgerSites *sites, uint32_t offset)
{
    size_t start = MIN(offset, sizeof sites->texts - 1);
    g_autofree char *text =
        g_strndup(sites->texts + start, MIN(sizeof sites->texts - start, PATH_MAX));
    return rk_text_intern(text);
}

// The ledger may hold anything, so the walk has a cap.
static void read_stack(RkSiteNamer *namer, uint32_t number, RkStack *stack)
{
    uint64_t addresses[MAX_PATH_NODES];
    g_autoptr(GArray) python = rk_frames_new();
    RkCallPath path = {addresses, .python = python};
    for (size_t i = 0; number && number < RK_LEDGER_SITE_NODES && i < MAX_PATH_NODES; i++) {
        RkSiteNode node = namer->recorded->nodes[number];
        if (node.kind == RK_SITE_NATIVE) {
            addresses[path.n_addresses++] = node.address;
        } else if (node.kind == RK_SITE_UNWINDING) {
            path.is_unwinding = true;
        } else {
            RkFrame frame = {read_text(namer->recorded, node.function),
                             read_text(namer->recorded, node.file),
                             .language = rk_text_intern("python"), .line = node.line};
            g_array_append_val(python, frame);
        }
        number = node.parent;
    }
    rk_stack_builder_describe_path(&namer->builder, &path, stack);
}

// Drops NCCL's frames, if the path leads into it. It may be linked into the program.
static bool cut_at_nccl(RkStack *stack)
{
    for (guint i = 0; i < stack->frames->len; i++) {
        const RkFrame *frame = rk_frames_at(stack->frames, i);
        if (rk_text_matches(frame->module, "libnccl.* librccl.* " RK_NCCL_LIBRARY) ||
            rk_text_matches(frame->function, nccl_calls)) {
            g_array_set_size(stack->frames, i);
            return true;
        }
    }
    return false;
}

// Keeps the user's frames, and those of a library whose source is there to be edited.
static GArray *list_rows(const RkStack *stack, bool is_cut)
{
    GArray *rows = g_array_new(false, true, sizeof(RkSiteFrame));
    RkActivity activity = rk_stack_activity(stack);
    const RkFrame *end = is_cut ? rk_frames_at(stack->frames, stack->frames->len) : activity.mpi;
    for (const RkFrame *frame = rk_frames_at(stack->frames, 0);
         activity.place && end && frame < end; frame++) {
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

uint32_t rk_site_namer_name(RkSiteNamer *namer, uint32_t number)
{
    gpointer known;
    if (g_hash_table_lookup_extended(namer->ids, GUINT_TO_POINTER(number), NULL, &known)) {
        return GPOINTER_TO_UINT(known);
    }
    g_autoptr(RkStack) stack = rk_stack_new();
    stack->program = namer->builder.program;
    read_stack(namer, number, stack);
    g_autoptr(GArray) rows = list_rows(stack, namer->is_for_nccl && cut_at_nccl(stack));
    uint32_t id = rk_sites_add(namer->rows, rows);
    g_hash_table_insert(namer->ids, GUINT_TO_POINTER(number), GUINT_TO_POINTER(id));
    return id;
}

RkRankLedger *rk_read_nccl_with_sites(const RkStackBuilder *builder)
{
    g_autofree RkLedgerSites *recorded = NULL;
    RkRankLedger *record = rk_nccl_record_read(builder->snapshot, builder->rank, &recorded);
    if (record) {
        g_autoptr(RkLabels) notes = rk_labels_new(); // The stacks give the same ones.
        g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
        RkSiteNamer namer = {*builder, recorded, ids, record->sites, .is_for_nccl = true};
        namer.builder.notes = notes;
        RK_FOREACH_VALUE (RkGroupOp, op, record->group_ops) {
            op->site = op->site ? rk_site_namer_name(&namer, op->site) : 0;
        }
    }
    return record;
}
