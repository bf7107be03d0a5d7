#include "rank/gpu_api/journal.h"

#include "common/rank_interface/check_link.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    RkMistake mistake;
    unsigned long repeats;
    char text[256];
} Entry;

static void *sites, *entries; // Trees of search.h.
static char log_start[PATH_MAX], program[PATH_MAX];

__attribute__((constructor)) static void find_paths(void)
{
    const char *start = getenv(RK_CHECK_LOG_VARIABLE);
    snprintf(log_start, sizeof log_start, "%s", start ? start : "gpu-api.log");
    if (!realpath("/proc/self/exe", program)) {
        strcpy(program, "program");
    }
}

// Returns the element of @tree that equals @value, which is copied there if it is new; or NULL.
static void *keep(void **tree, const void *value, size_t size,
                  int (*compare)(const void *, const void *))
{
    void **found = tfind(value, tree, compare);
    void *copy = found ? NULL : malloc(size);
    found = copy ? tsearch(memcpy(copy, value, size), tree, compare) : found;
    return found ? *found : NULL;
}

static int compare_sites(const void *a, const void *b)
{
    const RkSite *x = a, *y = b;
    return x->depth != y->depth ? x->depth - y->depth
                                : memcmp(x->frames, y->frames, x->depth * sizeof(void *));
}

const RkSite *rk_site_keep(const RkSite *site)
{
    return keep(&sites, site, sizeof *site, compare_sites);
}

// Opened for each entry, since the program may close descriptors or fork.
static int open_log(void)
{
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s.%d", log_start, getpid());
    return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

void rk_journal_begin(void)
{
    int fd = open_log();
    dprintf(fd, "==%d==INFO: GpuApi: the runtime's calls are seen\n", getpid());
    close(fd);
}

static void write_site(int fd, const char *label, const RkSite *site)
{
    dprintf(fd, "%s", site ? label : "");
    for (int i = 0; site && i < site->depth; i++) {
        char *call = (char *)site->frames[i] - 1, path[PATH_MAX];
        Dl_info symbol;
        struct link_map *module;
        if (dladdr1(call, &symbol, (void **)&module, RTLD_DL_LINKMAP)) {
            dprintf(fd, "    #%d %p %s%s (%s+%#lx)\n", i, (void *)call,
                    symbol.dli_sname ? "in " : "", symbol.dli_sname ? symbol.dli_sname : "",
                    !*module->l_name                 ? program
                    : realpath(module->l_name, path) ? path
                                                     : module->l_name,
                    (unsigned long)(call - module->l_addr));
        }
    }
}

static void write_entry(const Entry *entry, unsigned long count)
{
    const RkMistake *mistake = &entry->mistake;
    int fd = open_log();
    dprintf(fd, "==%d==ERROR: GpuApi: %s (%lu): %s\n", getpid(), mistake->kind, count, entry->text);
    write_site(fd, "", mistake->site);
    write_site(fd, "The block was freed at:\n", mistake->freed);
    write_site(fd, "The block was allocated at:\n", mistake->allocated);
    dprintf(fd, "SUMMARY: GpuApi: %s\n", mistake->kind);
    close(fd);
}

static int compare_entries(const void *a, const void *b)
{
    const RkMistake *x = a, *y = b;
    return x->site != y->site ? (x->site < y->site ? -1 : 1) : strcmp(x->kind, y->kind);
}

void rk_journal_add(RkMistake mistake, const char *format, ...)
{
    Entry *entry = keep(&entries, &(Entry){mistake}, sizeof *entry, compare_entries);
    if (entry && *entry->text) {
        entry->repeats++;
    } else if (entry) {
        va_list args;
        va_start(args, format);
        vsnprintf(entry->text, sizeof entry->text, format, args);
        va_end(args);
        write_entry(entry, 1);
    }
}

static void write_repeats(const void *node, VISIT visit, int depth)
{
    (void)depth;
    const Entry *entry = *(Entry *const *)node;
    if ((visit == postorder || visit == leaf) && entry->repeats) {
        write_entry(entry, entry->repeats);
    }
}

void rk_journal_end(void)
{
    twalk(entries, write_repeats);
}
