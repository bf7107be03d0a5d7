#include "front_end/verdict/call_fact.h"

#include "common/base/scoped.h"

static const RkSchema place_schema = {"Frame", sizeof(RkFrame), rk_frame_fields};

const RkSchema rk_call_fact_schema =
    RK_SCHEMA(CallFact, RK_FIELD(RkCallFact, ranks, RANKS), RK_FIELD(RkCallFact, call, TEXT),
              RK_FIELD(RkCallFact, communicator, TEXT), RK_FIELD(RkCallFact, root, I32, true),
              RK_FIELD(RkCallFact, peer, I32, true), RK_FIELD(RkCallFact, tag, I32, true),
              RK_FIELD(RkCallFact, count, I64), RK_FIELD(RkCallFact, bytes, I64),
              RK_FIELD(RkCallFact, datatype, TEXT), RK_FIELD(RkCallFact, reduction, TEXT),
              RK_FIELD(RkCallFact, is_in_progress, BOOL),
              RK_FIELD(RkCallFact, place, STRUCT, .schema = &place_schema),
              RK_FIELD(RkCallFact, origin, STRUCT, .schema = &rk_origin_schema),
              RK_FIELD(RkCallFact, caller, STRUCT, .schema = &place_schema),
              RK_FIELD(RkCallFact, inner, STRUCT, .schema = &place_schema));

static bool stands_in(const RkCauseSearch *search, uint32_t rank, const RkMpiOperation *op)
{
    RK_FOREACH_WAIT (wait, search->waits, rank) {
        const RkMpiOperation *own = wait->op;
        bool is_same = own->comm == op->comm && own->kind == op->kind && own->peer == op->peer &&
                       own->tag == op->tag && own->number == MAX(op->number, op->last);
        if (is_same && wait->caller && wait->caller->call == op->call) {
            return true;
        }
    }
    return false;
}

RkCallFact rk_call_fact_make(const RkCauseSearch *search, uint32_t rank, const RkMpiOperation *op,
                             RkRankSet *ranks)
{
    bool is_message = rk_operation_is_message(op);
    RkCallFact fact = {
        .ranks = ranks,
        .call = op->call,
        .communicator = rk_mpi_waits_comm_name(search->waits, rank, op->comm),
        .root = is_message ? -1 : MAX(op->peer, -1),
        .peer = is_message ? op->peer : -1,
        .tag = is_message ? op->tag : -1,
        .count = MAX(op->count, 0),
        .bytes = op->bytes,
        .datatype = op->datatype,
        .reduction = op->reduction,
        .is_in_progress = stands_in(search, rank, op),
    };
    RkSite site = rk_site_find(search->waits->ranks[rank].ledger->sites, op->site);
    const RkActivity *activity = &search->threads[rank].activity;
    if (site.place) {
        fact.place = *site.place;
        fact.origin = site.origin;
    } else if (activity->place && activity->mpi && fact.is_in_progress) {
        fact.place = *activity->place;
        rk_frame_set_locals(&fact.place, NULL);
        fact.origin = activity->origin;
    }
    return fact;
}

// Counts the outermost frames that two sites share.
static size_t count_shared(RkSite site, RkSite other)
{
    size_t count = 0;
    while (count < MIN(site.n_frames, other.n_frames) &&
           rk_frame_same_place(&site.frames[count].frame, &other.frames[count].frame)) {
        count++;
    }
    return count;
}

void rk_call_fact_contrast(RkCallFact *fact, RkSite site, RkSite other)
{
    size_t outer = count_shared(site, other), end = site.n_frames;
    if (!site.place || !other.place || outer == end) {
        return;
    }
    for (size_t other_end = other.n_frames;
         end > outer + 1 && other_end > outer + 1 &&
         rk_frame_same_place(&site.frames[end - 1].frame, &other.frames[other_end - 1].frame);) {
        end--;
        other_end--;
    }
    // Lines inside a library count only if the user's own are all the same.
    const RkFrame *differing = &site.frames[end - 1].frame, *fork = &site.frames[outer].frame;
    if (differing > site.place) {
        differing = fork > site.place ? fork : site.place;
    }
    fact->place = *differing;
    fact->caller = fork < differing ? *fork : site.place < differing ? *site.place : (RkFrame){0};
    fact->inner = differing < site.place ? *site.place : (RkFrame){0};
}

static bool is_wrapper(const GArray *sites, uint32_t id, const RkFrame *place)
{
    RK_FOREACH_VALUE (const RkSiteFrame, row, sites) {
        if (row->is_place && row->site != id && rk_frame_same_place(&row->frame, place)) {
            return true;
        }
    }
    return false;
}

static bool is_on_stack(const RkFrame *frame, const RkStack *stack)
{
    RK_FOREACH_VALUE (const RkFrame, other, stack->frames) {
        if (other->function == frame->function && other->line == frame->line) {
            return true;
        }
    }
    return false;
}

bool rk_call_fact_trace(RkCallFact *fact, const GArray *sites, uint32_t id, const RkStack *other)
{
    RkSite site = rk_site_find(sites, id);
    if (!other || !site.place || !is_wrapper(sites, id, site.place)) {
        return false;
    }
    const RkSiteFrame *fork = site.frames;
    while (!fork->is_place && is_on_stack(&fork->frame, other)) {
        fork++;
    }
    if (fork->is_place) {
        return false;
    }
    const RkSiteFrame *parent = fork;
    while (!parent[1].is_place) {
        parent++;
    }
    fact->inner = *site.place;
    fact->place = parent->frame;
    fact->caller = fork < parent ? fork->frame : (RkFrame){0};
    return true;
}

int64_t rk_site_distance(RkSite site, RkSite other)
{
    size_t shared = count_shared(site, other);
    if (shared == MIN(site.n_frames, other.n_frames)) {
        return shared ? (int64_t)other.n_frames - (int64_t)site.n_frames : 0;
    }
    const RkFrame *a = &site.frames[shared].frame, *b = &other.frames[shared].frame;
    bool is_comparable = a->function == b->function && a->file == b->file && a->line && b->line;
    return is_comparable ? (int64_t)a->line - b->line : 0;
}
