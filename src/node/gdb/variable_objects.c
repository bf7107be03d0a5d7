#include "node/gdb/variable_objects.h"

#include "common/base/scoped.h"
#include "node/doctor/paths.h"
#include "node/gdb/convenience.h"
#include "node/gdb/expression.h"
#include "node/gdb/settings.h"

#include <string.h>

#define PLACEHOLDER "{...}"

// Follows the value with this index, among several that one command prints.
#define END_MARK "<rankle:end-of-value-%u>"

// The child of a pretty-printer has no expression. This visualizer makes its variable object show
// what `output` would. It needs gdb's Python, as pretty-printers do.
#define FULL_TEXT_VISUALIZER                                                                       \
    "lambda value: type('Text', (), {'to_string': lambda self: value.format_string(%s)})()"

char *rk_var_object_spell(const RkVarObject *object, const char *expression)
{
    RkExpressionUse use = {object->inferior, .forbids_calls = true};
    char *prepared = rk_expression_prepare(&use, expression, NULL);
    return prepared ? prepared : rk_convenience_rewrite(object->inferior, expression, NULL);
}

bool rk_var_object_is_fortran(const RkVarObject *object)
{
    return rk_path_is_fortran(object->inferior->place.file);
}

void rk_var_batch_await(const RkMiBatch *batch)
{
    RK_FOREACH (RkMiCall, call, batch) {
        call->is_interruptible = true;
    }
    rk_mi_batch_await(batch);
}

static void object_free(gpointer data)
{
    RkVarObject *object = data;
    if (object->is_root) {
        rk_gdb_send(rk_gdb_of(object->inferior), NULL, NULL, "-var-delete %s", object->handle);
    }
    rk_schema_clear(&rk_value_schema, &object->value);
    g_free(object->source);
    g_free(object->handle);
    g_free(object->label);
    g_free(object->member_prefix);
    g_free(object->whole);
    g_free(object->outer_subscripts);
    g_free(object);
}

RkVarPool *rk_var_pool_new(const char *format)
{
    RkVarPool pool = {g_ptr_array_new_with_free_func(object_free), g_strdup(format)};
    return g_memdup2(&pool, sizeof pool);
}

void rk_var_pool_free(RkVarPool *pool)
{
    g_ptr_array_unref(pool->objects);
    g_free(pool->format);
    g_free(pool);
}

RkVarObject *rk_var_pool_add(RkVarPool *pool, RkInferior *inferior, const char *source)
{
    RkVarObject *object = g_new(RkVarObject, 1);
    *object = (RkVarObject){inferior, .source = g_strdup(source), .lacks_text = true};
    g_ptr_array_add(pool->objects, object);
    return object;
}

bool rk_var_pool_reformats(const RkVarPool *pool, const RkInferior *inferior)
{
    g_autofree char *own_settings = rk_settings_apply(inferior, "");
    return *pool->format || *own_settings;
}

void rk_var_object_set_text(RkVarObject *object, const char *text)
{
    RkValue *value = &object->value;
    g_free(value->text);
    value->text = g_strchomp(g_strdup(text));
    object->lacks_text = false;
    if (value->kind == RK_VALUE_OTHER || value->kind == RK_VALUE_NUMBER) {
        value->number = 0;
        value->kind =
            rk_value_parse_number(value->text, &value->number) ? RK_VALUE_NUMBER : RK_VALUE_OTHER;
    }
}

static RkValueKind classify_printer(const char *hint)
{
    return g_strcmp0(hint, "string") == 0  ? RK_VALUE_STRING
           : g_strcmp0(hint, "array") == 0 ? RK_VALUE_ARRAY
           : g_strcmp0(hint, "map") == 0   ? RK_VALUE_MAP
                                           : RK_VALUE_RECORD;
}

// Signed and unsigned characters are mostly used as numbers, and gdb cuts a long text short.
static bool is_short_text(const char *type, int64_t length)
{
    return type && length <= RK_MAX_LISTED_CHILDREN && strstr(type, "char [") &&
           g_regex_match_simple("^(const |volatile )*char \\[\\d*\\]$", type, G_REGEX_RAW, 0);
}

// GDB/MI does not name a type's kind. It gives "{...}" as the value of every struct, "[N]" for
// every array, and children to no other type but pointers.
static void classify_plain(RkVarObject *object, const char *text, int64_t n_children)
{
    RkValue *value = &object->value;
    if (g_str_equal(text, PLACEHOLDER)) {
        value->kind = RK_VALUE_RECORD;
        value->n_children = n_children ? -1 : 0; // gdb counts C++'s access sections instead.
    } else if (*text == '[') {
        value->kind = is_short_text(value->type, n_children) ? RK_VALUE_STRING : RK_VALUE_ARRAY;
        value->n_children = value->kind == RK_VALUE_ARRAY ? n_children : 0;
    } else if (*text) {
        bool is_pointer = n_children > 0 && g_str_has_prefix(text, "0x");
        bool is_string = strchr(text, '"') && is_pointer;
        value->kind = is_string || *text == '\'' ? RK_VALUE_STRING
                      : is_pointer               ? RK_VALUE_POINTER
                                                 : RK_VALUE_OTHER;
        value->n_children = is_pointer && !is_string && !g_str_equal(text, "0x0");
        rk_var_object_set_text(object, text);
    }
}

void rk_var_object_take(RkVarObject *object, const json_t *description)
{
    RkValue *value = &object->value;
    const char *text = rk_mi_text(description, "value");
    object->handle = g_strdup(rk_mi_text(description, "name"));
    object->label = g_strdup(rk_mi_text(description, "exp"));
    object->has_printer = rk_mi_number(description, "dynamic");
    g_free(value->type);
    value->type = g_strdup(rk_mi_text(description, "type"));
    if (!object->has_printer) {
        classify_plain(object, text ? text : "", (int64_t)rk_mi_number(description, "numchild"));
        return;
    }
    value->kind = classify_printer(rk_mi_text(description, "displayhint"));
    if (value->kind == RK_VALUE_STRING && text && *text) {
        rk_var_object_set_text(object, text);
    } else if (value->kind != RK_VALUE_STRING) {
        bool is_empty =
            rk_mi_text(description, "has_more") && !rk_mi_number(description, "has_more");
        value->n_children = is_empty ? 0 : -1;
    }
}

void rk_var_objects_create(const GPtrArray *objects)
{
    if (rk_task_is_cancelled()) {
        return;
    }
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH (RkVarObject, object, objects) {
        g_autofree char *own = rk_var_object_spell(object, object->source),
                        *quoted = rk_mi_quote(own), *arguments = g_strconcat("- * ", quoted, NULL);
        rk_inferior_send(object->inferior, batch, "-var-create", arguments)->owner = object;
    }
    rk_var_batch_await(batch);
    RK_FOREACH (const RkMiCall, call, batch) {
        RkVarObject *object = call->owner;
        if (!rk_mi_text(call->result, "name")) {
            continue;
        }
        // What `output` has printed tells more than a variable object, such as a pointer's type.
        g_autofree char *printed = object->lacks_text ? NULL : g_strdup(object->value.text);
        rk_var_object_take(object, call->result);
        object->is_root = true;
        if (printed) {
            rk_var_object_set_text(object, printed);
        }
    }
}

static bool needs_output(const RkVarObject *object)
{
    return object->lacks_text && object->source;
}

static char *format_output_command(const RkVarPool *pool, const RkVarObject *object)
{
    g_autofree char *own = rk_var_object_spell(object, object->source),
                    *command = g_strdup_printf("output%s %s", pool->format, own);
    return rk_settings_apply(object->inferior, command);
}

// Sends one command that prints all of @objects, which are one rank's, each followed by END_MARK.
static RkMiCall *ask_outputs(const RkVarPool *pool, const GPtrArray *objects, RkMiBatch *batch)
{
    g_autoptr(GString) arguments = g_string_new("console");
    for (guint i = 0; i < objects->len; i++) {
        g_autofree char *output = format_output_command(pool, objects->pdata[i]),
                        *quoted = rk_mi_quote(output);
        g_string_append_printf(arguments, " %s \"echo " END_MARK "\"", quoted, i);
    }
    const RkVarObject *first = objects->pdata[0];
    return rk_inferior_send(first->inferior, batch, "-interpreter-exec", arguments->str);
}

// gdb stops at the first error, so the objects from there on still lack their texts.
static void take_outputs(const GPtrArray *objects, const RkMiCall *call)
{
    g_autofree char *printed = rk_settings_clean_output(call->console->str);
    char *text = printed;
    for (guint i = 0; i < objects->len; i++) {
        g_autofree char *mark = g_strdup_printf(END_MARK, i);
        char *end = strstr(text, mark);
        if (!end) {
            return;
        }
        *end = '\0';
        rk_var_object_set_text(objects->pdata[i], text);
        text = end + strlen(mark);
    }
}

// Reads the texts of each rank's @objects with a single command. gdb selects the thread and frame
// anew for each command, which takes longer than printing a small struct.
static void read_outputs_together(const RkVarPool *pool, const GPtrArray *objects)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    const RkInferior *last = NULL;
    RK_FOREACH (RkVarObject, object, objects) {
        if (!needs_output(object)) {
            continue;
        }
        if (groups->len == 0 || object->inferior != last) {
            g_ptr_array_add(groups, g_ptr_array_new());
            last = object->inferior;
        }
        g_ptr_array_add(groups->pdata[groups->len - 1], object);
    }
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH (GPtrArray, group, groups) {
        if (group->len > 1) {
            ask_outputs(pool, group, batch)->owner = group;
        }
    }
    rk_var_batch_await(batch);
    RK_FOREACH (const RkMiCall, call, batch) {
        take_outputs(call->owner, call);
    }
}

// The commands that complete one object. Each may be NULL.
typedef struct {
    RkVarObject *object;
    const RkMiCall *first_child, *output, *visualized, *as_local, *as_argument;
} Completion;

static const RkMiCall *ask_visualizer(const RkVarPool *pool, const RkVarObject *object,
                                      RkMiBatch *batch)
{
    g_autofree char *options = *pool->format ? g_strdup_printf("format='%c'", pool->format[1])
                                             : g_strdup(""),
                    *handle = rk_mi_quote(object->handle),
                    *arguments =
                        g_strdup_printf("%s \"" FULL_TEXT_VISUALIZER "\"", handle, options);
    rk_inferior_send(object->inferior, NULL, "-var-set-visualizer", arguments);
    return rk_inferior_send(object->inferior, batch, "-var-evaluate-expression", handle);
}

static const RkMiCall *ask_by_name(const RkVarObject *object, RkMiBatch *batch, const char *group)
{
    g_autofree char *command = g_strdup_printf("info %s -q ^%s$", group, object->value.name),
                    *line = rk_settings_apply(object->inferior, command);
    return rk_inferior_console(object->inferior, batch, "%s", line);
}

// Of several variables with one name, gdb prints the innermost first.
static void take_by_name(RkVarObject *object, const RkMiCall *call)
{
    g_autofree char *printed = rk_settings_clean_output(call->console->str);
    char *text = strstr(printed, " = ");
    if (text && object->lacks_text) {
        text[strcspn(text, "\n")] = '\0';
        rk_var_object_set_text(object, text + strlen(" = "));
    }
}

static Completion begin_completion(const RkVarPool *pool, RkVarObject *object, RkMiBatch *batch)
{
    Completion completion = {object};
    RkInferior *inferior = object->inferior;
    if (object->has_printer && !object->is_root && object->value.n_children < 0) {
        g_autofree char *handle = rk_mi_quote(object->handle),
                        *arguments = g_strconcat(handle, " 0 1", NULL);
        completion.first_child = rk_inferior_send(inferior, batch, "-var-list-children", arguments);
    }
    if (needs_output(object)) {
        g_autofree char *line = format_output_command(pool, object);
        completion.output = rk_inferior_console(inferior, batch, "%s", line);
    } else if (object->lacks_text && object->handle) {
        completion.visualized = ask_visualizer(pool, object, batch);
    } else if (object->lacks_text && object->is_variable) {
        completion.as_local = ask_by_name(object, batch, "locals");
        completion.as_argument = ask_by_name(object, batch, "args");
    }
    return completion;
}

// gdb 13 takes a Fortran name such as "size" or "real" for the intrinsic or the type.
static bool has_reserved_name(const RkVarObject *object, const char *error)
{
    return rk_var_object_is_fortran(object) &&
           (g_str_has_prefix(error, "A syntax error") || strstr(error, "type name as an expr"));
}

static void take_output(RkVarObject *object, const RkMiCall *call)
{
    RkValue *value = &object->value;
    if (!call->error) {
        g_autofree char *text = rk_settings_clean_output(call->console->str);
        rk_var_object_set_text(object, text);
    } else if (has_reserved_name(object, call->error)) {
        g_clear_pointer(&object->source, g_free);
        g_clear_pointer(&value->expression, g_free);
        value->n_children = 0;
    } else if (strstr(call->error, "max-value-size") && (object->handle || value->n_children)) {
        // It is too large for gdb to print, but its children can still be read.
        rk_var_object_set_text(object, PLACEHOLDER);
    } else {
        value->kind = RK_VALUE_ERROR;
        value->n_children = 0;
        rk_var_object_set_text(object, call->error);
    }
}

static void finish_completion(const Completion *completion)
{
    RkVarObject *object = completion->object;
    RkValue *value = &object->value;
    if (completion->first_child && !rk_mi_number(completion->first_child->result, "numchild")) {
        value->n_children = 0;
    }
    const char *text =
        completion->visualized ? rk_mi_text(completion->visualized->result, "value") : NULL;
    if (completion->as_local) {
        take_by_name(object, completion->as_local);
        take_by_name(object, completion->as_argument);
    }
    if (completion->output) {
        take_output(object, completion->output);
    } else if (text && *text) {
        rk_var_object_set_text(object, text);
    } else if (!value->text) {
        rk_var_object_set_text(object, PLACEHOLDER);
    }
    if (g_strcmp0(value->text, "<optimized out>") == 0) {
        value->n_children = 0;
    }
}

// Returns the objects whose sources have proved useless. They have to be read in another way.
static GPtrArray *complete_each(const RkVarPool *pool, const GPtrArray *objects)
{
    GPtrArray *left = g_ptr_array_new();
    if (rk_task_is_cancelled()) {
        return left;
    }
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    g_autoptr(GArray) completions = g_array_new(false, false, sizeof(Completion));
    RK_FOREACH (RkVarObject, object, objects) {
        Completion completion = begin_completion(pool, object, batch);
        g_array_append_val(completions, completion);
    }
    rk_var_batch_await(batch);
    RK_FOREACH_VALUE (const Completion, completion, completions) {
        finish_completion(completion);
        if (completion->output && !completion->object->source) {
            g_ptr_array_add(left, completion->object);
        }
    }
    return left;
}

void rk_var_objects_complete(const RkVarPool *pool, const GPtrArray *objects)
{
    if (!rk_task_is_cancelled()) {
        read_outputs_together(pool, objects);
        g_autoptr(GPtrArray) without_source = complete_each(pool, objects);
        g_ptr_array_unref(complete_each(pool, without_source));
    }
}
