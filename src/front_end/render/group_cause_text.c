#include "front_end/render/group_cause_text.h"

#include "common/base/duration.h"
#include "common/base/text.h"
#include "front_end/render/group_phrases.h"
#include "front_end/render/position_text.h"

#define SAME_CALLS "Every member of a group must make the same collectives, in the same order. "
#define UNEVEN_STEPS                                                                               \
    "DDP and FSDP communicate in every step. Give each rank equally many batches, or use the "     \
    "join "                                                                                        \
    "context; if a step leaves parameters unused, set find_unused_parameters."

// Returns "rank 1 enqueued all_reduce of float32 [4] at train.py:8".
static const char *say_enqueued(const RkGroupCallFact *fact)
{
    return rk_text_intern_printf("%s enqueued %s%s", rk_group_say_ranks(fact->ranks),
                                 rk_group_say_call(fact), rk_group_say_site(fact));
}

static const char *advise_on_calls(const RkGroupFacts *facts, const char *usual)
{
    return rk_group_call_is_of_step(&facts->call) || rk_group_call_is_of_step(facts->other)
               ? UNEVEN_STEPS
               : usual;
}

static void say_surplus(const RkCause *cause, GString *sentence)
{
    const RkGroupFacts *facts = cause->facts;
    const char *who = rk_group_say_ranks(facts->call.ranks);
    const char *calls =
        facts->surplus > 1
            ? rk_text_intern_printf("%" G_GINT64_FORMAT " collectives", facts->surplus)
            : "a collective";
    if (cause->kind == RK_CAUSE_SKIPPED_COLLECTIVE) {
        g_string_append_printf(sentence, "%s skipped %s%s: ", who, calls,
                               facts->surplus ? "" : ", or left it for later");
    } else if (cause->kind == RK_CAUSE_EXTRA_COLLECTIVE) {
        g_string_append_printf(sentence, "%s made %s that the others did not: ", who, calls);
    } else {
        static const char *const differences[] = {
            [RK_DIFFERS_NOT] = "lines",      [RK_DIFFERS_IN_OPERATION] = "operations",
            [RK_DIFFERS_IN_ROOT] = "roots",  [RK_DIFFERS_IN_DATATYPE] = "types",
            [RK_DIFFERS_IN_COUNT] = "sizes", [RK_DIFFERS_IN_OPERATOR] = "operators",
        };
        g_string_append_printf(sentence, "the %s differ: ", differences[facts->difference]);
    }
}

static void cite(const RkGroupCallFact *fact, RkVerdict *verdict)
{
    rk_verdict_add_detail(verdict, fact->ranks,
                          rk_text_intern_printf("enqueued %s as %s", rk_group_say_call(fact),
                                                rk_group_say_position(fact)),
                          fact->caller.line ? &fact->caller : &fact->place);
}

static void word_parting(const RkCause *cause, RkCauseWords *words)
{
    const RkGroupFacts *facts = cause->facts;
    say_surplus(cause, words->sentence);
    g_string_append_printf(words->sentence, "as %s, %s, but %s",
                           rk_group_say_position(&facts->call), say_enqueued(&facts->call),
                           say_enqueued(facts->other));
    if (facts->parted_earlier) {
        g_string_append(words->sentence,
                        ". No older call is recorded, so they may have parted earlier");
    }
    if (facts->call.collective != facts->hangs_at) {
        cite(&facts->call, words->verdict);
        cite(facts->other, words->verdict);
    }
    bool is_of_tensors =
        cause->kind == RK_CAUSE_SIZE_MISMATCH || facts->difference == RK_DIFFERS_IN_DATATYPE;
    bool is_one_line = rk_frame_same_place(&facts->call.place, &facts->other->place);
    words->advice =
        facts->difference == RK_DIFFERS_IN_ROOT ? "Every member must name the same src or dst."
        : is_of_tensors && is_one_line
            ? advise_on_calls(facts,
                              "Every member must pass a tensor of the same size and type. Pad "
                              "the tensors, or exchange their sizes first.")
            : advise_on_calls(facts, SAME_CALLS "Look for a branch or a loop that depends on the "
                                                "rank, or on its data.");
}

static void word_crossing(const RkCause *cause, RkCauseWords *words)
{
    const RkGroupFacts *facts = cause->facts;
    const RkGroupCallFact *call = &facts->call, *other = facts->other;
    if (cause->kind == RK_CAUSE_SKIPPED_COLLECTIVE) {
        g_string_append_printf(words->sentence, "%s skipped a collective, or left it for later",
                               rk_group_say_ranks(call->ranks));
    } else {
        g_string_append(words->sentence, "the ranks use groups in different orders");
    }
    g_string_append_printf(words->sentence, ": %s in %s, but %s in %s", say_enqueued(call),
                           rk_group_say_group(call), say_enqueued(other),
                           rk_group_say_group(other));
    words->advice = "Ranks that share several groups must use them all in one order.";
}

static void word_messages(const RkCause *cause, RkCauseWords *words)
{
    const RkGroupFacts *facts = cause->facts;
    const RkGroupCallFact *call = &facts->call, *other = facts->other;
    if (cause->kind == RK_CAUSE_TAG_MISMATCH) {
        g_string_append_printf(words->sentence, "the tags differ: %s uses tag %d, and %s tag %d",
                               rk_group_say_ranks(call->ranks), call->tag,
                               rk_group_say_ranks(other->ranks), other->tag);
    } else if (cause->kind == RK_CAUSE_COMMUNICATOR_MISMATCH) {
        g_string_append_printf(words->sentence, "the groups differ: %s uses %s, and %s %s",
                               rk_group_say_ranks(call->ranks), rk_group_say_group(call),
                               rk_group_say_ranks(other->ranks), rk_group_say_group(other));
    } else {
        g_string_append_printf(words->sentence, "%s, and %s", say_enqueued(call),
                               say_enqueued(other));
    }
    words->advice = cause->kind == RK_CAUSE_SEND_BEFORE_RECEIVE
                        ? "A send waits for its receive. Let one side receive first, or use "
                          "batch_isend_irecv."
                        : NULL;
}

static void word_absence(const RkCause *cause, RkCauseWords *words)
{
    const RkGroupFacts *facts = cause->facts;
    const RkGroupCallFact *call = &facts->call;
    const char *what = rk_text_intern_printf("%sthe %s", call->collective ? "" : "the match of ",
                                             rk_group_say_call(call));
    const char *has_not =
        facts->lacks_record ? "may not have" : rk_agree(facts->missing, "has not", "have not");
    g_string_append_printf(words->sentence, "%s ", rk_group_say_ranks(facts->missing));
    if (facts->is_late) {
        g_string_append_printf(words->sentence, "enqueued %s only after the timeout", what);
    } else {
        g_string_append_printf(words->sentence, "%s %s %s", has_not,
                               facts->is_queued ? "reached" : "enqueued", what);
    }
    g_string_append_printf(words->sentence, ", %s", rk_group_say_position(call));
    if (cause->kind == RK_CAUSE_LEFT_JOB) {
        words->advice =
            advise_on_calls(facts, "Every rank must make the same calls. Look for a branch, or a "
                                   "data set that gives one rank fewer batches.");
    }
}

static void word_unfinished(const RkGroupFacts *facts, RkCauseWords *words)
{
    const RkGroupCallFact *call = &facts->call;
    g_string_append_printf(words->sentence, "%s %s not completed %s, %s, although %s %s",
                           rk_group_say_ranks(call->ranks), rk_agree(call->ranks, "has", "have"),
                           rk_group_say_call(call), rk_group_say_position(call),
                           rk_group_say_ranks(facts->other->ranks),
                           rk_agree(facts->other->ranks, "has", "have"));
    words->advice = "A GPU that has faulted or hangs completes nothing more. Look for a CUDA error "
                    "in that rank's output, and for Xid errors in its node's kernel log.";
}

static void word_stuck(const RkGroupFacts *facts, RkCauseWords *words)
{
    g_string_append_printf(words->sentence,
                           "every member has enqueued %s, %s, and it has not completed",
                           rk_group_say_call(&facts->call), rk_group_say_position(&facts->call));
    words->advice = facts->lacks_root
                        ? "The roots are not recorded: check that all name the same src or dst. "
                          "Otherwise suspect the network, or a kernel that runs before it."
                        : "The calls agree. Suspect the network, or a kernel that runs before it.";
}

void rk_word_group_cause(const RkCause *cause, RkCauseWords *words)
{
    const RkGroupFacts *facts = cause->facts;
    if (cause->kind == RK_CAUSE_STUCK_COLLECTIVE) {
        word_stuck(facts, words);
    } else if (!facts->other) {
        word_absence(cause, words);
    } else if (cause->kind == RK_CAUSE_GPU_WAIT) {
        word_unfinished(facts, words);
    } else if (!facts->call.collective) {
        word_messages(cause, words);
    } else if (cause->kind == RK_CAUSE_CROSSED_GROUPS || facts->call.group != facts->other->group) {
        word_crossing(cause, words);
    } else {
        word_parting(cause, words);
    }
}

void rk_word_straggler(const RkCause *cause, RkCauseWords *words)
{
    const RkStragglerFacts *facts = cause->facts;
    const RkGroupCallFact *call = &facts->call, *previous = facts->previous;
    g_autofree char *time = rk_duration_format(facts->late_us);
    g_string_append_printf(
        words->sentence,
        "%s is a straggler: it came last to %" G_GINT64_FORMAT " of the last %" G_GINT64_FORMAT
        " calls of %s%s, by %s on average, which is %" G_GINT64_FORMAT "%% of the job's time. It "
        "spends that time after the %s%s",
        rk_group_say_ranks(call->ranks), facts->times, facts->out_of, call->call,
        rk_group_say_site(call), time, facts->percent, previous->call, rk_group_say_site(previous));
    rk_verdict_add_detail(words->verdict, call->ranks,
                          rk_text_intern_printf("comes %s late to %s in %s", time,
                                                rk_group_say_call(call), rk_group_say_group(call)),
                          &call->place);
}
