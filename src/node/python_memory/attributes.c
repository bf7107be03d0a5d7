#include "node/python_memory/attributes.h"

#include "common/base/scoped.h"
#include "node/python_memory/containers.h"
#include "node/python_memory/loading.h"
#include "node/python_memory/python_arrays.h"
#include "node/python_memory/types.h"

enum {
    WORD = 8,
    DESCRIPTOR_MEMBER = 3, // The word after the header that points to a slot's PyMemberDef.
    MEMBER_TYPE = WORD,
    MEMBER_OFFSET = 2 * WORD,
    MEMBER_IS_OBJECT_OR_NONE = 6,
    MEMBER_IS_OBJECT = 16,
};

// Returns how a slot's @descriptor stores its value in @object, and where.
static int32_t locate_slot(RkHeap *heap, uint64_t descriptor, uint64_t object, uint64_t *address)
{
    uint64_t member = rk_heap_is(heap, descriptor, "member_descriptor")
                          ? rk_heap_member(heap, descriptor, DESCRIPTOR_MEMBER)
                          : 0;
    *address = object + rk_heap_word(heap, member + MEMBER_OFFSET);
    return rk_heap_int(heap, member + MEMBER_TYPE);
}

GArray *rk_object_stored_attributes(RkHeap *heap, uint64_t object)
{
    GArray *attributes = rk_heap_attributes(heap, object);
    uint64_t base, address;
    for (size_t i = 0; (base = rk_type_base(heap, rk_heap_type(heap, object), i)); i++) {
        uint64_t dict = rk_heap_member(heap, base, RK_TYPE_DICT);
        g_autoptr(GArray) items =
            rk_heap_dict_items(heap, rk_heap_dict_get(heap, dict, "__slots__") ? dict : 0);
        RK_FOREACH_VALUE (const RkDictItem, item, items) {
            if (locate_slot(heap, item->value, object, &address) == MEMBER_IS_OBJECT) {
                RkDictItem slot = {item->key, rk_heap_word(heap, address)};
                g_array_append_vals(attributes, &slot, slot.value != 0);
            }
        }
    }
    return attributes;
}

static RkOperand raise_missing(RkHeapReading *reading, RkOperand owner, const char *name)
{
    return rk_reading_raise(reading, "AttributeError: '%s' object has no attribute '%s'",
                            rk_operand_type_name(reading, owner), name);
}

// Tests whether instances of @type look attributes up as `object`, a class or a module does.
static bool looks_up_plainly(RkHeap *heap, uint64_t type)
{
    uint64_t base, root = rk_type_find_base(heap, type, "object");
    uint64_t plain = rk_heap_member(heap, root, RK_TYPE_GETATTRO);
    uint64_t special = rk_type_find_base(heap, type, "type module");
    for (size_t i = 0; (base = rk_type_base(heap, type, i)) && base != special; i++) {
        uint64_t dict = rk_heap_member(heap, base, RK_TYPE_DICT);
        // A class that only has __getattr__ has a function of its own here too.
        if ((!dict || rk_heap_dict_get(heap, dict, "__getattribute__")) &&
            rk_heap_member(heap, base, RK_TYPE_GETATTRO) != plain) {
            return false;
        }
    }
    return root != 0;
}

static bool has_type_slot(RkHeap *heap, uint64_t object, size_t slot)
{
    return rk_heap_member(heap, rk_heap_type(heap, object), slot) != 0;
}

// Returns what @found, an attribute of the class of @owner, gives for that instance.
static RkOperand bind(RkHeapReading *reading, RkOperand owner, const char *name, uint64_t found)
{
    RkHeap *heap = reading->heap;
    uint64_t address;
    int32_t stored = locate_slot(heap, found, owner.object, &address);
    if (stored == MEMBER_IS_OBJECT || stored == MEMBER_IS_OBJECT_OR_NONE) {
        uint64_t value = rk_heap_word(heap, address);
        return value                                ? rk_operand_load(reading, value)
               : stored == MEMBER_IS_OBJECT_OR_NONE ? (RkOperand){RK_OPERAND_NONE}
               : rk_type_look_up(heap, rk_heap_type(heap, owner.object), "__getattr__", NULL)
                   ? rk_reading_need_code(reading, owner, "__getattr__")
                   : raise_missing(reading, owner, name);
    }
    // That is how a namedtuple names its items.
    uint64_t index = rk_heap_member(heap, found, 0);
    if (rk_heap_is(heap, found, "_collections._tuplegetter collections._tuplegetter") &&
        rk_container_kind(heap, owner) == RK_CONTAINER_TUPLE &&
        index < rk_container_size(heap, owner)) {
        return rk_sequence_item(reading, owner, RK_CONTAINER_TUPLE, index);
    }
    return has_type_slot(heap, found, RK_TYPE_DESCRIPTOR_GET)
               ? rk_reading_need_code(reading, owner, name)
               : rk_operand_load(reading, found);
}

// Does what the __getattr__ of torch.nn.Module does.
static RkOperand find_in_torch_module(RkHeapReading *reading, RkOperand module, const char *name)
{
    RkHeap *heap = reading->heap;
    static const char *const tables[] = {"_parameters", "_buffers", "_modules"};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        uint64_t value =
            rk_heap_dict_get(heap, rk_heap_attribute(heap, module.object, tables[i]), name);
        if (value) {
            return rk_operand_load(reading, value);
        }
    }
    return raise_missing(reading, module, name);
}

// Python calls __getattr__ for an attribute that is stored nowhere.
static RkOperand fall_back(RkHeapReading *reading, RkOperand owner, const char *name)
{
    RkHeap *heap = reading->heap;
    uint64_t type = rk_heap_type(heap, owner.object);
    bool is_module = rk_object_is_instance(heap, owner.object, "module");
    if (rk_object_inherits(heap, owner.object, "__getattr__", "torch.nn.modules.module.Module")) {
        return find_in_torch_module(reading, owner, name);
    }
    if (rk_type_look_up(heap, type, "__getattr__", NULL) ||
        (is_module && rk_heap_attribute(heap, owner.object, "__getattr__"))) {
        return rk_reading_need_code(reading, owner, "__getattr__");
    }
    // All attributes of `object` and of a module's type begin like this.
    return g_str_has_prefix(name, "__") || !(is_module || rk_type_is_fully_known(heap, type))
               ? rk_reading_need_code(reading, owner, name)
               : raise_missing(reading, owner, name);
}

static RkOperand find_in_class(RkHeapReading *reading, RkOperand class, const char *name)
{
    RkHeap *heap = reading->heap;
    RkTypeName own = rk_heap_type_name(heap, class.object);
    const char *class_name = rk_reading_keep(reading, g_utf8_make_valid(own.text, -1));
    uint64_t metaclass = rk_heap_type(heap, class.object);
    uint64_t found = rk_type_look_up(heap, class.object, name, NULL);
    bool is_special = g_str_has_prefix(name, "__") || g_str_equal(name, "mro") ||
                      rk_type_look_up(heap, metaclass, name, NULL);
    if (found && !is_special && !has_type_slot(heap, found, RK_TYPE_DESCRIPTOR_GET)) {
        return rk_operand_load(reading, found);
    }
    if (found || is_special || !rk_type_is_fully_known(heap, class.object) ||
        rk_type_look_up(heap, metaclass, "__getattr__", NULL)) {
        g_autofree char *subject = g_strconcat(class_name, ".", name, NULL);
        return rk_reading_need(reading, RK_PYTHON_NEED_CODE, subject);
    }
    return rk_reading_raise(reading, "AttributeError: type object '%s' has no attribute '%s'",
                            class_name, name);
}

RkOperand rk_operand_attribute(RkHeapReading *reading, RkOperand owner, const char *name)
{
    RkHeap *heap = reading->heap;
    RkOperand result;
    if (owner.array && rk_python_array_attribute(reading, owner, name, &result)) {
        return result;
    }
    if (owner.kind == RK_OPERAND_NONE && !g_str_has_prefix(name, "__")) {
        return raise_missing(reading, owner, name);
    }
    uint64_t type = rk_heap_type(heap, owner.object);
    if (!type) {
        return rk_reading_need_code(reading, owner, name);
    }
    if (!looks_up_plainly(heap, type)) {
        return rk_reading_need_code(reading, owner, "__getattribute__");
    }
    if (rk_object_is_instance(heap, owner.object, "type")) {
        return find_in_class(reading, owner, name);
    }
    uint64_t found = rk_type_look_up(heap, type, name, NULL);
    bool goes_first = has_type_slot(heap, found, RK_TYPE_DESCRIPTOR_GET) &&
                      has_type_slot(heap, found, RK_TYPE_DESCRIPTOR_SET);
    uint64_t own = goes_first ? 0 : rk_heap_attribute(heap, owner.object, name);
    return own     ? rk_operand_load(reading, own)
           : found ? bind(reading, owner, name, found)
                   : fall_back(reading, owner, name);
}
