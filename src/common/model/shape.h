/* shape.h: where one rank keeps a value, and what it is made of. Strings are interned. */
#pragma once

#include "common/model/json_fields.h"

enum {
    RK_MAX_DIMENSIONS = 8,
};

/** A number in an element, or @count of them in a row. */
typedef struct {
    const char *name; /* Such as ".position.x"; "" in an element that is only this. */
    const char *kind; /* "real", "signed" or "unsigned"; or "text", of @bytes characters. */
    uint32_t offset, bytes, count;
    uint32_t first_bit, n_bits; /* Of a bit field, within its @bytes. Otherwise both are 0. */
} RkLeaf;

/** A member whose data lie outside its element, such as a vector or an allocatable array. */
typedef struct {
    const char *name, *expression;
} RkContainer;

/** Data that cannot be compared. */
typedef struct {
    const char *name;   /* Of the member; "" for the whole value. */
    const char *reason; /* A clause. */
} RkOmission;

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
    GString *text;     /* If set, it is a string, and has no leaves. It may hold NULs. */
    bool is_padded;    /* That string has a fixed size. */
    GArray *axes;      /* RkAxis, as declared. None for a scalar. */
    uint32_t element_bytes;
    GArray *leaves;      /* RkLeaf. An empty array may have none. */
    GArray *containers;  /* RkContainer, of one element. Only the agent has them. */
    GPtrArray *parts;    /* RkShape: the contents of those containers, for each element in turn. */
    const char *pointer; /* The first member that is a pointer, or NULL. */
    GArray *omissions;   /* RkOmission */
    bool is_unreadable;  /* Nothing is known of it, and its one omission says why. */

    /* Of a part. */
    const char *name; /* Such as "[2].values". */
    int64_t element;  /* The offset of the element that it belongs to. */
} RkShape;

RkShape *rk_shape_new(void);
void rk_shape_free(RkShape *shape);

static inline RkAxis *rk_shape_axis(const RkShape *shape, size_t index)
{
    return &g_array_index(shape->axes, RkAxis, index);
}

void rk_shape_omit(RkShape *shape, const char *name, const char *reason);

/** Returns the number of elements. */
int64_t rk_shape_count(const RkShape *shape);

/** Returns "double[4][3]" or "real(kind=8)(0:5,3)". */
const char *rk_shape_describe(const RkShape *shape);

char *rk_shape_encode(const RkShape *shape);
RkShape *rk_shape_decode(const char *text, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkShape, rk_shape_free)
