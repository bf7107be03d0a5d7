#include "front_end/render/mpi_cause_text.h"

#include "front_end/render/wait_phrases.h"

#include <inttypes.h>

static void append_owned(GString *text, char *part)
{
    g_string_append(text, part ? part : "");
    g_free(part);
}

static void append_line(GString *text, const char *lead, const RkFrame *frame)
{
    g_autofree char *line = rk_frame_format_line(frame);
    if (line) {
        g_string_append_printf(text, "%s%s", lead, line);
    }
}

static char *describe_data(const RkCallFact *fact)
{
    return rk_phrase_data(fact->count, fact->datatype, fact->bytes);
}

// Appends " (root 0, 100 MPI_DOUBLE, MPI_SUM)", with as much of that as the call has.
static void append_arguments(GString *text, const RkCallFact *fact)
{
    g_autoptr(GString) list = g_string_new(NULL);
    g_autofree char *data = describe_data(fact);
    if (fact->root >= 0) {
        g_string_append_printf(list, ", root %d", fact->root);
    }
    if (fact->tag >= 0) {
        g_string_append_printf(list, ", tag %d", fact->tag);
    }
    const char *const parts[] = {data, fact->reduction};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_string_append_printf(list, "%s%s", parts[i] ? ", " : "", parts[i] ? parts[i] : "");
    }
    if (list->len) {
        g_string_append_printf(text, " (%s)", list->str + 2);
    }
}

// Adds the detail "rank 0 @verb MPI_Allreduce (…) @purpose" at the line of @fact.
static void cite(RkCauseWords *words, const RkCallFact *fact, const char *verb, const char *purpose)
{
    if (!fact->call) {
        return;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s %s", verb, fact->call);
    append_arguments(text, fact);
    g_string_append(text, purpose);
    append_owned(text, rk_phrase_origin(&fact->origin));
    append_line(text, ", by way of ", &fact->inner);
    append_line(text, ", reached from ", &fact->caller);
    rk_verdict_add_detail(words->verdict, fact->ranks, text->str, &fact->place);
}

// Appends "rank 0 calls MPI_Bcast with root 1", by what sets its call apart.
static void append_side(GString *text, const RkCallFact *fact, RkCallDifference difference)
{
    g_autoptr(GString) phrase = g_string_new(NULL);
    g_string_printf(phrase, "calls %s", fact->call);
    if (difference == RK_DIFFERS_IN_ROOT) {
        g_string_append_printf(phrase, " with root %d", fact->root);
    } else if (difference == RK_DIFFERS_IN_OPERATOR) {
        g_string_append_printf(phrase, " with %s", fact->reduction);
    } else if (difference == RK_DIFFERS_IN_DATATYPE || difference == RK_DIFFERS_IN_COUNT) {
        g_autofree char *data = describe_data(fact);
        g_string_append_printf(phrase, " with %s", data ? data : "no data");
    }
    if (fact->origin.call) {
        g_string_append_printf(phrase, " inside %s", fact->origin.call);
    }
    append_owned(text, rk_phrase_clause(fact->ranks, phrase->str));
}

// Appends "MPI_Allreduce at march.c:9", or "VecNorm (MPI_Allreduce) at solve.c:40".
static void append_call(GString *text, const RkCallFact *fact)
{
    if (fact->origin.call) {
        g_string_append_printf(text, "%s (%s)", fact->origin.call, fact->call);
    } else {
        g_string_append(text, fact->call);
    }
    append_line(text, " at ", &fact->place);
}

static void word_mismatch(const RkPartingFacts *facts, GString *text)
{
    g_string_append_printf(text, "collective %" PRId64 " on %s does not match: ", facts->collective,
                           facts->call.communicator);
    bool is_reversed = !facts->is_even || rk_rank_set_next(facts->other.ranks, 0) <
                                              rk_rank_set_next(facts->call.ranks, 0);
    append_side(text, is_reversed ? &facts->other : &facts->call, facts->difference);
    g_string_append(text, ", but ");
    append_side(text, is_reversed ? &facts->call : &facts->other, facts->difference);
}

static void append_called(GString *text, const RkCallFact *fact)
{
    append_owned(text, rk_phrase_clause(fact->ranks, fact->call ? "called " : "made "));
    if (fact->call) {
        append_call(text, fact);
    } else {
        g_string_append(text, "another call, which is no longer remembered");
    }
}

static void word_sides(const RkPartingFacts *facts, GString *text)
{
    g_string_append_printf(text,
                           facts->parted_earlier
                               ? "the ranks parted longer ago than Rankle's history reaches. They "
                                 "were already out of step at collective %" PRId64 " on %s: "
                               : "the ranks parted at collective %" PRId64 " on %s: ",
                           facts->collective, facts->call.communicator);
    append_called(text, &facts->call);
    g_string_append(text, ", but ");
    append_called(text, &facts->other);
}

static void word_inference(const RkCause *cause, const RkPartingFacts *facts, GString *text)
{
    bool is_extra = cause->kind == RK_CAUSE_EXTRA_COLLECTIVE;
    g_autofree char *calls = facts->surplus > 1
                                 ? g_strdup_printf("%" PRId64 " collectives", facts->surplus)
                                 : g_strdup("a collective");
    g_autofree char *phrase = is_extra ? g_strdup_printf("seems to have made %s too many", calls)
                                       : g_strdup_printf("seems to have skipped %s", calls);
    g_string_append(text, ". So ");
    append_owned(text, rk_phrase_clause(facts->call.ranks, phrase));
    if (!is_extra && !facts->surplus) {
        g_string_append(text, ", or left a loop early");
    }
    if (facts->hangs_at > facts->collective) {
        g_string_append(text, ", and the later ones were paired wrongly");
    }
}

static void word_same_call(const RkCallFact *call, RkCauseWords *words)
{
    g_string_append_printf(words->sentence,
                           ". Both sides are inside %s, so its arguments differ between them, or "
                           "earlier calls did. Rankle cannot tell which line made the difference",
                           call->origin.call);
    words->advice = "Look for an earlier call of this library that only some ranks make, or that "
                    "they make with different values.";
}

void rk_word_parting(const RkCause *cause, RkCauseWords *words)
{
    const RkPartingFacts *facts = cause->facts;
    bool is_shift =
        cause->kind == RK_CAUSE_EXTRA_COLLECTIVE || cause->kind == RK_CAUSE_SKIPPED_COLLECTIVE;
    if (facts->difference && !facts->parted_earlier && facts->hangs_at <= facts->collective) {
        word_mismatch(facts, words->sentence);
    } else if (facts->difference && !facts->parted_earlier && !is_shift) {
        word_mismatch(facts, words->sentence);
        g_string_append_printf(words->sentence,
                               ". The ranks went on, and hang in collective %" PRId64,
                               facts->hangs_at);
    } else {
        word_sides(facts, words->sentence);
    }
    if (is_shift) {
        word_inference(cause, facts, words->sentence);
    }
    if (facts->is_even) {
        g_string_append(words->sentence,
                        ". Neither side is a majority, so the mistake may be on either");
    }
    words->advice =
        is_shift || !facts->difference
            ? "All ranks of a communicator must make the same collectives in the same order. Look "
              "for a branch or a loop's exit that depends on a value which only some ranks have."
            : "All ranks of a communicator must make the same collective calls in the same order, "
              "with the same root, operator and amount of data.";
    if (facts->in_same_call) {
        word_same_call(&facts->call, words);
    }
    g_autofree char *purpose = g_strdup_printf(" as collective %" PRId64, facts->collective);
    const RkCallFact *const sides[] = {&facts->call, &facts->other};
    for (size_t i = 0; i < G_N_ELEMENTS(sides); i++) {
        // Where the ranks stand is shown anyway.
        if (!sides[i]->is_in_progress || sides[i]->caller.file || sides[i]->inner.file) {
            cite(words, sides[i], "called", purpose);
        }
    }
    if (facts->uneven) {
        g_autofree char *times =
            g_strdup_printf(" %" PRId64 " times from this line, and the others %" PRId64,
                            facts->times, facts->other_times);
        cite(words, facts->uneven, "called", times);
    }
}

static const char *name_other(const char *communicator, const char *than)
{
    return communicator == than ? "another of that name"
           : communicator       ? communicator
                                : "another communicator";
}

void rk_word_missing_collective(const RkCause *cause, RkCauseWords *words)
{
    const RkMissingFacts *facts = cause->facts;
    const RkCallFact *call = &facts->call;
    GString *text = words->sentence;
    g_autofree char *phrase = g_strdup_printf(
        "has not called %s, collective %" PRId64 " on %s", call->call, facts->collective,
        call->communicator ? call->communicator : "its communicator");
    append_owned(text, rk_phrase_clause(facts->missing, phrase));
    if (call->origin.call) {
        g_string_append_printf(text, ", which is part of %s", call->origin.call);
    }
    words->advice =
        "Every rank of the communicator must make the call. Look for a branch, an early "
        "return or an earlier wait that keeps one from it.";
    if (facts->is_early) {
        g_string_append(text, ". Since most ranks wait elsewhere, ");
        append_owned(text,
                     rk_phrase_clause(call->ranks, "seems to have skipped the call that those are "
                                                   "in, or to have made a collective too many"));
    } else if (cause->kind == RK_CAUSE_EXTRA_COLLECTIVE) {
        g_string_append(text, ". Since most ranks have finished without it, ");
        append_owned(text,
                     rk_phrase_clause(call->ranks, "seems to have made a collective too many"));
    } else if (facts->instead) {
        g_string_append(text, ". Instead ");
        append_owned(text, rk_phrase_clause(facts->instead->ranks, "is in "));
        g_string_append_printf(text, "%s on %s", facts->instead->call,
                               name_other(facts->instead->communicator, call->communicator));
        words->advice = "Ranks must all make each collective, and those on different communicators "
                        "in the same order. Look for a branch that skips one or swaps two.";
    }
    // A library may make many collectives for one call from the user's line.
    bool is_of_library = call->origin.call && !rk_frame_is_python(&call->place);
    g_autoptr(GString) purpose = g_string_new(NULL);
    if (facts->in_same_call) {
        word_same_call(call, words);
    } else if (facts->missing_times && facts->missing_times < facts->times && !facts->is_early &&
               !is_of_library) {
        g_string_printf(purpose, " %" PRId64 " times from this line, and rank %u only %" PRId64,
                        facts->times, rk_rank_set_next(facts->missing, 0), facts->missing_times);
    }
    if (purpose->len || facts->route) {
        cite(words, facts->route ? facts->route : call, "called", purpose->str);
    }
}

static void word_envelopes(RkCauseKind kind, const RkEnvelopeFacts *facts, GString *text)
{
    const RkCallFact *receive = &facts->receive, *send = &facts->send;
    uint32_t receiver = rk_rank_set_next(receive->ranks, 0),
             sender = rk_rank_set_next(send->ranks, 0);
    if (kind == RK_CAUSE_TAG_MISMATCH) {
        g_string_append_printf(text, "rank %u expects tag %d, but rank %u has sent it tag %d",
                               receiver, receive->tag, sender, send->tag);
    } else if (kind == RK_CAUSE_COMMUNICATOR_MISMATCH) {
        g_string_append_printf(text,
                               "rank %u expects a message on %s, but rank %u has sent it one on %s",
                               receiver, name_other(receive->communicator, ""), sender,
                               name_other(send->communicator, receive->communicator));
    } else if (send->peer == (int32_t)receiver) {
        g_string_append_printf(text,
                               "rank %u expects a message from rank %d, but the one that fits has "
                               "come from rank %u",
                               receiver, receive->peer, sender);
    } else {
        g_string_append_printf(
            text,
            "rank %u expects a message from rank %u, which has sent the one that "
            "fits to rank %d",
            receiver, sender, send->peer);
    }
}

void rk_word_wrong_envelope(const RkCause *cause, RkCauseWords *words)
{
    const RkEnvelopeFacts *facts = cause->facts;
    word_envelopes(cause->kind, facts, words->sentence);
    append_line(words->sentence, ", at ", &facts->send.place);
    if (facts->other_messages &&
        facts->send.peer == (int32_t)rk_rank_set_next(facts->receive.ranks, 0)) {
        g_string_append_printf(words->sentence,
                               ". Of %" PRId64 " messages that wait for rank %d, that fits best",
                               facts->other_messages + 1, facts->send.peer);
    }
    if (facts->is_repeated) {
        g_string_append(words->sentence, ". Other ranks have the same mismatch, and Rankle cannot "
                                         "tell whether the send is wrong or the receive");
        append_line(words->sentence, ", at ", &facts->receive.place);
    }
    words->advice = cause->kind == RK_CAUSE_PEER_MISMATCH
                        ? "Check the destination of the send and the source of the receive."
                        : "A receive takes only a message with its own tag and communicator.";
    g_autofree char *to = g_strdup_printf(" to send to rank %d", facts->send.peer);
    cite(words, &facts->receive, "called", " and got no message");
    cite(words, &facts->send, "called", to);
}

void rk_word_send_before_receive(const RkCause *cause, RkCauseWords *words)
{
    const RkSendFacts *facts = cause->facts;
    g_autofree char *data = describe_data(&facts->send);
    if (facts->send.peer == (int32_t)rk_rank_set_next(facts->send.ranks, 0)) {
        g_string_append(words->sentence,
                        "a send to oneself may wait for its receive, whatever its size");
    } else if (facts->is_synchronous) {
        g_string_append(words->sentence, "each sends before it receives, and a synchronous send "
                                         "waits for its receive");
    } else {
        g_string_append_printf(words->sentence,
                               "each sends before it receives, and a send of %s is above MPI's "
                               "eager limit, so it waits for its receive",
                               data ? data : "this size");
    }
    words->advice = "Use MPI_Sendrecv, or post MPI_Irecv before the send.";
}
