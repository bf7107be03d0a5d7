#include "front_end/check/mpi_hangs.h"

#include "common/base/text.h"
#include "front_end/matching/standstill.h"
#include "front_end/render/mpi_mistake_text.h"
#include "node/target/proc.h"

#include <signal.h>
#include <string.h>

enum {
    LOOK_US = G_USEC_PER_SEC, // A silent job is looked at so often.
    LIKELY_US = 10 * G_USEC_PER_SEC,
    KILL_US = 3 * G_USEC_PER_SEC,
    // The processor time that each waiting rank must have had, to buffer what it can.
    LEAST_CPU_US = 20000,
    BYTES_PER_CPU_US = 100,
};

typedef struct {
    uint64_t n_records;
    int64_t silent_since_us, next_look_us;
    int64_t *first_cpu_us; // Of each rank, at the first look of this silence.
    RkStandstill state;
    double bytes;
    bool is_told, is_ended;
} Watch;

struct RkMpiHangs {
    void (*say)(const char *sentence);
    GArray *watches; // One for each job.
};

static void clear_watch(gpointer watch)
{
    g_free(((Watch *)watch)->first_cpu_us);
}

RkMpiHangs *rk_mpi_hangs_new(void (*say)(const char *sentence))
{
    RkMpiHangs hangs = {say, g_array_new(false, true, sizeof(Watch))};
    g_array_set_clear_func(hangs.watches, clear_watch);
    return g_memdup2(&hangs, sizeof hangs);
}

void rk_mpi_hangs_free(RkMpiHangs *hangs)
{
    g_array_unref(hangs->watches);
    g_free(hangs);
}

// The pid may be of another host or namespace, or be reused. Only the rank maps its trace, whose
// name is unique with those of its two folders.
static bool is_here(const RkTracedRank *rank)
{
    g_autofree char *calls = g_path_get_dirname(rank->reader.path);
    g_autofree char *logs = g_path_get_dirname(calls);
    g_autofree char *name =
        g_strdup_printf("/%s/" RK_TRACE_FOLDER "/%s.", rk_text_basename(logs), rank->stem);
    g_autofree char *maps = rank->pid > 0 ? rk_proc_read(rank->pid, "maps", NULL) : NULL;
    return maps && strstr(maps, name);
}

// A handler or a timer's thread could call MPI, or end the program in good order. MPICH and UCX
// have handlers of their own for SIGUSR1 and SIGHUP, so those count only if a child could send
// them.
static bool may_be_woken(pid_t pid)
{
    uint64_t caught = rk_proc_status_mask(pid, "SigCgt");
    bool has_handler = caught >> (SIGRTMIN - 1);
    for (const int *number =
             (int[]){SIGALRM, SIGVTALRM, SIGPROF, SIGIO, SIGUSR2, SIGINT, SIGTERM, 0};
         *number; number++) {
        has_handler |= caught >> (*number - 1) & 1;
    }
    g_autofree char *timers = rk_proc_read(pid, "timers", NULL);
    g_autoptr(GArray) children = rk_proc_list_children(pid);
    return has_handler || (timers && *timers) || children->len;
}

// A rank in MPI_Finalize may sleep, or have exited.
static bool confirm(const RkTracedJob *job, const Watch *watch)
{
    for (int i = 0; i < job->size; i++) {
        const RkTracedRank *rank = job->ranks[i];
        int64_t cpu_us = rk_proc_thread_cpu_us(rank->pid) - watch->first_cpu_us[i];
        if (!rank->is_closed && ((double)cpu_us < LEAST_CPU_US + watch->bytes / BYTES_PER_CPU_US ||
                                 !is_here(rank) || may_be_woken(rank->pid))) {
            return false;
        }
    }
    return true;
}

// The launcher then fails as it does whenever ranks are killed, and a script around it goes on.
static void signal_ranks(const RkTracedJob *job, int number)
{
    for (int i = 0; i < job->size; i++) {
        if (is_here(job->ranks[i])) {
            kill(job->ranks[i]->pid, number);
        }
    }
}

static void look(RkMpiHangs *hangs, RkTracedJob *job, Watch *watch, int64_t now_us)
{
    watch->next_look_us = now_us + LOOK_US;
    if (!watch->first_cpu_us) {
        watch->state = rk_standstill_judge(job, &watch->bytes);
        watch->next_look_us = watch->state ? watch->next_look_us : INT64_MAX;
        watch->first_cpu_us = g_new0(int64_t, job->size);
        for (int i = 0; watch->state == RK_STANDSTILL_PROVEN && i < job->size; i++) {
            watch->first_cpu_us[i] = rk_proc_thread_cpu_us(job->ranks[i]->pid);
        }
    } else if (watch->state == RK_STANDSTILL_PROVEN && confirm(job, watch)) {
        hangs->say(rk_trace_describe_hang(true));
        rk_standstill_note(job);
        signal_ranks(job, SIGTERM);
        watch->is_ended = true;
        watch->next_look_us = now_us + KILL_US;
    } else if (!watch->is_told && now_us - watch->silent_since_us >= LIKELY_US) {
        hangs->say(rk_trace_describe_hang(false));
        watch->is_told = true;
    }
}

void rk_mpi_hangs_watch(RkMpiHangs *hangs, const GPtrArray *jobs)
{
    int64_t now_us = g_get_monotonic_time();
    g_array_set_size(hangs->watches, jobs->len);
    for (guint i = 0; i < jobs->len; i++) {
        RkTracedJob *job = jobs->pdata[i];
        Watch *watch = &g_array_index(hangs->watches, Watch, i);
        if (!watch->is_ended && watch->n_records != job->n_records) {
            clear_watch(watch);
            *watch = (Watch){job->n_records, now_us, now_us + LOOK_US, .is_told = watch->is_told};
        } else if (now_us >= watch->next_look_us && watch->is_ended) {
            signal_ranks(job, SIGKILL);
            watch->next_look_us = INT64_MAX;
        } else if (now_us >= watch->next_look_us) {
            look(hangs, job, watch, now_us);
        }
    }
}
