#include "node/checkers/static_runtime.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/gpu_patch_plan.h"
#include "node/doctor/linkage.h"
#include "node/patcher/patcher.h"
#include "node/runtimes/frame_roles.h"
#include "node/target/elf_handle.h"

#include <string.h>
#include <sys/mman.h>

#define LINK_SHARED                                                                                \
    "link it with `nvcc -cudart shared`, or in CMake set CMAKE_CUDA_RUNTIME_LIBRARY to Shared"

G_STATIC_ASSERT((int)RK_GPU_MAX_EDIT_BYTES == RK_MAX_SPAN_BYTES);

// All tables are rk_text_matches() patterns. These libraries have runtimes of their own.
static const char vendor_libraries[] =
    "libcudart* libcublas* libcufft* libcufile* libcurand* libcusolver* libcusparse* libcudnn* "
    "libcudss* libcupti* libcutensor* libcustatevec* libnccl.* libnccl-* libnpp* libnvblas* "
    "libnvcomp.* libnvcuvid* libnvinfer* libnvjpeg* libnvJitLink* libnvperf* libnvrtc* libnvshmem* "
    "libnvToolsExt* libgomp-plugin-*";
static const char allocators[] = "cudaMalloc hipMalloc";
static const char registrations[] = "__cudaRegisterFatBinary __hipRegisterFatBinary";
// The functions that NVIDIA's archive has for itself.
static const char private_functions[] = "libcudart_static_* __cudart* _ZN6cudart* _ZNK6cudart*";

typedef enum {
    RUNTIME_ABSENT,
    RUNTIME_VENDORS, // The file is a shared runtime, the driver or another library of the vendor's.
    RUNTIME_STRIPPED,
    RUNTIME_WITH_SYMBOLS,
} RuntimeKind;

typedef struct {
    const char *name;
    RkCodeRange range;
} Function;

static bool has_runtimes_messages(const RkBinary *binary)
{
    static const char message[] = "CUDA driver version is insufficient for CUDA runtime version";
    Elf *elf = dwfl_module_getelf(binary->module, &(Dwarf_Addr){0});
    const Elf_Data *data = elf_rawdata(rk_elf_find_section(elf, ".rodata"), NULL);
    return data && data->d_buf && memmem(data->d_buf, data->d_size, message, sizeof message);
}

static int compare_starts(const void *a, const void *b)
{
    uint64_t first = ((const Function *)a)->range.start,
             second = ((const Function *)b)->range.start;
    return (first > second) - (first < second);
}

// Returns the Functions in rising order. Their names may come from a separate debug file.
static GArray *list_functions(const RkBinary *binary)
{
    GArray *functions = g_array_new(false, false, sizeof(Function));
    for (int i = 0, count = dwfl_module_getsymtab(binary->module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        GElf_Word section;
        const char *name =
            dwfl_module_getsym_info(binary->module, i, &symbol, &address, &section, NULL, NULL);
        if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && section != SHN_UNDEF) {
            Function function = {name, {address, address + symbol.st_size}};
            g_array_append_val(functions, function);
        }
    }
    g_array_sort(functions, compare_starts);
    return functions;
}

static const Function *find_allocator(const GArray *functions)
{
    RK_FOREACH_VALUE (const Function, function, functions) {
        if (rk_text_matches(function->name, allocators)) {
            return function;
        }
    }
    return NULL;
}

// `strip --discard-all` leaves the names of the calls that a program does not make, but never that
// of cudaMalloc, which the runtime calls itself. Device code registers itself with a runtime, so a
// file that has such code and does not import that call has the runtime within.
static RuntimeKind classify(const char *path, RkBinaryCache *cache, RkBinary **binary)
{
    const char *name = rk_text_basename(path);
    if (rk_module_is_gpu(name) || rk_text_matches(name, vendor_libraries)) {
        return RUNTIME_VENDORS;
    }
    RkSymbolUse allocator = rk_file_find_symbol(path, allocators);
    bool may_have_runtime = allocator == RK_SYMBOL_DEFINED ||
                            (allocator == RK_SYMBOL_ABSENT &&
                             rk_file_find_symbol(path, registrations) != RK_SYMBOL_IMPORTED);
    *binary = may_have_runtime ? rk_binary_cache_open(cache, path, NULL) : NULL;
    if (!*binary) {
        return RUNTIME_ABSENT;
    }
    g_autoptr(GArray) functions = list_functions(*binary);
    RuntimeKind kind =
        find_allocator(functions) ? RUNTIME_WITH_SYMBOLS
        : rk_file_has_section(path, ".nvFatBinSegment") || has_runtimes_messages(*binary)
            ? RUNTIME_STRIPPED
            : RUNTIME_ABSENT;
    // A runtime within MPI is not the user's to rebuild.
    return kind != RUNTIME_ABSENT && rk_module_is_runtime(name) ? RUNTIME_VENDORS : kind;
}

static const char *name_obstacle(const char *path, RuntimeKind kind)
{
    const char *why =
        kind == RUNTIME_STRIPPED
            ? "its symbols are stripped, so its calls cannot be found; build it without `strip` "
              "and `-s`"
        : kind == RUNTIME_WITH_SYMBOLS && !rk_patcher_is_built()
            ? "this build of Rankle cannot patch it, which takes x86-64 and Zydis 4; build Rankle "
              "with those"
            : NULL;
    return why ? rk_text_intern_printf(
                     "%s has the GPU runtime linked in statically, and %s, or " LINK_SHARED,
                     rk_text_basename(path), why)
               : NULL;
}

const char *rk_static_runtime_find_obstacle(const char *path)
{
    g_autoptr(RkBinaryCache) cache = rk_binary_cache_new();
    return name_obstacle(path, classify(path, cache, &(RkBinary *){0}));
}

// The archive's code is in one piece. It is taken to reach, on both sides of cudaMalloc, as far as
// the last private function that only the runtime's functions lead up to.
static RkCodeRange find_runtimes_code(const GArray *functions)
{
    const Function *first = (const Function *)functions->data, *middle = find_allocator(functions);
    RkCodeRange code = middle->range;
    for (ptrdiff_t step = -1; step <= 1; step += 2) {
        for (ptrdiff_t i = middle - first; i >= 0 && i < functions->len; i += step) {
            if (rk_text_matches(first[i].name, private_functions)) {
                code.start = MIN(code.start, first[i].range.start);
                code.end = MAX(code.end, first[i].range.end);
            } else if (!rk_text_matches(first[i].name, "cuda* __cuda*")) {
                break;
            }
        }
    }
    return code;
}

static void add_edit(RkGpuPatchPlan *plan, const RkPatchSpan *span)
{
    if (span->size) {
        RkGpuCodeEdit *edit = &plan->edits[plan->n_edits++];
        *edit = (RkGpuCodeEdit){span->address, span->size};
        memcpy(edit->original, span->original, span->size);
        memcpy(edit->patched, span->patched, span->size);
    }
}

static bool divert(RkGpuPatchPlan *plan, RkGpuPlannedFunction *planned, RkBinary *binary,
                   RkCodeRange range, size_t *code_size)
{
    g_autoptr(RkPatchPlan) room = rk_patch_plan_new_at_entry(binary, range);
    RkPatch patch;
    g_autoptr(GBytes) code =
        room && plan->arena
            ? rk_patch_plan_divert(room, (RkDiversion){plan->handler, planned->argument},
                                   plan->bias, plan->arena + *code_size, &patch)
            : NULL;
    if (!code || g_bytes_get_size(code) > sizeof plan->code - *code_size) {
        return false;
    }
    memcpy(plan->code + *code_size, g_bytes_get_data(code, NULL), g_bytes_get_size(code));
    *code_size += g_bytes_get_size(code);
    add_edit(plan, &patch.at_relay);
    add_edit(plan, &patch.at_site);
    planned->target = patch.moved[0].copy;
    return true;
}

static void plan_patches(RkGpuPatchPlan *plan, RkBinary *binary)
{
    g_autoptr(GArray) functions = list_functions(binary);
    g_autoptr(GHashTable) sought = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < plan->n_functions; i++) {
        g_hash_table_insert(sought, plan->functions[i].name, &plan->functions[i]);
    }
    size_t code_size = 0;
    uint64_t last_diverted = 0; // A function may have several names.
    RK_FOREACH_VALUE (const Function, function, functions) {
        RkGpuPlannedFunction *planned = g_hash_table_lookup(sought, function->name);
        if (planned && !planned->argument) {
            planned->target = plan->bias + function->range.start;
        } else if (planned && function->range.start != last_diverted) {
            last_diverted = function->range.start;
            // A second function of one name would need a hook of its own.
            if (planned->target || !divert(plan, planned, binary, function->range, &code_size)) {
                g_snprintf(plan->problem, sizeof plan->problem,
                           "%s has the GPU runtime linked in statically, and its %s cannot be "
                           "patched; " LINK_SHARED,
                           binary->name, function->name);
            }
        }
    }
    RkCodeRange code = find_runtimes_code(functions);
    plan->vendor_start = plan->bias + code.start;
    plan->vendor_end = plan->bias + code.end;
}

static void answer(RkGpuPatchPlan *plan)
{
    g_autoptr(RkBinaryCache) cache = rk_binary_cache_new();
    RkBinary *binary = NULL;
    RuntimeKind kind = classify(plan->path, cache, &binary);
    const char *obstacle = name_obstacle(plan->path, kind);
    if (obstacle || kind == RUNTIME_VENDORS) {
        g_strlcpy(plan->problem, obstacle ? obstacle : "", sizeof plan->problem);
        plan->vendor_end = UINT64_MAX;
    } else if (kind == RUNTIME_WITH_SYMBOLS) {
        plan_patches(plan, binary);
    }
    // The problem becomes one line of the log.
    g_strdelimit(plan->problem, "\r\n", ' ');
    plan->is_answered = true;
}

bool rk_static_runtime_answer(int fd, GError **error)
{
    struct stat file;
    RkGpuPatchPlan *plan = fstat(fd, &file) == 0 && file.st_size == sizeof *plan
                               ? mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                               : MAP_FAILED;
    if (plan == MAP_FAILED) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "this command is only for `rankle check --tool gpu-api`; use that");
    }
    answer(plan);
    munmap(plan, sizeof *plan);
    return true;
}
