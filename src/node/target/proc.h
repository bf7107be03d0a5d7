/* proc.h: what /proc says of a process. Any of it can vanish between two calls. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/** A thread's id works wherever a process's does. */
typedef struct {
    char name[64];
    char state; /* As ps prints it: R, S, D, T, t, Z. */
    pid_t parent;
    uint32_t n_threads;
    uint64_t start_ticks;
    uint64_t first_stack; /* Its address, which is random for each exec and kept by fork. */
    bool has_no_program;  /* As in the middle of exec, when its environment reads as empty. */
    bool exiting;
    bool kernel_thread;
} RkProcStat;

bool rk_proc_stat(pid_t pid, RkProcStat *stat);

/** Returns the start_ticks of @pid, which tell it from a later process with that id; or 0. */
uint64_t rk_proc_start_ticks(pid_t pid);

/** Returns the processor time that the one thread @tid has used, or -1. */
int64_t rk_proc_thread_cpu_us(pid_t tid);

/** Returns the contents of /proc/@pid/@name, or NULL. @length may be NULL. */
char *rk_proc_read(pid_t pid, const char *name, size_t *length);

/** Like rk_proc_read(), for a file of one line, without its line end. */
char *rk_proc_read_line(pid_t pid, const char *name);

/** Returns the target of the link /proc/@pid/@name, or NULL. */
char *rk_proc_read_link(pid_t pid, const char *name);

/** Returns the first number after "@key:" in /proc/@pid/status, or -1. */
int64_t rk_proc_status_number(pid_t pid, const char *key);

/** Returns the set of signals after "@key:" there, with signal N in bit N - 1; or 0. */
uint64_t rk_proc_status_mask(pid_t pid, const char *key);

/** Returns the number after "@key:" in @status, which has been read or is NULL; or 0. */
uint64_t rk_proc_status_field(const char *status, const char *key, int base);

/** Returns the ids of all processes, as pid_t, in rising order. */
GArray *rk_proc_list_processes(void);

/** Returns the ids of @pid's threads, the first thread first. Empty if it is gone. */
GArray *rk_proc_list_threads(pid_t pid);

/** Returns the ids of the children of all of @pid's threads, as pid_t. */
GArray *rk_proc_list_children(pid_t pid);

/**
 * Returns a thread through which @pid's memory, maps and environment can be read. That is @pid
 * itself, unless its first thread has called pthread_exit().
 */
pid_t rk_proc_live_thread(pid_t pid, const RkProcStat *stat);

/** Returns when @pid started, in microseconds since 1970, or 0. */
int64_t rk_proc_started_us(pid_t pid);

/** Returns @pid's command line, with spaces between the arguments, or NULL. */
char *rk_proc_command_line(pid_t pid);

/** Tests whether @pid may see other files than we do, from a mount namespace or a chroot. */
bool rk_proc_has_other_root(pid_t pid);

/** Returns the id by which the thread @tid knows itself, in its own PID namespace. */
pid_t rk_proc_inner_id(pid_t tid);

/** Returns the value of @type, such as AT_ENTRY, in the auxiliary vector; or 0. */
uint64_t rk_proc_auxv(pid_t pid, uint64_t type);
