#include "faces/web/rank_states.h"

#include "common/base/scoped.h"
#include "common/protocol/answer_facts.h"
#include "faces/web/web_messages.h"
#include "front_end/render/answer_text.h"
#include "front_end/session/faults.h"

typedef struct {
    RkRankSet *ranks;
    const char *state, *file;
    uint32_t line;
    char *title;
    bool is_fault, is_hit, is_halt;
    bool lacks_source; // The ranks have not sent the text of their line.
} RkWebRankState;

// clang-format off
const RkSchema rk_web_rank_state_schema = RK_SCHEMA(WebRankState,
    RK_FIELD(RkWebRankState, ranks, RANKS, true),
    RK_FIELD(RkWebRankState, state, TEXT, true, .typescript = "Exclude<RunState, 'attaching'>"),
    RK_FIELD(RkWebRankState, file, TEXT),
    RK_FIELD(RkWebRankState, line, U32),
    RK_FIELD(RkWebRankState, title, STRING, true),
    RK_FIELD(RkWebRankState, is_fault, BOOL),
    RK_FIELD(RkWebRankState, is_hit, BOOL),
    RK_FIELD(RkWebRankState, is_halt, BOOL),
    RK_FIELD(RkWebRankState, lacks_source, BOOL));
// clang-format on

static RkWebRankState describe(const RkAnswer *answer)
{
    RkAnswerFacts facts = rk_answer_facts(answer);
    const RkStateChange *change = rk_answer_as(answer, &rk_state_change_schema);
    const RkStop *stop = change ? change->stop : NULL;
    g_autofree char *title = rk_answer_describe_briefly(answer);
    return (RkWebRankState){rk_rank_set_copy(answer->ranks),
                            rk_run_state_name(facts.has_state ? facts.state : RK_LOST),
                            facts.file,
                            facts.line,
                            rk_web_printable(title),
                            .is_fault = rk_answer_is_fault(answer),
                            .is_hit = stop && stop->breakpoint,
                            .is_halt = stop && stop->reason == RK_STOP_HALT,
                            .lacks_source = stop && stop->place.file && !stop->place.source};
}

GPtrArray *rk_web_list_rank_states(RkWebState *state, const RkAnswers *answers)
{
    GPtrArray *list = NULL;
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        RkWebRankState own = describe(answer);
        g_autofree char *key = g_strjoin(" ", own.state, own.title, own.file, NULL);
        RkWebRankState *same = g_hash_table_lookup(known, key);
        if (same) {
            rk_rank_set_add_all(same->ranks, own.ranks);
            same->lacks_source &= own.lacks_source;
            rk_schema_clear(&rk_web_rank_state_schema, &own);
        } else {
            *(same = rk_schema_list_add(&rk_web_rank_state_schema, &list)) = own;
            g_hash_table_insert(known, g_steal_pointer(&key), same);
            rk_web_allow_file(state, own.file);
        }
    }
    return list;
}
