#include "node/gdb/cuda_fault.h"

#include "common/base/rank_set.h"
#include "common/base/scoped.h"
#include "common/base/shortage.h"
#include "common/base/text.h"
#include "node/backend/gpu.h"
#include "node/backend/gpu_indices.h"
#include "node/gdb/stack_listing.h"
#include "node/gdb/vendor_queries.h"
#include "node/runtimes/kernel_names.h"
#include "node/symbols/cubin.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

static const json_t *find_selected(const json_t *lanes)
{
    for (size_t i = 0; i < json_array_size(lanes); i++) {
        if (g_strcmp0(rk_mi_text(json_array_get(lanes, i), "current"), "*") == 0) {
            return json_array_get(lanes, i);
        }
    }
    return NULL;
}

static bool agree_in(const json_t *lane, const json_t *other, const char *key)
{
    return g_strcmp0(rk_mi_text(lane, key), rk_mi_text(other, key)) == 0;
}

// Takes the lanes that have the exception of the @selected one, and have stopped where it has.
static void list_threads(const json_t *lanes, const json_t *selected, RkGpuFault *fault)
{
    g_autoptr(RkRankSet) along_x = rk_rank_set_new();
    RkGpuIndex first = {""}, last = {""};
    for (size_t i = 0; i < json_array_size(lanes); i++) {
        const json_t *lane = json_array_get(lanes, i);
        if (agree_in(lane, selected, "exception") && agree_in(lane, selected, "physical_pc")) {
            uint64_t index[3];
            rk_gpu_index_read(rk_mi_text(lane, "threadIdx"), index);
            rk_rank_set_add(along_x, MIN(index[0], RK_MAX_RANKS - 1));
            last = rk_gpu_index_parse(rk_mi_text(lane, "threadIdx"));
            first = fault->n_threads++ ? first : last;
        }
    }
    g_autofree char *list = rk_rank_set_format(along_x);
    fault->threads = *last.text != '('       ? rk_text_intern(list)
                     : fault->n_threads == 1 ? rk_text_intern(last.text)
                     : *first.text == '('
                         ? rk_text_intern_printf("%s..%s", first.text, last.text)
                         : rk_text_intern_printf("(%s,0,0)..%s", first.text, last.text);
}

// cuda-gdb has frames only for where a thread is. But it keeps each loaded module in a file, from
// which the functions that are inlined at any address can be read, as they are from a dump.
static bool describe_from_module(const char *path, RkGpuFault *fault)
{
    rk_autofd int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    g_autoptr(GMappedFile) file = rk_map_fd(fd, path, true, NULL);
    RkCubin *cubin =
        file ? rk_cubin_new(g_mapped_file_get_contents(file), g_mapped_file_get_length(file))
             : NULL;
    const char *symbol = cubin ? rk_cubin_find_symbol(cubin, fault->address) : NULL;
    if (symbol) {
        rk_cubin_describe(cubin, fault->address, rk_kernel_name(symbol).function, fault->frames);
    }
    rk_cubin_free(cubin);
    return symbol != NULL;
}

static void describe_from_debugger(RkInferior *inferior, const char *function, RkGpuFault *fault)
{
    g_autofree char *command = g_strdup_printf("info line *0x%" PRIx64, fault->address),
                    *answer = rk_vendor_ask_console(inferior, command);
    // These are gdb's own words.
    g_auto(GStrv) parts =
        g_regex_split_simple("^Line (\\d+) of \"(.*?)\" ", answer ? answer : "", G_REGEX_RAW, 0);
    RkFrame frame = {function ? rk_kernel_name(function).function : NULL,
                     .language = rk_text_intern("cuda")};
    if (g_strv_length(parts) > 2) {
        frame.line = g_ascii_strtoull(parts[1], NULL, 10);
        frame.file = rk_text_intern(parts[2]);
    }
    frame.address = frame.function && frame.line ? 0 : fault->address;
    g_array_append_val(fault->frames, frame);
}

static void describe_instruction(RkInferior *inferior, RkGpuFault *fault)
{
    RkVendorSymbol symbol = rk_vendor_find_symbol(inferior, fault->address);
    if (!describe_from_module(symbol.file, fault)) {
        describe_from_debugger(inferior, symbol.function, fault);
    }
    uint64_t stopped = rk_native_stack_at(fault->stack, 0)->address;
    fault->has_left =
        !symbol.function || rk_vendor_find_symbol(inferior, stopped).function != symbol.function;
}

static bool read_warp(RkInferior *inferior, const json_t *lanes, RkGpuFault *fault)
{
    const json_t *selected = find_selected(lanes);
    const char *exception = rk_mi_text(selected, "exception");
    // These are cuda-gdb's own words.
    if (!exception || g_str_equal(exception, "None")) {
        return false;
    }
    fault->is_assertion = g_str_equal(exception, "Warp Assert");
    fault->block = rk_gpu_focus(inferior)->block;
    list_threads(lanes, selected, fault);
    // $errorpc is <unavailable> if the GPU has not recorded it, which is read as 0.
    g_autoptr(json_t) address = rk_inferior_ask(inferior, "-data-evaluate-expression $errorpc"),
                      frames = rk_inferior_ask(inferior, "-stack-list-frames 0 %d",
                                               RK_MAX_LISTED_FRAMES - 1);
    fault->address = rk_mi_number(address, "value");
    g_autofree char *focus = rk_vendor_ask_console(inferior, "cuda device");
    // These are cuda-gdb's own words.
    if (focus && g_str_has_prefix(focus, "device ")) {
        fault->device = g_ascii_strtoll(focus + strlen("device "), NULL, 10);
    }
    rk_native_stack_from_mi(fault->stack, frames);
    return true;
}

void rk_cuda_read_fault(RkInferior *inferior, const json_t *lanes, RkGpuFault *fault)
{
    if (!read_warp(inferior, lanes, fault)) {
        fault->address = rk_gdb_inferior(inferior)->fault_address;
    }
    if (fault->address) {
        describe_instruction(inferior, fault);
    }
}
