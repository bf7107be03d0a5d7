/* clocks.c: times, dates and the use of resources. */
#include "rank/replay/log_writer.h"
#include "rank/replay/system/call.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/timeb.h>
#include <sys/times.h>
#include <time.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are its own.
// The number of a process's or thread's own clock has its id in it.
RK_LOGGED(int, clock_gettime, clock_gettime, (clockid_t id, struct timespec *now), (id, now), NULL,
          id < 0 ? -1 : id, now, sizeof *now)
RK_LOGGED(int, timespec_get, clock_gettime, (struct timespec * now, int base), (now, base), NULL, 0,
          now, sizeof *now)
RK_LOGGED(time_t, time, time, (time_t * now), (now), NULL, 0, now, sizeof *now)
RK_LOGGED(clock_t, clock, clock, (void), (), NULL, 0, NULL, 0)
RK_LOGGED(clock_t, times, times, (struct tms * used), (used), NULL, 0, used, sizeof *used)
RK_LOGGED(int, getrusage, getrusage, (__rusage_who_t who, struct rusage *used), (who, used), NULL,
          who, used, sizeof *used)

// glibc 2.31 changed the type of the second parameter.
RK_EXPORTED int get_time_of_day(struct timeval *now, void *zone) __asm__("gettimeofday");

int get_time_of_day(struct timeval *now, void *zone)
{
    RK_CALL_NAMED(call, gettimeofday, NULL, 0, RK_CALLER, false);
    int result = call.is_replayed ? (int)call.result : RK_REAL(gettimeofday)(now, zone);
    if (call.is_replayed && zone) {
        memset(zone, 0, sizeof(struct timezone));
    }
    rk_call_exchange(&call, result, now, sizeof *now);
    return result;
}

// The C library's headers warn of any use of this name.
RK_EXPORTED int read_milliseconds(struct timeb *now) __asm__("ftime");

int read_milliseconds(struct timeb *now)
{
    RK_CALL_NAMED(call, ftime, NULL, 0, RK_CALLER, false);
    int result = call.is_replayed ? (int)call.result : RK_REAL_AS(read_milliseconds, "ftime")(now);
    rk_call_exchange(&call, result, now, sizeof *now);
    return result;
}

// A local time depends on the host's zone.
typedef struct {
    struct tm parts;
    char zone[16];
} LocalTime;

static void exchange_local_time(const RkCall *call, int64_t result, struct tm *parts)
{
    LocalTime local = {0};
    if (call->is_recorded && parts) {
        local.parts = *parts;
        strncpy(local.zone, parts->tm_zone ? parts->tm_zone : "", sizeof local.zone - 1);
    }
    rk_call_exchange(call, result, parts ? &local : NULL, sizeof local);
    if (call->is_replayed && parts) {
        rk_call_require(call, !local.zone[sizeof local.zone - 1]);
        *parts = local.parts;
        parts->tm_zone = ((const LocalTime *)call->data)->zone;
    }
}

RK_EXPORTED struct tm *localtime_r(const time_t *time, struct tm *parts)
{
    RK_CALL(call, localtime, NULL, *time);
    struct tm *result = RK_REAL(localtime_r)(time, parts);
    exchange_local_time(&call, 0, result);
    return result;
}

RK_EXPORTED struct tm *localtime(const time_t *time)
{
    RK_CALL(call, localtime, NULL, *time);
    struct tm *result = RK_REAL(localtime)(time);
    exchange_local_time(&call, 0, result);
    return result;
}

RK_EXPORTED time_t mktime(struct tm *parts)
{
    RK_CALL(call, mktime, NULL, 0);
    time_t result = call.is_replayed ? call.result : RK_REAL(mktime)(parts);
    exchange_local_time(&call, result, result == -1 ? NULL : parts);
    return result;
}

RK_EXPORTED char *ctime_r(const time_t *time, char *text)
{
    RK_CALL(call, ctime, NULL, *time);
    char *result = RK_REAL(ctime_r)(time, text);
    rk_call_exchange(&call, 0, result, result ? strlen(result) : 0);
    return result;
}

RK_EXPORTED char *ctime(const time_t *time)
{
    RK_CALL(call, ctime, NULL, *time);
    char *result = RK_REAL(ctime)(time);
    rk_call_exchange(&call, 0, result, result ? strlen(result) : 0);
    return result;
}

// In a replay such a deadline is on the recorded host's clock, and may lie days ahead on this
// one's.
RK_EXPORTED int clock_nanosleep(clockid_t id, int flags, const struct timespec *until,
                                struct timespec *left)
{
    bool is_replayed = rk_replay_enter() == RK_REPLAY_REPLAYING;
    rk_replay_leave();
    return is_replayed && flags & TIMER_ABSTIME ? 0
                                                : RK_REAL(clock_nanosleep)(id, flags, until, left);
}

// A timer's signal comes at another instruction in each run. In a replay, where the user may pause
// for minutes, it does not come at all.
static bool may_set_timer(const char *name, bool starts_one, const void *caller)
{
    if (!starts_one || rk_replay_is_guarded() || rk_is_support_code(caller)) {
        return true;
    }
    rk_log_name_limit(RK_LIMIT_TIMER, name);
    return rk_replay.mode != RK_REPLAY_REPLAYING;
}

RK_EXPORTED unsigned alarm(unsigned seconds)
{
    return RK_REAL(alarm)(may_set_timer(__func__, seconds > 0, RK_CALLER) ? seconds : 0);
}

RK_EXPORTED useconds_t ualarm(useconds_t delay_us, useconds_t interval_us)
{
    return RK_REAL(ualarm)(may_set_timer(__func__, delay_us > 0, RK_CALLER) ? delay_us : 0,
                           interval_us);
}

RK_EXPORTED int setitimer(__itimer_which_t which, const struct itimerval *timer,
                          struct itimerval *old)
{
    static const struct itimerval none;
    bool starts = timer && timerisset(&timer->it_value);
    return RK_REAL(setitimer)(which, may_set_timer(__func__, starts, RK_CALLER) ? timer : &none,
                              old);
}

RK_EXPORTED int timer_settime(timer_t id, int flags, const struct itimerspec *timer,
                              struct itimerspec *old)
{
    static const struct itimerspec none;
    bool starts = timer && (timer->it_value.tv_sec || timer->it_value.tv_nsec);
    return RK_REAL(timer_settime)(id, flags,
                                  may_set_timer(__func__, starts, RK_CALLER) ? timer : &none, old);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
