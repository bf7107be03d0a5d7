#include "front_end/render/rank_text.h"

#include "common/base/scoped.h"
#include "front_end/render/wait_phrases.h"
#include "node/stacks/signal_failure.h"

void rk_append_sentence(GString *text, const char *format, ...)
{
    g_string_append(text, text->len ? " " : "");
    size_t start = text->len;
    va_list args;
    va_start(args, format);
    g_string_append_vprintf(text, format, args);
    va_end(args);
    text->str[start] = g_ascii_toupper(text->str[start]);
    g_string_append_c(text, '.');
}

static char *describe_stop(const RkRankStop *stop)
{
    switch (stop->kind) {
    case RK_HALT_BREAKPOINT:
        return g_strdup_printf("stands at breakpoint %u", stop->breakpoint);
    case RK_HALT_WATCHPOINT:
        return g_strdup_printf("has triggered watchpoint %u", stop->breakpoint);
    case RK_HALT_SIGNAL:
        return g_strdup_printf("has received %s", stop->signal);
    case RK_HALT_FAULT:
        return stop->signal ? g_strdup_printf("has faulted with %s", stop->signal)
                            : g_strdup("has failed");
    default:
        return g_strdup("is stopped in the debugger");
    }
}

static bool stops_alike(const RkRankStop *a, const RkRankStop *b)
{
    return a == b || (a && b && a->kind == b->kind && a->breakpoint == b->breakpoint &&
                      a->signal == b->signal);
}

char *rk_rank_text_halt(const RkJobGraph *job, const RkRankSet *ranks)
{
    const RkRankStop *stop = job->ranks[rk_rank_set_next(ranks, 0)].stop;
    RK_FOREACH_RANK (rank, ranks) {
        stop = stops_alike(stop, job->ranks[rank].stop) ? stop : NULL;
    }
    g_autofree char *phrase = stop ? describe_stop(stop) : g_strdup("is not running");
    return rk_phrase_agree(ranks, phrase);
}

/** What a rank does that is not known to wait for another. One of the three is set. */
typedef struct {
    const char *phrase;
    const char *call;
    const RkRankStop *stop;
    bool is_waiting; // In @call.
} End;

static End find_end(const RkJobGraph *job, uint32_t rank)
{
    const RkRankFacts *facts = &job->ranks[rank];
    const RkRankState *state = rank < job->waits->size ? &job->waits->ranks[rank] : NULL;
    const RkRankLedger *ledger = state ? state->ledger : NULL;
    if (facts->stop || !ledger) {
        return facts->stop ? (End){.stop = facts->stop} : (End){"has no record of its MPI calls"};
    }
    if (ledger->phase == RK_PHASE_FINALIZED) {
        return (End){ledger->gone ? "has finalized and ended" : "has finalized"};
    }
    if (ledger->gone || facts->doubt == RK_DOUBT_STOPPED) {
        return (End){ledger->gone ? "has ended without MPI_Finalize"
                                  : "is stopped, or held in the kernel"};
    }
    const char *call = rk_rank_ledger_call(ledger, 0);
    if (!call && ledger->phase == RK_PHASE_FINALIZING) {
        return (End){"is in MPI_Finalize"};
    }
    if (call || facts->call) {
        return (End){.call = call ? call : facts->call,
                     .is_waiting = facts->hindrance == RK_HINDRANCE_UNKNOWN_WAIT};
    }
    return (End){facts->hindrance == RK_HINDRANCE_THREADS ? "is held up outside MPI"
                 : state->busy                            ? "runs outside MPI"
                                                          : "sleeps outside MPI"};
}

char *rk_rank_text_end(const RkJobGraph *job, uint32_t rank)
{
    End end = find_end(job, rank);
    if (end.call) {
        return g_strdup_printf("is in %s%s", end.call,
                               end.is_waiting ? ", where Rankle cannot tell whom it waits for"
                                              : "");
    }
    return end.stop ? describe_stop(end.stop) : g_strdup(end.phrase);
}

bool rk_rank_ends_alike(const RkJobGraph *job, uint32_t a, uint32_t b)
{
    End x = find_end(job, a), y = find_end(job, b);
    return x.phrase == y.phrase && x.call == y.call && x.is_waiting == y.is_waiting &&
           stops_alike(x.stop, y.stop);
}

static const char *describe_gaps(uint32_t gaps)
{
    static const struct {
        RkGap gap;
        const char *text;
    } texts[] = {
        {RK_GAP_DAMAGED, "has overwritten Rankle's record of its MPI calls"},
        {RK_GAP_OVERFLOW, "has more threads, requests or peers than Rankle can record"},
        {RK_GAP_CANCELLED,
         "has cancelled or abandoned a request, so its message counts are not exact"},
        {RK_GAP_UNRECORDED, "has moved messages by a call that Rankle does not count"},
        {RK_GAP_NESTED, "has called MPI from inside MPI, so its message counts are not exact"},
        {RK_GAP_FAILED, "has had an MPI call fail, so its message counts are not exact"},
        {RK_GAP_SESSION, "goes on using MPI through a session after MPI_Finalize"},
        {RK_GAP_CALLBACK, "has a progress callback that may still act"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (gaps & texts[i].gap) {
            return texts[i].text;
        }
    }
    return "has a record of its MPI calls that is not exact";
}

char *rk_rank_text_doubt(const RkOpenDoubt *doubt)
{
    static const char *const phrases[] = {
        [RK_DOUBT_NO_RECORD] = "has no record of its MPI calls",
        [RK_DOUBT_MOVING] = "is still making MPI calls",
        [RK_DOUBT_GONE] = "has ended without MPI_Finalize",
        [RK_DOUBT_STOPPED] = "is stopped",
        [RK_DOUBT_POLLING] = "is polling, and may go on to something else",
        [RK_DOUBT_UNKNOWN_CALL] = "is in an MPI call that Rankle cannot follow",
        [RK_DOUBT_HANDLER] = "has a timer that may still start a thread",
        [RK_DOUBT_NO_WAIT] = "is in no call that waits",
        [RK_DOUBT_NO_STACK] = "has no stack that shows it waiting in MPI",
        [RK_DOUBT_OTHER_THREAD] = "has another thread that may still act",
        [RK_DOUBT_SMALL_SEND] = "sends so little that MPI should not wait for the receive",
        [RK_DOUBT_MATCHED] = "has found its match, so data may be under way",
        [RK_DOUBT_SLOW_CALL] = "is in a call that moves data, and may only be slow",
        [RK_DOUBT_CATCHES] = "may catch the error when its operation times out",
        [RK_DOUBT_RESTART] = "will be restarted by torchrun once its operation times out",
        [RK_DOUBT_UNLISTED] = "may wait for a message that is under way, or that cannot be read",
        [RK_DOUBT_STREAM] = "may wait for another stream of its GPU",
        [RK_DOUBT_COMPLETION] = "has a record of what it gave to NCCL, but not of what completed",
        [RK_DOUBT_UNWATCHED] = "was not watched for long enough",
    };
    if (doubt->doubt == RK_DOUBT_NONE) {
        return g_strdup("the message counts do not rule out a match");
    }
    if (doubt->doubt == RK_DOUBT_HANDLER && doubt->signal != RK_TIMER_SIGNAL) {
        return g_strdup_printf("rank %u has a handler for %s that may still act", doubt->rank,
                               rk_signal_name(doubt->signal));
    }
    return g_strdup_printf("rank %u %s", doubt->rank,
                           doubt->doubt == RK_DOUBT_GAP ? describe_gaps(doubt->gaps)
                                                        : phrases[doubt->doubt]);
}
