#include "node/checkers/heap_growth.h"

#include <string.h>

#define MIB (1024.0 * 1024)
#define LONG_US 1e6

// MPI may take this long to start, and a launcher to end the job after a rank has died.
#define LAUNCHER_US 3e6

// A site's course in numbers that cannot overflow, whatever the log says.
typedef struct {
    const RkHeapSiteRecord *site;
    const RkHeapPeak *first, *last;
    double gained_bytes, span_us;
    double pause_us; // Since the last peak, as far as the log goes.
    double last_gap_us;
    bool is_held;   // It had most of its peak when the program's work was done.
    bool has_steps; // Otherwise it is a loop that does little but allocate.
} Course;

static Course trace_course(const RkHeapSiteRecord *site)
{
    RkHeapPeak *const *peaks = (RkHeapPeak *const *)site->peaks->pdata;
    const RkHeapPeak *first = peaks[0], *last = peaks[site->peaks->len - 1];
    double span_us = (double)last->time_us - (double)first->time_us;
    return (Course){site,
                    first,
                    last,
                    (double)last->bytes - (double)first->bytes,
                    span_us,
                    (double)site->until_us - (double)last->time_us,
                    (double)last->time_us - (double)peaks[site->peaks->len - 2]->time_us,
                    site->bytes >= last->bytes / 3,
                    site->n_gaps >= RK_HEAP_LEAST_PEAKS - 1 &&
                        (double)site->gaps_us >= span_us / 2};
}

// Tests whether each third of the span has had a twentieth of the gain.
static bool is_steady(const Course *course)
{
    double thirds[3] = {0}, before = (double)course->first->bytes;
    RK_FOREACH (const RkHeapPeak, peak, course->site->peaks) {
        double share = ((double)peak->time_us - (double)course->first->time_us) / course->span_us;
        thirds[(share > 1.0 / 3) + (share > 2.0 / 3)] += (double)peak->bytes - before;
        before = (double)peak->bytes;
    }
    return MIN(thirds[0], MIN(thirds[1], thirds[2])) >= course->gained_bytes / 20;
}

// An array that doubles pauses twice as long each time.
static bool has_grown_for_long(const Course *course, const RkHeapEnding *ending)
{
    double allowed_us = MAX(course->span_us / 10, course->is_held ? 2.2 * course->last_gap_us : 0);
    return course->span_us >= (course->has_steps ? LONG_US : 10 * LONG_US) &&
           course->gained_bytes >= 2 * MIB && is_steady(course) && course->pause_us <= allowed_us &&
           course->pause_us + (double)ending->unseen_us <= allowed_us + LAUNCHER_US;
}

// Data that is built just before the end and then freed is no growth, unless there is much of it.
static bool has_grown_briefly(const Course *course, const RkHeapEnding *ending)
{
    bool is_kept = course->site->final_bytes >= course->last->bytes / 3;
    return ending->has_succeeded && course->span_us < LONG_US && course->is_held &&
           course->has_steps && course->site->n_gaps >= 7 &&
           course->gained_bytes >= (is_kept ? 8 : 64) * MIB &&
           course->pause_us <=
               MAX(course->span_us / 10, 1.5 * course->span_us / (double)course->site->n_gaps);
}

static bool has_exhausted_memory(const Course *course, const RkHeapEnding *ending)
{
    double allowed_us = MAX(course->span_us / 2, 2 * course->last_gap_us);
    return ending->has_run_out && course->gained_bytes >= 32 * MIB &&
           course->last->bytes >= ending->live_bytes / 2 &&
           course->pause_us <= (course->is_held ? allowed_us : LAUNCHER_US) &&
           (double)ending->unseen_us <= allowed_us + LAUNCHER_US;
}

// A short script may spend most of its time in imports.
static bool is_in_import(const RkHeapSiteRecord *site)
{
    RK_FOREACH (const RkHeapFrame, frame, site->frames) {
        if (frame->function && strstr(frame->file, "importlib._bootstrap")) {
            return true;
        }
    }
    return false;
}

static int64_t to_whole(double number)
{
    return (int64_t)CLAMP(number, 0, 1e18);
}

bool rk_heap_growth_judge(const RkHeapSiteRecord *site, const RkHeapEnding *ending,
                          RkHeapFacts *facts)
{
    // A site without frames stands for all those that there was no room for.
    if (site->n_peaks < RK_HEAP_LEAST_PEAKS || !site->peaks || site->peaks->len < 2 ||
        !site->frames || site->frames->len == 0 || is_in_import(site)) {
        return false;
    }
    Course course = trace_course(site);
    if (course.span_us <= 0) {
        return false;
    }
    int64_t n_rises = course.has_steps ? site->n_gaps : site->n_peaks - 1;
    *facts = (RkHeapFacts){RK_HEAP_GROWTH,
                           RK_HEAP_SEEN_OVER_TIME,
                           .bytes_per_second = to_whole(course.gained_bytes / course.span_us * 1e6),
                           to_whole(course.gained_bytes / (double)n_rises),
                           course.last->bytes,
                           n_rises,
                           to_whole(course.span_us)};
    bool is_much_of_run = course.span_us >= ((double)site->until_us - LAUNCHER_US) / 4;
    return has_exhausted_memory(&course, ending) ||
           (is_much_of_run &&
            (has_grown_for_long(&course, ending) || has_grown_briefly(&course, ending)));
}
