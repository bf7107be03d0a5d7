/* identity.c: the ids of the process and its user, and what it learns of its host. */
#include "rank/replay/kernel.h"
#include "rank/replay/system/call.h"

#include <errno.h>
#include <pwd.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

// The ids never change, so they come from the first record. An added print may ask for them too.
static const RkLogStart *find_recorded_ids(const void *caller)
{
    if (rk_replay_is_guarded() || rk_is_support_code(caller)) {
        return NULL;
    }
    return rk_replay.start;
}

#define RECORDED_ID(Type, name, member)                                                            \
    RK_EXPORTED Type name(void)                                                                    \
    {                                                                                              \
        const RkLogStart *ids = find_recorded_ids(RK_CALLER);                                      \
        return ids ? (Type)ids->member : (Type)rk_kernel(SYS_##name);                              \
    }

RECORDED_ID(pid_t, getpid, pid)
RECORDED_ID(uid_t, getuid, uid)
RECORDED_ID(uid_t, geteuid, uid)
RECORDED_ID(gid_t, getgid, gid)
RECORDED_ID(gid_t, getegid, gid)

#undef gettid
RK_EXPORTED pid_t gettid(void);

pid_t gettid(void)
{
    const RkLogStart *ids = find_recorded_ids(RK_CALLER);
    pid_t own = (pid_t)rk_kernel(SYS_gettid);
    return ids && own == rk_kernel(SYS_getpid) ? ids->pid : own;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are its own.
RK_LOGGED(pid_t, getppid, getppid, (void), (), NULL, 0, NULL, 0)
RK_LOGGED(pid_t, getpgrp, getpgid, (void), (), NULL, 0, NULL, 0)
RK_LOGGED(pid_t, getpgid, getpgid, (pid_t pid), (pid), NULL, 0, NULL, 0)
RK_LOGGED(pid_t, getsid, getpgid, (pid_t pid), (pid), NULL, 1, NULL, 0)
RK_LOGGED(int, setpgid, setpgid, (pid_t pid, pid_t group), (pid, group), NULL, 0, NULL, 0)
RK_LOGGED(pid_t, setsid, setpgid, (void), (), NULL, 1, NULL, 0)
RK_LOGGED(int, getpriority, getpriority, (__priority_which_t which, id_t who), (which, who), NULL,
          which, NULL, 0)
RK_LOGGED(int, setpriority, setpriority, (__priority_which_t which, id_t who, int priority),
          (which, who, priority), NULL, priority, NULL, 0)
RK_LOGGED(int, nice, setpriority, (int change), (change), NULL, change, NULL, 0)
RK_LOGGED(long, gethostid, gethostid, (void), (), NULL, 0, NULL, 0)
RK_LOGGED(int, uname, uname, (struct utsname * names), (names), NULL, 0, names, sizeof *names)
RK_LOGGED(int, sysinfo, sysinfo, (struct sysinfo * facts), (facts), NULL, 0, facts, sizeof *facts)
RK_LOGGED(int, getloadavg, getloadavg, (double loads[], int count), (loads, count), NULL, count,
          loads, rk_call_count_filled(&call, result, count) * sizeof *loads)
RK_LOGGED(int, sched_getcpu, sched_getcpu, (void), (), NULL, 0, NULL, 0)
RK_LOGGED(int, sched_getaffinity, sched_getaffinity, (pid_t pid, size_t size, cpu_set_t *set),
          (pid, size, set), NULL, size, set, size)
RK_LOGGED(int, get_nprocs, sysconf, (void), (), NULL, _SC_NPROCESSORS_ONLN, NULL, 0)
RK_LOGGED(int, get_nprocs_conf, sysconf, (void), (), NULL, _SC_NPROCESSORS_CONF, NULL, 0)
RK_LOGGED(int, getrlimit, getrlimit, (__rlimit_resource_t which, struct rlimit *limit),
          (which, limit), NULL, which, limit, sizeof *limit)
RK_LOGGED(int, getrlimit64, getrlimit, (__rlimit_resource_t which, struct rlimit64 *limit),
          (which, limit), NULL, which, limit, sizeof *limit)

// An OpenMP library that is loaded after the start asks sysconf() just before it reads its
// variables. Without this one it would start a thread for each of this host's processors.
static void set_openmp_threads(const void *caller)
{
    if (rk_replay.start && rk_call_is_in_main() && !getenv("OMP_NUM_THREADS") &&
        rk_is_openmp(caller)) {
        char count[sizeof "4294967295"];
        (void)snprintf(count, sizeof count, "%u", rk_replay.start->n_cpus);
        setenv("OMP_NUM_THREADS", count, false);
    }
}

RK_EXPORTED long sysconf(int name)
{
    set_openmp_threads(RK_CALLER);
    // The size of a page and the like must be this host's.
    if (name != _SC_NPROCESSORS_ONLN && name != _SC_NPROCESSORS_CONF && name != _SC_PHYS_PAGES &&
        name != _SC_AVPHYS_PAGES && name != _SC_OPEN_MAX &&
        (name < _SC_LEVEL1_ICACHE_SIZE || name > _SC_LEVEL4_CACHE_LINESIZE)) {
        return RK_REAL(sysconf)(name);
    }
    RK_CALL(call, sysconf, NULL, name);
    long result = call.is_replayed ? call.result : RK_REAL(sysconf)(name);
    rk_call_log(&call, result, NULL, 0);
    return result;
}

static int exchange_name(const RkCall *call, int result, char *name, size_t capacity)
{
    size_t size = call->is_replayed ? call->size : result == 0 ? strnlen(name, capacity) + 1 : 0;
    rk_call_exchange(call, result, name, size < capacity ? size : capacity);
    rk_call_require(call, result != 0 || size >= capacity || memchr(name, '\0', size));
    return result;
}

RK_EXPORTED int gethostname(char *name, size_t size)
{
    RK_CALL(call, gethostname, NULL, size);
    return exchange_name(
        &call, call.is_replayed ? (int)call.result : RK_REAL(gethostname)(name, size), name, size);
}

RK_EXPORTED int getdomainname(char *name, size_t size)
{
    RK_CALL(call, getdomainname, NULL, size);
    return exchange_name(&call,
                         call.is_replayed ? (int)call.result : RK_REAL(getdomainname)(name, size),
                         name, size);
}

RK_EXPORTED int ttyname_r(int fd, char *name, size_t size)
{
    RK_CALL(call, ttyname, NULL, size);
    return exchange_name(&call,
                         call.is_replayed ? (int)call.result : RK_REAL(ttyname_r)(fd, name, size),
                         name, size);
}

RK_EXPORTED int __gethostname_chk(char *name, size_t size, size_t capacity);

int __gethostname_chk(char *name, size_t size, size_t capacity)
{
    return size > capacity ? RK_REAL(__gethostname_chk)(name, size, capacity)
                           : gethostname(name, size);
}

RK_EXPORTED int getlogin_r(char *name, size_t size)
{
    RK_CALL(call, getlogin, NULL, size);
    return exchange_name(
        &call, call.is_replayed ? (int)call.result : RK_REAL(getlogin_r)(name, size), name, size);
}

RK_EXPORTED char *getlogin(void)
{
    RK_CALL(call, getlogin, NULL, 0);
    char *name = call.is_replayed ? (char *)rk_call_data_as_text(&call) : RK_REAL(getlogin)();
    rk_call_log(&call, 0, name, name ? strlen(name) + 1 : 0);
    return name;
}

// The data are the group's id and four texts, or nothing if there is no such user.
static void log_user(const RkCall *call, int result, const struct passwd *user)
{
    const struct passwd *known = user ? user : &(struct passwd){0};
    const char *texts[] = {known->pw_name, known->pw_gecos, known->pw_dir, known->pw_shell};
    size_t size = user ? sizeof user->pw_gid : 0;
    for (size_t i = 0; user && i < sizeof texts / sizeof *texts; i++) {
        texts[i] = texts[i] ? texts[i] : "";
        size += strlen(texts[i]) + 1;
    }
    char *at = rk_call_reserve(call, size);
    if (at && user) {
        at = mempcpy(at, &user->pw_gid, sizeof user->pw_gid);
        for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
            at = stpcpy(at, texts[i]) + 1;
        }
    }
    if (at) {
        rk_call_commit(call, result, size);
    }
}

// The texts are copied to @buffer, since a program may write to them.
static struct passwd *replay_user(const RkCall *call, struct passwd *user, char *buffer,
                                  size_t size)
{
    if (!rk_call_data_as_text(call) || call->size > size) {
        return NULL;
    }
    *user = (struct passwd){.pw_passwd = (char *)"x", .pw_uid = (uid_t)call->number};
    char *at = memcpy(buffer, call->data, call->size), *end = at + call->size;
    char **texts[] = {&user->pw_name, &user->pw_gecos, &user->pw_dir, &user->pw_shell};
    at += sizeof user->pw_gid;
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++, at += strlen(at) + 1) {
        rk_call_require(call, at < end);
        *texts[i] = at;
    }
    memcpy(&user->pw_gid, buffer, sizeof user->pw_gid);
    return user;
}

RK_EXPORTED struct passwd *getpwuid(uid_t uid)
{
    static struct passwd recorded;
    static char texts[4096];
    RK_CALL(call, getpwuid, NULL, uid);
    struct passwd *user = call.is_replayed ? replay_user(&call, &recorded, texts, sizeof texts)
                                           : RK_REAL(getpwuid)(uid);
    log_user(&call, 0, user);
    return user;
}

RK_EXPORTED int getpwuid_r(uid_t uid, struct passwd *user, char *buffer, size_t size,
                           struct passwd **found)
{
    RK_CALL(call, getpwuid, NULL, uid);
    if (call.is_replayed) {
        *found = replay_user(&call, user, buffer, size);
        return (int)call.result;
    }
    int result = RK_REAL(getpwuid_r)(uid, user, buffer, size, found);
    log_user(&call, result, *found);
    return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
