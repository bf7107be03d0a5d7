#include "common/model/group_records.h"

#include "common/model/ledger_pack.h"

GBytes *rk_group_records_pack(const GPtrArray *records)
{
    g_autoptr(GArray) states = g_array_sized_new(false, false, sizeof(RkRankState), records->len);
    RK_FOREACH (const RkRankLedger, record, records) {
        g_array_append_vals(states, &(RkRankState){record}, 1);
    }
    return states->len ? rk_ledgers_pack(states, true) : NULL;
}

bool rk_group_records_unpack(GBytes *bytes, GPtrArray *records)
{
    g_autoptr(GArray) states = bytes ? rk_ledgers_unpack(bytes) : NULL;
    for (guint i = 0; states && i < states->len; i++) {
        g_ptr_array_add(records,
                        rk_rank_ledger_share(g_array_index(states, RkRankState, i).ledger));
    }
    return states || !bytes;
}

// The tables of a record may be shared with others.
static void make_own(GArray **table)
{
    GArray *copy = g_array_copy(*table);
    g_array_unref(*table);
    *table = copy;
}

void rk_group_record_own_tables(RkRankLedger *record)
{
    make_own(&record->groups);
    make_own(&record->group_members);
    make_own(&record->group_ops);
}

static void take_members(RkRankLedger *record, guint index, const RkGroup *known,
                         const RkRankSet *members)
{
    rk_group_record_own_tables(record);
    RkGroup *group = &g_array_index(record->groups, RkGroup, index);
    RK_FOREACH_VALUE (RkGroupOp, op, record->group_ops) {
        op->group = op->group == group->id ? known->id : op->group;
    }
    group->id = known->id;
    group->size = known->size;
    group->gaps &= ~RK_GROUP_GAP_MEMBERS;
    rk_group_add_members(record->group_members, group->id, members);
}

static void find_members(RkRankLedger *record, guint index, const GPtrArray *donors)
{
    RkGroup group = g_array_index(record->groups, RkGroup, index);
    RK_FOREACH (const RkRankLedger, donor, donors) {
        RK_FOREACH_VALUE (const RkGroup, known, donor->groups) {
            g_autoptr(RkRankSet) members =
                known->name == group.name && known->backend == group.backend
                    ? rk_group_members(donor->group_members, known->id)
                    : NULL;
            if (members && rk_rank_set_contains(members, record->rank)) {
                record->size = MAX(record->size, donor->size);
                take_members(record, index, known, members);
                return;
            }
        }
    }
}

void rk_group_records_share_members(GPtrArray *records)
{
    g_autoptr(GPtrArray) donors = g_ptr_array_new(); // At least one for each group.
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) lacking = g_ptr_array_new();
    RK_FOREACH (RkRankLedger, record, records) {
        bool has_new = false, lacks = false;
        RK_FOREACH_VALUE (const RkGroup, group, record->groups) {
            has_new |= group->size && g_hash_table_add(seen, GSIZE_TO_POINTER(group->id));
            lacks |= !group->size;
        }
        if (has_new) {
            g_ptr_array_add(donors, record);
        }
        if (lacks) {
            g_ptr_array_add(lacking, record);
        }
    }
    RK_FOREACH (RkRankLedger, record, lacking) {
        for (guint i = 0; i < record->groups->len; i++) {
            if (!g_array_index(record->groups, RkGroup, i).size) {
                find_members(record, i, donors);
            }
        }
    }
}
