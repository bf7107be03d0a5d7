#include "common/model/flight_record.h"

#include "common/base/text.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_SHAPES_TEXT = 120,
    MAX_GROUPS = 4096,
};

#define MAX_NUMBER (INT64_C(1) << 46)

// What is known of the RkGroup with the same index while the entries are added.
typedef struct {
    const GArray *members; // Or NULL.
    uint64_t pg_id;
    guint first_op; // Those before it were of an earlier group of this name.
    bool has_entry;
} Group;

struct RkFlightRecord {
    RkRankLedger *ledger;
    GHashTable *members; // From an interned name to a GArray of uint32_t.
    GArray *groups;      // Group
    GArray *indexes;     // For each operation, the index of its group.
    GString *text;
};

static const struct {
    const char *cpp, *python;
    int64_t bytes;
} dtypes[] = {
    {"Float", "float32", 4},
    {"BFloat16", "bfloat16", 2},
    {"Half", "float16", 2},
    {"Double", "float64", 8},
    {"Long", "int64", 8},
    {"Int", "int32", 4},
    {"Short", "int16", 2},
    {"Char", "int8", 1},
    {"Byte", "uint8", 1},
    {"Bool", "bool", 1},
    {"ComplexHalf", "complex32", 4},
    {"ComplexFloat", "complex64", 8},
    {"ComplexDouble", "complex128", 16},
    {"Float8_e5m2", "float8_e5m2", 1},
    {"Float8_e4m3fn", "float8_e4m3fn", 1},
};

RkFlightRecord *rk_flight_record_new(RkRankLedger *ledger)
{
    RkFlightRecord record = {
        ledger, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref),
        g_array_new(false, true, sizeof(Group)), g_array_new(false, false, sizeof(guint)),
        g_string_new(NULL)};
    return g_memdup2(&record, sizeof record);
}

static RkRankSet *to_set(const uint32_t *members, size_t count)
{
    RkRankSet *set = rk_rank_set_new();
    for (size_t i = 0; i < count; i++) {
        rk_rank_set_add(set, members[i]);
    }
    return set;
}

void rk_flight_record_add_members(RkFlightRecord *record, const char *name, const uint32_t *members,
                                  size_t count)
{
    bool has_rank = false;
    for (size_t i = 0; i < count; i++) {
        if (members[i] >= record->ledger->size) {
            return;
        }
        has_rank |= members[i] == record->ledger->rank;
    }
    if (has_rank && !g_hash_table_contains(record->members, name)) {
        GArray *copy = g_array_sized_new(false, false, sizeof *members, count);
        g_hash_table_insert(record->members, (gpointer)rk_text_intern(name),
                            g_array_append_vals(copy, members, count));
    }
}

static guint obtain_index(RkFlightRecord *record, const char *name, RkGroupBackend backend)
{
    RkRankLedger *ledger = record->ledger;
    for (guint i = 0; i < ledger->groups->len; i++) {
        const RkGroup *group = &g_array_index(ledger->groups, RkGroup, i);
        if (group->backend == backend && strcmp(group->name, name) == 0) {
            return i;
        }
    }
    const GArray *members = g_hash_table_lookup(record->members, name);
    g_autoptr(RkRankSet) set = members ? to_set((uint32_t *)members->data, members->len) : NULL;
    RkGroup group = {rk_group_id(name, backend, set),
                     rk_text_intern(name),
                     .backend = backend,
                     .size = set ? rk_rank_set_count(set) : 0,
                     .gaps = set ? 0 : RK_GROUP_GAP_MEMBERS,
                     .lacks_messages = backend != RK_GROUP_BACKEND_NCCL};
    if (set) {
        rk_group_add_members(ledger->group_members, group.id, set);
    }
    g_array_append_val(ledger->groups, group);
    g_array_append_vals(record->groups, &(Group){members}, 1);
    return ledger->groups->len - 1;
}

RkGroup *rk_flight_record_obtain_group(RkFlightRecord *record, const char *name,
                                       RkGroupBackend backend)
{
    guint index = obtain_index(record, name, backend);
    return &g_array_index(record->ledger->groups, RkGroup, index);
}

// Returns the text of @shapes, and sets *@count.
static const char *describe_shapes(GString *text, const RkFlightShapes *shapes, int64_t *count)
{
    g_string_truncate(text, 0);
    *count = 0;
    const int64_t *size = shapes->sizes;
    bool is_cut = false, overflows = false;
    for (size_t i = 0; i < shapes->n_tensors; i++) {
        is_cut = is_cut || text->len > MAX_SHAPES_TEXT;
        g_string_append(text, is_cut ? "" : i ? ", [" : "[");
        int64_t elements = 1;
        for (int64_t j = 0; j < shapes->n_dimensions[i]; j++, size++) {
            overflows |= *size < 0 || __builtin_mul_overflow(elements, *size, &elements);
            if (!is_cut) {
                char number[32];
                g_string_append_len(
                    text, number,
                    snprintf(number, sizeof number, "%s%" G_GINT64_FORMAT, j ? ", " : "", *size));
            }
        }
        g_string_append(text, is_cut ? "" : "]");
        overflows |= __builtin_add_overflow(*count, elements, count);
    }
    *count = overflows || *count > MAX_NUMBER ? -1 : *count;
    return shapes->n_tensors ? rk_text_intern(g_string_append(text, is_cut ? ", …" : "")->str)
                             : NULL;
}

static void set_tensors(const RkFlightRecord *record, const RkFlightEntry *entry, RkGroupOp *op)
{
    op->inputs = describe_shapes(record->text, &entry->inputs, &op->input_count);
    op->outputs = describe_shapes(record->text, &entry->outputs, &op->output_count);
    op->bytes = op->input_count ? -1 : 0;
    for (size_t i = 0; entry->dtype && i < G_N_ELEMENTS(dtypes); i++) {
        if (strcmp(entry->dtype, dtypes[i].cpp) == 0) {
            op->dtype = rk_text_intern(dtypes[i].python);
            op->bytes = op->input_count < 0 ? -1 : op->input_count * dtypes[i].bytes;
            return;
        }
    }
    op->dtype = rk_text_intern(entry->dtype);
}

// @title is "send 0->3" or "recv 3<-0", with ranks within the group.
static void set_message(const Group *group, const char *title, RkGroupOp *op)
{
    bool is_send = g_str_has_prefix(title, "send "), is_receive = g_str_has_prefix(title, "recv ");
    const char *arrow = strstr(title, is_send ? "->" : "<-");
    guint64 peer = 0;
    op->kind = RK_GROUP_OP_MESSAGES;
    if ((is_send || is_receive) && arrow && group->members &&
        g_ascii_string_to_unsigned(arrow + 2, 10, 0, group->members->len - 1, &peer, NULL)) {
        op->kind = is_send ? RK_GROUP_OP_SEND : RK_GROUP_OP_RECEIVE;
        op->peer = (int32_t)g_array_index(group->members, uint32_t, peer);
    }
    op->name = rk_text_intern(is_send ? "send" : is_receive ? "recv" : title);
}

static RkGroupBackend backend_of(const char *profiling_name)
{
    return g_str_has_prefix(profiling_name, "nccl:")   ? RK_GROUP_BACKEND_NCCL
           : g_str_has_prefix(profiling_name, "gloo:") ? RK_GROUP_BACKEND_GLOO
                                                       : RK_GROUP_BACKEND_OTHER;
}

static RkGroupOpState state_of(const RkFlightEntry *entry, RkGroupBackend backend)
{
    return entry->is_completed                ? RK_GROUP_OP_COMPLETED
           : !entry->retired                  ? RK_GROUP_OP_PENDING
           : backend == RK_GROUP_BACKEND_NCCL ? RK_GROUP_OP_FAILED
                                              : RK_GROUP_OP_ENDED;
}

void rk_flight_record_add_entry(RkFlightRecord *record, const RkFlightEntry *entry)
{
    RkRankLedger *ledger = record->ledger;
    if (ledger->groups->len >= MAX_GROUPS) {
        return;
    }
    RkGroupBackend backend = backend_of(entry->profiling_name);
    guint index = obtain_index(record, entry->pg_name, backend);
    RkGroup *group = &g_array_index(ledger->groups, RkGroup, index);
    Group *state = &g_array_index(record->groups, Group, index);
    if (state->has_entry && state->pg_id != entry->pg_id) {
        state->first_op = ledger->group_ops->len;
        group->gaps |= RK_GROUP_GAP_RENEWED;
    }
    state->has_entry = true;
    state->pg_id = entry->pg_id;
    const char *description = entry->pg_description;
    if (!group->description && description && *description &&
        strcmp(description, "undefined") != 0) {
        group->description = rk_text_intern(description);
    }

    const char *colon = strchr(entry->profiling_name, ':');
    const char *title = colon ? colon + 1 : entry->profiling_name;
    int64_t number = entry->is_p2p ? entry->p2p_seq_id : entry->collective_seq_id;
    RkGroupOp op = {group->id,
                    .number = CLAMP(number, 0, MAX_NUMBER),
                    .state = state_of(entry, backend),
                    .site = entry->site,
                    .thread = rk_text_intern(entry->thread_name),
                    .timeout_ms = CLAMP(entry->timeout_ms, 0, MAX_NUMBER)};
    if (entry->is_p2p) {
        set_message(state, title, &op);
    } else {
        op.name = rk_text_intern(title);
    }
    set_tensors(record, entry, &op);
    g_array_append_val(ledger->group_ops, op);
    g_array_append_val(record->indexes, index);
    RkGroupOpTimes times = {entry->time_created_ns / 1000,
                            entry->time_discovered_completed_ns / 1000};
    g_array_append_val(ledger->group_times, times);
}

// What the operations that came later in a group show. They are seen newest first.
typedef struct {
    const RkGroupOp *batch; // The entry that closes the batch that is being passed.
    bool has_completed;     // A collective has.
    size_t n_over;
    const RkGroupOp *oldest;
    int64_t first_pending;
} Later;

// Under NCCL some entries are never marked: those that a "coalesced" entry closes, and those made
// while a CUDA graph was captured. A later collective of the group cannot have overtaken them.
static void settle_state(RkGroupOp *op, Later *later)
{
    bool is_collective = op->kind == RK_GROUP_OP_COLLECTIVE;
    if (later->batch && op->state == RK_GROUP_OP_PENDING &&
        (later->batch->number == op->number || !is_collective) &&
        is_collective == (later->batch->kind == RK_GROUP_OP_COLLECTIVE)) {
        op->state = later->batch->state;
    } else {
        later->batch = strcmp(op->name, "coalesced") == 0 ? op : NULL;
    }
    if (is_collective && op->state == RK_GROUP_OP_PENDING && later->has_completed) {
        op->state = RK_GROUP_OP_COMPLETED;
    }
    later->has_completed |= is_collective && op->state == RK_GROUP_OP_COMPLETED;
}

// Returns for each operation whether it stays.
static bool *settle_groups(const RkFlightRecord *record, bool has_lost_entries, size_t kept)
{
    const RkRankLedger *ledger = record->ledger;
    bool *stays = g_new0(bool, ledger->group_ops->len);
    g_autofree Later *laters = g_new0(Later, ledger->groups->len);
    for (guint i = ledger->group_ops->len; i-- > 0;) {
        guint index = g_array_index(record->indexes, guint, i);
        RkGroup *group = &g_array_index(ledger->groups, RkGroup, index);
        RkGroupOp *op = &g_array_index(ledger->group_ops, RkGroupOp, i);
        Later *later = &laters[index];
        if (i < g_array_index(record->groups, Group, index).first_op) {
            continue;
        }
        if (group->backend == RK_GROUP_BACKEND_NCCL) {
            settle_state(op, later);
        }
        later->oldest = op;
        stays[i] = op->state == RK_GROUP_OP_PENDING || later->n_over++ < kept;
        if (op->kind == RK_GROUP_OP_COLLECTIVE) {
            group->enqueued = MAX(group->enqueued, op->number);
            bool is_open = op->state == RK_GROUP_OP_PENDING || op->state == RK_GROUP_OP_FAILED;
            later->first_pending = is_open ? op->number : later->first_pending;
        }
    }
    for (guint i = 0; i < ledger->groups->len; i++) {
        RkGroup *group = &g_array_index(ledger->groups, RkGroup, i);
        const Later *later = &laters[i];
        if (later->oldest) {
            group->completed = later->first_pending ? later->first_pending - 1 : group->enqueued;
            bool may_lack = has_lost_entries && later->oldest->state == RK_GROUP_OP_PENDING &&
                            later->oldest->number > 1;
            group->gaps |= may_lack ? RK_GROUP_GAP_OVERFLOW : 0;
        }
    }
    return stays;
}

void rk_flight_record_finish(RkFlightRecord *record, bool has_lost_entries, size_t kept)
{
    RkRankLedger *ledger = record->ledger;
    g_autofree bool *stays = settle_groups(record, has_lost_entries, kept);
    guint count = 0;
    for (guint i = 0; i < ledger->group_ops->len; i++) {
        if (stays[i]) {
            g_array_index(ledger->group_ops, RkGroupOp, count) =
                g_array_index(ledger->group_ops, RkGroupOp, i);
            g_array_index(ledger->group_times, RkGroupOpTimes, count++) =
                g_array_index(ledger->group_times, RkGroupOpTimes, i);
        }
    }
    g_array_set_size(ledger->group_ops, count);
    g_array_set_size(ledger->group_times, count);
    g_hash_table_unref(record->members);
    g_array_unref(record->groups);
    g_array_unref(record->indexes);
    g_string_free(record->text, true);
    g_free(record);
}
