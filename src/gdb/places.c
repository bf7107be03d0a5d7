#include "gdb/places.h"

#include "base/scoped.h"
#include "base/text.h"
#include "gdb/libraries.h"
#include "runtimes/frame_roles.h"
#include "symbols/names.h"

#include <string.h>
#include <sys/stat.h>

static RkFrame convert(const RkInferior *inferior, const json_t *frame)
{
    const RkLibrary *library = rk_library_at(inferior, rk_mi_number(frame, "addr"));
    const char *function = rk_mi_text(frame, "func");
    // The C library's name for its own calls of a public function.
    if (rk_text_matches(function, "__GI_*")) {
        function += strlen("__GI");
        function += strspn(function, "_");
    }
    RkFrame converted = {
        .function = g_strcmp0(function, "??") ? rk_text_intern(function) : NULL,
        .file = rk_text_intern(rk_mi_text(frame, "fullname")),
        .line = rk_mi_number(frame, "line"),
        .module =
            rk_text_intern(rk_text_basename(library ? library->path : inferior->group->program)),
        // The extensions of Python's standard library are told only by their folder.
        .glue = library && strstr(library->path, "/lib-dynload/"),
    };
    rk_glue_mark(inferior->crew->glue, &(GArray){(char *)&converted, 1}, NULL);
    return converted;
}

bool rk_frame_of_gdb_is_users(const RkInferior *inferior, const json_t *frame)
{
    RkFrame place = convert(inferior, frame);
    return place.line && !rk_frame_is_runtime(&place);
}

void rk_place_select(RkCrew *crew, RkInferior *inferior, const json_t *frame)
{
    inferior->frame = (int)rk_mi_number(frame, "level");
    inferior->place = convert(inferior, frame);
    inferior->is_frame_chosen = false;
    inferior->listed_line = 0;
    if (inferior->place.line) {
        const RkLibrary *library = rk_library_at(inferior, rk_mi_number(frame, "addr"));
        struct stat built = {0};
        stat(library ? library->path : inferior->group->program, &built);
        rk_source_cache_fill(crew->sources, &inferior->place, inferior->pid,
                             built.st_mtime * G_USEC_PER_SEC);
    }
}

bool rk_place_is_at(const RkInferior *inferior, const json_t *frame)
{
    RkFrame place = convert(inferior, frame);
    return rk_frame_same_place(&place, &inferior->place);
}

bool rk_place_is_in(const RkInferior *inferior, const json_t *frame)
{
    return convert(inferior, frame).function == inferior->place.function;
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

static size_t find_users_level(const RkInferior *inferior, const json_t *frames)
{
    for (size_t level = 0; level < json_array_size(frames); level++) {
        if (rk_frame_of_gdb_is_users(inferior, json_array_get(frames, level))) {
            return level;
        }
    }
    return 0;
}

static const char *name_callee(const RkInferior *inferior, const json_t *frames, size_t level)
{
    const char *function =
        level ? convert(inferior, json_array_get(frames, level - 1)).function : NULL;
    RkMpiCall call;
    if (rk_mpi_call_from_function(function, false, &call)) {
        return call.name;
    }
    return function && *function != '<' ? rk_name_shorten(rk_runtime_public_name(function)) : NULL;
}

GPtrArray *rk_places_choose(RkCrew *crew, const GPtrArray *inferiors)
{
    GPtrArray *callees = g_ptr_array_new();
    g_autoptr(RkMiBatch) stacks = rk_libraries_read_stacks(inferiors);
    RK_FOREACH (const RkMiCall, call, stacks) {
        RkInferior *inferior = call->owner;
        const json_t *frames = json_object_get(call->result, "stack");
        size_t level = find_users_level(inferior, frames);
        rk_place_select(crew, inferior, json_array_get(frames, level));
        inferior->is_frame_chosen = level > 0;
        g_ptr_array_add(callees, (gpointer)name_callee(inferior, frames, level));
    }
    return callees;
}

// How deep a rank is inside MPI differs from one moment to the next, so the level is not told.
static void tell_place(RkInferior *inferior, RkAnswers *answers)
{
    g_autofree char *place = rk_place_describe(inferior);
    rk_answers_add_rank(answers, inferior->rank,
                        (RkAnswer){.text = place,
                                   .state = rk_run_state_name(inferior->state),
                                   .file = inferior->place.file,
                                   .line = inferior->place.line});
}

void rk_places_move(RkCrew *crew, const GPtrArray *inferiors, int level, bool is_relative,
                    RkAnswers *answers)
{
    g_ptr_array_unref(rk_libraries_read_stacks(inferiors));
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        int wanted = MAX(level + (is_relative ? inferior->frame : 0), 0);
        rk_gdb_send(inferior->group->gdb, batch, inferior, "-stack-list-frames --thread %d %d %d",
                    inferior->thread, wanted, wanted);
    }
    rk_mi_batch_await(batch);
    RK_FOREACH (const RkMiCall, call, batch) {
        RkInferior *inferior = call->owner;
        const json_t *frame = json_array_get(json_object_get(call->result, "stack"), 0);
        if (!frame || (is_relative && level < 0 && inferior->frame == 0)) {
            rk_inferior_answer(inferior, answers, true, "There is no frame that far %s.",
                               level < 0 ? "in" : "out");
            continue;
        }
        if ((int)rk_mi_number(frame, "level") != inferior->frame) {
            rk_place_select(crew, inferior, frame);
        }
        tell_place(inferior, answers);
    }
}

void rk_places_move_to(RkCrew *crew, const GPtrArray *inferiors, const char *function,
                       RkAnswers *answers)
{
    g_autoptr(RkMiBatch) stacks = rk_libraries_read_stacks(inferiors);
    RK_FOREACH (const RkMiCall, call, stacks) {
        const json_t *frames = json_object_get(call->result, "stack"), *frame;
        for (size_t i = 0;
             (frame = json_array_get(frames, i)) && g_strcmp0(rk_mi_text(frame, "func"), function);
             i++) {
        }
        if (frame) {
            rk_place_select(crew, call->owner, frame);
            tell_place(call->owner, answers);
        } else {
            rk_inferior_answer(call->owner, answers, true, "No frame is in %s.", function);
        }
    }
}

void rk_threads_select(RkCrew *crew, const GPtrArray *inferiors, uint32_t number,
                       RkAnswers *answers)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        if (number >= 1 && number <= inferior->threads->len) {
            inferior->thread = g_array_index(inferior->threads, RkGdbThread, number - 1).id;
            g_ptr_array_add(chosen, inferior);
        } else {
            rk_inferior_answer(inferior, answers, true,
                               "There is no thread %u; `info threads` lists them.", number);
        }
    }
    g_ptr_array_unref(rk_places_choose(crew, chosen));
    RK_FOREACH (RkInferior, inferior, chosen) {
        tell_place(inferior, answers);
    }
}

// Appends a line for the thread @index of each inferior that has so many. Returns false if none
// has.
static bool list_thread(const GPtrArray *inferiors, size_t index, GHashTable *texts)
{
    g_autoptr(GPtrArray) having = g_ptr_array_new();
    g_autoptr(GArray) selected = g_array_new(false, false, sizeof(int));
    RK_FOREACH (RkInferior, inferior, inferiors) {
        if (index < inferior->threads->len) {
            g_ptr_array_add(having, inferior);
            g_array_append_val(selected, inferior->thread);
            inferior->thread = g_array_index(inferior->threads, RkGdbThread, index).id;
        }
    }
    g_autoptr(RkMiBatch) stacks = rk_libraries_read_stacks(having);
    for (size_t i = 0; i < having->len; i++) {
        RkInferior *inferior = having->pdata[i];
        GString *text = g_hash_table_lookup(texts, inferior);
        const json_t *frames = json_object_get(((RkMiCall *)stacks->pdata[i])->result, "stack");
        RkFrame frame =
            convert(inferior, json_array_get(frames, find_users_level(inferior, frames)));
        g_string_append_printf(text, "%c %zu  ",
                               inferior->thread == g_array_index(selected, int, i) ? '*' : ' ',
                               index + 1);
        append_frame(text, &frame);
        g_string_append_c(text, '\n');
        inferior->thread = g_array_index(selected, int, i);
    }
    return having->len > 0;
}

void rk_threads_list(const GPtrArray *inferiors, RkAnswers *answers)
{
    g_autoptr(GHashTable) texts = g_hash_table_new(NULL, NULL);
    RK_FOREACH (RkInferior, inferior, inferiors) {
        g_hash_table_insert(texts, inferior, g_string_new(NULL));
    }
    for (size_t index = 0; list_thread(inferiors, index, texts); index++) {
    }
    RK_FOREACH (RkInferior, inferior, inferiors) {
        g_autofree char *text = g_string_free(g_hash_table_lookup(texts, inferior), false);
        rk_inferior_answer(inferior, answers, false, "%s", text);
    }
}
