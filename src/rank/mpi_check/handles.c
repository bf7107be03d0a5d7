#include "rank/mpi_check/handles.h"

#include "rank/mpi_check/sites.h"
#include "rank/mpi_check/table.h"

#include <stdio.h>
#include <string.h>

enum {
    KEPT_FREED = 1024,
    // A site leaks if it leaves so many that were made at different times, or so many that were
    // stored over each other, or as many as may exhaust MPI. A table that is filled once is no
    // leak.
    LEAKED_OVER_TIME = 10,
    LEAKED_IN_ONE_PLACE = 100,
    NEAR_MPIS_LIMIT = 1000, // MPICH has room for 2048 communicators and windows.
};

static const char kinds[] = "ctgwfoq";
static const char *const nouns[] = {"communicator", "datatype", "group",  "window",
                                    "file",         "operator", "request"};
static RkTable tables[sizeof kinds - 1];

static struct {
    uint32_t n_alive;
    uint32_t n_rises; // How often n_alive has reached a new height after some traffic.
    uint32_t highest, traffic;
    uint32_t n_overwritten;
    RkWord place; // Where the last was stored.
    char kind;
} makers[RK_N_SITES];
static uint32_t traffic, most_prolific;

static struct {
    char kind;
    RkWord value;
    uint64_t serial;
} freed[KEPT_FREED];
static uint64_t n_made, n_freed;

static size_t index_of(char kind)
{
    return strchr(kinds, kind) - kinds;
}

RkHandle *rk_handles_find(char kind, RkWord value)
{
    return rk_table_get(&tables[index_of(kind)], value);
}

static void end_life(RkHandle *handle)
{
    makers[handle->made].n_alive -= handle->made && handle->n_references;
    handle->n_references = 0;
    rk_shared_release(handle->details);
    handle->details = NULL;
}

static void forget(RkHandle *handle)
{
    end_life(handle);
    rk_table_set(&tables[index_of(handle->kind)], handle->value, NULL);
    free(handle);
}

static void count_made(char kind, uint32_t site)
{
    __auto_type maker = &makers[site];
    maker->kind = kind;
    if (++maker->n_alive > maker->highest) {
        maker->highest = maker->n_alive;
        maker->n_rises += maker->traffic != traffic || !maker->n_rises;
        maker->traffic = traffic;
    }
    if (strchr("cwf", kind) && maker->n_alive > makers[most_prolific].n_alive) {
        most_prolific = site;
    }
}

RkHandle *rk_handles_add(char kind, RkWord value, uint32_t site)
{
    RkHandle *handle = rk_handles_find(kind, value);
    if (handle) {
        forget(handle);
    }
    handle = malloc(sizeof *handle);
    if (!handle || !rk_table_set(&tables[index_of(kind)], value, handle)) {
        free(handle);
        return NULL;
    }
    *handle = (RkHandle){kind, value, ++n_made, 1, site};
    if (site) {
        count_made(kind, site);
    }
    return handle;
}

void rk_handles_note_place(uint32_t site, RkWord address)
{
    makers[site].n_overwritten += makers[site].place == address;
    makers[site].place = address;
}

void rk_handles_add_reference(char kind, RkWord value, uint32_t site)
{
    RkHandle *handle = rk_handles_find(kind, value);
    if (handle && handle->n_references) {
        handle->n_references++;
    } else {
        rk_handles_add(kind, value, site);
    }
}

void rk_handles_release(RkHandle *handle, uint32_t site)
{
    if (handle->n_references != 1) {
        handle->n_references -= handle->n_references > 1;
        return;
    }
    end_life(handle);
    handle->freed = site;
    __auto_type slot = &freed[n_freed++ % KEPT_FREED];
    RkHandle *oldest = slot->kind ? rk_handles_find(slot->kind, slot->value) : NULL;
    if (oldest && oldest->serial == slot->serial) {
        forget(oldest);
    }
    slot->kind = handle->kind;
    slot->value = handle->value;
    slot->serial = handle->serial;
}

static RkTraceMistake describe_leak(uint32_t site)
{
    RkTraceMistake leak = {RK_PROBLEM_HANDLE_LEAK, site, .numbers = {makers[site].n_alive}};
    snprintf(leak.argument, sizeof leak.argument, "%s", nouns[index_of(makers[site].kind)]);
    return leak;
}

void rk_handles_before_making(RkMpiCall *call)
{
    if (makers[most_prolific].n_alive >= NEAR_MPIS_LIMIT) {
        rk_report_provisionally(call, describe_leak(most_prolific));
    }
}

static bool is_leaking(uint32_t site)
{
    uint32_t n_alive = makers[site].n_alive;
    return (n_alive >= LEAKED_OVER_TIME && makers[site].n_rises >= LEAKED_OVER_TIME) ||
           (n_alive >= LEAKED_IN_ONE_PLACE &&
            makers[site].n_overwritten + 1 >= LEAKED_IN_ONE_PLACE) ||
           n_alive >= NEAR_MPIS_LIMIT;
}

void rk_handles_report_leaks(RkMpiCall *call, bool is_provisional)
{
    for (uint32_t site = 1; site < RK_N_SITES; site++) {
        if (!is_leaking(site)) {
            continue;
        }
        if (is_provisional) {
            rk_report_provisionally(call, describe_leak(site));
        } else {
            rk_report(call, NULL, describe_leak(site));
        }
    }
}

void rk_handles_note_traffic(void)
{
    traffic++;
}
