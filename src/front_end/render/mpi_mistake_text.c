#include "front_end/render/mpi_mistake_text.h"

#include "common/rank_interface/ledger.h"

#include <inttypes.h>

/* In the words, each of these stands for a fact:
 *   {c} the call            {C} the other call      {r} the rank         {R} the other rank
 *   {a} the argument        {v} the variable        {d} its declared type  {w} whom it waits for
 *   {0} a number, and {1} and {2} the next two. With 't' before it, as a datatype; with 'o', as an
 *   operator; with 'l', as a thread level; with 'g', as a tag; with 'p', as a peer. */
static const struct {
    const char *kind, *words, *label;
} problems[RK_N_PROBLEMS] = {
    [RK_PROBLEM_NEGATIVE] = {"bad-argument", "{c}: {a} is {0}, and must not be negative"},
    [RK_PROBLEM_BAD_RANK] = {"bad-argument", "{c}: {a} is {0}, which is none of the {1} ranks"},
    [RK_PROBLEM_BAD_TAG] = {"bad-argument", "{c}: {a} is {0}, and must be from 0 to {1}"},
    [RK_PROBLEM_BAD_VALUE] = {"bad-argument", "{c}: {a} cannot be {0}"},
    [RK_PROBLEM_OUT_OF_RANGE] = {"bad-argument", "{c}: {0} in {a} is not from {1} to {2}"},
    [RK_PROBLEM_REPEATED] = {"bad-argument", "{c}: {a} has {0} twice"},
    [RK_PROBLEM_LARGE_GRID] = {"bad-argument", "{c}: {a} makes a grid of {0} ranks, out of {1}"},
    [RK_PROBLEM_NOT_CARTESIAN] = {"bad-argument", "{c}: {a} has no Cartesian topology"},
    [RK_PROBLEM_NULL_POINTER] = {"bad-argument", "{c}: {a} is a null pointer"},
    [RK_PROBLEM_NULL_HANDLE] = {"bad-argument", "{c}: {a} is a null handle"},
    [RK_PROBLEM_FREED_HANDLE] = {"bad-argument", "{c}: {a} has been freed", "It was freed at"},
    [RK_PROBLEM_UNCOMMITTED] = {"bad-argument", "{c}: {a} needs MPI_Type_commit first",
                                "It was made at"},
    [RK_PROBLEM_PREDEFINED] = {"bad-argument", "{c}: {a} is predefined, and cannot be freed"},
    [RK_PROBLEM_IN_PLACE] = {"bad-argument", "{c}: {a} cannot be MPI_IN_PLACE on this rank"},
    [RK_PROBLEM_BAD_OPERATOR] = {"bad-argument", "{c}: {o0} does not apply to {t1}"},
    [RK_PROBLEM_NO_REDUCTION] = {"bad-argument", "{c}: {a} is an operator of one-sided calls only"},

    [RK_PROBLEM_BEFORE_INIT] = {"call-order", "{c} is called before MPI_Init"},
    [RK_PROBLEM_INIT_TWICE] = {"call-order", "MPI is started a second time", "The first was at"},
    [RK_PROBLEM_AFTER_FINALIZE] = {"call-order", "{c} is called after MPI_Finalize", "That was at"},
    [RK_PROBLEM_NO_FINALIZE] = {"call-order", "The rank exits without MPI_Finalize"},
    [RK_PROBLEM_WRONG_THREAD] = {"thread-level",
                                 "{c} is called by another thread than the one that started MPI, "
                                 "under {l0}",
                                 "MPI was started at"},
    [RK_PROBLEM_CONCURRENT] = {"thread-level",
                               "{c} is called while another thread is in MPI, under "
                               "MPI_THREAD_SERIALIZED",
                               "The other thread is at"},

    [RK_PROBLEM_NEVER_COMPLETED] = {"request-not-completed",
                                    "The request of {c} is never waited for, tested to its end or "
                                    "freed",
                                    "It is still active at"},
    [RK_PROBLEM_STARTED_TWICE] = {"bad-argument", "{c}: the request is still active",
                                  "It was started at"},
    [RK_PROBLEM_HANDLE_LEAK] = {"handle-leak", "{0} {a}s from {c} are never freed"},

    [RK_PROBLEM_OVERLAPS_REQUEST] = {"buffer-overlap",
                                     "{c}: {a} overlaps the buffer of {C}, which is not complete",
                                     "That began at"},
    [RK_PROBLEM_OVERLAPS_ARGUMENT] = {"buffer-overlap",
                                      "{c}: {a} overlaps the buffer that the call sends"},
    [RK_PROBLEM_OVERLAPS_ITSELF] = {"buffer-overlap", "{c}: some bytes of {a} are written twice"},
    [RK_PROBLEM_WRITTEN_IN_FLIGHT] = {"buffer-in-flight",
                                      "{c}: {a} is changed before the operation is complete",
                                      "It is completed at"},
    [RK_PROBLEM_FREED_IN_FLIGHT] = {"buffer-in-flight",
                                    "{c}: {a} is freed before the operation is complete",
                                    "It is completed at"},
    [RK_PROBLEM_HEAP_OVERRUN] = {"buffer-too-small",
                                 "{c}: {a} needs {0} bytes at offset {1} of a heap block of {2}"},
    [RK_PROBLEM_VARIABLE_OVERRUN] =
        {"buffer-too-small", "{c}: {a} needs {0} bytes at offset {1} of {v}, which has {2}"},
    [RK_PROBLEM_FRAME_OVERRUN] = {"buffer-too-small",
                                  "{c}: {a} needs {0} bytes, but its stack frame ends after {1}"},
    [RK_PROBLEM_DECLARED_TYPE] = {"buffer-type",
                                  "{c}: {a} is taken as {t0}, but {v} holds {d} there"},

    [RK_PROBLEM_NO_EPOCH] = {"epoch", "{c} to rank {0} of the window is outside any access epoch",
                             "The window was last synchronised, or was made, at"},
    [RK_PROBLEM_EPOCH_MISSING] = {"epoch", "{c} needs an epoch that has not been opened",
                                  "The window was last synchronised, or was made, at"},
    [RK_PROBLEM_EPOCH_OPEN] = {"epoch", "{c} is called while another epoch is open",
                               "That was last used at"},
    [RK_PROBLEM_OUTSIDE_WINDOW] = {"outside-window",
                                   "{c} reaches from byte {0} to {1} of a window that has {2} on "
                                   "rank {R}",
                                   "Rank {R} made it at"},

    [RK_PROBLEM_TYPE_MISMATCH] = {"type-mismatch",
                                  "{c}: element {2} is {t0} here, but {t1} on the other side",
                                  "Rank {R} is the other side, at"},
    [RK_PROBLEM_TRUNCATED] = {"size-mismatch", "{c} has room for {0} bytes, but {1} are sent",
                              "Rank {R} sends them at"},
    [RK_PROBLEM_SIZE_MISMATCH] = {"size-mismatch", "{c}: {0} bytes here, but {1} on the other side",
                                  "Rank {R} is the other side, at"},
    [RK_PROBLEM_CALL_MISMATCH] = {"collective-mismatch",
                                  "Rank {r} calls {c} where rank {R} calls {C}", "Rank {R} is at"},
    [RK_PROBLEM_ROOT_MISMATCH] = {"root-mismatch", "{c}: the root is {0} here, but {1} on rank {R}",
                                  "Rank {R} is at"},
    [RK_PROBLEM_OPERATOR_MISMATCH] = {"operator-mismatch",
                                      "{c}: the operator is {o0} here, but {o1} on rank {R}",
                                      "Rank {R} is at"},
    [RK_PROBLEM_SKIPPED_COLLECTIVE] = {"skipped-collective", "Rank {R} never joins this {c}",
                                       "Rank {R} goes on to"},
    [RK_PROBLEM_NEVER_RECEIVED] = {"message-not-received",
                                   "Rank {R} never receives the message of {c}, with {g0}",
                                   "Rank {R} goes on to"},
    [RK_PROBLEM_NEVER_SENT] = {"deadlock",
                               "{c} waits for a message from {p1} with {g0}, which is never sent",
                               "Rank {R} goes on to"},
    [RK_PROBLEM_DEADLOCK] = {"deadlock", "Rank {r} waits in {c} for {w}", "Rank {R} waits at"},
    [RK_PROBLEM_STANDSTILL] = {"deadlock", "{c} can never complete, since every rank waits and "
                                           "nothing that is sent or posted matches"},
    [RK_PROBLEM_HIDDEN_DEADLOCK] =
        {"potential-deadlock",
         "This ends only because MPI buffers the data. Otherwise rank {r} "
         "waits in {c} for {w}",
         "Rank {R} waits at"},
};

const char *rk_mpi_mistake_kind(const RkMpiMistake *mistake)
{
    return problems[mistake->problem].kind;
}

#define OPERATOR_NAME(NAME, name) "MPI_" #NAME,
static void put_number(GString *text, char form, int64_t number)
{
    static const char *const operators[] = {"the program's own", RK_REDUCTIONS(OPERATOR_NAME)};
    static const char *const levels[] = {"SINGLE", "FUNNELED", "SERIALIZED", "MULTIPLE"};
    if (form == 't') {
        g_string_append(text, rk_basic_name((unsigned)number));
    } else if (form == 'o' && (uint64_t)number < G_N_ELEMENTS(operators)) {
        g_string_append(text, operators[number]);
    } else if (form == 'l' && (uint64_t)number < G_N_ELEMENTS(levels)) {
        g_string_append_printf(text, "MPI_THREAD_%s", levels[number]);
    } else if (form == 'g' || form == 'p') {
        g_string_append_printf(text, number == RK_TRACE_ANY ? "any %s" : "%s %" PRId64,
                               form == 'g' ? "tag" : "rank", number);
    } else {
        g_string_append_printf(text, "%" PRId64, number);
    }
}

static void put_circle(GString *text, const RkMpiMistake *mistake)
{
    int64_t n_others = mistake->numbers[0] - 1;
    for (int i = 0; i < n_others && i < RK_MAX_PARTIES; i++) {
        g_string_append_printf(text, "rank %d, which waits in %s for ", mistake->others[i].rank,
                               mistake->others[i].site->call);
    }
    if (n_others > RK_MAX_PARTIES) {
        g_string_append_printf(text, "the next of a circle of %" PRId64 " ranks", n_others + 1);
    } else if (n_others) {
        g_string_append_printf(text, "rank %d", mistake->own.rank);
    } else {
        g_string_append(text, "itself");
    }
}

static const char *find_text(const RkMpiMistake *mistake, RkRankCall other, char letter)
{
    const RkCallSite *site = letter == 'c' ? mistake->own.site : other.site;
    const char *text = letter == 'a'   ? mistake->argument
                       : letter == 'v' ? mistake->variable
                       : letter == 'd' ? mistake->declared_type
                       : site          ? site->call
                                       : NULL;
    return text ? text : "?";
}

static char *fill_in(const char *words, const RkMpiMistake *mistake, RkRankCall other)
{
    GString *text = g_string_new(NULL);
    for (const char *at = words; *at; at++) {
        if (*at != '{') {
            g_string_append_c(text, *at);
            continue;
        }
        char form = at[1];
        at += at[2] == '}' ? 2 : 3;
        if (g_ascii_isdigit(at[-1])) {
            put_number(text, form, mistake->numbers[at[-1] - '0']);
        } else if (form == 'r' || form == 'R') {
            put_number(text, form, form == 'r' ? mistake->own.rank : other.rank);
        } else if (form == 'w') {
            put_circle(text, mistake);
        } else {
            g_string_append(text, find_text(mistake, other, form));
        }
    }
    return g_string_free(text, false);
}

char *rk_mpi_mistake_describe(const RkMpiMistake *mistake)
{
    return fill_in(problems[mistake->problem].words, mistake, mistake->others[0]);
}

char *rk_mpi_mistake_label(const RkMpiMistake *mistake, int index)
{
    const char *label = mistake->problem == RK_PROBLEM_NEVER_SENT && index > 0
                            ? "Rank {R} has sent another, with {g2} or on another communicator, at"
                            : problems[mistake->problem].label;
    return fill_in(label ? label : "See also", mistake, mistake->others[index]);
}

#define UNMATCHED "its later calls were not matched with those of other ranks, since "

const char *rk_trace_gap_describe(RkTraceGap gap)
{
    switch (gap) {
    case RK_TRACED_TO_BREAK:
        return "its later calls were not seen, since its trace breaks off; the folder of --dir "
               "needs 4 MB of room for each rank, and Rankle must not be suspended";
    case RK_TRACED_TO_SESSION:
        return "it uses a session before MPI_Init or after MPI_Finalize, and those calls are not "
               "checked";
    case RK_TRACED_WITHOUT_PEER:
        return "its calls were not matched with those of a rank whose trace was not found";
    case RK_TRACED_TO_OVERLOAD:
        return UNMATCHED "too many found no partner; look for a rank that was not checked, "
                         "and for messages that are never received";
    default:
        return UNMATCHED "a call failed, MPI accepted a bad one, MPI_Comm_spawn started the rank, "
                         "or another thread was in MPI during MPI_Intercomm_create";
    }
}

const char *rk_trace_describe_unordered(void)
{
    return "its later messages were not matched with their other sides, since several threads or a "
           "callback "
           "communicate or a request was given up";
}

const char *rk_trace_describe_doubtful_deadlock(void)
{
    return "its deadlock is not proven, since the job has MPI_THREAD_MULTIPLE or a session, and a "
           "thread that had not communicated yet might have ended it; `rankle run` looks at the "
           "threads too";
}

const char *rk_trace_describe_hang(bool is_ended)
{
    return is_ended ? "the ranks are deadlocked, so the job is ended"
                    : "all ranks wait in MPI, and no message is under way; if the job hangs, press "
                      "Ctrl-C or send Rankle SIGTERM to get the report";
}
