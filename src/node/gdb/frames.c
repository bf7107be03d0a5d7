#include "node/gdb/frames.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/control/python_frames.h"
#include "node/doctor/paths.h"
#include "node/gdb/libraries.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/step_roles.h"
#include "node/symbols/names.h"

#include <string.h>
#include <sys/stat.h>

// It takes a look at the debug information, so it is done only where it is likely to matter.
static void mend_line(const RkInferior *inferior, uint64_t address, RkFrame *frame)
{
    RkFrame named = {frame->function, .module = frame->module};
    bool matters = frame->function && frame->line && !rk_frame_is_runtime(&named) &&
                   (inferior->walk || rk_path_is_header(frame->file));
    RkDebugInfo *info = matters ? rk_library_find_debug_info(inferior, &address) : NULL;
    if (info) {
        rk_debug_info_mend_line(info, address, frame);
    }
}

static bool has_parameters(const char *function)
{
    const char *close = strrchr(function, ')');
    const char *rest = close && g_str_has_prefix(close, ") const") ? close + strlen(") const")
                       : close                                     ? close + 1
                                                                   : NULL;
    return rest && !rest[strspn(rest, " &")];
}

RkFrame rk_frame_from_gdb(const RkInferior *inferior, const json_t *frame)
{
    const RkLibrary *library = rk_library_at(inferior, rk_mi_number(frame, "addr"));
    const char *function = rk_mi_text(frame, "func");
    // The C library's name for its own calls of a public function.
    if (rk_text_matches(function, "__GI_*")) {
        function += strlen("__GI");
        function += strspn(function, "_");
    }
    // gdb leaves the parameters in a name that it cannot parse, or that has no debug information.
    if (function && has_parameters(function)) {
        function = rk_name_from_signature(function);
    }
    RkFrame converted = {
        .function = g_strcmp0(function, "??") ? rk_text_intern(function) : NULL,
        .file = rk_text_intern(rk_mi_text(frame, "fullname")),
        .line = rk_mi_number(frame, "line"),
        .module =
            rk_text_intern(rk_text_basename(library ? library->path : inferior->instance->program)),
        // The extensions of Python's standard library are told only by their folder.
        .glue = library && strstr(library->path, "/lib-dynload/"),
    };
    if (rk_mi_number(frame, "level") == 0) {
        mend_line(inferior, rk_mi_number(frame, "addr"), &converted);
    }
    rk_glue_mark(inferior->pool->glue, &(GArray){(char *)&converted, 1}, NULL);
    return converted;
}

bool rk_frame_of_gdb_is_users(const RkInferior *inferior, const json_t *frame)
{
    RkFrame place = rk_frame_from_gdb(inferior, frame);
    return place.line && !rk_frame_is_runtime(&place);
}

void rk_place_select(RkGdbPool *pool, RkInferior *inferior, const json_t *frame)
{
    inferior->frame = (int)rk_mi_number(frame, "level");
    inferior->place = rk_frame_from_gdb(inferior, frame);
    inferior->is_frame_chosen = false;
    inferior->user_state->source = (RkSourcePosition){0};
    if (inferior->place.line) {
        const RkLibrary *library = rk_library_at(inferior, rk_mi_number(frame, "addr"));
        struct stat built = {0};
        stat(library ? library->path : inferior->instance->program, &built);
        rk_source_cache_fill(pool->sources, &inferior->place, inferior->pid,
                             built.st_mtime * G_USEC_PER_SEC);
    }
}

void rk_place_select_python(RkInferior *inferior, const RkFrame *frame, int level)
{
    // Python keeps a path as it was given.
    g_autofree char *path = g_canonicalize_filename(frame->file, inferior->folder);
    inferior->place = *frame;
    inferior->place.file = *frame->file == '<' ? frame->file : rk_text_intern(path);
    inferior->python.level = level;
    inferior->frame = 0;
    inferior->is_frame_chosen = false;
    inferior->user_state->source = (RkSourcePosition){0};
    rk_source_cache_fill(inferior->pool->sources, &inferior->place, inferior->pid,
                         rk_proc_started_us(inferior->pid));
}

static void select_mixed(RkInferior *inferior, const RkMixedStack *stack, const RkMixedFrame *mixed)
{
    if (mixed->python_level < 0) {
        rk_place_select(inferior->pool, inferior, json_array_get(stack->listed, mixed->level));
    } else {
        rk_place_select_python(inferior, &mixed->frame, mixed->python_level);
    }
}

bool rk_place_is_at(const RkInferior *inferior, const json_t *frame)
{
    RkFrame place = rk_frame_from_gdb(inferior, frame);
    return rk_frame_same_place(&place, &inferior->place);
}

bool rk_place_is_in(const RkInferior *inferior, const json_t *frame)
{
    return rk_frame_from_gdb(inferior, frame).function == inferior->place.function;
}

static void append_frame(GString *text, const RkFrame *frame)
{
    g_autofree char *line = rk_frame_format_line(frame);
    g_string_append_printf(text, line ? "%s at %s" : "%s in %s",
                           frame->function ? rk_name_shorten(frame->function) : "unknown code",
                           line ? line : frame->module);
}

char *rk_place_describe(const RkInferior *inferior)
{
    GString *text = g_string_new(NULL);
    append_frame(text, &inferior->place);
    if (inferior->place.source) {
        g_string_append_printf(text, "\n%u  %s", inferior->place.line, inferior->place.source);
    }
    return g_string_free(text, false);
}

static bool is_shown(const RkFrame *frame)
{
    return frame->line && !rk_frame_is_runtime(frame);
}

// Returns NULL only if @stack is empty.
static const RkMixedFrame *find_users_frame(const RkMixedStack *stack)
{
    const RkMixedFrame *in_library = NULL, *without_lines = NULL;
    RK_FOREACH_VALUE (const RkMixedFrame, mixed, stack->frames) {
        if (is_shown(&mixed->frame) && !rk_frame_is_python_library(&mixed->frame)) {
            return mixed;
        }
        in_library = !in_library && is_shown(&mixed->frame) ? mixed : in_library;
        bool is_own = mixed->frame.function && !rk_frame_is_runtime(&mixed->frame);
        without_lines = !without_lines && is_own ? mixed : without_lines;
    }
    const RkMixedFrame *found = in_library ? in_library : without_lines;
    return found || !stack->frames->len ? found : (RkMixedFrame *)stack->frames->data;
}

void rk_place_append_users(GString *text, RkInferior *inferior, const json_t *frames)
{
    g_auto(RkMixedStack) stack = rk_mixed_stack_read(inferior, frames);
    const RkMixedFrame *mixed = find_users_frame(&stack);
    RkFrame frame = mixed ? mixed->frame : rk_frame_from_gdb(inferior, NULL);
    append_frame(text, &frame);
}

static const char *name_callee(const RkMixedStack *stack, const RkMixedFrame *caller)
{
    const RkMixedFrame *innermost = (RkMixedFrame *)stack->frames->data, *callee = caller;
    while (callee > innermost &&
           (callee == caller ||
            (caller->python_level >= 0 && (callee->frame.glue || !callee->frame.function)))) {
        callee--;
    }
    const char *function = callee == caller || (caller->python_level >= 0 && callee->frame.glue)
                               ? NULL
                               : callee->frame.function;
    RkMpiCall call;
    if (rk_mpi_call_from_function(function, false, &call)) {
        return call.name;
    }
    return function && *function != '<' ? rk_name_shorten(rk_runtime_public_name(function)) : NULL;
}

GPtrArray *rk_places_choose(RkGdbPool *pool, const GPtrArray *inferiors)
{
    GPtrArray *callees = g_ptr_array_new();
    g_autoptr(RkMiBatch) stacks = rk_libraries_read_stacks(inferiors);
    RK_FOREACH (const RkMiCall, call, stacks) {
        RkInferior *inferior = call->owner;
        g_auto(RkMixedStack) stack =
            rk_mixed_stack_read(inferior, json_object_get(call->result, "stack"));
        const RkMixedFrame *mixed = find_users_frame(&stack);
        if (mixed) {
            select_mixed(inferior, &stack, mixed);
            inferior->is_frame_chosen = inferior->frame > 0;
        } else {
            rk_place_select(pool, inferior, NULL);
        }
        g_ptr_array_add(callees, mixed ? (gpointer)name_callee(&stack, mixed) : NULL);
    }
    return callees;
}

// How deep a rank is inside MPI differs from one moment to the next, so the level is not told.
void rk_place_tell(const RkInferior *inferior, RkAnswers *answers)
{
    g_autofree char *place = rk_place_describe(inferior);
    rk_answers_add_rank(answers, inferior->rank,
                        (RkAnswer){.text = place,
                                   .state = rk_run_state_name(inferior->state),
                                   .file = inferior->place.file,
                                   .line = inferior->place.line});
}

// Under Python, only the frames that have lines and are no glue count.
static const RkMixedFrame *find_neighbour(const RkMixedStack *stack, const RkMixedFrame *from,
                                          int count)
{
    const RkMixedFrame *first = (RkMixedFrame *)stack->frames->data, *found = count ? NULL : from;
    int step = count < 0 ? -1 : 1;
    for (ptrdiff_t i = from - first + step; count && i >= 0 && i < stack->frames->len; i += step) {
        const RkFrame *frame = &first[i].frame;
        if (is_shown(frame) &&
            (rk_frame_is_python(frame) || rk_step_role(frame) != RK_STEP_PASSAGE)) {
            found = &first[i];
            count -= step;
        }
    }
    return count > 0 ? NULL : found;
}

static void refuse_move(const RkInferior *inferior, int level, RkAnswers *answers)
{
    rk_inferior_answer(inferior, answers, true, "There is no frame that far %s.",
                       level < 0 ? "in" : "out");
}

// Returns false if the thread runs no Python.
static bool move_under_python(RkInferior *inferior, const json_t *frames, int count,
                              RkAnswers *answers)
{
    g_auto(RkMixedStack) stack = rk_mixed_stack_read(inferior, frames);
    const RkMixedFrame *from =
        stack.has_python ? rk_mixed_stack_find_selected(&stack, inferior) : NULL;
    const RkMixedFrame *to = from ? find_neighbour(&stack, from, count) : NULL;
    if (to && to != from) {
        select_mixed(inferior, &stack, to);
    }
    if (to) {
        rk_place_tell(inferior, answers);
    } else if (from) {
        refuse_move(inferior, count, answers);
    }
    return from != NULL;
}

void rk_places_move(RkGdbPool *pool, const GPtrArray *inferiors, int level, bool is_relative,
                    RkAnswers *answers)
{
    g_autoptr(RkMiBatch) stacks = rk_libraries_read_stacks(inferiors), batch = rk_mi_batch_new();
    RK_FOREACH (const RkMiCall, call, stacks) {
        RkInferior *inferior = call->owner;
        int wanted = MAX(level + (is_relative ? inferior->frame : 0), 0);
        if (!is_relative ||
            !move_under_python(inferior, json_object_get(call->result, "stack"), level, answers)) {
            rk_gdb_send(inferior->instance->gdb, batch, inferior,
                        "-stack-list-frames --thread %d %d %d", inferior->thread, wanted, wanted);
        }
    }
    rk_mi_batch_await(batch);
    RK_FOREACH (const RkMiCall, call, batch) {
        RkInferior *inferior = call->owner;
        const json_t *frame = json_array_get(json_object_get(call->result, "stack"), 0);
        if (!frame || (is_relative && level < 0 && inferior->frame == 0)) {
            refuse_move(inferior, level, answers);
            continue;
        }
        if ((int)rk_mi_number(frame, "level") != inferior->frame ||
            rk_frame_is_python(&inferior->place)) {
            rk_place_select(pool, inferior, frame);
        }
        rk_place_tell(inferior, answers);
    }
}

void rk_places_move_to(const GPtrArray *inferiors, const char *place, RkAnswers *answers)
{
    g_autoptr(RkMiBatch) stacks = rk_libraries_read_stacks(inferiors);
    RK_FOREACH (const RkMiCall, call, stacks) {
        g_auto(RkMixedStack) stack =
            rk_mixed_stack_read(call->owner, json_object_get(call->result, "stack"));
        const RkMixedFrame *found = NULL;
        RK_FOREACH_VALUE (const RkMixedFrame, mixed, stack.frames) {
            g_autofree char *line = rk_frame_format_line(&mixed->frame);
            bool is_it =
                g_strcmp0(mixed->frame.function, place) == 0 || g_strcmp0(line, place) == 0;
            found = !found && is_it ? mixed : found;
        }
        if (found) {
            select_mixed(call->owner, &stack, found);
            rk_place_tell(call->owner, answers);
        } else {
            rk_inferior_answer(call->owner, answers, true, "No frame is in %s.", place);
        }
    }
}

// Returns the frames that a person is shown, innermost first. It is empty only if @stack is.
static GPtrArray *list_shown(const RkMixedStack *stack)
{
    GPtrArray *shown = g_ptr_array_new();
    const RkMixedFrame *mixed = find_users_frame(stack);
    for (; mixed; mixed = find_neighbour(stack, mixed, 1)) {
        g_ptr_array_add(shown, (gpointer)mixed);
    }
    return shown;
}

void rk_places_list(const GPtrArray *inferiors, RkAnswers *answers)
{
    g_autoptr(RkMiBatch) stacks = rk_libraries_read_stacks(inferiors);
    RK_FOREACH (const RkMiCall, call, stacks) {
        g_auto(RkMixedStack) stack =
            rk_mixed_stack_read(call->owner, json_object_get(call->result, "stack"));
        g_autoptr(GPtrArray) shown = list_shown(&stack);
        g_autoptr(json_t) list = json_array();
        RK_FOREACH (const RkMixedFrame, mixed, shown) {
            const RkFrame *frame = &mixed->frame;
            const char *name = frame->function ? rk_name_shorten(frame->function) : "unknown code";
            const char *callee = mixed == shown->pdata[0] ? name_callee(&stack, mixed) : NULL;
            g_autofree char *path =
                frame->line && frame->file && *frame->file != '<'
                    ? g_canonicalize_filename(frame->file, ((RkInferior *)call->owner)->folder)
                    : NULL;
            json_array_append_new(list,
                                  json_pack("{s:o, s:s*, s:i}", "name",
                                            json_sprintf(callee ? "%s, in %s" : "%s", name, callee),
                                            "file", rk_text_intern(path), "line", frame->line));
        }
        g_autofree char *text = json_dumps(list, JSON_COMPACT);
        rk_inferior_answer(call->owner, answers, false, "%s", text);
    }
}

void rk_places_move_to_depth(RkGdbPool *pool, const GPtrArray *inferiors, size_t depth)
{
    if (depth == 0) {
        g_ptr_array_unref(rk_places_choose(pool, inferiors));
        return;
    }
    g_autoptr(RkMiBatch) stacks = rk_libraries_read_stacks(inferiors);
    RK_FOREACH (const RkMiCall, call, stacks) {
        g_auto(RkMixedStack) stack =
            rk_mixed_stack_read(call->owner, json_object_get(call->result, "stack"));
        g_autoptr(GPtrArray) shown = list_shown(&stack);
        if (depth < shown->len) {
            select_mixed(call->owner, &stack, shown->pdata[depth]);
        }
    }
}
