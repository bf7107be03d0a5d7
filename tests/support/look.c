#include "support/look.h"

#include "node/target/proc.h"

#include <stdlib.h>
#include <string.h>

#define READY "ready "

pid_t ready_pid(const Job *job, unsigned index)
{
    job_await_output(job, READY, index + 1);
    g_autofree char *output = job_output(job);
    g_auto(GStrv) parts = g_strsplit(output, READY, -1);
    return (pid_t)strtol(parts[index + 1], NULL, 10);
}

static bool is_at_rest(pid_t pid)
{
    g_autoptr(GArray) threads = rk_proc_list_threads(pid);
    for (size_t i = 0; i < threads->len; i++) {
        RkProcStat stat;
        if (!rk_proc_stat(g_array_index(threads, pid_t, i), &stat) || !strchr("SZ", stat.state)) {
            return false;
        }
    }
    return true;
}

Job *parked(Job *job, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        pid_t pid = ready_pid(job, i);
        await(is_at_rest(pid));
    }
    return job;
}

void build_once(const char *name)
{
    if (!g_file_test(name, G_FILE_TEST_EXISTS)) {
        shell_ok("gcc -g -O0 -D_GNU_SOURCE -pthread -o %s $FIXTURES/%s.c $FIXTURES/park.c", name,
                 name);
    }
}

void build_chain_with_debug_file(const char *name)
{
    shell_ok("n=%s; mkdir -p served && gcc -g -O2 -o $n " CHAIN_SOURCES
             " && objcopy --only-keep-debug $n served/$n.debug && strip $n",
             name);
}

void look_with(const char *rankle, const Job *job, const char *options)
{
    shell_ok("%s stacks --format json %s %d >" LOOK, rankle, options, job->pid);
    assert_job_unharmed(job);
}

void look(const Job *job, const char *options)
{
    look_with("$RANKLE", job, options);
}

void release(Job *job)
{
    assert_job_unharmed(job);
    int status = job_finish(job);
    if (status != 0) {
        g_error("the job ended with status %d:\n%s", status, job_output(job));
    }
}

const char *as_ordinary_user(void)
{
    shell_ok("cp -u $RANKLE rankle");
    return geteuid() == 0 ? "setpriv --reuid=65534 --regid=65534 --clear-groups" : "";
}
