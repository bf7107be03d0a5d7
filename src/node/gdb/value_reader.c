#include "node/gdb/value_reader.h"

#include "common/base/scoped.h"
#include "node/gdb/convenience.h"
#include "node/gdb/evaluation.h"
#include "node/gdb/fortran_guards.h"
#include "node/gdb/fortran_sections.h"
#include "node/gdb/inferior_commands.h"
#include "node/gdb/value_children.h"
#include "node/gdb/value_contents.h"

#include <errno.h>
#include <string.h>

// Each rank has one RkChildListing, whose children become its answer.
static void listing_clear(gpointer data)
{
    RkChildListing *listing = data;
    g_ptr_array_unref(listing->children);
    g_free(listing->error);
}

static RkChildListing *listing_at(GArray *listings, size_t index)
{
    return &g_array_index(listings, RkChildListing, index);
}

static RkInferior *inferior_at(const GArray *results, size_t index)
{
    return g_array_index(results, RkValueResult, index).inferior;
}

static RkVarObject *add_named(RkVarPool *pool, RkInferior *inferior, const char *expression)
{
    RkVarObject *object = rk_var_pool_add(pool, inferior, expression);
    object->value.name = g_strdup(expression);
    object->value.expression = g_strdup(expression);
    return object;
}

// gdb would take a value that the rank's history lacks for void.
static bool misses_history(RkInferior *inferior, const char *expression)
{
    g_autoptr(GPtrArray) one = RK_LIST(inferior), outcomes = rk_outcomes_new(one);
    RkOutcome *outcome = outcomes->pdata[0];
    g_free(rk_convenience_rewrite(inferior, expression, outcome));
    return outcome->has_failed;
}

// Sets each listing's parent to an object for @expression, and returns those.
static GPtrArray *add_roots(RkVarPool *pool, const GArray *results, const char *expression,
                            GArray *listings)
{
    GPtrArray *roots = g_ptr_array_new();
    for (size_t i = 0; i < results->len; i++) {
        if (!misses_history(inferior_at(results, i), expression)) {
            listing_at(listings, i)->parent = add_named(pool, inferior_at(results, i), expression);
            g_ptr_array_add(roots, listing_at(listings, i)->parent);
        }
    }
    return roots;
}

// May remove some of @objects from that list.
static void create_safely(GPtrArray *objects)
{
    rk_fortran_drop_unnamed_types(objects);
    rk_var_objects_create(objects);
}

static void evaluate(RkVarPool *pool, const GPtrArray *roots, GArray *listings)
{
    rk_roots_evaluate(pool, roots);
    g_autoptr(GPtrArray) to_create = g_ptr_array_new();
    RK_FOREACH_VALUE (RkChildListing, listing, listings) {
        RkVarObject *root = listing->parent;
        if (root && root->value.kind == RK_VALUE_ERROR && !root->value.text) {
            rk_fortran_section_keep_open(root);
        }
        if (root && root->value.kind == RK_VALUE_ERROR) {
            listing->error = g_strdup(root->value.text);
        } else if (root) {
            g_ptr_array_add(listing->children, root);
            if (root->source && (root->value.kind != RK_VALUE_NUMBER || *pool->format)) {
                g_ptr_array_add(to_create, root);
            }
        }
    }
    create_safely(to_create);
}

static void list_children(RkVarPool *pool, GArray *listings, int64_t first)
{
    RK_FOREACH_VALUE (RkChildListing, listing, listings) {
        listing->first = first;
    }
    rk_children_list(pool, listings);
}

static void take_step(RkVarPool *pool, GArray *listings, const RkValueStep *step)
{
    list_children(pool, listings, step->first);
    if (rk_task_is_cancelled()) {
        return;
    }
    RK_FOREACH_VALUE (RkChildListing, listing, listings) {
        listing->parent = NULL;
        RK_FOREACH (RkVarObject, child, listing->children) {
            listing->parent = g_str_equal(child->value.name, step->name) ? child : listing->parent;
        }
    }
}

// One rank's variables, while they are collected.
typedef struct {
    RkVarPool *pool;
    RkInferior *inferior;
    GHashTable *by_name;  // Of RkVarObject.
    GPtrArray *groups[2]; // The arguments, and the local variables.
} Frame;

// Of several variables with one name, gdb lists the innermost first. An expression selects that.
static void add_variable(Frame *frame, const char *name, bool is_argument)
{
    if (!name || g_hash_table_contains(frame->by_name, name)) {
        return;
    }
    RkVarObject *object = add_named(frame->pool, frame->inferior, name);
    object->is_variable = true;
    g_hash_table_insert(frame->by_name, object->value.name, object);
    g_ptr_array_add(frame->groups[!is_argument], object);
}

// Takes the numbers from what `info args` or `info locals` has @printed. Those commands also have
// the variables that the compiler has removed or made constants, unlike -stack-list-variables.
static void take_printed(Frame *frame, const char *printed, bool are_arguments)
{
    g_auto(GStrv) lines = g_strsplit(printed, "\n", -1);
    for (char **line = lines; *line; line++) {
        size_t length = strspn(*line, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_$");
        if (length == 0 || !g_str_has_prefix(*line + length, " = ")) {
            continue;
        }
        (*line)[length] = '\0';
        add_variable(frame, *line, are_arguments);
        RkVarObject *object = g_hash_table_lookup(frame->by_name, *line);
        if (!object->value.text) {
            rk_var_object_set_text(object, *line + length + strlen(" = "));
            object->lacks_text = object->value.kind != RK_VALUE_NUMBER;
        }
    }
}

// @calls are the three of ask_frame().
static void take_frame(RkVarPool *pool, RkMiCall *const *calls, RkChildListing *listing)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) locals = g_ptr_array_new();
    Frame frame = {pool, calls[0]->owner, by_name, {listing->children, locals}};
    const json_t *variables = json_object_get(calls[0]->result, "variables");
    for (size_t i = 0; i < json_array_size(variables); i++) {
        const json_t *variable = json_array_get(variables, i);
        add_variable(&frame, rk_mi_text(variable, "name"), rk_mi_number(variable, "arg"));
    }
    // A local variable hides an argument of the same name.
    take_printed(&frame, calls[2]->console->str, false);
    take_printed(&frame, calls[1]->console->str, true);
    g_ptr_array_extend(listing->children, locals, NULL, NULL);
    listing->error = g_strdup(calls[0]->error);
}

static void ask_frame(RkInferior *inferior, RkMiBatch *batch)
{
    static const char briefly[] = "with print max-depth 0 -- with print elements 1 --";
    // With values come types, which may crash gdb; see fortran_guards.c.
    rk_inferior_send(inferior, batch, "-stack-list-variables", "--no-values");
    rk_inferior_console(inferior, batch, "%s info args", briefly);
    rk_inferior_console(inferior, batch, "%s info locals", briefly);
}

// Most variables are numbers, which the list gives in full. Only the others get variable objects.
static void list_locals(RkVarPool *pool, const GArray *results, GArray *listings)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    for (size_t i = 0; i < results->len; i++) {
        ask_frame(inferior_at(results, i), batch);
    }
    rk_var_batch_await(batch);
    for (size_t i = 0; i < results->len; i++) {
        take_frame(pool, (RkMiCall **)batch->pdata + i * (batch->len / results->len),
                   listing_at(listings, i));
    }
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    RK_FOREACH (RkVarObject, object, pool->objects) {
        if (object->value.kind != RK_VALUE_NUMBER) {
            g_ptr_array_add(others, object);
        }
    }
    create_safely(others);
    RK_FOREACH (RkVarObject, object, pool->objects) {
        object->lacks_text |= rk_var_pool_reformats(pool, object->inferior);
    }
}

// `output` puts the type before a reference, unlike gdb's lists of variables.
static void drop_reference_type(RkVarObject *variable)
{
    const RkValue *value = &variable->value;
    g_autofree char *prefix = value->type ? g_strdup_printf("(%s) @", value->type) : NULL;
    if (prefix && g_str_has_prefix(value->text, prefix)) {
        g_autofree char *rest = g_strdup(value->text + strlen(prefix) - strlen("@"));
        rk_var_object_set_text(variable, rest);
    }
}

static void complete(const RkVarPool *pool, GArray *listings, RkContentUse use, GArray *results)
{
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    RK_FOREACH_VALUE (const RkChildListing, listing, listings) {
        g_ptr_array_extend(shown, listing->children, NULL, NULL);
    }
    rk_var_objects_complete(pool, shown);
    if (!rk_task_is_cancelled()) {
        rk_fortran_close_unsafe_arrays(shown);
    }
    for (size_t i = 0; i < results->len; i++) {
        RkValueResult *result = &g_array_index(results, RkValueResult, i);
        if (rk_task_is_cancelled()) {
            result->error = g_strdup(g_strerror(ECANCELED));
            continue;
        }
        result->error = g_steal_pointer(&listing_at(listings, i)->error);
        RK_FOREACH (RkVarObject, object, listing_at(listings, i)->children) {
            if (object->value.kind == RK_VALUE_ERROR) {
                rk_fortran_section_keep_open(object);
            }
            if (object->is_variable) {
                drop_reference_type(object);
            }
            rk_var_object_read_content(object, use);
            *(RkValue *)rk_schema_list_add(&rk_value_schema, &result->list.values) = object->value;
            object->value = (RkValue){0};
        }
    }
}

// Returns gdb's /FORMAT at the start of *@expression, or "", and moves past it.
static char *take_format(const char **expression)
{
    const char *start = *expression + strspn(*expression, " ");
    size_t length = *start == '/' ? 1 + strspn(start + 1, G_CSET_a_2_z) : 0;
    *expression = start + length + strspn(start + length, " ");
    return g_strndup(start, length);
}

void rk_values_read(GArray *results, const RkValuesRequest *request)
{
    const char *expression = request->expression;
    g_autofree char *format = take_format(&expression);
    g_autoptr(RkVarPool) pool = rk_var_pool_new(format);
    g_autoptr(GArray) listings = g_array_new(false, false, sizeof(RkChildListing));
    g_array_set_clear_func(listings, listing_clear);
    g_autoptr(GHashTable) gdbs = g_hash_table_new(NULL, NULL);
    RK_FOREACH_VALUE (const RkValueResult, result, results) {
        g_array_append_vals(listings, &(RkChildListing){.children = g_ptr_array_new()}, 1);
        if (g_hash_table_add(gdbs, rk_gdb_of(result->inferior))) {
            rk_gdb_send(rk_gdb_of(result->inferior), NULL, NULL, "-enable-pretty-printing");
        }
    }
    if (request->wanted == RK_VALUES_OF_LOCALS || request->wanted == RK_VALUES_OF_PLAIN_LOCALS) {
        list_locals(pool, results, listings);
    } else if (request->wanted == RK_VALUES_OF_EXPRESSION) {
        g_autoptr(GPtrArray) roots = add_roots(pool, results, expression, listings);
        evaluate(pool, roots, listings);
    } else {
        g_autoptr(GPtrArray) roots = add_roots(pool, results, expression, listings);
        create_safely(roots);
        for (size_t i = 0; i < rk_list_length(request->path); i++) {
            take_step(pool, listings, request->path->pdata[i]);
        }
        list_children(pool, listings, MAX(request->first, 0));
    }
    complete(pool, listings,
             request->wanted == RK_VALUES_OF_EXPRESSION ? RK_CONTENT_NAMED : RK_CONTENT_LISTED,
             results);
}
