#include "rank/mpi_check/memory.h"

#include "rank/buffers/heap.h"
#include "rank/buffers/stack_frame.h"
#include "rank/mpi_check/sites.h"
#include "rank/mpi_check/trace.h"
#include "rank/preload/thread_stack.h"

#include <limits.h>
#include <string.h>

enum {
    PAGE_BITS = 12,
    N_PAGES = 256,
    N_ASKED = 1 << 12,
    // After so many questions from one site, only a buffer that ends higher is asked about.
    FREE_QUESTIONS = 64,
};

// Returns the end of the loaded segment that holds @address, or 0.
static uintptr_t find_segment_end(uintptr_t address)
{
    static struct {
        uintptr_t page, end;
    } pages[N_PAGES];
    __auto_type known = &pages[(address >> PAGE_BITS) % N_PAGES];
    if (known->page != address >> PAGE_BITS) {
        RkModulePlace module;
        known->page = address >> PAGE_BITS;
        known->end = rk_module_find(address, &module) ? module.segment_end : 0;
    }
    return address < known->end ? known->end : 0;
}

static bool is_on_stack(uintptr_t address)
{
    return rk_thread_stack_holds((uintptr_t)__builtin_frame_address(0)) &&
           address >= rk_thread_stack.low && address < rk_thread_stack.high;
}

RkMemoryKind rk_memory_find_kind(uintptr_t low, uintptr_t high)
{
    uintptr_t start, size;
    if (is_on_stack(low)) {
        return high <= rk_thread_stack.high ? RK_MEMORY_STACK : RK_MEMORY_UNKNOWN;
    }
    if (rk_heap_find(low, &start, &size)) {
        return high <= start + size ? RK_MEMORY_HEAP : RK_MEMORY_UNKNOWN;
    }
    return high <= find_segment_end(low) ? RK_MEMORY_STATIC : RK_MEMORY_UNKNOWN;
}

static bool is_new_question(uint32_t site, const RkBuffer *buffer, uintptr_t low, uintptr_t high)
{
    static struct {
        uint64_t key;
        uintptr_t high;
    } asked[N_ASKED];
    static struct {
        uint32_t n_questions;
        uintptr_t highest;
    } sites[RK_N_SITES];
    uint64_t key = rk_mix(rk_mix(rk_mix(0, site), low), buffer->type->runs[0].basic);
    __auto_type known = &asked[key % N_ASKED];
    if ((known->key == key && high <= known->high) ||
        (sites[site].n_questions >= FREE_QUESTIONS && high <= sites[site].highest)) {
        return false;
    }
    known->key = key;
    known->high = high;
    sites[site].n_questions++;
    sites[site].highest = high > sites[site].highest ? high : sites[site].highest;
    return true;
}

// A datatype of addresses may join separate variables. Only its repetition can then overrun one.
static int64_t find_scattered_bytes(const RkType *type)
{
    return type->has_addresses ? type->span.high - type->span.low : 0;
}

static bool overruns(const RkBuffer *buffer, uintptr_t bytes, uintptr_t room)
{
    return bytes > room && (uintptr_t)find_scattered_bytes(buffer->type) <= room;
}

static void ask_about_variable(RkMpiCall *call, const RkBuffer *buffer, uintptr_t low,
                               uintptr_t high)
{
    const RkType *type = buffer->type;
    RkTraceVariableUse use = {.bytes = high - low,
                              find_scattered_bytes(type),
                              type->n_runs == 1 ? type->runs[0] : (RkTraceRun){0},
                              call->site};
    uintptr_t place = low;
    RkStackFrame frame;
    if (is_on_stack(low)) {
        if (!rk_stack_frame_find(low, &frame)) {
            return;
        }
        place = (uintptr_t)frame.pc - 1;
        use.below_cfa = frame.cfa - low;
    }
    RkModulePlace module;
    if (!rk_module_find(place, &module)) {
        return;
    }
    use.offset = place - module.bias;
    memcpy(use.argument, buffer->parameter->name, sizeof use.argument);
    RkTraceVariableUse *draft = rk_trace_draft();
    *draft = use;
    size_t length = strnlen(module.path, PATH_MAX);
    memcpy(draft->module, module.path, length);
    draft->module[length] = '\0';
    rk_trace_commit(RK_TRACE_VARIABLE_USE, 0, offsetof(RkTraceVariableUse, module) + length + 1);
}

// Each site asks once for each argument and datatype, unless two of those share a bit.
static void ask_about_block(RkMpiCall *call, const RkBuffer *buffer)
{
    static uint32_t asked[RK_N_SITES];
    RkTraceHeapUse use = {buffer->type->runs[0], rk_site_of(call),
                          (int32_t)(buffer->parameter - call->function->parameters)};
    uint32_t bit = UINT32_C(1) << (use.position * 11U + use.element.basic) % 32;
    if (!(asked[use.site] & bit)) {
        asked[use.site] |= bit;
        memcpy(use.argument, buffer->parameter->name, sizeof use.argument);
        rk_trace_add(RK_TRACE_HEAP_USE, 0, &use, sizeof use);
    }
}

bool rk_memory_check(RkMpiCall *call, const RkBuffer *buffer, RkSpan span)
{
    uintptr_t low = buffer->address + span.low, high = buffer->address + span.high, start, size;
    bool is_local = is_on_stack(low);
    if (!is_local && rk_heap_find(low, &start, &size)) {
        if (overruns(buffer, high - low, start + size - low) && rk_heap_is_current(start, size)) {
            rk_report(call, buffer->parameter,
                      (RkTraceMistake){RK_PROBLEM_HEAP_OVERRUN,
                                       .numbers = {high - low, low - start, size}});
            return false;
        }
        if (buffer->type->n_runs == 1) {
            ask_about_block(call, buffer);
        }
    } else if ((is_local || find_segment_end(low)) &&
               is_new_question(rk_site_of(call), buffer, low, high)) {
        ask_about_variable(call, buffer, low, high);
    }
    return true;
}
