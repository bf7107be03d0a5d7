#include "node/control/chosen_threads.h"

#include "common/base/scoped.h"
#include "node/backend/gpu.h"
#include "node/control/frame_selection.h"
#include "node/control/run_control.h"
#include "node/control/thread_sets.h"

// One rank's chosen threads, and what was selected in it before the request.
typedef struct {
    RkInferior *inferior;
    RkRankSet *numbers;
    int thread, frame, python_level;
    RkFrame place;
    bool is_frame_chosen;
    RkSourcePosition source;
} Member;

static void member_clear(gpointer member)
{
    rk_rank_set_free(((Member *)member)->numbers);
}

static RkRankSet *list_numbers(RkInferior *inferior, const char *threads)
{
    g_autoptr(RkThreadSet) set = rk_thread_set_parse(threads, NULL);
    RkRankSet *numbers = rk_rank_set_new();
    rk_gpu_mark_waves(inferior);
    // The list of threads can change whenever the debugger is asked anything.
    for (size_t i = 0; set && i < inferior->threads->len; i++) {
        RkInferiorThread thread = g_array_index(inferior->threads, RkInferiorThread, i);
        if (!thread.is_wave && rk_thread_is_in_set(inferior, thread.id, set)) {
            rk_rank_set_add(numbers, thread.number);
        }
    }
    return numbers;
}

// Returns a Member for each rank that has some of its chosen threads. Adds those that are to be
// served as they are to @whole, and refuses the rest.
static GArray *list_members(const RkRankCall *call, const RkThreadChoice *choice, RkThreadUse use,
                            GPtrArray *whole)
{
    g_autoptr(GPtrArray) narrowed = g_ptr_array_new();
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        bool has_choice =
            inferior->state == RK_STOPPED && rk_thread_choice_find(choice, inferior->rank);
        g_ptr_array_add(has_choice ? narrowed : whole, inferior);
    }
    // The other threads of a rank that has just stopped may not have stopped yet.
    rk_inferiors_pause(narrowed);
    GArray *members = g_array_new(false, false, sizeof(Member));
    g_array_set_clear_func(members, member_clear);
    RK_FOREACH (RkInferior, inferior, narrowed) {
        const char *threads = rk_thread_choice_find(choice, inferior->rank);
        g_autoptr(RkRankSet) numbers = list_numbers(inferior, threads);
        if (!rk_rank_set_is_empty(numbers)) {
            Member member = {inferior,
                             g_steal_pointer(&numbers),
                             inferior->thread,
                             inferior->frame,
                             inferior->python_level,
                             inferior->place,
                             inferior->is_frame_chosen,
                             inferior->user_state->source};
            g_array_append_val(members, member);
        } else if (use == RK_THREADS_SELECTED_IF_ANY) {
            g_ptr_array_add(whole, inferior);
        } else {
            rk_inferior_refuse(inferior, call->answers, &rk_inspect_refusal_schema,
                               &(RkInspectRefusal){RK_INSPECT_NO_THREADS, (char *)threads});
        }
    }
    return members;
}

// Adds @inferior to @moved if that changes its selection. Its frame is then yet to be chosen.
// Returns false if the thread has ended.
static bool select_thread(RkInferior *inferior, uint32_t number, GPtrArray *moved)
{
    int id = rk_inferior_find_numbered_thread(inferior, number);
    if (id && id != inferior->thread) {
        rk_gpu_leave(inferior);
        inferior->thread = id;
        inferior->frame = 0;
        g_ptr_array_add(moved, inferior);
    }
    return id != 0;
}

static void restore_selection(const Member *member)
{
    RkInferior *inferior = member->inferior;
    if (inferior->thread != member->thread) {
        inferior->thread = member->thread;
        inferior->frame = member->frame;
        inferior->python_level = member->python_level;
        inferior->place = member->place;
        inferior->is_frame_chosen = member->is_frame_chosen;
        inferior->user_state->source = member->source;
        rk_gpu_restore_focus(inferior);
    }
}

static void serve_thread(const RkRankHandler *handler, RkRankCall call, const GArray *members,
                         uint32_t number)
{
    g_autoptr(GPtrArray) taking = g_ptr_array_new(), moved = g_ptr_array_new();
    RK_FOREACH_VALUE (const Member, member, members) {
        if (member->inferior->state == RK_STOPPED &&
            rk_rank_set_contains(member->numbers, number) &&
            select_thread(member->inferior, number, moved)) {
            g_ptr_array_add(taking, member->inferior);
        }
    }
    rk_frames_select_users(moved, NULL);
    RkAnswers *all = call.answers;
    g_autoptr(RkAnswers) own = call.answers = rk_answers_new();
    call.inferiors = taking;
    handler->run(&call);
    RK_FOREACH (const RkAnswer, answer, own->items) {
        RkAnswer numbered = *answer;
        numbered.thread = number;
        rk_answers_add(all, &numbered);
    }
    RK_FOREACH_VALUE (const Member, member, members) {
        // A function that was called may have stopped, or let the rank run on, in that thread.
        if (member->inferior->state == RK_STOPPED) {
            restore_selection(member);
        }
    }
}

static void serve_each_thread(const RkRankHandler *handler, RkRankCall call, const GArray *members)
{
    g_autoptr(RkRankSet) numbers = rk_rank_set_new();
    RK_FOREACH_VALUE (const Member, member, members) {
        rk_rank_set_add_all(numbers, member->numbers);
    }
    RK_FOREACH_RANK (number, numbers) {
        if (!rk_task_is_cancelled()) {
            serve_thread(handler, call, members, number);
            call.is_repeated = true;
        }
    }
}

static void select_chosen(const GArray *members, GPtrArray *served)
{
    g_autoptr(GPtrArray) moved = g_ptr_array_new();
    RK_FOREACH_VALUE (const Member, member, members) {
        RkInferior *inferior = member->inferior;
        const RkInferiorThread *selected = rk_inferior_find_thread(inferior, inferior->thread);
        if (!selected || !rk_rank_set_contains(member->numbers, selected->number)) {
            select_thread(inferior, rk_rank_set_next(member->numbers, 0), moved);
            rk_gpu_read_focus(inferior);
        }
        g_ptr_array_add(served, inferior);
    }
    rk_frames_select_users(moved, NULL);
}

void rk_chosen_threads_serve(const RkRankHandler *handler, const RkRankCall *call,
                             const RkThreadChoice *choice, RkThreadUse use)
{
    if (!choice || use == RK_THREADS_IGNORED) {
        handler->run(call);
        return;
    }
    g_autoptr(GPtrArray) whole = g_ptr_array_new();
    g_autoptr(GArray) members = list_members(call, choice, use, whole);
    if (use == RK_THREADS_EACH) {
        serve_each_thread(handler, *call, members);
    } else {
        select_chosen(members, whole);
    }
    RkRankCall rest = *call;
    rest.inferiors = whole;
    handler->run(&rest);
}
