#include "node/control/smart_step.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/control/extension_entries.h"
#include "node/control/python_frames.h"
#include "node/control/python_link.h"
#include "node/control/run_control.h"
#include "node/gdb/frames.h"
#include "node/gdb/libraries.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/step_roles.h"
#include "node/symbols/names.h"

#include <string.h>

enum {
    MAX_STOPS = 600, // Then it is in a loop, and the rest of the line is run as by `next`.
};

// One stop of a walk.
typedef struct {
    RkStopRound *pass;
    RkInferior *inferior;
    RkSmartStep *walk;
    const json_t *event, *frames;
    size_t count;
    bool has_entered; // The innermost frame is new.
} Halt;

void rk_smart_step_free(RkSmartStep *walk)
{
    rk_statement_clear(&walk->statement);
    g_free(walk);
}

void rk_smart_step_end(RkInferior *inferior)
{
    if (inferior->walk) {
        g_clear_pointer(&inferior->walk, rk_smart_step_free);
        rk_extension_entries_close(inferior);
    }
}

static RkSmartStep *renew(RkInferior *inferior)
{
    g_clear_pointer(&inferior->walk, rk_smart_step_free);
    return inferior->walk = g_new0(RkSmartStep, 1);
}

static void set_origin(RkInferior *inferior, const json_t *frames, size_t level)
{
    RkSmartStep *walk = inferior->walk;
    rk_statement_clear(&walk->statement);
    walk->origin = rk_frame_from_gdb(inferior, json_array_get(frames, level));
    walk->statement = rk_calls_read(inferior, &walk->origin);
    walk->depth = json_array_size(frames) - level;
    walk->last_depth = json_array_size(frames);
    walk->hidden = 0;
}

void rk_smart_step_begin(RkInferior *inferior, const char *name)
{
    g_autoptr(json_t) frames = rk_libraries_read_stack(inferior);
    RkSmartStep *walk = renew(inferior);
    set_origin(inferior, frames, inferior->is_frame_chosen ? inferior->frame : 0);
    walk->choice = rk_call_choose(inferior, &walk->statement, name);
}

void rk_smart_step_begin_in_python(RkInferior *inferior, bool enters, const char *name)
{
    RkSmartStep *walk = renew(inferior);
    walk->origin = inferior->place;
    walk->statement = rk_calls_read(inferior, &walk->origin);
    walk->choice.name = *name ? rk_text_intern(name) : NULL;
    walk->phase = RK_SMART_STEP_IN_PYTHON;
    if (enters) {
        rk_extension_entries_open(inferior);
    }
}

static const json_t *frame_at(const Halt *halt, size_t level)
{
    return json_array_get(halt->frames, level);
}

// Ends the step with the frame @level selected.
static void arrive(const Halt *halt, size_t level, const char *remark)
{
    RkInferior *inferior = halt->inferior;
    const char *missed = halt->walk->choice.name;
    remark = remark ? remark : halt->walk->remark;
    rk_place_select(halt->pass->pool, inferior, frame_at(halt, level));
    inferior->is_frame_chosen = level > 0;
    if (!rk_run_control_repeat(inferior)) {
        rk_stop_round_stop_here(
            halt->pass, inferior, inferior->thread, NULL,
            missed && !remark
                ? g_strdup_printf("%s was not entered: it was not called, or has no lines.", missed)
                : g_strdup(remark));
    }
}

static void go(const Halt *halt, size_t level, const char *how, const char *argument)
{
    if (!rk_run_control_try(halt->inferior, level, how, argument)) {
        arrive(halt, 0, NULL);
    }
}

static void go_to_python(RkInferior *inferior)
{
    inferior->walk->phase = RK_SMART_STEP_IN_PYTHON;
    if (inferior->python.is_passed) {
        rk_python_request(inferior, inferior->thread, (RkPythonRequest){"back"});
    }
    rk_run_control_carry_on(inferior, inferior->thread);
}

// Returns the level of the nearest of the user's frames; -1 if that is Python's; else the count.
static int find_way_out(const RkInferior *inferior, const json_t *frames)
{
    int evaluator = inferior->python.hook ? rk_python_find_evaluator(frames) : -1, level = 0;
    for (; level < (int)json_array_size(frames) && level != evaluator; level++) {
        RkFrame frame = rk_frame_from_gdb(inferior, json_array_get(frames, level));
        if (rk_step_role(&frame) == RK_STEP_GOAL) {
            return level;
        }
    }
    return level == evaluator ? -1 : level;
}

bool rk_smart_step_leave_glue(RkInferior *inferior, const json_t *frame, const char *remark)
{
    RkFrame end = rk_frame_from_gdb(inferior, frame);
    // Whoever has begun in glue wants to see it.
    if (rk_step_role(&end) == RK_STEP_GOAL || rk_step_role(&inferior->place) != RK_STEP_GOAL ||
        end.function == inferior->place.function) {
        return false;
    }
    g_autoptr(json_t) frames = rk_libraries_read_stack(inferior);
    int level = find_way_out(inferior, frames);
    if (level == 0 || level == (int)json_array_size(frames)) {
        return false;
    }
    *renew(inferior) =
        (RkSmartStep){.phase = RK_SMART_STEP_OUTWARDS, .remark = rk_text_intern(remark)};
    if (level < 0) {
        go_to_python(inferior);
    }
    return level < 0 || rk_run_control_try(inferior, level - 1, "finish", "");
}

// Returns the interned name of the function that begins at @address, or NULL.
static const char *name_function(const RkInferior *inferior, uint64_t address)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call = rk_gdb_send(inferior->instance->gdb, batch, NULL,
                                       "-interpreter-exec --language c --thread %d console "
                                       "\"output/a %" G_GUINT64_FORMAT "\"",
                                       inferior->thread, address);
    rk_mi_batch_await(batch);
    const char *open = strchr(call->console->str, '<'), *close = strrchr(call->console->str, '>');
    g_autofree char *signature =
        open && close > open ? g_strndup(open + 1, close - open - 1) : NULL;
    return signature && !strpbrk(signature, "+.") ? rk_name_from_signature(signature) : NULL;
}

// By its name, gdb goes on past the prologue.
static bool jump(RkInferior *inferior, uint64_t address)
{
    const char *name = name_function(inferior, address);
    g_autofree char *named = name ? g_strdup_printf("-qualified '%s'", name) : NULL,
                    *bare = g_strdup_printf("*%" G_GUINT64_FORMAT, address);
    inferior->walk->phase = RK_SMART_STEP_JUMPING;
    return (named && rk_run_control_try(inferior, 0, "advance", named)) ||
           rk_run_control_try(inferior, 0, "advance", bare);
}

void rk_smart_step_enter(RkInferior *inferior, uint64_t address)
{
    const char *name = name_function(inferior, address);
    // The hook has matched the name that Python knows.
    inferior->walk->choice.name = NULL;
    if (name) {
        rk_extension_entries_add(inferior, name);
    }
    go_to_python(inferior);
}

// Returns 0 if @expression has no value.
static uint64_t evaluate(const RkInferior *inferior, const char *expression)
{
    g_autoptr(json_t) result = rk_inferior_ask(
        inferior, "-data-evaluate-expression --language c++ --thread %d --frame 0 \"%s\"",
        inferior->thread, expression);
    return rk_mi_number(result, "value");
}

static void take_jump(const Halt *halt, const char *function)
{
    RkInferior *inferior = halt->inferior;
    g_autofree char *argument = g_strconcat(
        "(unsigned long)$", rk_arch.argument_names[rk_step_jump_argument(function)], NULL);
    uint64_t address = evaluate(inferior, argument);
    if ((rk_library_at(inferior, address) && !rk_extension_entries_lead_to(inferior, address)) ||
        !jump(inferior, address)) {
        halt->walk->phase = RK_SMART_STEP_INWARDS;
        go(halt, 0, "finish", "");
    }
}

// The code of an inlined function may be spread over its caller's, so it is never run to its end.
static bool is_inlined(const Halt *halt, size_t level)
{
    return rk_mi_number(frame_at(halt, level), "addr") ==
           rk_mi_number(frame_at(halt, level + 1), "addr");
}

static void note_lack_of_lines(const Halt *halt, const RkFrame *frame, size_t level)
{
    const RkLibrary *library =
        rk_library_at(halt->inferior, rk_mi_number(frame_at(halt, level), "addr"));
    const char *path = library ? library->path : halt->inferior->instance->program;
    if (!frame->line && frame->function && !rk_frame_is_runtime(frame) &&
        !rk_path_is_systems(path)) {
        halt->walk->remark = rk_text_intern_printf(
            "%s was not entered: %s has no line tables for it. Build that with -g.",
            rk_name_shorten(frame->function), frame->module);
    }
}

static RkStepRole judge(const Halt *halt, size_t level, const RkFrame *frame)
{
    RkSmartStep *walk = halt->walk;
    RkStepRole role = rk_step_role(frame);
    bool is_native = !rk_frame_is_python(&walk->origin);
    if (walk->choice.name &&
        (is_native ? halt->count - level == walk->depth + 1 : role == RK_STEP_GOAL)) {
        const json_t *described =
            level ? frame_at(halt, level) : json_object_get(halt->event, "frame");
        walk->choice.is_object |= !is_native;
        if (!rk_call_is_chosen(&walk->choice, described)) {
            return RK_STEP_LEAF;
        }
        walk->choice.name = NULL;
        role = role == RK_STEP_LEAF && frame->line &&
                       !rk_text_matches(frame->module, "librankle-preload.*")
                   ? RK_STEP_GOAL
                   : role;
    } else if (role == RK_STEP_GOAL && is_native && frame->function &&
               rk_step_is_incidental(frame->function, &walk->statement)) {
        return RK_STEP_LEAF;
    }
    note_lack_of_lines(halt, frame, level);
    return role == RK_STEP_JUMP && (level > 0 || !halt->has_entered) ? RK_STEP_LEAF : role;
}

static void stop_before_handoff(const Halt *halt, size_t level)
{
    size_t origin = halt->count - halt->walk->depth;
    bool is_native = !rk_frame_is_python(&halt->walk->origin);
    const char *remark = rk_call_explain_handoff(halt->inferior, halt->frames, level, origin);
    halt->inferior->steps_left = 0;
    if (is_native) {
        arrive(halt, origin, remark);
    } else {
        rk_stop_round_stop(halt->pass, halt->inferior, halt->inferior->thread, NULL, NULL,
                           g_strdup(remark));
    }
}

static void look_inwards(const Halt *halt)
{
    RkSmartStep *walk = halt->walk;
    bool is_in_leaf = false;
    for (size_t level = halt->count - MAX(walk->depth, walk->hidden); level-- > 0;) {
        RkFrame frame = rk_frame_from_gdb(halt->inferior, frame_at(halt, level));
        RkStepRole role = is_in_leaf ? RK_STEP_LEAF : judge(halt, level, &frame);
        is_in_leaf = role == RK_STEP_LEAF;
        if (role == RK_STEP_GOAL) {
            walk->remark = walk->choice.is_doubtful
                               ? "The optimiser has hidden which function object this is; it may "
                                 "be another of that line's."
                               : NULL;
            arrive(halt, level, NULL);
        } else if (role == RK_STEP_HANDOFF) {
            stop_before_handoff(halt, level);
        } else if (role == RK_STEP_JUMP) {
            take_jump(halt, frame.function);
        } else if (is_in_leaf && !is_inlined(halt, level)) {
            go(halt, level, "finish", "");
        } else {
            continue;
        }
        return;
    }
    go(halt, 0, rk_mi_text(frame_at(halt, 0), "line") ? "step" : "cross", "");
}

static bool is_in_statement(const Halt *halt, const RkFrame *frame)
{
    const RkSmartStep *walk = halt->walk;
    if (frame->file != walk->origin.file) {
        return frame->line && rk_frame_is_runtime(frame) && !rk_frame_is_runtime(&walk->origin);
    }
    return (frame->line >= walk->statement.first_line &&
            frame->line <= walk->statement.last_line) ||
           rk_call_is_ahead(halt->inferior, rk_mi_number(frame_at(halt, 0), "addr"), frame->file,
                            &walk->statement);
}

// Returns false if it has gone on or ended; else the origin is a frame further out.
static bool leave_origin(const Halt *halt)
{
    RkInferior *inferior = halt->inferior;
    int level = find_way_out(inferior, halt->frames);
    if (level < 0) {
        go_to_python(inferior);
    } else if (level == 0 || level == (int)halt->count) {
        arrive(halt, 0, NULL);
    } else if (halt->walk->phase == RK_SMART_STEP_OUTWARDS) {
        go(halt, level - 1, "finish", "");
    } else {
        set_origin(inferior, halt->frames, level);
        return true;
    }
    return false;
}

static void give_up(const Halt *halt)
{
    RkSmartStep *walk = halt->walk;
    walk->remark =
        rk_text_intern("This line takes too many steps, so not all its calls were entered.");
    if (rk_frame_is_python(&walk->origin)) {
        go_to_python(halt->inferior);
    } else if (halt->count > walk->depth) {
        go(halt, halt->count - walk->depth - 1, "finish", "");
    } else {
        go(halt, 0, "next", "");
    }
}

static void decide(const Halt *halt)
{
    RkSmartStep *walk = halt->walk;
    bool is_native = !rk_frame_is_python(&walk->origin);
    RkFrame origin =
        halt->count >= walk->depth
            ? rk_frame_from_gdb(halt->inferior, frame_at(halt, halt->count - walk->depth))
            : (RkFrame){0};
    bool is_gone = is_native ? walk->phase == RK_SMART_STEP_OUTWARDS ||
                                   origin.function != walk->origin.function
                             : halt->count <= walk->depth;
    if (is_gone && !is_native) {
        go_to_python(halt->inferior);
    } else if (is_gone && !leave_origin(halt)) {
        return;
    } else if (halt->count == walk->depth && !is_in_statement(halt, &origin)) {
        arrive(halt, 0, NULL);
    } else if (walk->n_stops > MAX_STOPS) {
        give_up(halt);
    } else {
        look_inwards(halt);
    }
}

static bool take_shortcut(const Halt *halt)
{
    RkInferior *inferior = halt->inferior;
    g_autofree char *first = g_strconcat("$", rk_arch.argument_names[0], NULL);
    g_autofree char *shortcut =
        rk_step_shortcut(rk_frame_from_gdb(inferior, frame_at(halt, 0)).function, first);
    uint64_t address = shortcut ? evaluate(inferior, shortcut) : 0;
    g_autofree char *location = g_strdup_printf("*%" G_GUINT64_FORMAT, address);
    return address && rk_extension_entries_lead_to(inferior, address) &&
           rk_run_control_try(inferior, 0, "advance", location);
}

void rk_smart_step_go_on(RkStopRound *pass, RkInferior *inferior, const json_t *event)
{
    RkSmartStep *walk = inferior->walk;
    bool enters = walk->phase == RK_SMART_STEP_IN_PYTHON;
    // gdb gives no reason if what has returned has no debug information.
    const char *reason = rk_mi_text(event, "reason");
    if (enters && (!reason || g_str_equal(reason, "function-finished"))) {
        rk_stop_round_stop(pass, inferior, inferior->thread, NULL, NULL,
                           NULL); // In a native caller.
        return;
    }
    if (enters &&
        (!rk_frame_is_python(&walk->origin) || !rk_extension_entries_are_hit(inferior, event))) {
        rk_run_control_carry_on(inferior, inferior->thread);
        return;
    }
    if (++walk->n_stops > MAX_STOPS) {
        rk_extension_entries_close(inferior);
    }
    g_autoptr(json_t) frames = rk_libraries_read_stack(inferior);
    Halt halt = {pass, inferior, walk, event, frames, json_array_size(frames)};
    if (halt.count == 0) {
        rk_stop_round_stop(pass, inferior, inferior->thread, NULL, NULL, NULL);
        return;
    }
    if (enters) {
        walk->depth = walk->last_depth = halt.count - 1;
    }
    walk->hidden = walk->phase == RK_SMART_STEP_JUMPING ? halt.count - 1
                   : halt.count > walk->hidden          ? walk->hidden
                                                        : 0;
    walk->phase =
        walk->phase == RK_SMART_STEP_OUTWARDS ? RK_SMART_STEP_OUTWARDS : RK_SMART_STEP_INWARDS;
    halt.has_entered = halt.count > walk->last_depth;
    walk->last_depth = halt.count;
    if (!enters || !take_shortcut(&halt)) {
        decide(&halt);
    }
}
