/* shape.h: where one rank keeps a value, and what it is made of. Strings are interned. */
#pragma once

#include "model/json_fields.h"

enum {
    RK_MAX_DIMENSIONS = 8,
};

/** A number in an element, or @count of them in a row. */
typedef struct {
    const char *name; /* Such as ".position.x"; "" in an element that is only this. */
    const char *kind; /* "real", "signed" or "unsigned"; or "text", of @bytes characters. */
    uint32_t offset, bytes, count;
} RkLeaf;

typedef struct {
    int64_t count, lower; /* @lower is its first subscript. */
    int64_t stride;       /* In bytes. */
} RkAxis;

typedef struct {
    const char *type;  /* For people. */
    int32_t pid;       /* 0 if only its debugger can read it. */
    const char *space; /* Such as "@shared", if it is in the memory of an NVIDIA GPU. */
    uint64_t address;  /* Of the first element. */
    bool is_literal;   /* It has no address, and @address is its bytes. */
    bool is_fortran;   /* The first axis varies fastest. */
    char *text;        /* If set, it is a string, and has no leaves. */
    GArray *axes;      /* RkAxis, as declared. None for a scalar. */
    uint32_t element_bytes;
    GArray *leaves; /* RkLeaf. An empty array may have none. */
    const char
        *skipped; /* The first field that cannot be compared, as a pointer cannot; or NULL. */
} RkShape;

RkShape *rk_shape_new(void);
void rk_shape_free(RkShape *shape);

static inline RkAxis *rk_shape_axis(const RkShape *shape, size_t index)
{
    return &g_array_index(shape->axes, RkAxis, index);
}

/** Returns the number of elements. */
int64_t rk_shape_count(const RkShape *shape);

/** Returns "double[4][3]" or "real(kind=8)(0:5,3)". */
const char *rk_shape_describe(const RkShape *shape);

char *rk_shape_encode(const RkShape *shape);
RkShape *rk_shape_decode(const char *text, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkShape, rk_shape_free)
