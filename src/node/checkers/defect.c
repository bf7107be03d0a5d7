#include "node/checkers/defect.h"

#include "common/base/text.h"

#include <string.h>

// The first row whose words occur in the label decides.
static const struct {
    const char *words, *role;
} roles[] = {
    {"value was created", "origin"},
    {"Block was alloc'd by", NULL},
    {"is not stack'd", NULL},
    {"alloc'd", "allocated"},
    {"allocated", "allocated"},
    {"in frame", "allocated"},
    {"Allocation context", "allocated"},
    {"free'd", "freed"},
    {"freed", "freed"},
    {"conflicts with", "access"},
    {"Previous ", "access"},
    {"The other access,", "access"},
    {" is at offset ", "allocated"},
};

static void stack_free(gpointer data)
{
    RkLogStack *stack = data;
    g_free(stack->label);
    g_array_unref(stack->frames);
    g_free(stack);
}

RkDefect *rk_defect_new(const char *tool, const char *kind, RkDefectClass class)
{
    RkDefect *defect = g_new(RkDefect, 1);
    *defect = (RkDefect){rk_text_intern(tool),
                         rk_text_intern(kind),
                         class,
                         g_string_new(NULL),
                         1,
                         .stacks = g_ptr_array_new_with_free_func(stack_free)};
    rk_defect_add_stack(defect, NULL);
    return defect;
}

void rk_defect_free(RkDefect *defect)
{
    if (defect) {
        g_free(defect->heap);
        g_string_free(defect->message, true);
        g_ptr_array_unref(defect->stacks);
        rk_schema_free(&rk_float_hit_schema, defect->arithmetic);
        g_free(defect);
    }
}

void rk_defect_add_stack(RkDefect *defect, const char *label)
{
    size_t row = 0;
    while (label && row < G_N_ELEMENTS(roles) && !strstr(label, roles[row].words)) {
        row++;
    }
    RkLogStack stack = {g_strdup(label),
                        label && row < G_N_ELEMENTS(roles) ? roles[row].role : NULL,
                        rk_frames_new()};
    g_ptr_array_add(defect->stacks, g_memdup2(&stack, sizeof stack));
}

GArray *rk_defect_frames(const RkDefect *defect)
{
    return ((RkLogStack *)defect->stacks->pdata[defect->stacks->len - 1])->frames;
}
