#include "node/checkers/ownership.h"

#include "common/base/hung_files.h"
#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "node/checkers/gpu_code.h"
#include "node/doctor/binary.h"
#include "node/runtimes/frame_roles.h"
#include "node/symbols/names.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <string.h>
#include <unistd.h>

// All tables are rk_text_matches() patterns.
static const char under_mpi[] = "libucp.* libuct* libucs* libucm.* libucc.* libfabric.* libpsm* "
                                "libinfinipath.* libhcoll.* libhwloc.* libevent*";
static const char python_modules[] = "python python3 python3.* libpython3*";
static const char tool_modules[] = "vgpreload_* librankle-*";
static const char tool_functions[] = "__tsan* __lsan* __ubsan* ___interceptor_*";

typedef struct {
    RkFrame key;
    RkOwner owner;
    const char *mpi_call;
    bool is_runtime;
    RkGpuCode gpu_code;
} Opinion;

struct RkJudge {
    GHashTable *opinions;
    void *libc;
    GPtrArray *gpu_patterns;
};

static guint hash(gconstpointer frame)
{
    return rk_frame_hash(frame) + g_direct_hash(((const RkFrame *)frame)->module);
}

static gboolean equal(gconstpointer a, gconstpointer b)
{
    return rk_frame_same_place(a, b);
}

RkJudge *rk_judge_new(void)
{
    RkJudge judge = {g_hash_table_new_full(hash, equal, g_free, NULL), dlopen(LIBC_SO, RTLD_LAZY),
                     rk_gpu_code_patterns_new()};
    return g_memdup2(&judge, sizeof judge);
}

void rk_judge_free(RkJudge *judge)
{
    g_hash_table_unref(judge->opinions);
    dlclose(judge->libc);
    g_ptr_array_unref(judge->gpu_patterns);
    g_free(judge);
}

// Clang links a sanitizer into the program, where its malloc and the like have no lines.
static bool is_tools(const RkJudge *judge, const RkFrame *frame)
{
    const char *function = frame->function, *file = frame->file ? frame->file : "";
    return rk_text_matches(frame->module, tool_modules) ||
           rk_text_matches(function, tool_functions) || strstr(file, "compiler-rt/") ||
           strstr(file, "/libsanitizer/") ||
           (function && !frame->line &&
            (rk_text_matches(function, "operator*") || dlsym(judge->libc, function)));
}

// ASan's usual format names no module. Then a relative source path that does not exist here is
// taken for the C library's.
static bool is_users(const RkFrame *frame)
{
    bool has_source = frame->file && (rk_path_hangs(frame->file) || access(frame->file, F_OK) == 0);
    if (!frame->module) {
        return frame->file && !rk_path_is_in_python_package(frame->file) &&
               (has_source || g_path_is_absolute(frame->file));
    }
    return has_source || !(rk_path_is_system_or_runtime(frame->module) ||
                           rk_path_is_in_python_package(frame->module));
}

static Opinion form_opinion(const RkJudge *judge, const RkFrame *key)
{
    RkFrame frame = *key;
    frame.module = key->module ? rk_text_basename(key->module) : NULL;
    // A template's signature starts with its result's type. Other functions keep theirs, so that
    // the user's read(int) is not taken for the C library's.
    if (key->function && strchr(key->function, '<')) {
        const char *name = rk_name_from_signature(key->function);
        frame.function = strchr(name, '<') ? name : key->function;
    }
    g_autoptr(GArray) frames = g_array_append_val(rk_frames_new(), frame);
    RkActivity activity = rk_stack_activity(&(RkStack){.frames = frames});
    Opinion opinion = {*key, .is_runtime = true,
                       .gpu_code = rk_gpu_code_of(judge->gpu_patterns, key)};
    bool is_vendors =
        opinion.gpu_code == RK_GPU_CODE_TOOLKIT || opinion.gpu_code == RK_GPU_CODE_LIBRARY;
    if (activity.mpi || rk_text_matches(frame.module, under_mpi) ||
        rk_module_is_fabric_provider(frame.module)) {
        opinion.owner = RK_OWNER_MPI;
        opinion.mpi_call = activity.mpi && g_str_has_prefix(activity.mpi_call.name, "MPI_")
                               ? activity.mpi_call.name
                               : NULL;
    } else if (rk_text_matches(frame.module, python_modules)) {
        opinion.owner = RK_OWNER_PYTHON;
    } else if (!rk_frame_is_runtime(&frame) && !is_tools(judge, &frame) && !is_vendors) {
        opinion.owner = is_users(key) ? RK_OWNER_USER : RK_OWNER_NONE;
        opinion.is_runtime = false;
    }
    return opinion;
}

static const Opinion *opinion_of(RkJudge *judge, const RkFrame *frame)
{
    RkFrame key = {frame->function, frame->file, frame->module, frame->language,
                   .line = frame->line != 0};
    Opinion *opinion = g_hash_table_lookup(judge->opinions, &key);
    if (!opinion) {
        opinion = g_new(Opinion, 1);
        *opinion = form_opinion(judge, &key);
        g_hash_table_add(judge->opinions, opinion);
    }
    return opinion;
}

static bool is_bookend(const char *mpi_call)
{
    return rk_text_matches(mpi_call, "MPI_Init MPI_Init_thread MPI_Finalize");
}

// MPI loads plug-ins of any name as it starts, so frames inside MPI count as MPI's. The exception
// is a callback into the module that called MPI, and only if it has a line, since the checker may
// give an unloaded library's address to any module.
static size_t skip_plugins(RkJudge *judge, const GArray *frames)
{
    size_t end = frames->len;
    while (end > 0 && !is_bookend(opinion_of(judge, rk_frames_at(frames, end - 1))->mpi_call)) {
        end--;
    }
    const char *caller = end < frames->len ? rk_frames_at(frames, end)->module : NULL;
    size_t first = 0;
    for (; first + 1 < end; first++) {
        const RkFrame *frame = rk_frames_at(frames, first);
        if (caller && frame->module == caller && frame->line &&
            opinion_of(judge, frame)->owner == RK_OWNER_USER) {
            break;
        }
    }
    return first;
}

// A vendor's library that is linked into the program has frames of any name, or of none. They are
// known by the library's function that has called them. Returns the index of that function, or 0.
static size_t find_library_call(RkJudge *judge, const GArray *frames)
{
    size_t call = 0;
    for (size_t i = 0; i < frames->len; i++) {
        const RkFrame *frame = rk_frames_at(frames, i);
        const Opinion *opinion = opinion_of(judge, frame);
        if (frame->line && !opinion->is_runtime) {
            break;
        }
        call = opinion->gpu_code == RK_GPU_CODE_LIBRARY ? i : call;
    }
    return call;
}

// How good a frame is as the place. Of those that are equally good, the innermost is taken.
typedef enum {
    IN_RUNTIME,
    IN_KNOWN_RUNTIME,
    AT_MPI_CALL,
    IN_LIBRARY,
    AT_LIBRARYS_LINE,
    IN_USERS_CODE,
    AT_USERS_LINE,
} Rating;

static Rating rate(const RkFrame *frame, const Opinion *opinion, bool is_of_gpu)
{
    if (opinion->is_runtime) {
        return opinion->mpi_call ? AT_MPI_CALL
               : opinion->owner != RK_OWNER_NONE || opinion->gpu_code == RK_GPU_CODE_LIBRARY
                   ? IN_KNOWN_RUNTIME
                   : IN_RUNTIME;
    }
    bool is_users = opinion->owner == RK_OWNER_USER;
    if (is_of_gpu) {
        // A kernel's and Python's frames have no module, and their files may have no folder.
        is_users = (is_users || (frame->line && !frame->module)) &&
                   opinion->gpu_code != RK_GPU_CODE_FRAMEWORK;
    }
    if (is_users) {
        return frame->line ? AT_USERS_LINE : IN_USERS_CODE;
    }
    return is_of_gpu && frame->line ? AT_LIBRARYS_LINE : IN_LIBRARY;
}

// Adds to the opinion of a frame what only its place in the stack tells.
static Opinion opinion_at(RkJudge *judge, const GArray *frames, size_t index, size_t library_call)
{
    const RkFrame *frame = rk_frames_at(frames, index);
    Opinion opinion = *opinion_of(judge, frame);
    bool is_twin =
        frame->glue || (index > 0 && rk_gpu_is_kernels_twin(frame->function, frame[-1].function));
    bool is_blank = !frame->function && !frame->file && !frame->module;
    if ((is_twin || is_blank || index < library_call) && opinion.owner != RK_OWNER_MPI) {
        return (Opinion){.is_runtime = true};
    }
    return opinion;
}

RkOwnership rk_judge_stack(RkJudge *judge, const GArray *frames, bool is_of_gpu)
{
    RkOwnership result = {0};
    bool has_user = false;
    Rating best = IN_RUNTIME;
    size_t library_call = find_library_call(judge, frames);
    for (size_t i = skip_plugins(judge, frames); i < frames->len; i++) {
        const RkFrame *frame = rk_frames_at(frames, i);
        const Opinion opinion = opinion_at(judge, frames, i, library_call);
        Rating rating = rate(frame, &opinion, is_of_gpu);
        if (rating > best || !result.place) {
            best = rating;
            result.place = frame;
            result.has_line = frame->line && !opinion.is_runtime;
        }
        if (has_user) {
            continue;
        }
        has_user = opinion.owner == RK_OWNER_USER;
        if (result.owner != RK_OWNER_MPI && opinion.owner != RK_OWNER_NONE) {
            result.owner = opinion.owner;
        }
        result.mpi_call = opinion.mpi_call ? opinion.mpi_call : result.mpi_call;
    }
    const RkFrame *outermost = frames->len ? rk_frames_at(frames, frames->len - 1) : NULL;
    // A stack that the checker has cut short may have lost its MPI call.
    bool is_own_thread = !has_user && !result.mpi_call && outermost &&
                         opinion_of(judge, outermost)->owner == RK_OWNER_NONE;
    result.is_housekeeping =
        result.owner == RK_OWNER_MPI && (is_own_thread || is_bookend(result.mpi_call));
    return result;
}
