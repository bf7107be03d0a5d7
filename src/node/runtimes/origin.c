#include "node/runtimes/origin.h"

#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "node/symbols/names.h"

#include <string.h>

// The methods of mpi4py's objects that may wait, in lower case.
static const char mpi4py_methods[] =
    "send ssend bsend rsend isend issend recv irecv sendrecv* probe iprobe mprobe wait waitall "
    "waitany waitsome test testall testany testsome barrier ibarrier bcast ibcast reduce* ireduce* "
    "allreduce iallreduce scan exscan gather gatherv allgather allgatherv scatter scatterv "
    "alltoall* neighbor_*";

// gfortran's wrapper, which calls the FINAL procedures of a type and of its components.
#define FORTRAN_FINALIZER "__final_"

static const char python_collector[] =
    "PyGC_Collect gc_collect* _PyGC_Collect* _Py_RunGC finalize_garbage delete_garbage";
static const char exit_functions[] = "exit __run_exit_handlers quick_exit __cxa_finalize "
                                     "Py_FinalizeEx Py_Finalize Py_Exit atexit_callfuncs";

bool rk_frame_is_destructor(const RkFrame *frame)
{
    return frame->function && strchr(frame->function, '~') &&
           rk_name_last(rk_name_shorten(frame->function))[0] == '~';
}

static bool is_python_finalizer(const RkFrame *frame)
{
    return rk_frame_is_python(frame) &&
           (rk_text_matches(frame->function, "__del__") ||
            (rk_text_matches(frame->function, "__call__") && frame->file &&
             g_str_has_suffix(frame->file, "/weakref.py")));
}

static RkCircumstance find_circumstance(const RkFrame *frame)
{
    if (frame->unwinding) {
        return RK_CIRCUMSTANCE_UNWINDING;
    }
    if (rk_frame_is_python(frame)) {
        return is_python_finalizer(frame) ? RK_CIRCUMSTANCE_FINALIZER : RK_CIRCUMSTANCE_NONE;
    }
    if (rk_frame_is_destructor(frame)) {
        return RK_CIRCUMSTANCE_DESTRUCTOR;
    }
    if (frame->function && strstr(frame->function, FORTRAN_FINALIZER)) {
        return RK_CIRCUMSTANCE_FINALIZER;
    }
    if (frame->glue && rk_text_matches(frame->function, python_collector)) {
        return RK_CIRCUMSTANCE_COLLECTOR;
    }
    if (frame->glue &&
        rk_text_matches(frame->function, "PyObject_CallFinalizer* __pyx_tp_dealloc*")) {
        return RK_CIRCUMSTANCE_FINALIZER;
    }
    return rk_text_matches(frame->function, exit_functions) ? RK_CIRCUMSTANCE_EXIT
                                                            : RK_CIRCUMSTANCE_NONE;
}

// Returns the name of the destructor or finalizer that @frame is or calls, if the user can know it.
static const char *name_finalizer(const RkFrame *frame)
{
    if (frame->glue || !frame->function || rk_path_is_system_header(frame->file) ||
        rk_text_matches(frame->function, "std::*")) {
        return NULL;
    }
    if (rk_frame_is_destructor(frame) || rk_text_matches(frame->function, "__del__")) {
        return rk_name_shorten(frame->function);
    }
    bool is_wrapper = strstr(frame->function, FORTRAN_FINALIZER) && frame[1].line &&
                      !strstr(frame[1].function ? frame[1].function : "", FORTRAN_FINALIZER);
    return is_wrapper ? frame[1].function : NULL;
}

// The circumstance that says most counts: that an exception, the collector or the exit has run a
// destructor is more than that it runs.
static void set_circumstance(RkOrigin *origin, const GArray *frames, const RkFrame *mpi)
{
    static const int weights[] = {
        [RK_CIRCUMSTANCE_DESTRUCTOR] = 1, [RK_CIRCUMSTANCE_FINALIZER] = 1,
        [RK_CIRCUMSTANCE_COLLECTOR] = 2,  [RK_CIRCUMSTANCE_EXIT] = 3,
        [RK_CIRCUMSTANCE_UNWINDING] = 4,
    };
    for (const RkFrame *frame = rk_frames_at(frames, 0); frame < mpi; frame++) {
        RkCircumstance found = find_circumstance(frame);
        if (weights[found] > weights[origin->circumstance]) {
            origin->circumstance = found;
        }
        if (found && !origin->function) {
            origin->function = name_finalizer(frame);
        }
    }
}

static bool is_word(char c)
{
    return g_ascii_isalnum(c) || c == '_';
}

// Returns the one call in the line @source whose last name is among the lower-case @names, as it is
// written there: "comm.Allreduce". Returns NULL if there is none, or several different ones.
static const char *find_written(const char *source, const char *names)
{
    const char *found = NULL;
    for (const char *open = source; open && (open = strchr(open, '(')); open++) {
        const char *end = open, *name, *start;
        for (; end > source && end[-1] == ' '; end--) {
        }
        for (name = end; name > source && is_word(name[-1]); name--) {
        }
        for (start = name; start > source && (is_word(start[-1]) || start[-1] == '.'); start--) {
        }
        g_autofree char *lower = g_ascii_strdown(name, end - name);
        if (name < end && rk_text_matches(lower, names)) {
            start += *start == '.';
            const char *written = rk_text_intern_printf("%.*s", (int)(end - start), start);
            if (found && found != written) {
                return NULL;
            }
            found = written;
        }
    }
    return found;
}

// mpi4py is usually stripped, so only the user's line shows which of its methods was called.
static const char *name_mpi4py_call(const RkFrame *place, const char *mpi_call)
{
    const char *stem = strchr(mpi_call, '_');
    g_autofree char *lower = g_ascii_strdown(stem ? stem + 1 : mpi_call, -1);
    const char *written = find_written(place->source, lower);
    return written ? written : find_written(place->source, mpi4py_methods);
}

static const char *name_library_call(const RkFrame *place, const RkFrame *callee)
{
    g_autofree char *name = g_strdup(rk_name_shorten(callee->function));
    if (rk_text_matches(place->language, "fortran") && g_str_has_suffix(name, "_")) {
        name[strlen(name) - 1] = '\0';
    }
    g_autofree char *lower = g_ascii_strdown(rk_name_last(name), -1);
    bool is_spelled_otherwise = rk_text_matches(place->language, "fortran python");
    const char *written = is_spelled_otherwise ? find_written(place->source, lower) : NULL;
    return written ? written : rk_text_intern(name);
}

RkOrigin rk_origin_find(const GArray *frames, const RkFrame *place, const RkFrame *mpi,
                        const char *mpi_call)
{
    RkOrigin origin = {0};
    set_circumstance(&origin, frames, mpi);
    if (!place || place >= mpi) {
        return origin;
    }
    const RkFrame *callee = place + 1;
    while (callee < mpi && callee->glue) {
        callee++;
    }
    if (callee == mpi) {
        origin.call = rk_frame_is_python(place) ? name_mpi4py_call(place, mpi_call) : NULL;
    } else if (callee->function && !callee->signal && !find_circumstance(callee)) {
        origin.call = name_library_call(place, callee);
    }
    return origin;
}
