#include "front_end/render/replay_text.h"

#include "common/base/text.h"

#include <inttypes.h>

static const char *or_unknown(const char *text)
{
    return text && *text ? text : "?";
}

const char *rk_log_end_describe(RkLogEnd end)
{
    switch (end) {
    case RK_LOG_OPEN:
    case RK_LOG_FINISHED:
        break;
    case RK_LOG_MAX_SIZE:
        return "at --max-size";
    case RK_LOG_DISK_FULL:
        return "since the disk was nearly full, or a quota or `ulimit -f` was reached";
    case RK_LOG_WRITE_FAILED:
        return "since the log could not be written";
    case RK_LOG_UNCOVERED:
        return "at a call that cannot be replayed";
    }
    return NULL;
}

char *rk_log_limit_describe(RkLimitKind kind, const char *name)
{
    name = or_unknown(name);
    switch (kind) {
    case RK_LIMIT_NONE:
    case RK_LIMIT_CALL:
        break;
    case RK_LIMIT_THREADS:
        return g_strdup("starts threads; if they race, a replay may diverge");
    case RK_LIMIT_THREAD_CALL:
        return g_strdup_printf("calls %s in another thread than the first, which is not recorded",
                               name);
    case RK_LIMIT_SHARED_MEMORY:
        return g_strdup_printf("shares memory (%s); what others write there is not recorded", name);
    case RK_LIMIT_GPU:
        return g_strdup_printf("uses a GPU (%s), which cannot be replayed", name);
    case RK_LIMIT_CHILD:
        return g_strdup_printf("starts a child process (%s); a replay gives its recorded results "
                               "and does not run it",
                               name);
    case RK_LIMIT_NETWORK:
        return g_strdup(
            "opens a socket of its own; a replay gives what it received, and sends nothing");
    case RK_LIMIT_CYCLES:
        return g_strdup_printf("has %s, which reads the processor's cycle counter; a replay "
                               "diverges where that decides anything",
                               name);
    case RK_LIMIT_TIMER:
        return g_strdup_printf("sets a timer (%s), whose signals a replay does not get", name);
    case RK_LIMIT_EXEC:
        return g_strdup_printf("executes another program (%s), where a replay stops", name);
    case RK_LIMIT_JUMP:
        return g_strdup_printf(
            "jumps out of a call (%s), as from a signal handler, which cannot be replayed", name);
    case RK_LIMIT_WINDOW:
        return g_strdup("has a window; if it reads what others write there without synchronising, "
                        "a replay may see the old value");
    case RK_LIMIT_BUFFER:
        return g_strdup_printf("has data in %s that cannot be recorded: in a GPU's memory, in "
                               "freed or unmapped memory, or of an unknown datatype",
                               name);
    case RK_LIMIT_FREED_RECEIVE:
        return g_strdup_printf(
            "frees a receive that is under way (%s), whose data cannot be recorded", name);
    case RK_LIMIT_LARGE_WINDOW:
        return g_strdup_printf("has more than 256 MiB in windows (%s), too much to record", name);
    }
    return g_strdup_printf("calls %s, which cannot be replayed", name);
}

char *rk_outside_input_describe(RkInputKind kind, const char *function, const char *file)
{
    static const char *const actions[] = {
        [RK_INPUT_CYCLE_COUNTER] = "reads the cycle counter (rdtsc)",
        [RK_INPUT_RANDOM_NUMBER] = "takes random numbers from the processor (rdrand)",
        [RK_INPUT_SYSTEM_CALL] = "makes a system call without the C library",
    };
    return g_strdup_printf("has code in %s%s%s that %s; that is not recorded, so if it runs, a "
                           "replay may show other values",
                           function ? function : "", function ? " of " : "", file, actions[kind]);
}

const char *rk_replay_stop_title(const RkReplayStop *stop)
{
    RkDivergenceKind kind = stop ? stop->kind : RK_DIVERGED_NOT;
    return kind == RK_DIVERGED_END_OF_LOG  ? "End of the log"
           : kind == RK_DIVERGED_DAMAGE    ? "Damaged log"
           : kind == RK_DIVERGED_UNCOVERED ? "Cannot replay"
                                           : "Diverged from the record";
}

static bool is_about_timer(const RkReplayStop *stop)
{
    static const char clocks[] =
        "*MPI_Wtime clock_gettime timespec_get gettimeofday time ftime clock times getrusage";
    return (stop->kind == RK_DIVERGED_CALL || stop->kind == RK_DIVERGED_END_OF_LOG) &&
           (rk_text_matches(or_unknown(stop->call), clocks) ||
            rk_text_matches(or_unknown(stop->recorded_text), clocks));
}

static void append_likely_reason(GString *text, const RkReplayStop *stop)
{
    static const struct {
        RkLimitKind limit;
        const char *words;
    } suspects[] = {
        {RK_LIMIT_GPU, "the rank used a GPU"},
        {RK_LIMIT_SHARED_MEMORY, "others wrote to memory that the rank shared"},
        {RK_LIMIT_WINDOW, "the rank read its window while others wrote it"},
        {RK_LIMIT_CYCLES, "FFTW's planner or GROMACS decides by the processor's cycle counter"},
        {RK_LIMIT_THREADS, "the rank's threads race"},
        {RK_LIMIT_THREAD_CALL, "another thread had input that is not recorded"},
        {RK_LIMIT_TIMER, "a timer's signal changed the recorded run"},
    };
    g_string_append(text, "\nLikely reason: ");
    if (is_about_timer(stop)) {
        g_string_append(
            text,
            "a timer was added or taken out, and the log has only the recorded readings; or ");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(suspects); i++) {
        if (stop->limits & 1U << suspects[i].limit) {
            g_string_append_printf(text, "%s; or ", suspects[i].words);
        }
    }
    g_string_append(text, stop->kind == RK_DIVERGED_DATA && stop->actual
                              ? "the data hold uninitialised bytes or an address; or this build, "
                                "processor or math library rounds differently; or the program or "
                                "a variable was changed. If these bytes do not matter, replay with "
                                "--ignore-sent-data."
                              : "the program, a library or a variable was changed; or the program "
                                "depends on uninitialised memory or on addresses.");
}

static void append_end(GString *text, RkLogEnd end)
{
    if (rk_log_end_describe(end)) {
        g_string_append_printf(text, "\nRecording stopped here, %s.", rk_log_end_describe(end));
    } else if (end == RK_LOG_FINISHED) {
        g_string_append(text, "\nThe recorded rank exited without making this call.");
    } else {
        g_string_append(
            text, "\nThis call did not return in the recorded rank, which was killed, crashed, "
                  "aborted or still ran.");
    }
}

void rk_replay_stop_append(GString *text, const RkReplayStop *stop)
{
    if (!stop) {
        return;
    }
    const char *argument = or_unknown(stop->argument);
    switch (stop->kind) {
    case RK_DIVERGED_NOT:
        return;
    case RK_DIVERGED_END_OF_LOG:
        append_end(text, (RkLogEnd)stop->recorded);
        if (stop->recorded != RK_LOG_FINISHED) {
            return;
        }
        break;
    case RK_DIVERGED_DAMAGE:
        g_string_append_printf(text,
                               "\nThe record at byte %" PRId64 " is damaged. Copy the log "
                               "again, or record anew.",
                               stop->recorded);
        return;
    case RK_DIVERGED_UNCOVERED: {
        g_autofree char *limit = rk_log_limit_describe((RkLimitKind)stop->recorded, stop->call);
        g_string_append_printf(text, "\nThe rank %s.", limit);
        return;
    }
    case RK_DIVERGED_CALL:
        g_string_append_printf(text, "\nThe recorded rank called %s here.",
                               or_unknown(stop->recorded_text));
        break;
    case RK_DIVERGED_NUMBER:
        g_string_append_printf(text, "\nIts %s is %" PRId64 ", and was %" PRId64 ".", argument,
                               stop->actual, stop->recorded);
        break;
    case RK_DIVERGED_TEXT: {
        g_autofree char *actual = rk_text_printable(or_unknown(stop->actual_text)),
                        *recorded = rk_text_printable(or_unknown(stop->recorded_text));
        g_string_append_printf(text, "\nIts %s is '%s', and was '%s'.", argument, actual, recorded);
        break;
    }
    case RK_DIVERGED_DATA:
        if (stop->actual == 0) {
            g_string_append_printf(text, "\nIts %s are not those of the recorded call.", argument);
            break;
        }
        g_string_append_printf(text,
                               "\nThe %" PRId64 " bytes in its %s are not those that the "
                               "recorded rank sent.",
                               stop->actual, argument);
        break;
    }
    append_likely_reason(text, stop);
}
