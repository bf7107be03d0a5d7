/* This is done in the rank, and not in the launch's environment, since the variable depends on the
 * release: a newer one warns about the older name. The script does not see it in os.environ. */
#include "rank/preload/torch_recorder.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_READABLE = 4,   // Minor versions of PyTorch 2.
    FIRST_WITH_GLOO = 8,  // From here on, whether dumps are written does not depend on the size.
    FIRST_TURNED_ON = 13, // By default.
};

#define ENTRIES "2000"

static const struct {
    const char *name, *value;
    bool is_old;
} settings[] = {
    {"TORCH_FR_BUFFER_SIZE", ENTRIES, false},
    {"TORCH_NCCL_TRACE_BUFFER_SIZE", ENTRIES, true},
    // An old release dumps a recorder that is on. No file can be made at this prefix.
    {"TORCH_NCCL_DEBUG_INFO_TEMP_FILE", "/dev/null/", true},
};

#define N_SETTINGS (sizeof settings / sizeof *settings)

static bool is_ours[N_SETTINGS];

// Returns the minor version of PyTorch 2, or 0.
static int find_release(void)
{
    PyObject *modules = PySys_GetObject("modules");
    PyObject *module = modules ? PyDict_GetItemString(modules, "torch.version") : NULL;
    PyObject *version = module ? PyObject_GetAttrString(module, "__version__") : NULL;
    const char *text = version ? PyUnicode_AsUTF8AndSize(version, NULL) : NULL;
    int minor = 0;
    for (size_t i = 2;
         text && strncmp(text, "2.", 2) == 0 && i < 5 && text[i] >= '0' && text[i] <= '9'; i++) {
        minor = 10 * minor + text[i] - '0';
    }
    PyErr_Clear();
    Py_DecRef(version);
    return minor;
}

static void turn_on(void)
{
    int release = find_release();
    bool is_old = release < FIRST_WITH_GLOO;
    if (release < FIRST_READABLE || release >= FIRST_TURNED_ON || getenv(settings[0].name) ||
        getenv(settings[1].name) || (is_old && getenv(settings[2].name))) {
        return;
    }
    for (size_t i = 0; i < N_SETTINGS; i++) {
        is_ours[i] =
            settings[i].is_old == is_old && setenv(settings[i].name, settings[i].value, false) == 0;
    }
}

// The script is about to set @name. If that is one of the recorder's, it gets what it asks for.
static void give_way(const char *name)
{
    bool matters = false;
    for (size_t i = 0; i < N_SETTINGS; i++) {
        matters |= strcmp(name, settings[i].name) == 0 && (i < 2 || is_ours[i]);
    }
    for (size_t i = 0; matters && i < N_SETTINGS; i++) {
        if (is_ours[i]) {
            unsetenv(settings[i].name);
        }
        is_ours[i] = false;
    }
}

void rk_torch_recorder_audit(const char *event, PyObject *arguments)
{
    bool is_import = strcmp(event, "import") == 0;
    if (!is_import && strcmp(event, "os.putenv") != 0) {
        return;
    }
    PyObject *first = PyTuple_GetItem(arguments, 0);
    const char *name = !first      ? NULL
                       : is_import ? PyUnicode_AsUTF8AndSize(first, NULL)
                                   : PyBytes_AsString(first);
    if (!name) {
        PyErr_Clear();
    } else if (!is_import) {
        give_way(name);
    } else if (strcmp(name, "torch.distributed.distributed_c10d") == 0) {
        turn_on();
    }
}
