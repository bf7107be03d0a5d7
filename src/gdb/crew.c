#include "gdb/crew.h"

#include "base/duration.h"
#include "base/scoped.h"
#include "base/text.h"
#include "gdb/breakpoints.h"
#include "gdb/events.h"
#include "gdb/libraries.h"
#include "gdb/placement.h"
#include "gdb/vendor.h"
#include "gdb/walk.h"
#include "model/shape.h"
#include "runtimes/cuda_dump.h"
#include "target/obstacle.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>

#define EXIT_PATIENCE_US (20 * G_TIME_SPAN_SECOND)

enum {
    // Fewer gdbs take less memory, but each does work for all its inferiors at every stop.
    GROUP_SIZE = 16,
};

static const char *const settings[] = {
    "set confirm off",
    "set width 0",
    "set height 0",
    "set style enabled off",
    "set mi-async on",
    "set print thread-events off",
    "set print inferior-events off",
    "set print frame-info location",
    "set suppress-cli-notifications on",
    "set debuginfod enabled off",
    "set unwindonsignal on",
    // The system's pretty-printers, for a gdb that was installed elsewhere.
    "add-auto-load-scripts-directory /usr/share/gdb/auto-load",
    "add-auto-load-safe-path /usr/share/gdb/auto-load",
    // Launchers and schedulers send these, and a stop would keep them from ending the job.
    "handle SIGTERM SIGCONT SIGUSR1 SIGUSR2 SIGHUP SIGPIPE nostop noprint pass",
};

static const char *const plain_settings[] = {
    "set auto-solib-add off",
    // At each dlopen gdb reads all libraries' names again, by default four bytes to a system call.
    // It empties this cache at every event and command.
    "mem 0 0 cache",
    "set mem inaccessible-by-default off",
    "set dcache line-size 4096",
    NULL,
};

static const char *const vendor_settings[] = {"handle " RK_INTERRUPTION_NAME " stop nopass", NULL};

static void group_free(gpointer data)
{
    RkGroup *group = data;
    g_ptr_array_unref(group->inferiors);
    g_hash_table_unref(group->locations);
    g_hash_table_unref(group->moves);
    g_hash_table_unref(group->doors);
    g_free(group);
}

static void thread_clear(gpointer thread)
{
    json_decref(((RkGdbThread *)thread)->stop);
}

static void inferior_free(gpointer data)
{
    RkInferior *inferior = data;
    g_array_unref(inferior->threads);
    g_array_unref(inferior->libraries);
    g_array_unref(inferior->breakpoints);
    g_array_unref(inferior->placements);
    g_ptr_array_unref(inferior->workers);
    g_ptr_array_unref(inferior->unfollowed);
    g_ptr_array_unref(inferior->ever_loaded);
    g_hash_table_unref(inferior->told);
    rk_close(&inferior->held_call);
    rk_close(&inferior->core_file);
    g_clear_pointer(&inferior->depth, g_ptr_array_unref);
    g_clear_pointer(&inferior->attach, g_ptr_array_unref);
    g_clear_pointer(&inferior->walk, rk_walk_free);
    g_free(inferior->news);
    g_free(inferior);
}

RkCrew *rk_crew_new(const char *debugger)
{
    RkCrew crew = {
        .debugger = g_strdup(debugger),
        .vendors = g_hash_table_new(NULL, NULL),
        .groups = g_ptr_array_new_with_free_func(group_free),
        .inferiors = g_ptr_array_new_with_free_func(inferior_free),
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
    RK_FOREACH (const RkInferior, inferior, crew->inferiors) {
        rk_inferior_kill(inferior, SIGKILL);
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
        rk_gdb_free(group->gdb, deadline_us);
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

static RkGroup *start_group(RkCrew *crew, const char *debugger, const char *program, bool has_cores,
                            GError **error)
{
    const RkVendor *vendor = rk_vendor_of_debugger(debugger);
    RkGroup *group = g_new(RkGroup, 1);
    *group = (RkGroup){NULL,
                       program,
                       has_cores,
                       vendor,
                       .is_eager = vendor != NULL,
                       .inferiors = g_ptr_array_new(),
                       .moves = g_hash_table_new(NULL, NULL),
                       .doors = g_hash_table_new(NULL, NULL),
                       .locations =
                           g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)json_decref)};
    if (!(group->gdb = rk_gdb_start(debugger, rk_group_take_event, group, error))) {
        group_free(group);
        return NULL;
    }
    // An older gdb lacks some of them, and does without.
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        rk_gdb_send(group->gdb, NULL, NULL, "-interpreter-exec console \"%s\"", settings[i]);
    }
    for (const char *const *own = vendor ? vendor_settings : plain_settings; *own; own++) {
        rk_gdb_send(group->gdb, NULL, NULL, "-interpreter-exec console \"%s\"", *own);
    }
    rk_gdb_send(group->gdb, NULL, NULL, "-gdb-set non-stop %s", has_cores || vendor ? "off" : "on");
    epoll_ctl(crew->poller, EPOLL_CTL_ADD, rk_gdb_fd(group->gdb),
              &(struct epoll_event){EPOLLIN, {group}});
    g_ptr_array_add(crew->groups, group);
    return group;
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
    const char *debugger = choose_debugger(inferior, core);
    RK_FOREACH (RkGroup, group, inferior->crew->groups) {
        if (group->program == program && group->has_cores == (core != NULL) && !group->vendor &&
            !rk_vendor_of_debugger(debugger) && group->inferiors->len < GROUP_SIZE &&
            rk_gdb_fd(group->gdb) >= 0) {
            return group;
        }
    }
    return start_group(inferior->crew, debugger, program, core != NULL, error);
}

static void open_core(RkInferior *inferior, const char *core)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    g_autofree char *program = rk_mi_quote(inferior->group->program);
    bool is_gpus = rk_cuda_dump_is_dump(core);
    if (!is_gpus) {
        rk_inferior_send(inferior, batch, "-file-exec-and-symbols", program);
    }
    // How gdb reads a file's name here changed in version 16. This one needs no quoting.
    int fd = inferior->core_file = open(core, O_RDONLY | O_CLOEXEC);
    const RkMiCall *call =
        rk_inferior_type(inferior, batch, "%s /proc/%d/fd/%d",
                         is_gpus ? "target cudacore" : "core-file", getpid(), fd);
    rk_mi_batch_await(batch);
    if (call->error) {
        rk_inferior_change(inferior, RK_LOST, "gdb cannot open %s: %s", core, call->error);
    }
    RK_FOREACH_VALUE (RkGdbThread, thread, inferior->threads) {
        thread->is_running = false;
    }
}

// Takes @breakpoints.
static RkInferior *add_inferior(RkCrew *crew, uint32_t rank, pid_t pid, GArray *breakpoints)
{
    g_autofree char *folder = rk_proc_read_link(pid, "cwd");
    RkInferior *inferior = g_new(RkInferior, 1);
    *inferior = (RkInferior){rank,
                             pid,
                             .crew = crew,
                             .start_ticks = rk_proc_start_ticks(pid),
                             .threads = g_array_new(false, true, sizeof(RkGdbThread)),
                             .libraries = g_array_new(false, true, sizeof(RkLibrary)),
                             .breakpoints = breakpoints,
                             .placements = g_array_new(false, true, sizeof(RkPlacement)),
                             .head = inferior,
                             .workers = g_ptr_array_new(),
                             .unfollowed = g_ptr_array_new(),
                             .folder = rk_text_intern(folder ? folder : "/"),
                             .ever_loaded = g_ptr_array_new(),
                             .told = g_hash_table_new(NULL, NULL),
                             .held_call = -1,
                             .core_file = -1};
    g_array_set_clear_func(inferior->threads, thread_clear);
    g_ptr_array_add(crew->inferiors, inferior);
    return inferior;
}

static void join_group(RkInferior *inferior, RkGroup *group, const char *core)
{
    inferior->group = group;
    g_ptr_array_add(group->inferiors, inferior);
    inferior->number = (int)group->inferiors->len;
    if (inferior->number > 1) {
        rk_gdb_send(group->gdb, NULL, NULL,
                    "-interpreter-exec console \"add-inferior -no-connection\"");
    }
    if (core) {
        open_core(inferior, core);
    } else {
        rk_libraries_begin_attaching(group);
        inferior->attach = rk_mi_batch_new();
        rk_gdb_send(group->gdb, inferior->attach, inferior, "-target-attach --thread-group i%d %d",
                    inferior->number, inferior->pid);
        if (group->vendor) {
            rk_gdb_send(group->gdb, NULL, NULL, "-gdb-show non-stop"); // For its answer; see gdb.c.
        }
    }
}

RkInferior *rk_crew_add(RkCrew *crew, uint32_t rank, pid_t pid, const char *program,
                        const char *core)
{
    g_autoptr(GError) error = NULL;
    RkInferior *inferior =
        add_inferior(crew, rank, pid, g_array_new(false, true, sizeof(RkBreakpointUse)));
    RkObstacle obstacle = core ? (RkObstacle){0} : rk_obstacle_from_tracer(pid, pid);
    RkGroup *group =
        obstacle.cause ? NULL : find_group(inferior, rk_text_intern(program), core, &error);
    if (group) {
        join_group(inferior, group, core);
    } else {
        rk_inferior_change(inferior, RK_LOST, "%s", error ? error->message : obstacle.reason);
    }
    return inferior;
}

RkInferior *rk_crew_add_worker(RkInferior *head, pid_t pid)
{
    RkInferior *worker = add_inferior(head->crew, head->rank, pid, g_array_ref(head->breakpoints));
    worker->head = head;
    g_ptr_array_add(head->workers, worker);
    join_group(worker, head->group, NULL);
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
    RK_FOREACH (RkInferior, inferior, crew->inferiors) {
        if (inferior->state < RK_ENDED && rk_gdb_fd(inferior->group->gdb) < 0) {
            rk_inferior_change(
                inferior, RK_LOST, "Its gdb has ended.%s",
                inferior->pid ? " The rank runs on, and dies if it meets a breakpoint." : "");
        }
    }
}

void rk_crew_check(RkCrew *crew)
{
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

void rk_inferior_catch(RkInferior *inferior, bool *is_caught, const char *event)
{
    if (!*is_caught) {
        rk_inferior_type(inferior, NULL, "catch %s", event);
    }
    *is_caught = true;
}

void rk_inferior_tell_once(const RkInferior *inferior, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (g_hash_table_add(inferior->head->told, (gpointer)rk_text_intern(text))) {
        rk_inferior_answer(inferior, inferior->crew->log, false, "%s", text);
    }
}

bool rk_inferior_kill(const RkInferior *inferior, int number)
{
    return inferior->start_ticks && rk_proc_start_ticks(inferior->pid) == inferior->start_ticks &&
           kill(inferior->pid, number) == 0;
}

const char *rk_run_state_name(RkRunState state)
{
    static const char *const names[] = {"running", "running",  "stopped",
                                        "ended",   "released", "lost"};
    return rk_text_intern(names[state]);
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

void rk_inferior_change(RkInferior *inferior, RkRunState state, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_free(inferior->news);
    inferior->news = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    inferior->state = state;
    if (state >= RK_ENDED) {
        rk_close(&inferior->held_call);
    }
}

RkGdbThread *rk_inferior_find_thread(const RkInferior *inferior, int id)
{
    RK_FOREACH_VALUE (RkGdbThread, thread, inferior->threads) {
        if (thread->id == id) {
            return thread;
        }
    }
    return NULL;
}

void rk_inferior_mark(const RkInferior *inferior, int id, bool is_running)
{
    RK_FOREACH_VALUE (RkGdbThread, thread, inferior->threads) {
        if (thread->id == id || inferior->group->vendor) {
            thread->is_running = is_running;
        }
    }
}

bool rk_inferior_has_running_thread(const RkInferior *inferior)
{
    RK_FOREACH_VALUE (const RkGdbThread, thread, inferior->threads) {
        if (thread->is_running) {
            return true;
        }
    }
    return false;
}

RkMiCall *rk_inferior_send(RkInferior *inferior, RkMiBatch *batch, const char *verb,
                           const char *arguments)
{
    RkGdb *gdb = inferior->group->gdb;
    if (inferior->state == RK_STOPPED) {
        return rk_gdb_send(gdb, batch, inferior, "%s --thread %d --frame %d %s", verb,
                           inferior->thread, inferior->frame, arguments);
    }
    // With --thread-group, gdb 13 puts a function's breakpoint before the prologue in that
    // inferior.
    return inferior->threads->len > 0 && inferior->state < RK_ENDED
               ? rk_gdb_send(gdb, batch, inferior, "%s --thread %d %s", verb,
                             g_array_index(inferior->threads, RkGdbThread, 0).id, arguments)
               : rk_gdb_send(gdb, batch, inferior, "%s --thread-group i%d %s", verb,
                             inferior->number, arguments);
}

RkMiCall *rk_inferior_type(RkInferior *inferior, RkMiBatch *batch, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *command = g_strdup_vprintf(format, arguments), *quoted = rk_mi_quote(command);
    va_end(arguments);
    g_autofree char *both = g_strconcat("console ", quoted, NULL);
    return rk_inferior_send(inferior, batch, "-interpreter-exec", both);
}

void rk_inferior_answer(const RkInferior *inferior, RkAnswers *answers, bool is_error,
                        const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strchomp(g_strdup_vprintf(format, arguments));
    va_end(arguments);
    rk_answers_add_rank(answers, inferior->rank, (RkAnswer){.text = text, .error = is_error});
}
