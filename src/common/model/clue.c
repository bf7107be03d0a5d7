#include "common/model/clue.h"

#include "common/base/error.h"

enum {
    MAX_ENTRIES = 4096,
    MAX_RETURNED_ERRORS = 64,
};

static const RkEnum flaw_enum =
    RK_ENUM(Flaw, "", "negative", "overflowed", "out-of-range", "null", "freed", "uncommitted",
            "no-handle", "aliased", "unmapped", "inaccessible");

static const RkEnum source_enum = RK_ENUM(ErrorSource, "", "failure", "output", "variable");

static const RkSchema place_schema = {"Frame", sizeof(RkFrame), rk_frame_fields};

// clang-format off
const RkSchema rk_transfer_schema = RK_SCHEMA(Transfer,
    RK_FIELD(RkTransfer, rank, U32, true),
    RK_FIELD(RkTransfer, call, TEXT),
    RK_FIELD(RkTransfer, count, I64, true),
    RK_FIELD(RkTransfer, datatype, TEXT),
    RK_FIELD(RkTransfer, bytes, I64, true),
    RK_FIELD(RkTransfer, place, STRUCT, .schema = &place_schema));

const RkSchema rk_handle_source_schema = RK_SCHEMA(HandleSource,
    RK_FIELD(RkHandleSource, count, I64, true),
    RK_FIELD(RkHandleSource, place, STRUCT, .schema = &place_schema));

const RkSchema rk_failure_facts_schema = RK_SCHEMA(FailureFacts,
    RK_FIELD(RkFailureFacts, rank, U32, true),
    RK_FIELD(RkFailureFacts, message, TEXT),
    RK_FIELD(RkFailureFacts, call, TEXT),
    RK_FIELD(RkFailureFacts, error_class, TEXT),
    RK_FIELD(RkFailureFacts, returned, BOOL),
    RK_FIELD(RkFailureFacts, times, U32),
    RK_FIELD(RkFailureFacts, place, POINTER, .schema = &place_schema),
    RK_FIELD(RkFailureFacts, argument, TEXT),
    RK_FIELD(RkFailureFacts, value, TEXT),
    RK_FIELD(RkFailureFacts, flaw, ENUM, .enumeration = &flaw_enum),
    RK_FIELD(RkFailureFacts, communicator, TEXT),
    RK_FIELD(RkFailureFacts, datatype, TEXT),
    RK_FIELD(RkFailureFacts, communicator_size, I64),
    RK_FIELD(RkFailureFacts, related_place, POINTER, .schema = &place_schema),
    RK_FIELD(RkFailureFacts, buffer, ADDRESS),
    RK_FIELD(RkFailureFacts, bytes, I64),
    RK_FIELD(RkFailureFacts, mapped_bytes, I64),
    RK_FIELD(RkFailureFacts, receive, POINTER, .schema = &rk_transfer_schema),
    RK_FIELD(RkFailureFacts, send, POINTER, .schema = &rk_transfer_schema),
    RK_FIELD(RkFailureFacts, handles, TEXT),
    RK_FIELD(RkFailureFacts, alive, I64),
    RK_FIELD(RkFailureFacts, sources, LIST, .schema = &rk_handle_source_schema),
    RK_FIELD(RkFailureFacts, exception, TEXT),
    RK_FIELD(RkFailureFacts, path, TEXT),
    RK_FIELD(RkFailureFacts, mount_point, TEXT),
    RK_FIELD(RkFailureFacts, offset, I64),
    RK_FIELD(RkFailureFacts, file_bytes, I64),
    RK_FIELD(RkFailureFacts, file_system_bytes, I64),
    RK_FIELD(RkFailureFacts, runtime, TEXT),
    RK_FIELD(RkFailureFacts, source, ENUM, .enumeration = &source_enum),
    RK_FIELD(RkFailureFacts, allocated_bytes, I64),
    RK_FIELD(RkFailureFacts, free_bytes, I64),
    RK_FIELD(RkFailureFacts, total_bytes, I64));

static const RkSchema filter_schema = RK_SCHEMA(ReceiveFilter,
    RK_FIELD(RkReceiveFilter, is_known, BOOL),
    RK_FIELD(RkReceiveFilter, source, I32),
    RK_FIELD(RkReceiveFilter, tag, I32));

const RkSchema rk_clue_schema = RK_SCHEMA(Clue,
    RK_FIELD(RkClue, ranks, RANKS, true),
    RK_FIELD(RkClue, kind, ENUM, true, .enumeration = &rk_cause_kind_enum),
    RK_FIELD(RkClue, is_latest, BOOL),
    RK_FIELD(RkClue, filter, STRUCT, .schema = &filter_schema),
    RK_FIELD(RkClue, facts, STRUCT, true, .schema = &rk_failure_facts_schema));
// clang-format on

static void clue_free(gpointer clue)
{
    rk_schema_free(&rk_clue_schema, clue);
}

GPtrArray *rk_clue_list_new(void)
{
    return g_ptr_array_new_with_free_func(clue_free);
}

static bool is_same_error(const RkClue *a, const RkClue *b)
{
    const RkFailureFacts *x = &a->facts, *y = &b->facts;
    return a->kind == b->kind && a->is_latest == b->is_latest && x->call == y->call &&
           x->error_class == y->error_class && x->value == y->value &&
           rk_schema_equal(&place_schema, x->place, y->place);
}

void rk_clue_add(GPtrArray *list, const RkClue *clue)
{
    g_autoptr(RkRankSet) own = rk_rank_set_new_single(clue->facts.rank);
    RkClue added = *clue;
    added.ranks = clue->ranks ? clue->ranks : own;
    size_t n_returned = 0;
    RK_FOREACH (RkClue, known, list) {
        if (known->facts.returned && added.facts.returned && is_same_error(known, &added)) {
            rk_rank_set_add_all(known->ranks, added.ranks);
            return;
        }
        n_returned += known->facts.returned;
    }
    if (added.facts.returned ? n_returned < MAX_RETURNED_ERRORS : list->len < MAX_ENTRIES) {
        g_ptr_array_add(list, rk_schema_copy(&rk_clue_schema, &added));
    }
}

bool rk_clue_read(const json_t *json, void *list, GError **error)
{
    RkClue *clue = rk_schema_from_json(&rk_clue_schema, json, error);
    if (!clue) {
        return false;
    }
    g_ptr_array_add(list, clue);
    return clue->facts.rank < RK_MAX_RANKS ||
           rk_fail(error, RK_ERROR_FORMAT, "there is no rank %u", clue->facts.rank);
}

json_t *rk_clue_list_to_json(const GPtrArray *list)
{
    json_t *json = json_array();
    RK_FOREACH (const RkClue, clue, list) {
        json_array_append_new(json, rk_fields_to_json(rk_clue_schema.fields, clue));
    }
    return json;
}

void rk_clue_clear(RkClue *clue)
{
    rk_schema_clear(&rk_clue_schema, clue);
}

RkFrame *rk_place_copy(const RkFrame *place)
{
    return place && (place->function || place->line) ? g_memdup2(place, sizeof *place) : NULL;
}
