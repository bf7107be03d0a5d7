#include "support/python.h"

typedef struct {
    PythonTest test;
    const char *python;
    const void *data;
} Binding;

static void run_binding(gconstpointer data)
{
    const Binding *binding = data;
    binding->test(binding->python, binding->data);
}

static void add(const char *name, const char *version, Binding binding)
{
    g_autofree char *path = g_strdup_printf("/%s/%s", name, version);
    g_test_add_data_func_full(path, g_memdup2(&binding, sizeof binding), run_binding, g_free);
}

void python_test_add(const char *name, PythonTest test, const void *data)
{
    static const char *const versions[] = {"3.8",  "3.9",   "3.10", "3.11",  "3.12",
                                           "3.13", "3.13t", "3.14", "3.14t", "3.15"};
    add(name, "debian", (Binding){test, DEBIAN_PYTHON, data});
    for (size_t i = 0; g_test_slow() && i < G_N_ELEMENTS(versions); i++) {
        g_autofree char *python = g_strdup_printf(TOOLS "/python%s/bin/python", versions[i]);
        add(name, versions[i], (Binding){test, g_intern_string(python), data});
    }
}
