#include "rank/mpi_check/sites.h"

#include "rank/mpi_check/table.h"
#include "rank/mpi_check/trace.h"
#include "rank/preload/call_sites.h"
#include "rank/preload/loaded_objects.h"

#include <limits.h>
#include <string.h>

enum {
    MAX_FRAMES = RK_SITE_NATIVE_FRAMES + RK_SITE_PYTHON_FRAMES,
    FIRST_CALLER_SITE = RK_LEDGER_SITE_NODES + 1024,
};

static RkLedgerSites tree;
static uint8_t is_written[RK_N_SITES];
static char program[PATH_MAX];

void rk_sites_open(void)
{
    (void)!readlink("/proc/self/exe", program, sizeof program - 1);
    rk_call_sites_open(&tree);
}

typedef struct {
    uintptr_t address;
    RkModulePlace *place;
} Search;

static bool search_object(const RkObject *object, void *data)
{
    const Search *search = data;
    const struct dl_phdr_info *info = object->info;
    const ElfW(Phdr) *segment = rk_object_find_segment(object, PT_LOAD, search->address);
    if (segment) {
        *search->place =
            (RkModulePlace){object->position ? info->dlpi_name : program, info->dlpi_addr,
                            info->dlpi_addr + segment->p_vaddr + segment->p_memsz};
    }
    return segment != NULL;
}

bool rk_module_find(uintptr_t address, RkModulePlace *place)
{
    static char absolute[PATH_MAX];
    if (!rk_objects_visit(search_object, &(Search){address, place})) {
        return false;
    }
    if (*place->path != '/' && realpath(place->path, absolute)) {
        place->path = absolute;
    }
    return true;
}

// Returns the text's offset. One that does not fit becomes the empty text at @first.
static uint16_t add_text(char *record, size_t first, size_t *end, const char *text)
{
    size_t bytes = strlen(text) + 1;
    const char *found = memmem(record + first, *end - first, text, bytes);
    if (!found && *end + bytes < RK_TRACE_RECORD_BYTES) {
        found = memcpy(record + *end, text, bytes);
        *end += bytes;
    }
    return found ? (size_t)(found - record) : first;
}

static bool is_own_code(uintptr_t address)
{
    // The linker defines these.
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    extern const char _etext[] __attribute__((visibility("hidden")));
    return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)_etext;
}

static void write_site(uint32_t number, const RkMpiCall *call)
{
    const RkSiteNode *path[MAX_FRAMES] = {&(RkSiteNode){(uintptr_t)call->caller}};
    size_t depth = number >= FIRST_CALLER_SITE;
    for (uint32_t at = number < RK_LEDGER_SITE_NODES ? number : RK_NO_SITE;
         at && depth < MAX_FRAMES; at = tree.nodes[at].parent) {
        path[depth++] = &tree.nodes[at];
    }
    RkTraceSite *site = rk_trace_draft();
    char *record = (char *)site;
    size_t first = sizeof *site + depth * sizeof *site->frames, end = first + 1;
    memset(record, 0, end);
    *site = (RkTraceSite){number, add_text(record, first, &end, call->function->name)};
    while (depth-- > 0) {
        const RkSiteNode *node = path[depth];
        RkModulePlace module;
        if (node->kind == RK_SITE_PYTHON) {
            site->frames[site->n_frames++] = (RkTraceFrame){
                0, node->line, add_text(record, first, &end, tree.texts + node->file),
                add_text(record, first, &end, tree.texts + node->function)};
        } else if (node->kind == RK_SITE_NATIVE && !is_own_code(node->address) &&
                   rk_module_find(node->address - 1, &module)) {
            site->frames[site->n_frames++] =
                (RkTraceFrame){node->address - 1 - module.bias, 0,
                               add_text(record, first, &end, module.path), first};
        }
    }
    rk_trace_commit(RK_TRACE_SITE, 0, end);
}

// A call whose path is not known, as in a coroutine, gets a site with only its caller.
static uint32_t number_caller(const RkMpiCall *call)
{
    static RkTable numbers;
    uint64_t key = rk_mix((uintptr_t)call->caller, call->function->number);
    uintptr_t number = (uintptr_t)rk_table_get(&numbers, key);
    if (!number) {
        number = FIRST_CALLER_SITE + numbers.count;
        // The sites before those only tell the functions apart.
        number = number < RK_N_SITES && rk_table_set(&numbers, key, (void *)number)
                     ? number
                     : (uintptr_t)RK_LEDGER_SITE_NODES + call->function->number;
    }
    return number;
}

// The wrapper's own frame is in the path, so a site has only one function.
uint32_t rk_site_of(RkMpiCall *call)
{
    if (!call->site) {
        uint32_t site = rk_call_site();
        call->site = site ? site : number_caller(call);
    }
    if (!is_written[call->site]) {
        is_written[call->site] = true;
        write_site(call->site, call);
    }
    return call->site;
}

static void report(RkMpiCall *call, const RkParameter *parameter, RkTraceMistake mistake,
                   unsigned flags)
{
    mistake.site = mistake.site ? mistake.site : rk_site_of(call);
    if (parameter) {
        memcpy(mistake.argument, parameter->name, sizeof mistake.argument);
    }
    rk_trace_add(RK_TRACE_MISTAKE, flags, &mistake, sizeof mistake);
}

void rk_report(RkMpiCall *call, const RkParameter *parameter, RkTraceMistake mistake)
{
    report(call, parameter, mistake, 0);
}

bool rk_refuse(RkMpiCall *call, int position, RkTraceMistake mistake)
{
    if (!call->is_bad) {
        report(call, position ? &call->function->parameters[position] : NULL, mistake, 0);
    }
    call->is_bad = true;
    return false;
}

void rk_report_provisionally(RkMpiCall *call, RkTraceMistake mistake)
{
    call->is_provisional = true;
    report(call, NULL, mistake, RK_TRACE_PROVISIONAL);
}
