#include "node/stacks/dead_children.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/reaped.h"
#include "node/stacks/signal_failure.h"
#include "node/target/proc.h"

#include <string.h>
#include <sys/wait.h>

enum {
    // Among the fields of /proc/PID/stat that follow the name.
    STAT_FLAGS = 6,
    STAT_EXIT_CODE = 49,
    FORKED_WITHOUT_EXEC = 0x40, // The kernel's PF_FORKNOEXEC.
};

// These signals are how a program, or its user, tells a child that it is no longer needed.
static bool has_ended_badly(int status)
{
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    return status && signal != SIGTERM && signal != SIGINT && signal != SIGHUP && signal != SIGPIPE;
}

static void add_death(GArray *deaths, RkDeath death, int status, const RkChildLog *log)
{
    const RkLoggedChild *logged = rk_child_log_find(log, death.pid);
    if (logged) {
        death.facts = (RkDeadChild){logged->program, .place = logged->place};
        death.is_worker = logged->is_worker;
    }
    death.facts.signal = WIFSIGNALED(status) ? rk_signal_name(WTERMSIG(status)) : NULL;
    death.facts.status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    if (has_ended_badly(status)) {
        g_array_append_val(deaths, death);
    }
}

static void add_if_zombie(GArray *deaths, pid_t pid, const RkChildLog *log)
{
    RkProcStat stat;
    g_autofree char *line =
        rk_proc_stat(pid, &stat) && stat.state == 'Z' ? rk_proc_read_line(pid, "stat") : NULL;
    const char *after_name = line ? g_strrstr(line, ") ") : NULL;
    g_auto(GStrv) fields = g_strsplit(after_name ? after_name + strlen(") ") : "", " ", 0);
    if (g_strv_length(fields) > STAT_EXIT_CODE) {
        bool is_forked = g_ascii_strtoull(fields[STAT_FLAGS], NULL, 10) & FORKED_WITHOUT_EXEC;
        add_death(deaths, (RkDeath){{rk_text_intern(stat.name)}, pid, is_forked},
                  (int)g_ascii_strtoll(fields[STAT_EXIT_CODE], NULL, 10), log);
    }
}

static bool read_reaped(const RkSnapshot *snapshot, RkModuleCache *modules,
                        RkReapedChildren *reaped)
{
    RK_FOREACH_VALUE (const RkMapping, mapping, snapshot->maps->mappings) {
        if (mapping->executable && mapping->path &&
            rk_text_matches(rk_text_basename(mapping->path), "librankle-preload.*")) {
            uint64_t start = 0;
            RkModule *module = rk_module_cache_locate(modules, snapshot, mapping->start, &start);
            uint64_t symbol = module ? rk_module_find_symbol(module, RK_REAPED_SYMBOL) : 0;
            return symbol &&
                   rk_memory_read_once(snapshot->live_tid, mapping->start - start + symbol, reaped,
                                       sizeof *reaped);
        }
    }
    return false;
}

void rk_list_dead_children(const RkSnapshot *snapshot, RkModuleCache *modules,
                           const RkChildLog *log, GArray *deaths)
{
    g_autoptr(GArray) children = rk_proc_list_children(snapshot->pid);
    RK_FOREACH_VALUE (const pid_t, pid, children) {
        add_if_zombie(deaths, *pid, log);
    }
    RkReapedChildren reaped;
    // In a PID namespace of its own, a process knows its children by other ids than the log does.
    if (!read_reaped(snapshot, modules, &reaped) ||
        rk_proc_inner_id(snapshot->pid) != snapshot->pid) {
        return;
    }
    // A child that has not told the agent of a program of its own has gone on with its parent's.
    const char *program =
        rk_text_intern(snapshot->executable ? rk_text_basename(snapshot->executable) : NULL);
    for (uint32_t age = 1; age <= MIN(reaped.count, RK_REAPED_KEPT); age++) {
        const RkReapedChild *child = &reaped.ring[(reaped.count - age) % RK_REAPED_KEPT];
        if (child->parent == snapshot->pid) {
            add_death(deaths, (RkDeath){{program}, child->pid, true, child->time_ns}, child->status,
                      log);
        }
    }
}
