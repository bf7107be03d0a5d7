/* Real bindings' frames are hidden, and the user's code inside them is not. */
#include "support/look.h"
#include "support/python.h"

#define INCLUDES "$(pkg-config --cflags python3)"
#define CXX "c++ -std=c++17 -shared -fPIC -fvisibility=hidden -o bound.so \"$FIXTURES/bound.cpp\" "
#define CYTHON                                                                                     \
    "cython3 \"$FIXTURES/bound.pyx\" -o bound.c && cc -shared -fPIC -o bound.so bound.c " INCLUDES
#define CHAIN_SHOWN "chain_enter;inlined_outer;inlined_inner;hidden_step;park;read"

typedef struct {
    const char *name;
    bool is_quick;
    const char *build, *way;
    const char *shown; // After the script's frames.
    const char *python;
} Binding;

static const Binding bindings[] = {
    {"ctypes", true, BUILD_WITH_LIBRARY, "ctypes", CHAIN_SHOWN},
    {"cffi", true, BUILD_WITH_LIBRARY, "cffi", CHAIN_SHOWN},
    {"cython", true, CYTHON " -g", "module", "bound.enter;bound.await_input;read"},
    {"cython-without-lines", true, CYTHON " -O2", "module", "bound.enter;read"},
    {"pybind11", false, CXX INCLUDES " -g -O1", "module", "[^;]*operator\\(\\);await_input;read"},
    {"pybind11-unoptimised", false, CXX INCLUDES " -g", "module",
     "[^;]*operator\\(\\);await_input;read"},
    // Here the binding's frame is all that shows of the user's function.
    {"pybind11-without-lines", false, CXX INCLUDES " -O2", "module",
     "pybind11::cpp_function::initialize<…>[^;]*;read"},
    {"nanobind", false, CXX NANOBIND_FLAGS " -g -O1", "module",
     "[^;]*operator\\(\\);await_input;read", NANOBIND_PYTHON},
};

static Job *start(const Binding *binding)
{
    shell_ok("%s", binding->build);
    return parked(job_start("exec %s \"$FIXTURES/python_glue.py\" %s",
                            binding->python ? binding->python : DEBIAN_PYTHON, binding->way),
                  1);
}

static void assert_shown(const char *shown)
{
    g_autofree char *text = shell_output("\"$RANKLE\" show " LOOK " --format folded");
    g_autofree char *regex = g_strdup_printf("^<module>;<lambda>;%s 1$", shown);
    assert_matches(text, regex);
}

static void test_binding(gconstpointer data)
{
    const Binding *binding = data;
    g_autoptr(Job) job = start(binding);
    look(job, "");
    assert_shown(binding->shown);
    g_autofree char *all = shell_output("\"$RANKLE\" show " LOOK " --all-frames");
    assert_contains(all, "_PyEval_EvalFrameDefault");
    release(job);
}

static void test_users_rules(void)
{
    g_autoptr(Job) job = start(&bindings[0]);
    shell_ok("mkdir -p config/rankle && printf '\\xef\\xbb\\xbf# Für uns\\r\\n\\r\\n  "
             "function\\tinlined_* "
             "\\r\\nFile */park.c\\r\\nfrobnicate x\\r\\n' >config/rankle/glue");
    look_with("XDG_CONFIG_HOME=$PWD/config $RANKLE", job, "");
    assert_shown("chain_enter;hidden_step;read");
    assert_jq_matches(LOOK, NOTES,
                      "^line 5 of .*/glue was skipped; write function, module or file");
    shell_ok("printf 'function *caf\\351\\nmodule libchain.*' >rules");
    look_with("RANKLE_GLUE=rules $RANKLE", job, "");
    assert_shown("read");
    look_with("RANKLE_GLUE=missing $RANKLE", job, "");
    assert_jq_matches(LOOK, NOTES, "^no glue rules were added: .*missing");
    release(job);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(bindings); i++) {
        g_autofree char *path = g_strconcat("/binding/", bindings[i].name, NULL);
        if (bindings[i].is_quick || g_test_slow()) {
            g_test_add_data_func(path, &bindings[i], test_binding);
        }
    }
    g_test_add_func("/users-rules", test_users_rules);
    return suite_run();
}
