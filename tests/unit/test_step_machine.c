/* The step machine's transitions, without a debugger. */
#include "node/control/step_machine.h"

static const RkStepSite in_own_code = {.has_line = true};
static const RkStepSite in_python = {.is_python = true, .has_line = true};
static const RkStepSite above_library = {.level = 3, .has_line = true, .is_chosen = true};
static const RkStepSite above_python = {.level = 5, .has_line = true, .has_called_python = true};

#define ADVANCE(machine, KIND, ...)                                                                \
    rk_step_machine_advance(machine, &(RkStepEvent){RK_STEP_ON_##KIND, __VA_ARGS__})

// Asserts the action that an event calls for, and the state that it leads to.
#define EXPECT(machine, action, ACTION, STATE)                                                     \
    do {                                                                                           \
        g_assert_cmpint((action).kind, ==, RK_STEP_DO_##ACTION);                                   \
        g_assert_cmpint((machine)->state, ==, RK_STEP_STATE_##STATE);                              \
    } while (0)

static RkStepMachine resumed(RkResume request, RkStepSite site)
{
    RkStepMachine machine = {0};
    ADVANCE(&machine, RESUME, .request = &request, .site = site);
    return machine;
}

static RkStepMachine in_state(RkStepState state)
{
    RkStepMachine machine = {0};
    if (state == RK_STEP_STATE_CONTINUING) {
        machine = resumed((RkResume){RK_RESUME_CONTINUE}, in_own_code);
    } else if (state == RK_STEP_STATE_RETURNING) {
        machine = resumed((RkResume){RK_RESUME_NEXT}, above_library);
    } else if (state == RK_STEP_STATE_INWARDS) {
        machine = resumed((RkResume){RK_RESUME_STEP}, in_own_code);
    } else if (state != RK_STEP_STATE_STOPPED) {
        machine = resumed((RkResume){RK_RESUME_NEXT},
                          state == RK_STEP_STATE_IN_PYTHON ? in_python : in_own_code);
    }
    if (state == RK_STEP_STATE_OUTWARDS) {
        ADVANCE(&machine, SEARCH_RESUMED);
    } else if (state == RK_STEP_STATE_HALTING) {
        ADVANCE(&machine, HALT);
    }
    g_assert_cmpint(machine.state, ==, state);
    return machine;
}

static void test_beginnings(void)
{
    const struct {
        RkResume request;
        RkStepSite site;
        RkStepState state;
        RkStepAction action;
    } cases[] = {
#define CASE(STATE, ACTION, level, HOOK)                                                           \
    RK_STEP_STATE_##STATE, {RK_STEP_DO_##ACTION, level, RK_HOOK_##HOOK}
        {{RK_RESUME_CONTINUE}, in_own_code, CASE(CONTINUING, RUN, 0, IDLE)},
        {{RK_RESUME_CONTINUE}, in_python, CASE(CONTINUING, RUN, 0, IDLE)},
        {{RK_RESUME_JUMP, .target = "12"}, above_library, CASE(CONTINUING, RUN, 3, IDLE)},
        {{RK_RESUME_SIGNAL, .target = "0"}, in_own_code, CASE(CONTINUING, RUN, 0, IDLE)},
        {{RK_RESUME_NEXT}, in_own_code, CASE(NATIVE, RUN, 0, STOP_ON_RETURN)},
        {{RK_RESUME_NEXT}, above_library, CASE(RETURNING, FINISH, 2, STOP_ON_RETURN)},
        {{RK_RESUME_NEXT}, above_python, CASE(RETURNING, FINISH, 4, IDLE)},
        {{RK_RESUME_NEXT}, in_python, CASE(IN_PYTHON, RUN_PYTHON, 0, UNCHANGED)},
        {{RK_RESUME_STEP}, in_own_code, CASE(INWARDS, RUN, 0, STOP_ANYWHERE)},
        {{RK_RESUME_STEP, .target = "f"}, above_library, CASE(INWARDS, FINISH, 2, STOP_ANYWHERE)},
        {{RK_RESUME_STEP}, above_python, CASE(INWARDS, FINISH, 4, IDLE)},
        {{RK_RESUME_STEP}, {0}, CASE(NATIVE, RUN, 0, IDLE)},
        {{RK_RESUME_STEP}, {.has_line = true, .is_on_gpu = true}, CASE(NATIVE, RUN, 0, IDLE)},
        {{RK_RESUME_STEP, .is_plain = true}, in_own_code, CASE(NATIVE, RUN, 0, IDLE)},
        {{RK_RESUME_STEP, .is_plain = true}, above_library, CASE(RETURNING, FINISH, 2, IDLE)},
        {{RK_RESUME_STEPI}, above_library, CASE(NATIVE, RUN, 3, IDLE)},
        {{RK_RESUME_FINISH}, above_library, CASE(NATIVE, FINISH, 3, STOP_ON_RETURN)},
        {{RK_RESUME_FINISH}, above_python, CASE(NATIVE, FINISH, 5, IDLE)},
        {{RK_RESUME_UNTIL}, above_library, CASE(RETURNING, FINISH, 2, STOP_ON_RETURN)},
        {{RK_RESUME_UNTIL, .target = "9"}, above_library, CASE(NATIVE, RUN, 3, STOP_ON_RETURN)},
        {{RK_RESUME_ADVANCE, .target = "9"}, above_library, CASE(NATIVE, RUN, 3, IDLE)},
#undef CASE
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("case %zu", i);
        RkStepMachine machine = {0};
        RkStepAction action =
            ADVANCE(&machine, RESUME, .request = &cases[i].request, .site = cases[i].site);
        g_assert_cmpint(machine.state, ==, cases[i].state);
        g_assert_cmpint(action.kind, ==, cases[i].action.kind);
        g_assert_cmpint(action.level, ==, cases[i].action.level);
        g_assert_cmpint(action.hook, ==, cases[i].action.hook);
        g_assert_true(machine.holds_others);
    }
}

static void test_count(void)
{
    RkStepMachine machine = resumed((RkResume){RK_RESUME_STEPI, 3}, in_own_code);
    for (int i = 0; i < 2; i++) {
        EXPECT(&machine, ADVANCE(&machine, STEP_ENDED, .is_selected = true), REPEAT, NATIVE);
        EXPECT(&machine, ADVANCE(&machine, REPEAT, .site = in_own_code), RUN, NATIVE);
    }
    EXPECT(&machine, ADVANCE(&machine, STEP_ENDED, .is_selected = true), STOP, NATIVE);
    EXPECT(&machine, ADVANCE(&machine, STOPPED), NOTHING, STOPPED);
}

static void test_count_crosses_into_python(void)
{
    RkStepMachine machine = resumed((RkResume){RK_RESUME_STEP, 2}, in_own_code);
    EXPECT(&machine, ADVANCE(&machine, PYTHON_REPORT, .is_selected = true, .has_arrived = true),
           REPEAT, INWARDS);
    EXPECT(&machine, ADVANCE(&machine, REPEAT, .site = in_python), RUN_PYTHON, IN_PYTHON);
    EXPECT(&machine, ADVANCE(&machine, PYTHON_REPORT, .is_selected = true, .has_arrived = true),
           STOP, IN_PYTHON);
}

static void test_blocked_search_ends_count(void)
{
    RkStepMachine machine = resumed((RkResume){RK_RESUME_STEP, 5}, in_own_code);
    EXPECT(&machine, ADVANCE(&machine, SEARCH_ARRIVED), REPEAT, INWARDS);
    EXPECT(&machine, ADVANCE(&machine, SEARCH_BLOCKED), STOP, INWARDS);
}

static void test_interrupted_step_goes_on(void)
{
    RkStepMachine machine = in_state(RK_STEP_STATE_NATIVE);
    EXPECT(&machine, ADVANCE(&machine, UNWANTED_STOP, .is_selected = true), FIND_ORIGIN, NATIVE);
    RkStepAction action = ADVANCE(&machine, ORIGIN_FOUND, .origin = {4});
    EXPECT(&machine, action, FINISH, RETURNING);
    g_assert_cmpint(action.level, ==, 3);

    action = ADVANCE(&machine, STEP_ENDED, .is_selected = true);
    EXPECT(&machine, action, FIND_ORIGIN, RETURNING);
    g_assert_false(action.reports_value);
    EXPECT(&machine, ADVANCE(&machine, ORIGIN_FOUND, .origin = {0, .is_on_same_line = true}), RUN,
           NATIVE);
}

static void test_origins(void)
{
    const struct {
        RkResume request;
        RkStepOrigin origin;
        RkStepActionKind action;
        int level;
    } cases[] = {
        {{RK_RESUME_NEXT}, {-1}, RK_STEP_DO_LEAVE_GLUE},
        {{RK_RESUME_NEXT}, {0, .is_past_start = true}, RK_STEP_DO_LEAVE_GLUE},
        {{RK_RESUME_NEXT}, {1, .is_in_users_code = true}, RK_STEP_DO_FINISH, 0},
        {{RK_RESUME_STEP, .is_plain = true}, {1, .is_in_users_code = true}, RK_STEP_DO_STOP},
        {{RK_RESUME_STEP, .is_plain = true}, {1}, RK_STEP_DO_FINISH, 0},
        {{RK_RESUME_STEP, .is_plain = true}, {2, .is_in_users_code = true}, RK_STEP_DO_FINISH, 1},
        {{RK_RESUME_STEPI}, {0, .is_on_same_line = true}, RK_STEP_DO_STOP},
        {{RK_RESUME_NEXTI, 2}, {0, .is_on_same_line = true}, RK_STEP_DO_REPEAT},
        {{RK_RESUME_FINISH}, {0}, RK_STEP_DO_FINISH, 0},
        {{RK_RESUME_FINISH}, {2}, RK_STEP_DO_FINISH, 2},
        {{RK_RESUME_UNTIL}, {0}, RK_STEP_DO_RUN},
        {{RK_RESUME_UNTIL}, {0, .is_past_start = true}, RK_STEP_DO_LEAVE_GLUE},
        {{RK_RESUME_ADVANCE, .target = "9"}, {0, .is_past_start = true}, RK_STEP_DO_RUN},
        {{RK_RESUME_ADVANCE, .target = "9"}, {2}, RK_STEP_DO_RUN, 2},
        {{RK_RESUME_ADVANCE, .target = "9"}, {-1}, RK_STEP_DO_STOP},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("case %zu", i);
        RkStepMachine machine = resumed(cases[i].request, in_own_code);
        RkStepAction action = ADVANCE(&machine, ORIGIN_FOUND, .origin = cases[i].origin);
        g_assert_cmpint(action.kind, ==, cases[i].action);
        g_assert_cmpint(action.level, ==, cases[i].level);
    }
}

static void test_end_without_symbols(void)
{
    RkStepMachine machine = in_state(RK_STEP_STATE_NATIVE);
    EXPECT(&machine, ADVANCE(&machine, STEP_ENDED, .is_selected = true, .lacks_symbols = true),
           FIND_ORIGIN, NATIVE);
}

static void test_finish_leaves_glue(void)
{
    RkStepMachine machine = resumed((RkResume){RK_RESUME_FINISH}, in_own_code);
    RkStepAction action = ADVANCE(&machine, STEP_ENDED, .is_selected = true);
    EXPECT(&machine, action, LEAVE_GLUE, NATIVE);
    g_assert_true(action.reports_value);
    EXPECT(&machine, ADVANCE(&machine, SEARCH_RESUMED), NOTHING, OUTWARDS);

    action = ADVANCE(&machine, STEP_ENDED, .is_selected = true);
    EXPECT(&machine, action, SEARCH, OUTWARDS);
    g_assert_false(action.reports_value);
    EXPECT(&machine, ADVANCE(&machine, SEARCH_ARRIVED), STOP, OUTWARDS);
}

static void test_search_follows_thread(void)
{
    RkStepMachine machine = in_state(RK_STEP_STATE_INWARDS);
    EXPECT(&machine, ADVANCE(&machine, STEP_ENDED, .is_selected = true), SEARCH, INWARDS);
    EXPECT(&machine, ADVANCE(&machine, SEARCH_RESUMED), NOTHING, INWARDS);
    EXPECT(&machine, ADVANCE(&machine, UNWANTED_STOP, .is_at_entry = true), FOLLOW_THREAD, INWARDS);
    EXPECT(&machine, ADVANCE(&machine, SEARCH_ARRIVED), STOP, INWARDS);

    machine = in_state(RK_STEP_STATE_IN_PYTHON);
    EXPECT(&machine, ADVANCE(&machine, UNWANTED_STOP, .is_at_entry = true), FOLLOW_THREAD,
           IN_PYTHON);
    ADVANCE(&machine, HALT);
    EXPECT(&machine, ADVANCE(&machine, UNWANTED_STOP, .is_at_entry = true), STOP_HALTED, HALTING);
}

static void test_python_enters_extension(void)
{
    RkStepMachine machine = resumed((RkResume){RK_RESUME_STEP}, in_python);
    EXPECT(&machine, ADVANCE(&machine, UNWANTED_STOP, .is_selected = true), CONTINUE_SELECTED,
           IN_PYTHON);
    EXPECT(&machine, ADVANCE(&machine, PYTHON_REPORT, .is_at_extension = true), CONTINUE_THREAD,
           IN_PYTHON);
    EXPECT(&machine, ADVANCE(&machine, PYTHON_REPORT, .is_selected = true, .is_at_extension = true),
           ENTER_EXTENSION, IN_PYTHON);
    EXPECT(&machine, ADVANCE(&machine, UNWANTED_STOP, .is_selected = true, .is_at_entry = true),
           SEARCH, IN_PYTHON);
    EXPECT(&machine, ADVANCE(&machine, SEARCH_RESUMED), NOTHING, INWARDS);
    RkStepAction action = ADVANCE(&machine, SEARCH_REACHED_PYTHON);
    EXPECT(&machine, action, CONTINUE_SELECTED, IN_PYTHON);
    g_assert_cmpint(action.hook, ==, RK_HOOK_UNCHANGED);
    EXPECT(&machine, ADVANCE(&machine, STEP_ENDED, .is_selected = true, .has_returned = true), STOP,
           IN_PYTHON);
}

static void test_skipped_python_is_armed_on_return(void)
{
    RkStepMachine machine = resumed((RkResume){RK_RESUME_NEXT, 2}, above_python);
    g_assert_cmpint(ADVANCE(&machine, SEARCH_REACHED_PYTHON).hook, ==, RK_HOOK_STOP_ON_RETURN);

    // The next step is the hook's own, and that order would replace it.
    ADVANCE(&machine, REPEAT, .site = in_python);
    g_assert_cmpint(ADVANCE(&machine, SEARCH_REACHED_PYTHON).hook, ==, RK_HOOK_UNCHANGED);
}

static void test_other_threads(void)
{
    for (RkStepState state = RK_STEP_STATE_CONTINUING; state < RK_STEP_STATE_HALTING; state++) {
        RkStepMachine machine = in_state(state);
        g_assert_cmpint(ADVANCE(&machine, UNWANTED_STOP).kind, ==, RK_STEP_DO_CONTINUE_THREAD);
        g_assert_cmpint(ADVANCE(&machine, PYTHON_REPORT, .has_arrived = true).kind, ==,
                        RK_STEP_DO_CONTINUE_THREAD);
        g_assert_cmpint(ADVANCE(&machine, STEP_ENDED).kind, ==, RK_STEP_DO_STOP);
        g_assert_true(machine.holds_others);
        ADVANCE(&machine, OTHERS_RESUMED);
        g_assert_false(machine.holds_others);
        g_assert_cmpint(machine.state, ==, state);
    }
    RkStepMachine machine = in_state(RK_STEP_STATE_NATIVE);
    EXPECT(&machine, ADVANCE(&machine, UNWANTED_STOP, .stops_all = true), FIND_ORIGIN, NATIVE);
}

static void test_halt_from_each_state(void)
{
    for (RkStepState state = RK_STEP_STATE_CONTINUING; state <= RK_STEP_STATE_HALTING; state++) {
        RkStepMachine machine = in_state(state);
        bool has_step = state != RK_STEP_STATE_CONTINUING;
        EXPECT(&machine, ADVANCE(&machine, HALT), INTERRUPT, HALTING);
        g_assert_false(machine.holds_others);
        g_assert_cmpint(machine.keeps_thread, ==, has_step);
        g_assert_cmpint(rk_step_machine_has_step(&machine), ==, has_step);
        EXPECT(&machine, ADVANCE(&machine, UNWANTED_STOP), STOP_HALTED, HALTING);
        EXPECT(&machine,
               ADVANCE(&machine, PYTHON_REPORT, .is_selected = true, .is_at_extension = true),
               STOP_HALTED, HALTING);
        EXPECT(&machine, ADVANCE(&machine, RESUMED_ELSEWHERE), NOTHING, HALTING);
        EXPECT(&machine, ADVANCE(&machine, STOPPED), NOTHING, STOPPED);
        g_assert_false(rk_step_machine_has_step(&machine));
    }
    RkStepMachine machine = {0};
    EXPECT(&machine, ADVANCE(&machine, HALT), NOTHING, STOPPED);
}

static void test_step_ends_while_halting(void)
{
    RkStepMachine machine = resumed((RkResume){RK_RESUME_NEXT, 9}, in_python);
    ADVANCE(&machine, HALT);
    EXPECT(&machine, ADVANCE(&machine, PYTHON_REPORT, .is_selected = true, .has_arrived = true),
           STOP, HALTING);

    // Only the user's own finish has a value to show.
    for (RkStepState state = RK_STEP_STATE_NATIVE; state < RK_STEP_STATE_HALTING; state++) {
        machine = in_state(state);
        ADVANCE(&machine, HALT);
        RkStepAction action = ADVANCE(&machine, STEP_ENDED, .is_selected = true);
        EXPECT(&machine, action, STOP, HALTING);
        g_assert_cmpint(action.reports_value, ==, state == RK_STEP_STATE_NATIVE);
    }
}

static void test_abort_keeps_its_thread(void)
{
    RkStepMachine machine = in_state(RK_STEP_STATE_CONTINUING);
    ADVANCE(&machine, HALT, .keeps_thread = true);
    ADVANCE(&machine, HALT);
    g_assert_true(machine.keeps_thread);
    g_assert_false(rk_step_machine_has_step(&machine));
}

static void test_resumed_elsewhere(void)
{
    RkStepMachine machine = {0};
    EXPECT(&machine, ADVANCE(&machine, RESUMED_ELSEWHERE), NOTHING, CONTINUING);
    g_assert_true(machine.holds_others);
    RkStepAction action = ADVANCE(&machine, STEP_ENDED, .is_selected = true);
    EXPECT(&machine, action, STOP, CONTINUING);
    g_assert_true(action.reports_value);

    machine = in_state(RK_STEP_STATE_INWARDS);
    EXPECT(&machine, ADVANCE(&machine, RESUMED_ELSEWHERE), NOTHING, INWARDS);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/step-machine/beginnings", test_beginnings);
    g_test_add_func("/step-machine/count", test_count);
    g_test_add_func("/step-machine/count-crosses-into-python", test_count_crosses_into_python);
    g_test_add_func("/step-machine/blocked-search-ends-count", test_blocked_search_ends_count);
    g_test_add_func("/step-machine/interrupted-step-goes-on", test_interrupted_step_goes_on);
    g_test_add_func("/step-machine/origins", test_origins);
    g_test_add_func("/step-machine/end-without-symbols", test_end_without_symbols);
    g_test_add_func("/step-machine/finish-leaves-glue", test_finish_leaves_glue);
    g_test_add_func("/step-machine/search-follows-thread", test_search_follows_thread);
    g_test_add_func("/step-machine/python-enters-extension", test_python_enters_extension);
    g_test_add_func("/step-machine/skipped-python", test_skipped_python_is_armed_on_return);
    g_test_add_func("/step-machine/other-threads", test_other_threads);
    g_test_add_func("/step-machine/halt-from-each-state", test_halt_from_each_state);
    g_test_add_func("/step-machine/step-ends-while-halting", test_step_ends_while_halting);
    g_test_add_func("/step-machine/abort-keeps-its-thread", test_abort_keeps_its_thread);
    g_test_add_func("/step-machine/resumed-elsewhere", test_resumed_elsewhere);
    return g_test_run();
}
