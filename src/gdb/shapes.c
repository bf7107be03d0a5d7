#include "gdb/shapes.h"

#include "base/error.h"
#include "base/scoped.h"
#include "base/text.h"
#include "doctor/paths.h"
#include "gdb/bytes.h"
#include "gdb/types.h"
#include "target/memory.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_LEAVES = 4096,
    MAX_TEXT_BYTES = 1 << 20,
};

// After a failure, every question has an empty answer.
typedef struct {
    RkInferior *inferior;
    RkShape *shape;
    GError *error;
    GStringChunk *texts;
} Inquiry;

static const char *keep(const Inquiry *inquiry, const char *format, ...) G_GNUC_PRINTF(2, 3);

static const char *keep(const Inquiry *inquiry, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(inquiry->texts, text);
}

static void fail(Inquiry *inquiry, const char *message)
{
    g_set_error_literal(inquiry->error ? NULL : &inquiry->error, RK_ERROR, RK_ERROR_TARGET,
                        message);
}

// Returns what gdb prints. A failure that @is_allowed gives NULL.
static const char *ask(Inquiry *inquiry, const char *verb, const char *expression, bool is_allowed)
{
    if (inquiry->error) {
        return "";
    }
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call = rk_inferior_type(inquiry->inferior, batch, "%s %s", verb, expression);
    rk_mi_batch_await(batch);
    if (call->error && !is_allowed) {
        fail(inquiry, call->error);
    }
    return !call->error ? keep(inquiry, "%s", call->console->str) : is_allowed ? NULL : "";
}

static int64_t ask_integer(Inquiry *inquiry, const char *expression, bool is_signed)
{
    const char *text = ask(inquiry, is_signed ? "output/d" : "output/u", expression, false),
               *value = strrchr(text, ' ');
    if (strchr(text, '<')) {
        fail(inquiry, keep(inquiry, "%s is %s", expression, text));
    }
    return (int64_t)g_ascii_strtoull(value ? value : text, NULL, 10); // That takes a sign too.
}

static int64_t ask_number(Inquiry *inquiry, const char *expression)
{
    return ask_integer(inquiry, expression, true);
}

// Returns 0 for what is not in memory.
static uint64_t ask_address(Inquiry *inquiry, const char *expression)
{
    const char *text = ask(inquiry, "output/x", keep(inquiry, "&(%s)", expression), true);
    return text && strstr(text, "0x") ? g_ascii_strtoull(strstr(text, "0x"), NULL, 16) : 0;
}

static uint32_t ask_size(Inquiry *inquiry, const char *expression)
{
    return ask_number(inquiry, keep(inquiry, "sizeof(%s)", expression));
}

static RkType ask_type(Inquiry *inquiry, const char *expression)
{
    GHashTable *known = inquiry->inferior->crew->types;
    const char *printed = ask(inquiry, "ptype/rmt", expression, false);
    RkType *type = g_hash_table_lookup(known, printed);
    if (!type) {
        RkType parsed = rk_type_parse(printed, inquiry->shape->is_fortran);
        g_hash_table_insert(known, g_strdup(printed), type = g_memdup2(&parsed, sizeof parsed));
    }
    return *type;
}

// Returns the member by which libstdc++ or else libc++ knows something.
static const char *choose(Inquiry *inquiry, const char *object, const char *gnu, const char *llvm)
{
    const char *member = keep(inquiry, "(%s).%s", object, gnu);
    return ask(inquiry, "whatis", member, true) ? member : keep(inquiry, "(%s).%s", object, llvm);
}

// Returns the first element of @array, or with a @raised axis the next one along that.
static const char *subscript(Inquiry *inquiry, const char *array, const RkType *type, size_t raised)
{
    if (!inquiry->shape->is_fortran) {
        return keep(inquiry, "(%s)[0]", array);
    }
    g_autoptr(GString) text = g_string_new(array);
    for (size_t i = 0; i < type->n_axes; i++) {
        g_string_append_printf(text, "%c%" PRId64, i ? ',' : '(',
                               type->axes[i].lower + (i == raised));
    }
    return keep(inquiry, "%s)", text->str);
}

static void add_leaves(Inquiry *inquiry, const char *expression, const char *name, uint64_t base);

static void skip(RkShape *shape, const char *name)
{
    shape->skipped = shape->skipped ? shape->skipped : rk_text_intern(name);
}

// gdb lists C++'s sections, bases and unnamed members as children too. It gives a bit field the
// address and size of a whole number, so only the @declaration of its record tells one.
static void add_members(Inquiry *inquiry, const char *variable, const char *declaration,
                        const char *expression, const char *name, uint64_t base)
{
    g_autoptr(json_t) result =
        rk_inferior_ask(inquiry->inferior, "-var-list-children \"%s\"", variable);
    const json_t *children = json_object_get(result, "children");
    const char *joint = inquiry->shape->is_fortran ? "%" : ".";
    for (size_t i = 0; i < json_array_size(children); i++) {
        const json_t *child = json_array_get(children, i);
        const char *own = rk_mi_text(child, "exp"), *type = rk_mi_text(child, "type");
        if (!own || g_str_has_prefix(own, "_vptr")) {
            continue;
        }
        bool is_base = g_strcmp0(own, type) == 0;
        const char *whole = keep(inquiry, "%s%s%s", name, joint, own);
        if (!type || is_base || *own == '<') {
            // gdb takes "(anonymous namespace)" only in quotes, and a short name only without.
            const char *named = keep(inquiry, strchr(own, '(') ? "'%s'" : "%s", own),
                       *inherited = is_base ? ask(inquiry, "ptype/rmt", named, true) : NULL;
            add_members(inquiry, rk_mi_text(child, "name"), inherited ? inherited : declaration,
                        expression, name, base);
        } else if (strstr(declaration, keep(inquiry, " %s : ", own))) {
            skip(inquiry->shape, whole);
        } else {
            add_leaves(inquiry, keep(inquiry, "(%s)%s%s", expression, joint, own), whole, base);
        }
    }
}

static void add_record(Inquiry *inquiry, const char *expression, const char *name, uint64_t base)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    g_autofree char *quoted = rk_mi_quote(expression);
    const RkMiCall *call =
        rk_inferior_send(inquiry->inferior, batch, "-var-create", keep(inquiry, "- * %s", quoted));
    rk_mi_batch_await(batch);
    if (call->error) {
        fail(inquiry, call->error);
        return;
    }
    add_members(inquiry, rk_mi_text(call->result, "name"),
                ask(inquiry, "ptype/rmt", expression, false), expression, name, base);
    rk_gdb_send(call->gdb, NULL, NULL, "-var-delete %s", rk_mi_text(call->result, "name"));
}

// Repeats the leaves from @first on, which are those of an inner array's first element.
static void repeat_leaves(Inquiry *inquiry, size_t first, const char *name, uint32_t count,
                          uint32_t bytes)
{
    GArray *leaves = inquiry->shape->leaves;
    size_t end = leaves->len;
    if (end == first) {
        return;
    }
    RkLeaf *only = &g_array_index(leaves, RkLeaf, first);
    if (end == first + 1 && only->bytes * only->count == bytes && g_str_equal(only->name, name)) {
        only->count *= count;
        return;
    }
    if (leaves->len + (uint64_t)count * (end - first) > MAX_LEAVES) {
        fail(inquiry,
             keep(inquiry, "its field %s has too many members; compare that by itself", name));
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        for (size_t j = first; j < end; j++) {
            RkLeaf leaf = g_array_index(leaves, RkLeaf, j);
            leaf.name = rk_text_intern_printf("%s[%u]%s", name, i, leaf.name + strlen(name));
            leaf.offset += i * bytes;
            g_array_append_val(leaves, leaf);
        }
    }
    g_array_remove_range(leaves, first, end - first);
}

static void add_leaves(Inquiry *inquiry, const char *expression, const char *name, uint64_t base)
{
    RkShape *shape = inquiry->shape;
    RkType type = ask_type(inquiry, expression);
    const char *element =
        type.form == RK_TYPE_ARRAY ? subscript(inquiry, expression, &type, SIZE_MAX) : expression;
    uint64_t address = type.form == RK_TYPE_OTHER ? 0 : ask_address(inquiry, element);
    bool is_inside = address - base < shape->element_bytes;
    uint32_t bytes = is_inside ? ask_size(inquiry, element) : 0;
    RkLeaf leaf = {rk_text_intern(name), type.kind, address - base, bytes, 1};
    size_t first = shape->leaves->len;
    if (is_inside && type.form == RK_TYPE_RECORD) {
        add_record(inquiry, expression, name, base);
    } else if (is_inside && type.form == RK_TYPE_STD_ARRAY) {
        add_leaves(inquiry, choose(inquiry, expression, "_M_elems", "__elems_"), name, base);
    } else if (is_inside && type.form == RK_TYPE_ARRAY && bytes > 0) {
        add_leaves(inquiry, element, name, base);
        repeat_leaves(inquiry, first, name, ask_size(inquiry, expression) / bytes, bytes);
    } else if (is_inside && type.form == RK_TYPE_COMPLEX) {
        for (uint32_t part = 0; part < 2; part++) {
            RkLeaf half = {rk_text_intern_printf("%s.%s", name, part ? "im" : "re"), type.kind,
                           leaf.offset + part * bytes / 2, bytes / 2, 1};
            g_array_append_val(shape->leaves, half);
        }
    } else if (is_inside && (type.form == RK_TYPE_NUMBER || type.form == RK_TYPE_CHARACTERS)) {
        leaf.kind = type.kind ? type.kind : rk_text_intern("text");
        g_array_append_val(shape->leaves, leaf);
    } else {
        skip(shape, name);
    }
}

// Types do not change, and a record takes many questions.
static void describe_element(Inquiry *inquiry, const char *expression, const RkType *type)
{
    RkShape *shape = inquiry->shape;
    GHashTable *known = inquiry->inferior->crew->elements;
    const char *key = rk_text_intern_printf("%s %s %s", inquiry->inferior->group->program,
                                            inquiry->inferior->place.file, type->printed);
    const RkShape *model = g_hash_table_lookup(known, key);
    if (model) {
        shape->element_bytes = model->element_bytes;
        shape->skipped = model->skipped;
        g_array_append_vals(shape->leaves, model->leaves->data, model->leaves->len);
        return;
    }
    shape->element_bytes = ask_size(inquiry, expression);
    add_leaves(inquiry, expression, "", shape->address);
    if (shape->leaves->len == 0) {
        fail(inquiry, keep(inquiry, "Rankle cannot compare the type %s%s", type->name,
                           strchr(type->name, ':') && shape->is_fortran ? "; it is not allocated"
                           : strchr(type->name, '*') ? "; for what a pointer leads to, write p[0]@n"
                                                     : ""));
    }
    g_autofree char *text = inquiry->error ? NULL : rk_shape_encode(shape);
    if (text) {
        g_hash_table_insert(known, (gpointer)key, rk_shape_decode(text, NULL));
    }
}

// gdb prints enough digits to give the same number back.
static void read_literal(Inquiry *inquiry, const char *expression, const RkType *type)
{
    RkShape *shape = inquiry->shape;
    RkLeaf leaf = {rk_text_intern(""), type->kind, 0, sizeof shape->address, 1};
    shape->is_literal = true;
    shape->element_bytes = sizeof shape->address;
    if (type->form != RK_TYPE_NUMBER) {
        fail(inquiry, "it is not in memory; it may have been optimised away");
    } else if (g_str_equal(type->kind, "real")) {
        const char *text = ask(inquiry, "output", expression, false);
        double value = g_ascii_strtod(text, NULL);
        float narrow = (float)value;
        leaf.bytes = ask_size(inquiry, expression) == sizeof narrow ? sizeof narrow : sizeof value;
        memcpy(&shape->address, leaf.bytes == sizeof narrow ? (void *)&narrow : &value, leaf.bytes);
        if (strchr(text, '<')) {
            fail(inquiry, keep(inquiry, "it is %s", text));
        }
    } else {
        shape->address = ask_integer(inquiry, expression, g_str_equal(type->kind, "signed"));
    }
    g_array_append_val(shape->leaves, leaf);
}

static void read_text(Inquiry *inquiry, uint64_t address, uint64_t limit)
{
    g_autoptr(GString) text = g_string_new(NULL);
    char page[RK_PAGE_BYTES];
    for (size_t size = 0, length = 0; length == size && text->len < limit && !inquiry->error;) {
        size = MIN(limit - text->len, sizeof page - (address + text->len) % sizeof page);
        length = rk_inferior_read(inquiry->inferior, inquiry->shape->space, address + text->len,
                                  page, size, &inquiry->error)
                     ? strnlen(page, size)
                     : 0;
        g_string_append_len(text, page, (gssize)length);
        if (text->len > MAX_TEXT_BYTES) {
            fail(inquiry, "that string is over 1 MiB long; compare it as s[0]@n");
        }
    }
    inquiry->shape->text = g_strdup(inquiry->shape->is_fortran ? g_strchomp(text->str) : text->str);
}

// Returns the first element, or NULL if @expression is no array.
static const char *peel(Inquiry *inquiry, const char *expression, RkType *type)
{
    RkShape *shape = inquiry->shape;
    if (type->form == RK_TYPE_STD_ARRAY) {
        return choose(inquiry, expression, "_M_elems", "__elems_");
    }
    if (type->form == RK_TYPE_VECTOR && shape->axes->len == 0) {
        const char *begin = choose(inquiry, expression, "_M_impl._M_start", "__begin_"),
                   *end = choose(inquiry, expression, "_M_impl._M_finish", "__end_");
        RkAxis axis = {ask_number(inquiry, keep(inquiry, "%s - %s", end, begin))};
        g_array_append_val(shape->axes, axis);
        return keep(inquiry, "*%s", begin);
    }
    if (type->form != RK_TYPE_ARRAY) {
        return NULL;
    }
    const char *first = subscript(inquiry, expression, type, SIZE_MAX);
    for (size_t i = 0; shape->is_fortran && i < type->n_axes; i++) {
        if (type->axes[i].count > 1) {
            type->axes[i].stride =
                (int64_t)(ask_address(inquiry, subscript(inquiry, expression, type, i)) -
                          ask_address(inquiry, first));
        }
        if (type->axes[i].stride > INT64_MAX >> 8) {
            fail(inquiry, "gdb cannot address a section that runs backwards; compare its target");
        }
    }
    g_array_append_vals(shape->axes, type->axes, type->n_axes);
    return first;
}

// gdb would read all of `p[0]@n` just to tell its type, so the counts are taken apart here.
static const char *take_counts(Inquiry *inquiry, const char *expression)
{
    g_autoptr(GRegex) regex = g_regex_new("^((?:[^@()]|(\\((?:[^()]|(?2))*\\)))+(?:@.*)?)@([^@]+)$",
                                          G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, expression, 0, &match)) {
        return expression;
    }
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    RkAxis axis = {ask_number(inquiry, parts[3]), inquiry->shape->is_fortran};
    g_array_append_val(inquiry->shape->axes, axis);
    return take_counts(inquiry, keep(inquiry, "%s", parts[1]));
}

static void describe(Inquiry *inquiry, const char *expression)
{
    RkShape *shape = inquiry->shape;
    expression = take_counts(inquiry, expression);
    RkType type = ask_type(inquiry, expression);
    for (const char *element; shape->axes->len < RK_MAX_DIMENSIONS && !inquiry->error &&
                              rk_shape_count(shape) > 0 &&
                              (element = peel(inquiry, expression, &type));) {
        expression = element;
        type = rk_shape_count(shape) > 0 ? ask_type(inquiry, expression) : (RkType){.name = ""};
    }
    shape->type = type.name;
    shape->space = type.space;
    shape->pid = type.space ? 0 : shape->pid;
    if (rk_shape_count(shape) <= 0) {
        return;
    }
    bool may_be_bit_field = shape->axes->len == 0 && rk_text_matches(type.kind, "signed unsigned");
    if (shape->axes->len == 0 && (type.form == RK_TYPE_C_STRING || type.form == RK_TYPE_STRING)) {
        const char *format = type.form == RK_TYPE_STRING ? "*(%s)._M_dataplus._M_p" : "*(%s)";
        read_text(inquiry, ask_address(inquiry, keep(inquiry, format, expression)), UINT64_MAX);
    } else if (shape->axes->len == 0 && type.form == RK_TYPE_CHARACTERS) {
        read_text(inquiry, ask_address(inquiry, expression), ask_size(inquiry, expression));
    } else if (!may_be_bit_field && ((shape->address = ask_address(inquiry, expression)) ||
                                     type.form == RK_TYPE_OTHER)) {
        describe_element(inquiry, expression, &type);
    } else if (shape->axes->len == 0) {
        read_literal(inquiry, expression, &type);
    } else {
        fail(inquiry, "it is not in memory: its pointer is null, or it was optimised away");
    }
    int64_t stride = shape->element_bytes;
    for (size_t i = shape->axes->len; i-- > 0;) {
        RkAxis *axis = rk_shape_axis(shape, i);
        axis->stride = axis->stride ? axis->stride : stride;
        stride = axis->stride * axis->count;
    }
}

RkShape *rk_shape_read(RkInferior *inferior, const char *expression, GError **error)
{
    g_autoptr(RkShape) shape = rk_shape_new();
    g_autoptr(GStringChunk) texts = g_string_chunk_new(RK_PAGE_BYTES);
    Inquiry inquiry = {inferior, shape, .texts = texts};
    shape->is_fortran = rk_path_is_fortran(inferior->place.file);
    shape->pid = inferior->group->has_cores || inferior->gpu.block ? 0 : inferior->pid;
    if (rk_frame_is_python(&inferior->place)) {
        fail(&inquiry, "only values of C, C++ and Fortran can be compared");
    }
    describe(&inquiry, expression);
    RK_FOREACH_VALUE (const RkAxis, axis, shape->axes) {
        if (axis->count < 0 || rk_shape_count(shape) > INT64_MAX >> 20) {
            fail(&inquiry, "its length makes no sense; it may not have been set yet");
        }
    }
    if (inquiry.error) {
        g_propagate_error(error, inquiry.error);
        return NULL;
    }
    return g_steal_pointer(&shape);
}
