#include "rank/gpu_api/sites.h"

#include "rank/gpu_api/lock.h"
#include "rank/gpu_api/modules.h"

#include <execinfo.h>
#include <search.h>
#include <string.h>

enum {
    MAX_FRAMES = 24,
    OWN_FRAMES = 12,
};

struct RkSite {
    int depth;
    void *frames[MAX_FRAMES]; // Return addresses, innermost first.
    const RkModule *modules[MAX_FRAMES];
};

static void *sites; // A tree of search.h.

static int compare(const void *a, const void *b)
{
    const RkSite *x = a, *y = b;
    return x->depth != y->depth ? x->depth - y->depth
                                : memcmp(x->frames, y->frames, x->depth * sizeof(void *));
}

static const RkSite *keep(const RkSite *site)
{
    RkSite **found = tfind(site, &sites, compare), *copy = found ? NULL : malloc(sizeof *copy);
    if (copy) {
        *copy = *site;
        for (int i = 0; i < site->depth; i++) {
            copy->modules[i] = rk_modules_find(site->frames[i]);
        }
        found = tsearch(copy, &sites, compare);
    }
    return found ? *found : NULL;
}

const RkSite *rk_site_capture(const void *caller)
{
    void *frames[MAX_FRAMES + OWN_FRAMES];
    int depth = backtrace ? backtrace(frames, sizeof frames / sizeof *frames) : 0, first = 0;
    while (first < depth && frames[first] != caller) {
        first++;
    }
    RkSite site = {1, {(void *)caller}};
    for (; site.depth < MAX_FRAMES && first + site.depth < depth; site.depth++) {
        site.frames[site.depth] = frames[first + site.depth];
    }
    rk_gpu_lock();
    const RkSite *kept = keep(&site);
    rk_gpu_unlock();
    return kept;
}

void rk_site_write(const RkSite *site, FILE *out)
{
    for (int i = 0; i < site->depth; i++) {
        const RkModule *module = site->modules[i];
        char *call = (char *)site->frames[i] - 1;
        Dl_info symbol;
        const char *name =
            module && module->is_loaded && dladdr(call, &symbol) ? symbol.dli_sname : NULL;
        if (module) {
            (void)fprintf(out, "    #%d %p %s%s (%s+%#lx)\n", i, (void *)call, name ? "in " : "",
                          name ? name : "", module->path, (unsigned long)(call - module->bias));
        }
    }
}
