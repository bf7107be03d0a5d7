#include "common/protocol/answer_facts.h"

#include "common/protocol/breakpoint_messages.h"
#include "common/protocol/session_messages.h"

static RkAnswerFacts stopped_at(const RkPlace *place, const RkPlace *warp_place,
                                uint32_t breakpoint)
{
    return (RkAnswerFacts){true,
                           RK_STOPPED,
                           place->file,
                           place->line,
                           breakpoint,
                           .warp_file = warp_place ? warp_place->file : NULL,
                           .warp_line = warp_place ? warp_place->line : 0};
}

static RkAnswerFacts from_breakpoint_status(const RkBreakpointStatus *status)
{
    bool is_set =
        status->state != RK_BREAKPOINT_REFUSED && rk_breakpoint_kind_is_in_code(status->kind);
    return (RkAnswerFacts){.file = status->file,
                           .line = status->line,
                           .breakpoint = is_set ? status->number : 0,
                           .is_pending = rk_breakpoint_state_is_pending(status->state)};
}

RkAnswerFacts rk_answer_facts(const RkAnswer *answer)
{
    const RkSchema *schema = answer->schema;
    if (schema == &rk_state_change_schema) {
        const RkStateChange *change = answer->body;
        return change->stop ? stopped_at(&change->stop->place, change->stop->warp_place,
                                         change->stop->breakpoint)
                            : (RkAnswerFacts){true, change->state};
    }
    if (schema == &rk_selected_frame_schema) {
        return stopped_at(&((const RkSelectedFrame *)answer->body)->place, NULL, 0);
    }
    if (schema == &rk_gpu_selection_schema) {
        const RkGpuSelection *selection = answer->body;
        return stopped_at(&selection->place, selection->warp_place, 0);
    }
    if (schema == &rk_breakpoint_status_schema) {
        return from_breakpoint_status(answer->body);
    }
    if (schema == &rk_blocked_wait_schema || schema == &rk_deadlock_schema) {
        return (RkAnswerFacts){true, RK_RUNNING};
    }
    const RkUnreachableNode *node = rk_answer_as(answer, &rk_unreachable_node_schema);
    return node && node->is_final ? (RkAnswerFacts){true, RK_LOST} : (RkAnswerFacts){0};
}

bool rk_answer_has_state(const RkAnswer *answer, RkRunStateMask states)
{
    RkAnswerFacts facts = rk_answer_facts(answer);
    return facts.has_state && (states & 1U << facts.state);
}

bool rk_answer_is_trace(const RkAnswer *answer)
{
    return answer->schema == &rk_trace_hit_schema || answer->schema == &rk_trace_batch_schema;
}
