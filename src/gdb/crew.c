#include "gdb/crew.h"

#include "base/duration.h"
#include "base/scoped.h"
#include "base/text.h"
#include "gdb/breakpoints.h"
#include "gdb/orphans.h"
#include "gdb/vendor.h"
#include "model/shape.h"
#include "runtimes/cuda_dump.h"
#include "target/obstacle.h"

#include <signal.h>
#include <sys/epoll.h>

#define EXIT_PATIENCE_US (20 * G_TIME_SPAN_SECOND)

enum {
    // Fewer gdbs take less memory, but each does work for all its inferiors at every stop.
    GROUP_SIZE = 16,
};

RkCrew *rk_crew_new(const char *debugger)
{
    RkCrew crew = {
        .debugger = g_strdup(debugger),
        .vendors = g_hash_table_new(NULL, NULL),
        .groups = g_ptr_array_new_with_free_func((GDestroyNotify)rk_group_free),
        .inferiors = g_ptr_array_new_with_free_func((GDestroyNotify)rk_inferior_free),
        .loan = -1,
        .poller = epoll_create1(EPOLL_CLOEXEC),
        .sources = rk_source_cache_new(),
        .wanted_libraries = g_hash_table_new(NULL, NULL),
        .breakpoints = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)json_decref),
        .types = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .elements = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)rk_shape_free),
        .shelf = rk_shelf_new(),
        .glue = rk_glue_new(),
        .modules = rk_module_cache_new(NULL),
        .doors = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        .log = rk_answers_new(),
    };
    crew.pythons = rk_python_finder_new(crew.modules);
    return g_memdup2(&crew, sizeof crew);
}

void rk_crew_kill(RkCrew *crew)
{
    RK_FOREACH (RkInferior, inferior, crew->inferiors) {
        rk_inferior_kill(inferior, SIGKILL);
        inferior->state = MAX(inferior->state, RK_ENDED);
        inferior->needs_repair = false;
    }
    // gdb 13 may spin for ever if it is told to quit while its processes die.
    RK_FOREACH (RkGroup, group, crew->groups) {
        rk_gdb_kill(group->gdb);
    }
}

void rk_crew_free(RkCrew *crew)
{
    RK_FOREACH (RkGroup, group, crew->groups) {
        rk_gdb_hang_up(group->gdb);
    }
    int64_t deadline_us = g_get_monotonic_time() + EXIT_PATIENCE_US;
    RK_FOREACH (RkGroup, group, crew->groups) {
        RkGdbEnd end = rk_gdb_await_end(group->gdb, deadline_us);
        if (end != RK_GDB_ALIVE) {
            rk_orphans_take(group, end == RK_GDB_QUIT);
        }
    }
    rk_orphans_retry(crew);
    RK_FOREACH (RkGroup, group, crew->groups) {
        rk_gdb_free(group->gdb);
    }
    g_ptr_array_unref(crew->groups);
    g_ptr_array_unref(crew->inferiors);
    rk_close(&crew->poller);
    rk_source_cache_free(crew->sources);
    g_hash_table_unref(crew->wanted_libraries);
    g_hash_table_unref(crew->breakpoints);
    g_hash_table_unref(crew->types);
    g_hash_table_unref(crew->elements);
    rk_shelf_free(crew->shelf);
    rk_glue_free(crew->glue);
    rk_python_finder_free(crew->pythons);
    rk_module_cache_free(crew->modules);
    g_hash_table_unref(crew->doors);
    rk_answers_free(crew->log);
    g_hash_table_unref(crew->vendors);
    g_free(crew->debugger);
    g_free(crew);
}

static const char *choose_debugger(const RkInferior *inferior, const char *core)
{
    RkCrew *crew = inferior->crew;
    if (*crew->debugger || core) {
        return *crew->debugger ? crew->debugger : rk_cuda_dump_is_dump(core) ? "cuda-gdb" : "gdb";
    }
    const RkVendor *vendor = rk_vendor_of_process(crew, inferior->pid);
    g_autofree char *path = vendor ? g_find_program_in_path(vendor->program) : NULL;
    if (vendor && !path) {
        rk_inferior_tell_once(inferior,
                              "It has kernels, but %s is not in PATH, so only its host's "
                              "code can be debugged.",
                              vendor->program);
    }
    return path ? vendor->program : "gdb";
}

static RkGroup *find_group(const RkInferior *inferior, const char *program, const char *core,
                           GError **error)
{
    RkCrew *crew = inferior->crew;
    const char *debugger = choose_debugger(inferior, core);
    RK_FOREACH (RkGroup, group, crew->groups) {
        if (group->program == program && group->has_cores == (core != NULL) && !group->vendor &&
            !rk_vendor_of_debugger(debugger) && group->inferiors->len < GROUP_SIZE &&
            rk_gdb_fd(group->gdb) >= 0) {
            return group;
        }
    }
    RkGroup *group = rk_group_start(debugger, program, core != NULL, crew->loan, error);
    if (group) {
        epoll_ctl(crew->poller, EPOLL_CTL_ADD, rk_gdb_fd(group->gdb),
                  &(struct epoll_event){EPOLLIN, {group}});
        g_ptr_array_add(crew->groups, group);
    }
    return group;
}

RkInferior *rk_crew_add(RkCrew *crew, uint32_t rank, pid_t pid, const char *program,
                        const char *core)
{
    g_autoptr(GError) error = NULL;
    RkInferior *inferior =
        rk_inferior_new(crew, rank, pid, g_array_new(false, true, sizeof(RkBreakpointUse)));
    RkObstacle obstacle = core ? (RkObstacle){0} : rk_obstacle_from_tracer(pid, pid);
    RkGroup *group =
        obstacle.cause ? NULL : find_group(inferior, rk_text_intern(program), core, &error);
    if (group) {
        rk_group_add(group, inferior, core);
    } else {
        rk_inferior_change(inferior, RK_LOST, "%s", error ? error->message : obstacle.reason);
    }
    return inferior;
}

RkInferior *rk_crew_add_worker(RkInferior *head, pid_t pid)
{
    RkInferior *worker =
        rk_inferior_new(head->crew, head->rank, pid, g_array_ref(head->breakpoints));
    worker->head = head;
    g_ptr_array_add(head->workers, worker);
    rk_group_add(head->group, worker, NULL);
    return worker;
}

RkInferior *rk_crew_find(const RkCrew *crew, pid_t pid)
{
    for (size_t i = crew->inferiors->len; i-- > 0;) {
        if (((RkInferior *)crew->inferiors->pdata[i])->pid == pid) {
            return crew->inferiors->pdata[i];
        }
    }
    return NULL;
}

bool rk_crew_has_rank(const RkCrew *crew, uint32_t rank)
{
    RK_FOREACH (const RkInferior, inferior, crew->inferiors) {
        if (inferior->rank == rank) {
            return true;
        }
    }
    return false;
}

void rk_crew_pump(RkCrew *crew, int64_t deadline_us)
{
    struct epoll_event events[64];
    int count =
        epoll_wait(crew->poller, events, G_N_ELEMENTS(events), rk_duration_ms_until(deadline_us));
    for (int i = 0; i < count; i++) {
        rk_gdb_pump(((RkGroup *)events[i].data.ptr)->gdb);
    }
    RK_FOREACH (RkGroup, group, crew->groups) {
        if (rk_gdb_fd(group->gdb) < 0) {
            rk_orphans_take(group, false);
        }
    }
}

void rk_crew_check(RkCrew *crew)
{
    rk_orphans_retry(crew);
    RK_FOREACH (RkInferior, inferior, crew->inferiors) {
        RkProcStat stat;
        if (inferior->state >= RK_ENDED || inferior->group->has_cores ||
            (rk_proc_stat(inferior->pid, &stat) && (stat.state != 'Z' || stat.n_threads > 1))) {
            continue;
        }
        // gdb's own word has the status, and may still be on its way.
        if (inferior->was_missing) {
            rk_inferior_change(inferior, RK_ENDED, "Ended");
        }
        inferior->was_missing = true;
    }
}

static void take_news(RkInferior *inferior, RkAnswers *changes)
{
    g_autofree char *news = g_steal_pointer(&inferior->news);
    RkAnswer answer = {.text = news,
                       .error = inferior->state == RK_LOST,
                       .state = rk_run_state_name(inferior->state)};
    uint32_t hit = inferior->hit;
    inferior->hit = 0;
    if (inferior->state == RK_STOPPED) {
        answer.breakpoint = hit;
        answer.file = inferior->place.file;
        answer.line = inferior->place.line;
    } else if (inferior != inferior->head) {
        // A worker's end is not its rank's.
        if (!inferior->has_spoken || inferior->head->state != RK_RUNNING) {
            return;
        }
        answer = (RkAnswer){.text = "Running", .state = rk_run_state_name(RK_RUNNING)};
    }
    inferior->has_spoken = inferior->state == RK_STOPPED;
    rk_answers_add_rank(changes, inferior->rank, answer);
}

void rk_crew_take_news(RkCrew *crew, RkAnswers *changes)
{
    // One of a rank's processes may have resumed, and another stopped since.
    for (int wants_stops = 0; wants_stops < 2; wants_stops++) {
        RK_FOREACH (RkInferior, inferior, crew->inferiors) {
            if (inferior->news && (inferior->state == RK_STOPPED) == wants_stops) {
                take_news(inferior, changes);
            }
        }
    }
}
