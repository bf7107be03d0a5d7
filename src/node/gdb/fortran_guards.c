#include "node/gdb/fortran_guards.h"

#include "common/base/scoped.h"
#include "node/gdb/fortran_sections.h"
#include "node/gdb/types.h"

#include <inttypes.h>
#include <string.h>

#define INCOMPLETE "<incomplete type>"

// Prints a record's own members, even if it is larger than gdb would print for the user.
#define OUTPUT_MEMBERS "with max-value-size 268435456 -- with print max-depth 1 -- output "

enum {
    GDB_WITH_UNNAMED_TYPES = 18, // The oldest that is known to survive them.
    ADDRESS_BITS = 60,           // No process has a higher address.
};

// gdb 13 crashes when it prints a derived type without a name through GDB/MI, even for `whatis`. It
// takes `character(*) :: a(:)` for such a type. Only the value can be printed safely.
static bool may_crash_gdb(const RkVarObject *object)
{
    return rk_var_object_is_fortran(object) &&
           rk_gdb_version(rk_gdb_of(object->inferior)) < GDB_WITH_UNNAMED_TYPES;
}

static bool shows_unnamed_type(const char *printed)
{
    return strstr(printed, INCOMPLETE) != NULL;
}

static void ask(RkVarObject *object, RkMiBatch *batch, const char *verb, const char *selector)
{
    g_autofree char *source = rk_var_object_spell(object, object->source);
    rk_inferior_console(object->inferior, batch, "%s(%s)%s", verb, source, selector)->owner =
        object;
}

void rk_fortran_drop_unnamed_types(GPtrArray *objects)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    for (guint i = objects->len; i-- > 0;) {
        RkVarObject *object = objects->pdata[i];
        if (may_crash_gdb(object) && !object->value.text) {
            ask(object, batch, "with print max-depth 0 -- output ", "");
        } else if (may_crash_gdb(object) && g_str_equal(object->value.text, INCOMPLETE)) {
            g_ptr_array_remove_index(objects, i);
        }
    }
    rk_var_batch_await(batch);
    RK_FOREACH (const RkMiCall, call, batch) {
        if (shows_unnamed_type(call->console->str)) {
            g_ptr_array_remove(objects, call->owner);
        }
    }
}

void rk_fortran_close_unsafe_records(const GPtrArray *objects)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH (RkVarObject, object, objects) {
        if (may_crash_gdb(object) && object->value.kind == RK_VALUE_RECORD && object->source) {
            ask(object, batch, OUTPUT_MEMBERS, "");
        }
    }
    rk_var_batch_await(batch);
    RK_FOREACH (const RkMiCall, call, batch) {
        if (call->error || shows_unnamed_type(call->console->str)) {
            ((RkVarObject *)call->owner)->value.n_children = 0;
        }
    }
}

// Asks for the address of the element that follows the first one along each axis.
static void ask_strides(RkVarObject *array, RkMiBatch *batch)
{
    RkType type = rk_type_parse(array->value.type, true);
    for (size_t axis = 0; type.form == RK_TYPE_ARRAY && axis < type.n_axes; axis++) {
        g_autoptr(GString) subscripts = g_string_new(NULL);
        for (size_t i = 0; i < type.n_axes; i++) {
            g_string_append_printf(subscripts, "%c%" PRId64, i ? ',' : '(',
                                   type.axes[i].lower + (i == axis));
        }
        if (type.axes[axis].count > 1) {
            ask(array, batch, "output/x &", g_string_append_c(subscripts, ')')->str);
        }
    }
}

// gdb 13 to 18 print an array with a negative stride rightly, but its elements and slices come from
// the wrong addresses. They take the stride for unsigned, which shows in the second address.
static bool shows_forward_stride(const RkMiCall *call)
{
    if (call->error) {
        return strstr(call->error, "not located in memory") != NULL;
    }
    const char *address = strstr(call->console->str, "0x");
    return address && g_ascii_strtoull(address, NULL, 16) >> ADDRESS_BITS == 0;
}

void rk_fortran_close_unsafe_arrays(const GPtrArray *objects)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH (RkVarObject, object, objects) {
        // A section has been reached through its whole array.
        if (!rk_var_object_is_fortran(object) || object->value.kind != RK_VALUE_ARRAY ||
            object->has_printer || object->whole || object->value.n_children == 0 ||
            rk_fortran_is_section(object)) {
            continue;
        }
        if (object->source && object->value.type) {
            ask_strides(object, batch);
        } else {
            object->value.n_children = 0;
        }
    }
    rk_var_batch_await(batch);
    RK_FOREACH (const RkMiCall, call, batch) {
        if (!shows_forward_stride(call)) {
            ((RkVarObject *)call->owner)->value.n_children = 0;
        }
    }
}
