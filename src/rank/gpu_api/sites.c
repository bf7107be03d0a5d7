#include "rank/gpu_api/sites.h"

#include "rank/gpu_api/lock.h"
#include "rank/gpu_api/modules.h"
#include "rank/preload/python_frames.h"

#include <execinfo.h>
#include <search.h>
#include <string.h>

enum {
    MAX_FRAMES = 24,
    OWN_FRAMES = 12,
    MAX_PYTHON_FRAMES = 24,
    MAX_NAME_BYTES = 512,
};

struct RkSite {
    int depth, python_depth;
    void *frames[MAX_FRAMES];                 // Return addresses, innermost first.
    RkPythonCursor python[MAX_PYTHON_FRAMES]; // They have no next frame.

    // These are filled in when the site is kept.
    const RkModule *modules[MAX_FRAMES];
    char *python_text;
};

static void *sites; // A tree of search.h.
static bool has_python;

void rk_sites_prepare(void)
{
    has_python = rk_python_frames_open();
}

static int compare(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(RkSite, modules));
}

static void capture_python(RkSite *site)
{
    RkPythonCursor cursor = has_python ? rk_python_frames_start() : (RkPythonCursor){0};
    while (site->python_depth < MAX_PYTHON_FRAMES && rk_python_frames_step(&cursor)) {
        site->python[site->python_depth] = cursor;
        site->python[site->python_depth++].next = 0;
    }
}

// The code may have been freed by the time a leak is logged, so it is described at once.
static char *describe_python(const RkSite *site)
{
    char *text = NULL, file[MAX_NAME_BYTES], function[MAX_NAME_BYTES];
    size_t length;
    FILE *out = site->python_depth ? open_memstream(&text, &length) : NULL;
    for (int i = 0; out && i < site->python_depth; i++) {
        uint32_t line = rk_python_frames_describe(&site->python[i], file, function, sizeof file);
        (void)fprintf(out, "    #%d in %.*s (Python %.*s:%u)\n", site->depth + i,
                      (int)strcspn(function, "\n"), function, (int)strcspn(file, "\n"), file, line);
    }
    return out && fclose(out) == 0 ? text : NULL;
}

static const RkSite *keep(const RkSite *site)
{
    RkSite **found = tfind(site, &sites, compare), *copy = found ? NULL : malloc(sizeof *copy);
    if (copy) {
        *copy = *site;
        for (int i = 0; i < site->depth; i++) {
            copy->modules[i] = rk_modules_find(site->frames[i]);
        }
        copy->python_text = describe_python(site);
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
    RkSite site = {1, .frames = {(void *)caller}};
    for (; site.depth < MAX_FRAMES && first + site.depth < depth; site.depth++) {
        site.frames[site.depth] = frames[first + site.depth];
    }
    capture_python(&site);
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
    (void)fputs(site->python_text ? site->python_text : "", out);
}
