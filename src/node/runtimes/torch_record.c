#include "node/runtimes/torch_record.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <string.h>

static bool count_gloo(RkHeap *heap, const RkTorchGroup *group, RkGlooCounts *counts)
{
    return !group->is_destroyed && group->gloo.contexts &&
           rk_gloo_group_count(heap, &group->gloo, counts);
}

uint64_t rk_torch_sources_progress(const RkTorchSources *sources, RkHeap *heap)
{
    uint64_t progress = sources->world.hash;
    const RkFlightRecorder *recorders[] = {&sources->gloo, &sources->nccl};
    for (size_t i = 0; i < G_N_ELEMENTS(recorders); i++) {
        progress = progress * 31 +
                   (recorders[i]->address ? rk_flight_recorder_progress(heap, recorders[i]) : 0);
    }
    RK_FOREACH_VALUE (const RkTorchGroup, group, sources->world.groups) {
        RkGlooCounts counts;
        if (count_gloo(heap, group, &counts)) {
            progress = ((progress * 31 + counts.n_collectives) * 31 + counts.n_operations) * 31 +
                       counts.n_unfinished;
        }
    }
    return progress;
}

typedef struct {
    const RkTorchSources *sources;
    const RkCxxMemory *memory;
    RkRankLedger *ledger;
    RkFlightResult gloo, nccl;
} Reading;

// A gloo group is made only when all its members have come, so an earlier group of its name cannot
// hold any of them.
static bool is_of_current_group(const RkFlightEntry *entry, const void *data)
{
    const Reading *reading = data;
    RK_FOREACH_VALUE (const RkTorchGroup, group, reading->sources->world.groups) {
        RkGlooCounts counts;
        if (strcmp(group->name, entry->pg_name) == 0 &&
            count_gloo(reading->memory->heap, group, &counts)) {
            return counts.pg_id == entry->pg_id;
        }
    }
    return true;
}

static RkGroup *find_group(const RkRankLedger *ledger, const char *name, RkGroupBackend backend)
{
    RK_FOREACH_VALUE (RkGroup, group, ledger->groups) {
        if (group->name == name && group->backend == backend) {
            return group;
        }
    }
    return NULL;
}

static void add_op(RkRankLedger *ledger, const RkGroup *group, RkGroupOp op)
{
    op.group = group->id;
    op.input_count = op.output_count = -1;
    g_array_append_val(ledger->group_ops, op);
    g_array_set_size(ledger->group_times, ledger->group_ops->len);
}

// The recorder shows a collective that has failed as it shows one that has completed.
static void mark_failed(const RkRankLedger *ledger, RkGroup *group, int64_t number)
{
    RK_FOREACH_VALUE (RkGroupOp, op, ledger->group_ops) {
        if (op->group == group->id && op->kind == RK_GROUP_OP_COLLECTIVE && op->number == number &&
            op->state == RK_GROUP_OP_ENDED) {
            op->state = RK_GROUP_OP_FAILED;
            group->completed = MIN(group->completed, number - 1);
        }
    }
}

// Returns how many pending collectives it has added.
static size_t add_waiting(const Reading *reading, const RkTorchGroup *source, RkGroup *group,
                          const GArray *waiting)
{
    size_t n_collectives = 0;
    RK_FOREACH_VALUE (const RkGroupOp, found, waiting) {
        RkGroupOp copy = *found, *op = &copy;
        if (op->kind != RK_GROUP_OP_COLLECTIVE) {
            if (op->peer != RK_ANY && group->size) {
                op->peer = (int32_t)g_array_index(source->members, uint32_t, op->peer);
            } else if (op->peer != RK_ANY) {
                op->kind = RK_GROUP_OP_MESSAGES;
                op->peer = 0;
            }
            add_op(reading->ledger, group, *op);
        } else if (reading->gloo == RK_FLIGHT_UNKNOWN) {
            add_op(reading->ledger, group, *op);
            group->completed = MIN(group->completed, op->number - 1);
            n_collectives += op->state == RK_GROUP_OP_PENDING;
        } else if (op->state == RK_GROUP_OP_FAILED) {
            mark_failed(reading->ledger, group, op->number);
        }
    }
    return n_collectives;
}

static void complete_gloo(const Reading *reading, const RkTorchGroup *source, RkGroup *group)
{
    RkGlooCounts counts;
    if (!count_gloo(reading->memory->heap, source, &counts)) {
        bool is_known = group->enqueued || reading->gloo == RK_FLIGHT_WHOLE;
        group->gaps |= is_known ? 0 : RK_GROUP_GAP_UNRECORDED;
        group->lacks_messages = !source->is_destroyed;
        add_waiting(reading, source, group, source->failed);
        return;
    }
    if (!group->enqueued && reading->gloo != RK_FLIGHT_WHOLE) {
        group->enqueued = group->completed = counts.n_collectives;
    }
    g_autoptr(GArray) waiting = g_array_new(false, false, sizeof(RkGroupOp));
    group->lacks_messages = !rk_gloo_group_list_waiting(reading->memory, &source->gloo, waiting);
    // Python destroys the group on its way out, after the exception.
    g_array_set_size(source->failed, 0);
    RK_FOREACH_VALUE (const RkGroupOp, op, waiting) {
        g_array_append_vals(source->failed, op, op->state == RK_GROUP_OP_FAILED);
    }
    size_t n_found = add_waiting(reading, source, group, waiting);
    if (reading->gloo == RK_FLIGHT_UNKNOWN && n_found < counts.n_unfinished) {
        group->gaps |= RK_GROUP_GAP_UNRECORDED;
        group->completed =
            CLAMP(group->enqueued - (int64_t)counts.n_unfinished, 0, group->completed);
    }
}

static void complete_nccl(const Reading *reading, RkGroup *group)
{
    if (reading->nccl == RK_FLIGHT_UNKNOWN) {
        group->gaps |= RK_GROUP_GAP_UNRECORDED;
        group->lacks_messages = true;
    } else if (reading->nccl == RK_FLIGHT_WRAPPED && !group->enqueued) {
        group->gaps |= RK_GROUP_GAP_COUNT;
    }
}

static void add_registered(const RkTorchSources *sources, RkFlightRecord *record)
{
    RK_FOREACH_VALUE (const RkTorchGroup, group, sources->world.groups) {
        rk_flight_record_add_members(record, group->name, (const uint32_t *)group->members->data,
                                     group->members->len);
        if (group->has_gloo && (!group->is_destroyed || group->failed->len)) {
            rk_flight_record_obtain_group(record, group->name, RK_GROUP_BACKEND_GLOO);
        }
        if (group->has_nccl && !group->is_destroyed) {
            rk_flight_record_obtain_group(record, group->name, RK_GROUP_BACKEND_NCCL);
        }
    }
}

static void complete_groups(const Reading *reading)
{
    RK_FOREACH_VALUE (const RkTorchGroup, source, reading->sources->world.groups) {
        RkGroup *gloo = find_group(reading->ledger, source->name, RK_GROUP_BACKEND_GLOO);
        RkGroup *nccl = find_group(reading->ledger, source->name, RK_GROUP_BACKEND_NCCL);
        if (gloo) {
            complete_gloo(reading, source, gloo);
            gloo->description =
                source->is_default ? rk_text_intern("default_pg") : gloo->description;
        }
        if (nccl) {
            complete_nccl(reading, nccl);
            nccl->description =
                source->is_default ? rk_text_intern("default_pg") : nccl->description;
        }
    }
}

bool rk_torch_record_read(const RkTorchSources *sources, const RkCxxMemory *memory,
                          RkFlightReading how, RkRankLedger *ledger)
{
    Reading reading = {sources, memory, ledger, RK_FLIGHT_UNKNOWN, RK_FLIGHT_UNKNOWN};
    RkFlightRecord *record = rk_flight_record_new(ledger);
    add_registered(sources, record);
    if (sources->nccl.address) {
        reading.nccl = rk_flight_recorder_read(memory, &sources->nccl, &how, record);
    }
    if (sources->gloo.address) {
        how.accepts = is_of_current_group;
        how.accepts_data = &reading;
        reading.gloo = rk_flight_recorder_read(memory, &sources->gloo, &how, record);
    }
    rk_flight_record_finish(
        record, reading.gloo == RK_FLIGHT_WRAPPED || reading.nccl == RK_FLIGHT_WRAPPED, how.kept);
    complete_groups(&reading);
    return (!sources->gloo.address || reading.gloo != RK_FLIGHT_UNKNOWN) &&
           (!sources->nccl.address || reading.nccl != RK_FLIGHT_UNKNOWN);
}
