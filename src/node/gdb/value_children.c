#include "node/gdb/value_children.h"

#include "common/base/scoped.h"
#include "node/gdb/fortran_guards.h"
#include "node/gdb/fortran_sections.h"
#include "node/gdb/inferior_commands.h"
#include "node/gdb/types.h"

#include <inttypes.h>
#include <string.h>

enum {
    // Whatever range it is given, gdb makes a variable object for every element of an array, which
    // takes seconds for a million. So a slice is listed, unless the array has no expression.
    MAX_UNSLICED_ELEMENTS = 1 << 16,
};

// A listing that is under way.
typedef struct {
    RkChildListing *listing;
    RkVarPool *pool;
    bool is_fortran;
    RkAxis axis;         // Of an array: the one along which its children lie.
    size_t n_free_axes;  // Of a Fortran array with a source: those that no subscript has fixed.
    int64_t count;       // How many of an array's elements are listed.
    RkVarObject *slice;  // Those elements, if they are not all.
    bool is_strided;     // Its elements lie apart, so each is read through its own expression.
    bool has_selectors;  // The children of its pretty-printer can be selected by their names.
    GPtrArray *sections; // Children whose own children are to take their place.
    bool has_more;       // A pretty-printer has children after those that are listed.
} Work;

static void work_clear(gpointer work)
{
    g_ptr_array_unref(((Work *)work)->sections);
}

// Returns @expression followed by @selector, such as ".x" or "[3]"; or NULL if it is NULL.
static char *select_from(const char *expression, const char *selector)
{
    if (!expression) {
        return NULL;
    }
    // Without brackets, a selector after a slice would apply to each of its elements.
    bool is_plain =
        !strstr(expression, "..") &&
        !expression[strspn(expression, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.%[]")];
    return g_strdup_printf(is_plain ? "%s%s" : "(%s)%s", expression, selector);
}

// In Fortran only what a pointer leads to needs brackets: "a(2)%b(3)", but "(*(p))%b".
static char *select_in_fortran(const char *expression, const char *selector)
{
    return expression && *expression != '*' ? g_strconcat(expression, selector, NULL)
                                            : select_from(expression, selector);
}

static RkVarObject *add_child(const Work *work, const char *source)
{
    RkVarObject *child = rk_var_pool_add(work->pool, work->listing->parent->inferior, source);
    g_ptr_array_add(work->listing->children, child);
    return child;
}

// Takes @name and @expression. gdb could evaluate an expression that leads through a
// pretty-printer only by calling the program's operators, so that is not used as a source.
static void name_child(const Work *work, RkVarObject *child, char *name, char *expression)
{
    const RkVarObject *parent = work->listing->parent;
    child->value.name = name;
    child->value.expression = expression;
    if (!child->source && (parent->source || parent->member_prefix) && !parent->has_printer) {
        child->source = g_strdup(expression);
    }
    child->value.needs_path = !child->source || *work->pool->format;
    child->lacks_text |= rk_var_pool_reformats(work->pool, child->inferior);
}

// Returns the subscripts with @own for the axis of the children, as in "(:,3,5)" for "3".
static char *format_fortran_subscripts(const Work *work, const char *own)
{
    const char *outer = work->listing->parent->outer_subscripts;
    GString *text = g_string_new("(");
    for (size_t i = 1; i < work->n_free_axes; i++) {
        g_string_append(text, ":,");
    }
    g_string_append_printf(text, "%s%s)", own, outer ? outer : "");
    return g_string_free(text, false);
}

static const char *find_whole_array(const Work *work)
{
    const RkVarObject *parent = work->listing->parent;
    return parent->whole ? parent->whole : parent->value.expression;
}

static void name_fortran_element(const Work *work, RkVarObject *child, int64_t position)
{
    g_autofree char *own = g_strdup_printf("%" PRId64, work->axis.lower + position);
    char *name = format_fortran_subscripts(work, own);
    name_child(work, child, name, select_in_fortran(find_whole_array(work), name));
}

// Returns the expression for @count elements from the position @first on.
static char *format_slice(const Work *work, int64_t first, int64_t count)
{
    if (!work->n_free_axes) {
        g_autofree char *selector = g_strdup_printf("[%" PRId64 "]@%" PRId64, first, count);
        return select_from(work->listing->parent->source, selector);
    }
    int64_t lower = work->axis.lower + first;
    g_autofree char *range = g_strdup_printf("%" PRId64 ":%" PRId64, lower, lower + count - 1),
                    *subscripts = format_fortran_subscripts(work, range);
    return select_in_fortran(find_whole_array(work), subscripts);
}

// The children of a Fortran array lie along its last free axis, as gdb prints them.
static void find_axis(Work *work)
{
    const RkVarObject *parent = work->listing->parent;
    work->axis = (RkAxis){parent->value.n_children, work->is_fortran};
    if (!work->is_fortran || !parent->source || !parent->value.type) {
        return;
    }
    RkType type = rk_type_parse(parent->value.type, true);
    if (type.form == RK_TYPE_ARRAY) {
        work->n_free_axes = parent->whole ? parent->n_free_axes : type.n_axes;
        work->axis = type.axes[work->n_free_axes - 1];
    }
}

// gdb numbers the elements of a section from 1, so a section is opened through its whole array. It
// has no variable object, and keeps the whole array's type for the bounds.
static void add_fortran_sections(const Work *work)
{
    const RkVarObject *parent = work->listing->parent;
    RkType type = rk_type_parse(parent->value.type, true);
    for (int64_t i = 0; i < work->count; i++) {
        g_autofree char *own =
            g_strdup_printf("%" PRId64, work->axis.lower + work->listing->first + i);
        char *name = format_fortran_subscripts(work, own);
        RkVarObject *child = add_child(work, NULL);
        name_child(work, child, name, select_in_fortran(find_whole_array(work), name));
        child->whole = g_strdup(find_whole_array(work));
        child->outer_subscripts = g_strconcat(",", own, parent->outer_subscripts, NULL);
        child->n_free_axes = work->n_free_axes - 1;
        child->value.needs_path = true;
        child->value.kind = RK_VALUE_ARRAY;
        child->value.type = g_strdup(parent->value.type);
        child->value.n_children = type.axes[child->n_free_axes - 1].count;
    }
}

// Returns the object that needs a variable object before the children can be listed, or NULL.
static RkVarObject *plan_array(Work *work)
{
    RkVarObject *parent = work->listing->parent;
    find_axis(work);
    work->count = CLAMP(work->axis.count - work->listing->first, 0, RK_MAX_LISTED_CHILDREN);
    if (work->n_free_axes > 1) {
        add_fortran_sections(work);
    } else if (work->count > 0 && parent->source &&
               (parent->whole || work->count < work->axis.count)) {
        g_autofree char *slice = format_slice(work, work->listing->first, work->count);
        work->slice = rk_var_pool_add(work->pool, parent->inferior, slice);
    }
    return work->slice;
}

static bool is_plain_array(const RkVarObject *object)
{
    return object->value.kind == RK_VALUE_ARRAY && !object->has_printer;
}

static bool is_followed(const RkVarObject *object)
{
    return object->value.kind == RK_VALUE_POINTER && object->source;
}

// Returns as plan_array() does.
static RkVarObject *plan(Work *work)
{
    const RkVarObject *parent = work->listing->parent;
    if (is_plain_array(parent)) {
        return plan_array(work);
    }
    if (!is_followed(parent)) {
        return NULL;
    }
    // gdb would list the members of the target, and so not show it whole.
    char *target = g_strdup_printf("*(%s)", parent->source);
    RkVarObject *child = add_child(work, target);
    name_child(work, child, g_strdup(target), target);
    return child;
}

// gdb counts the gaps of a strided array as elements, and makes a variable object for each.
static bool is_strided(const Work *work)
{
    if (work->n_free_axes != 1) {
        return false;
    }
    return work->slice ? work->slice->value.n_children != work->count
                       : work->listing->parent->value.n_children != work->axis.count;
}

static void create_strided_elements(GArray *works)
{
    g_autoptr(GPtrArray) elements = g_ptr_array_new();
    RK_FOREACH_VALUE (Work, work, works) {
        work->is_strided = is_strided(work);
        for (int64_t i = 0; work->is_strided && i < work->count; i++) {
            RkVarObject *child = add_child(work, NULL);
            name_fortran_element(work, child, work->listing->first + i);
            child->source = child->source ? child->source : g_strdup(child->value.expression);
            g_ptr_array_add(elements, child);
        }
    }
    rk_var_objects_create(elements);
    RK_FOREACH (RkVarObject, element, elements) {
        element->lacks_text |=
            rk_var_pool_reformats(g_array_index(works, Work, 0).pool, element->inferior);
    }
}

static RkMiCall *ask_children(const RkVarObject *object, RkMiBatch *batch, int64_t first,
                              int64_t count)
{
    g_autofree char *handle = rk_mi_quote(object->handle),
                    *arguments = count ? g_strdup_printf("--all-values %s %" PRId64 " %" PRId64,
                                                         handle, first, first + count)
                                       : g_strdup_printf("--all-values %s", handle);
    return rk_inferior_send(object->inferior, batch, "-var-list-children", arguments);
}

// Returns NULL if gdb has nothing to list.
static RkMiCall *ask_parent(const Work *work, RkMiBatch *batch)
{
    const RkVarObject *parent = work->listing->parent;
    int64_t first = work->listing->first;
    if (work->is_strided) {
        return NULL;
    }
    if (work->slice && work->slice->handle) {
        return ask_children(work->slice, batch, 0, 0);
    }
    if (!parent->handle || is_followed(parent) || work->n_free_axes > 1) {
        return NULL;
    }
    if (parent->has_printer) {
        int64_t per_entry = parent->value.kind == RK_VALUE_MAP ? 2 : 1;
        return ask_children(parent, batch, per_entry * first, per_entry * RK_MAX_LISTED_CHILDREN);
    }
    if (is_plain_array(parent)) {
        bool is_listed = work->count > 0 && work->axis.count <= MAX_UNSLICED_ELEMENTS;
        return is_listed ? ask_children(parent, batch, first, work->count) : NULL;
    }
    return ask_children(parent, batch, 0, 0);
}

// Puts the children that @call has listed at @position. In C++ a member is always in an access
// section, so a child outside one that is named like its type is a base class.
static void insert_children(Work *work, const RkMiCall *call, size_t position, bool is_in_section)
{
    RkChildListing *listing = work->listing;
    RkInferior *inferior = listing->parent->inferior;
    bool has_members = !listing->parent->has_printer && !is_plain_array(listing->parent);
    bool is_c = inferior->place.file && g_str_has_suffix(inferior->place.file, ".c");
    const json_t *children = json_object_get(call->result, "children");
    if (call->error && !listing->error) {
        listing->error = g_strdup(call->error);
    }
    for (size_t i = 0; i < json_array_size(children); i++) {
        RkVarObject *child = rk_var_pool_add(work->pool, inferior, NULL);
        rk_var_object_take(child, json_array_get(children, i));
        if (!child->handle || !child->label) {
            continue;
        }
        g_ptr_array_insert(listing->children, (int)position++, child);
        if (has_members && (!child->value.type || *child->label == '<')) {
            g_ptr_array_add(work->sections, child);
        } else if (has_members && !is_in_section && !is_c) {
            child->is_base = g_str_equal(child->label, child->value.type);
        }
    }
}

static void list_parents(GArray *works)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH_VALUE (Work, work, works) {
        RkMiCall *call = ask_parent(work, batch);
        if (call) {
            call->owner = work;
        }
    }
    rk_var_batch_await(batch);
    RK_FOREACH (const RkMiCall, call, batch) {
        Work *work = call->owner;
        work->has_more = rk_mi_number(call->result, "has_more");
        insert_children(work, call, 0, false);
    }
}

// Replaces access sections and unnamed members by their children. Returns whether there were any.
static bool open_sections(GArray *works)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH_VALUE (Work, work, works) {
        RK_FOREACH (const RkVarObject, section, work->sections) {
            ask_children(section, batch, 0, 0)->owner = work;
        }
    }
    rk_var_batch_await(batch);
    RK_FOREACH (const RkMiCall, call, batch) {
        Work *work = call->owner;
        guint position = 0;
        g_ptr_array_find(work->listing->children, g_ptr_array_remove_index(work->sections, 0),
                         &position);
        g_ptr_array_remove_index(work->listing->children, position);
        insert_children(work, call, position, true);
    }
    return batch->len > 0;
}

// Returns what would select the first child of a pretty-printer, or NULL. Of the printers for
// records, only std::pair's is known to name its children after members with the same values.
static const char *guess_selector(const RkChildListing *listing)
{
    const RkValue *parent = &listing->parent->value;
    if (!listing->parent->has_printer || !parent->expression || listing->children->len == 0) {
        return NULL;
    }
    const RkVarObject *first = listing->children->pdata[0];
    bool is_pair = listing->children->len == 2 && g_str_equal(first->label, "first");
    return parent->kind == RK_VALUE_ARRAY ? "[0]" : is_pair ? ".first" : NULL;
}

// A list, a stack and a variant are printed like arrays, but have no subscripts.
static void check_selectors(GArray *works)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH_VALUE (Work, work, works) {
        const RkVarObject *parent = work->listing->parent;
        const char *selector = guess_selector(work->listing);
        if (selector) {
            g_autofree char *child = select_from(parent->value.expression, selector),
                            *own = rk_var_object_spell(parent, child);
            rk_inferior_console(parent->inferior, batch, "whatis %s", own)->owner = work;
        }
    }
    rk_var_batch_await(batch);
    RK_FOREACH (const RkMiCall, call, batch) {
        ((Work *)call->owner)->has_selectors = !call->error;
    }
}

static void read_keys(const RkVarPool *pool, GArray *works)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    RK_FOREACH_VALUE (const Work, work, works) {
        const RkChildListing *listing = work->listing;
        for (size_t i = 0;
             listing->parent->value.kind == RK_VALUE_MAP && i < listing->children->len; i += 2) {
            RkVarObject *key = listing->children->pdata[i];
            key->lacks_text |= *pool->format != '\0';
            g_ptr_array_add(keys, key);
        }
    }
    rk_var_objects_complete(pool, keys);
}

// A multimap has one key several times, and names must differ.
static void name_entries(const Work *work)
{
    GPtrArray *children = work->listing->children;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    size_t n_entries = children->len / 2;
    for (size_t i = 0; i < n_entries; i++) {
        char *key = ((RkVarObject *)children->pdata[2 * i])->value.text;
        unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(seen, key)) + 1;
        g_hash_table_insert(seen, key, GUINT_TO_POINTER(count));
        children->pdata[i] = children->pdata[2 * i + 1];
        name_child(work, children->pdata[i],
                   count > 1 ? g_strdup_printf("[%s] #%u", key, count)
                             : g_strdup_printf("[%s]", key),
                   NULL);
    }
    g_ptr_array_set_size(children, (int)n_entries);
}

static void name_element(const Work *work, RkVarObject *child, int64_t position)
{
    const RkValue *array = &work->listing->parent->value;
    if (work->n_free_axes) {
        name_fortran_element(work, child, position);
        return;
    }
    bool has_subscripts = !work->listing->parent->has_printer || work->has_selectors;
    char *name = g_strdup_printf("[%" PRId64 "]", position);
    name_child(work, child, name, has_subscripts ? select_from(array->expression, name) : NULL);
}

static void name_base(const Work *work, RkVarObject *child)
{
    const RkVarObject *parent = work->listing->parent;
    name_child(work, child, g_strdup_printf("<%s>", child->label), NULL);
    // gdb cannot parse every name of a class, as of a template or in an anonymous namespace.
    if (!child->label[strspn(child->label, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")]) {
        g_autofree char *qualifier = g_strdup_printf(".%s::", child->label);
        child->member_prefix = select_from(parent->source, qualifier);
    }
}

static void name_member(const Work *work, RkVarObject *child)
{
    const RkVarObject *parent = work->listing->parent;
    g_autofree char *selector = g_strconcat(work->is_fortran ? "%" : ".", child->label, NULL);
    bool is_member =
        parent->has_printer ? work->has_selectors : parent->value.kind == RK_VALUE_RECORD;
    char *expression = !is_member ? NULL
                       : parent->member_prefix
                           ? g_strconcat(parent->member_prefix, child->label, NULL)
                       : work->is_fortran ? select_in_fortran(parent->value.expression, selector)
                                          : select_from(parent->value.expression, selector);
    name_child(work, child, g_strdup(child->label), expression);
}

static void name_children(const Work *work)
{
    const RkChildListing *listing = work->listing;
    if (listing->parent->value.kind == RK_VALUE_MAP) {
        name_entries(work);
    }
    for (size_t i = 0; i < listing->children->len; i++) {
        RkVarObject *child = listing->children->pdata[i];
        if (child->value.name) {
            continue;
        }
        if (listing->parent->value.kind == RK_VALUE_ARRAY) {
            name_element(work, child, listing->first + (int64_t)i);
        } else if (child->is_base) {
            name_base(work, child);
        } else {
            name_member(work, child);
        }
    }
}

static void add_rest(const Work *work)
{
    const RkVarObject *parent = work->listing->parent;
    int64_t first = work->listing->first + RK_MAX_LISTED_CHILDREN, count = work->axis.count - first;
    if (work->listing->children->len == 0 || (parent->has_printer ? !work->has_more : count <= 0)) {
        return;
    }
    g_autofree char *slice = parent->has_printer ? NULL : format_slice(work, first, count);
    int64_t lower = work->axis.lower + first, upper = lower + count - 1;
    g_autofree char *range = g_strdup_printf("%" PRId64 ":%" PRId64, lower, upper);
    add_child(work, slice)->value = (RkValue){
        .name = parent->has_printer ? g_strdup_printf("[%" PRId64 "..]", first)
                : work->n_free_axes ? format_fortran_subscripts(work, range)
                                    : g_strdup_printf("[%" PRId64 "..%" PRId64 "]", lower, upper),
        .needs_path = true,
        .kind = RK_VALUE_REST,
        .n_children = parent->has_printer ? -1 : count,
        .first = first};
}

static void close_unsafe_parents(GArray *listings)
{
    g_autoptr(GPtrArray) parents = g_ptr_array_new();
    RK_FOREACH_VALUE (const RkChildListing, listing, listings) {
        if (listing->parent) {
            g_ptr_array_add(parents, listing->parent);
        }
    }
    rk_fortran_close_unsafe_records(parents);
    rk_fortran_close_unsafe_arrays(parents);
}

void rk_children_list(RkVarPool *pool, GArray *listings)
{
    if (rk_task_is_cancelled()) {
        return;
    }
    close_unsafe_parents(listings);
    g_autoptr(GArray) works = g_array_new(false, false, sizeof(Work));
    g_array_set_clear_func(works, work_clear);
    g_autoptr(GPtrArray) to_create = g_ptr_array_new();
    RK_FOREACH_VALUE (RkChildListing, listing, listings) {
        g_ptr_array_set_size(listing->children, 0);
        if (!listing->parent ||
            rk_fortran_section_list(pool, listing->parent, listing->first, listing->children) ||
            listing->parent->value.n_children == 0) {
            continue;
        }
        Work work = {listing, pool, rk_var_object_is_fortran(listing->parent),
                     .sections = g_ptr_array_new()};
        RkVarObject *needed = plan(&work);
        if (needed) {
            g_ptr_array_add(to_create, needed);
        }
        g_array_append_val(works, work);
    }
    rk_var_objects_create(to_create);
    create_strided_elements(works);
    if (!rk_task_is_cancelled()) {
        list_parents(works);
    }
    while (!rk_task_is_cancelled() && open_sections(works)) {
    }
    read_keys(pool, works);
    if (rk_task_is_cancelled()) {
        return;
    }
    check_selectors(works);
    RK_FOREACH_VALUE (const Work, work, works) {
        name_children(work);
        add_rest(work);
    }
}
