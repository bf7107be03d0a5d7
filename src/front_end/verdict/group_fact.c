#include "front_end/verdict/group_fact.h"

#include "common/base/text.h"

static const RkSchema place_schema = {"Frame", sizeof(RkFrame), rk_frame_fields};

const RkSchema rk_group_call_fact_schema = RK_SCHEMA(
    GroupCallFact, RK_FIELD(RkGroupCallFact, ranks, RANKS), RK_FIELD(RkGroupCallFact, call, TEXT),
    RK_FIELD(RkGroupCallFact, group, TEXT), RK_FIELD(RkGroupCallFact, description, TEXT),
    RK_FIELD(RkGroupCallFact, members, RANKS), RK_FIELD(RkGroupCallFact, collective, I64),
    RK_FIELD(RkGroupCallFact, peer, I32, true), RK_FIELD(RkGroupCallFact, tag, I32, true),
    RK_FIELD(RkGroupCallFact, root, I32, true), RK_FIELD(RkGroupCallFact, shapes, TEXT),
    RK_FIELD(RkGroupCallFact, dtype, TEXT), RK_FIELD(RkGroupCallFact, count, I64),
    RK_FIELD(RkGroupCallFact, bytes, I64),
    RK_FIELD(RkGroupCallFact, place, STRUCT, .schema = &place_schema),
    RK_FIELD(RkGroupCallFact, caller, STRUCT, .schema = &place_schema),
    RK_FIELD(RkGroupCallFact, inside, TEXT));

// With a GPU, the backward pass runs in a thread that has no Python frames.
static const char *find_inside(const RkGroupOp *op, RkSite site)
{
    const char *called = site.origin.call;
    if (!called && rk_text_matches(op->thread, "pt_autograd*")) {
        return rk_text_intern("backward");
    }
    // A module's hooks, which are FSDP's, run under one of these.
    if (rk_text_matches(called, "_wrapped_call_impl _call_impl _fn inner fsdp_hook_wrapper")) {
        return rk_text_intern("forward");
    }
    return called == rk_group_op_name(op) || called == op->name ? NULL : called;
}

RkGroupCallFact rk_group_call_fact_make(const RkGroupWaits *waits, uint32_t rank,
                                        const RkGroupOp *op, RkRankSet *ranks)
{
    const RkRankLedger *record = waits->ranks[rank].record;
    const RkJobGroup *group = rk_meetings_group(waits->meetings, record, op);
    bool is_message = op->kind == RK_GROUP_OP_SEND || op->kind == RK_GROUP_OP_RECEIVE;
    bool has_tags = is_message && group && group->group->backend == RK_GROUP_BACKEND_GLOO;
    RkSite site = rk_site_find(record->sites, op->site);
    return (RkGroupCallFact){
        .ranks = ranks,
        .call = rk_group_op_name(op),
        .group = group ? group->group->name : NULL,
        .description = group ? group->group->description : NULL,
        .members = group ? group->members : NULL,
        .collective = op->kind == RK_GROUP_OP_COLLECTIVE ? op->number : 0,
        .peer = is_message ? MAX(op->peer, -1) : -1,
        .tag = has_tags ? op->tag : -1,
        .root = op->has_root ? op->root : -1,
        .shapes = op->inputs ? op->inputs : op->outputs,
        .dtype = op->dtype,
        .count = MAX(op->inputs ? op->input_count : op->output_count, 0),
        .bytes = MAX(op->bytes, 0),
        .place = site.place ? *site.place : (RkFrame){0},
        .inside = find_inside(op, site),
    };
}

bool rk_group_call_is_of_step(const RkGroupCallFact *fact)
{
    return fact && rk_text_matches(fact->inside, "backward forward");
}

RkGroupCallFact rk_group_wait_fact(const RkGroupWaits *waits, const RkGroupWait *wait,
                                   RkRankSet *ranks)
{
    RkGroupCallFact fact = rk_group_call_fact_make(waits, wait->rank, wait->op, ranks);
    const RkFrame *place = rk_group_wait_place(waits, wait);
    fact.place = place ? *place : fact.place;
    rk_frame_set_locals(&fact.place, NULL);
    return fact;
}
