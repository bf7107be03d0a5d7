#include "node/target/proc.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Fields of /proc/PID/stat, numbered as in proc(5), and the kernel's flags in the ninth.
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_THREADS = 20,
    STAT_START = 22,
    STAT_CODE = 26,
    STAT_STACK = 28,
    PF_EXITING = 0x4,
    PF_KTHREAD = 0x200000,
};

char *rk_proc_read(pid_t pid, const char *name, size_t *length)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    g_autofree char *contents = NULL;
    return g_file_get_contents(path, &contents, length, NULL) ? g_steal_pointer(&contents) : NULL;
}

uint64_t rk_proc_auxv(pid_t pid, uint64_t type)
{
    size_t size = 0;
    g_autofree Elf64_auxv_t *vector = (Elf64_auxv_t *)rk_proc_read(pid, "auxv", &size);
    for (size_t i = 0; vector && i < size / sizeof *vector; i++) {
        if (vector[i].a_type == type) {
            return vector[i].a_un.a_val;
        }
    }
    return 0;
}

char *rk_proc_read_line(pid_t pid, const char *name)
{
    char *line = rk_proc_read(pid, name, NULL);
    return line ? g_strchomp(line) : NULL;
}

char *rk_proc_read_link(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    return g_file_read_link(path, NULL);
}

bool rk_proc_stat(pid_t pid, RkProcStat *stat)
{
    g_autofree char *text = rk_proc_read(pid, "stat", NULL);
    // The name may hold anything, parentheses and line ends too.
    char *open = text ? strchr(text, '(') : NULL, *close = text ? strrchr(text, ')') : NULL;
    if (!open || !close || strlen(close) < 4) {
        return false;
    }
    int64_t fields[STAT_STACK + 1] = {0};
    char *cursor = close + 3;
    for (size_t i = STAT_PARENT; i < G_N_ELEMENTS(fields); i++) {
        fields[i] = strtoll(cursor, &cursor, 10);
    }
    *stat = (RkProcStat){
        .state = close[2],
        .parent = (pid_t)fields[STAT_PARENT],
        .n_threads = fields[STAT_THREADS],
        .start_ticks = fields[STAT_START],
        .first_stack = fields[STAT_STACK],
        .has_no_program = fields[STAT_CODE] == 0,
        .exiting = fields[STAT_FLAGS] & PF_EXITING,
        .kernel_thread = fields[STAT_FLAGS] & PF_KTHREAD,
    };
    *close = '\0';
    g_strlcpy(stat->name, open + 1, sizeof stat->name);
    return true;
}

static const char *find_field(const char *status, const char *key)
{
    g_autofree char *label = g_strdup_printf("\n%s:", key);
    const char *found = status ? strstr(status, label) : NULL;
    return found ? found + strlen(label) : NULL;
}

int64_t rk_proc_status_number(pid_t pid, const char *key)
{
    g_autofree char *status = rk_proc_read(pid, "status", NULL);
    const char *field = find_field(status, key);
    return field ? strtoll(field, NULL, 10) : -1;
}

uint64_t rk_proc_status_field(const char *status, const char *key, int base)
{
    const char *field = find_field(status, key);
    return field ? strtoull(field, NULL, base) : 0;
}

uint64_t rk_proc_status_mask(pid_t pid, const char *key)
{
    g_autofree char *status = rk_proc_read(pid, "status", NULL);
    return rk_proc_status_field(status, key, 16);
}

static GArray *list_numbers(const char *folder)
{
    GArray *ids = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        pid_t id = (pid_t)strtol(name, NULL, 10);
        if (id > 0) {
            g_array_append_val(ids, id);
        }
    }
    return ids;
}

GArray *rk_proc_list_processes(void)
{
    return list_numbers("/proc");
}

GArray *rk_proc_list_threads(pid_t pid)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", pid);
    return list_numbers(folder);
}

GArray *rk_proc_list_children(pid_t pid)
{
    GArray *children = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GArray) tids = rk_proc_list_threads(pid);
    for (size_t i = 0; i < tids->len; i++) {
        g_autofree char *name = g_strdup_printf("task/%d/children", g_array_index(tids, pid_t, i)),
                        *list = rk_proc_read(pid, name, NULL);
        pid_t child;
        for (char *next = list; next && (child = (pid_t)strtol(next, &next, 10)) > 0;) {
            g_array_append_val(children, child);
        }
    }
    return children;
}

pid_t rk_proc_live_thread(pid_t pid, const RkProcStat *stat)
{
    if (stat->state != 'Z' || stat->n_threads < 2) {
        return pid;
    }
    g_autoptr(GArray) threads = rk_proc_list_threads(pid);
    return threads->len > 1 ? g_array_index(threads, pid_t, 1) : pid;
}

int64_t rk_proc_started_us(pid_t pid)
{
    RkProcStat stat;
    struct timespec uptime;
    if (!rk_proc_stat(pid, &stat) || clock_gettime(CLOCK_BOOTTIME, &uptime) != 0) {
        return 0;
    }
    int64_t booted_us = g_get_real_time() - uptime.tv_sec * G_USEC_PER_SEC - uptime.tv_nsec / 1000;
    return booted_us + (int64_t)stat.start_ticks * G_USEC_PER_SEC / sysconf(_SC_CLK_TCK);
}

char *rk_proc_command_line(pid_t pid)
{
    size_t length = 0;
    char *line = rk_proc_read(pid, "cmdline", &length);
    // A program that has rewritten its arguments leaves zeros after them.
    while (line && length > 1 && !line[length - 2] && !line[length - 1]) {
        length--;
    }
    for (size_t i = 0; line && i + 1 < length; i++) {
        line[i] = line[i] ? line[i] : ' ';
    }
    return line;
}

uint64_t rk_proc_start_ticks(pid_t pid)
{
    RkProcStat stat;
    return rk_proc_stat(pid, &stat) ? stat.start_ticks : 0;
}

pid_t rk_proc_inner_id(pid_t tid)
{
    g_autofree char *status = rk_proc_read(tid, "status", NULL);
    const char *ids = status ? strstr(status, "\nNSpid:") : NULL;
    const char *last = ids ? memrchr(ids, '\t', 1 + strcspn(ids + 1, "\n")) : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : tid;
}

int64_t rk_proc_thread_cpu_us(pid_t tid)
{
    // The fields of proc(5), counted from the one that ends the name.
    enum {
        USER_TICKS = 12,
        SYSTEM_TICKS
    };
    g_autofree char *name = g_strdup_printf("task/%d/stat", tid),
                    *text = rk_proc_read(tid, name, NULL);
    const char *rest = text ? strrchr(text, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(rest ? rest : "", " ", -1);
    if (g_strv_length(fields) <= SYSTEM_TICKS) {
        return -1;
    }
    int64_t ticks = g_ascii_strtoll(fields[USER_TICKS], NULL, 10) +
                    g_ascii_strtoll(fields[SYSTEM_TICKS], NULL, 10);
    return ticks * G_USEC_PER_SEC / sysconf(_SC_CLK_TCK);
}

static bool leads_elsewhere(pid_t pid, const char *link)
{
    g_autofree char *theirs = g_strdup_printf("/proc/%d/%s", pid, link),
                    *ours = g_strconcat("/proc/self/", link, NULL);
    struct stat a, b;
    return stat(theirs, &a) == 0 && stat(ours, &b) == 0 &&
           (a.st_dev != b.st_dev || a.st_ino != b.st_ino);
}

bool rk_proc_has_other_root(pid_t pid)
{
    return leads_elsewhere(pid, "ns/mnt") || leads_elsewhere(pid, "root");
}
