/* shape.h: where one rank keeps a value, and what the value is made of. With its shape, a value can
 * be read as raw memory. Lists are those of schema.h, so NULL is empty. */
#pragma once

#include "common/model/schema.h"

enum {
    RK_MAX_DIMENSIONS = 8,
};

typedef enum {
    RK_LEAF_TEXT, /* A fixed number of characters. */
    RK_LEAF_REAL,
    RK_LEAF_SIGNED,
    RK_LEAF_UNSIGNED,
} RkLeafKind;

/** A number in an element, or @count of them in a row. */
typedef struct {
    const char *name; /* Such as ".position.x"; "" if the element is only this number. Interned. */
    RkLeafKind kind;
    uint32_t offset, bytes, count;
    uint32_t first_bit, n_bits; /* Of a bit field, within its @bytes. Otherwise both are 0. */
    bool is_bfloat;  /* A real of 2 bytes is the upper half of a float, and not IEEE's binary16. */
    bool is_negated; /* It is stored with the opposite sign. */
} RkLeaf;

/** A member whose data lie outside its element, such as a vector or an allocatable array. */
typedef struct {
    char *name, *expression;
} RkContainer;

/** The comments name what an RkOmission's subject is, where it has one. */
typedef enum {
    RK_OMIT_DEBUGGER_ERROR, /* The debugger's own words. */
    RK_OMIT_OPTIMIZED_OUT,
    RK_OMIT_NO_VALUE,          /* What gdb prints in place of a number, such as <unavailable>. */
    RK_OMIT_UNREADABLE_MEMORY, /* @count bytes at @address. */
    RK_OMIT_NULL_POINTER,
    RK_OMIT_NO_DATA,
    RK_OMIT_ON_DEVICE, /* That device. */
    RK_OMIT_TENSOR_LAYOUT,
    RK_OMIT_PARTLY_LISTED,
    RK_OMIT_EXTRA_DIGITS, /* Of a long double that is not in memory. */
    RK_OMIT_LONG_STRING,
    RK_OMIT_FOREIGN_STRING, /* A std::string that is not libstdc++'s. */
    RK_OMIT_BACKWARD_SECTION,
    RK_OMIT_BAD_LENGTH,
    RK_OMIT_TOO_MANY_DIMENSIONS,
    RK_OMIT_TOO_DEEP,
    RK_OMIT_CONTAINER_LIMIT, /* @count containers have been read. */
    RK_OMIT_DERIVED_PART,    /* The object's real class. */

    /* The whole value has a type without numbers. The subject is that type. */
    RK_OMIT_TYPE,
    RK_OMIT_UNALLOCATED_TYPE,
    RK_OMIT_POINTER_TYPE,

    /* Of a member. */
    RK_OMIT_MEMBER_TYPE, /* That type. */
    RK_OMIT_INCOMPLETE_TYPE,
    RK_OMIT_UNPLACED_BIT_FIELD,
    RK_OMIT_UNPLACED_MEMBER,
    RK_OMIT_UNLISTED_MEMBERS,
    RK_OMIT_TOO_MANY_MEMBERS,
    RK_OMIT_TOO_MANY_CONTAINERS,
    RK_OMIT_CONTAINER_IN_UNION,

    /* These are found when two shapes are compared. */
    RK_OMIT_UNMATCHED_CONTAINERS,
    RK_OMIT_CONTAINERS_WITH_LAYOUT,
} RkOmissionReason;

/** Data that cannot be read or compared, and why. */
typedef struct {
    RkOmissionReason reason;
    char *subject;
    char
        *expression; /* With RK_OMIT_NO_VALUE: what lacks a value, unless the data themselves do. */
    uint64_t address;
    uint32_t count;
    char *name; /* Of the member; NULL for the whole value. */
} RkOmission;

typedef struct {
    int64_t count, lower; /* @lower is its first subscript. */
    int64_t stride;       /* In bytes. */
} RkAxis;

typedef struct {
    const char *type;  /* For people. Interned, like @space and @pointer. */
    int32_t pid;       /* 0 if only its debugger can read it. */
    const char *space; /* Such as "@shared", if it is in the memory of an NVIDIA GPU. */
    uint64_t address;  /* Of the first element. */
    bool is_literal;   /* It has no address, and @address holds its bytes. */
    bool is_fortran;   /* The first axis varies fastest. */
    bool is_text;      /* It is a string, and has no leaves. */
    GBytes *text;      /* That string, which may hold NULs. NULL if it is empty. */
    bool is_padded;    /* That string has a fixed size. */
    GPtrArray *axes;   /* RkAxis, as declared. None for a scalar. */
    uint32_t element_bytes;
    GPtrArray *leaves;     /* RkLeaf. An empty array may have none. */
    GPtrArray *containers; /* RkContainer, of one element. They are not sent to the front end. */
    GPtrArray *parts;      /* RkShape: those containers' contents, for each element in turn. */
    const char *pointer;   /* The first member that is a pointer, or NULL. */
    GPtrArray *omissions;  /* RkOmission */
    bool is_keyed;      /* It has only parts, which are matched by their names, as a dict's are. */
    bool is_unreadable; /* Nothing is known of it, and its one omission says why. */

    /* Of a part. */
    char *name;      /* Such as "[2].values". */
    int64_t element; /* The offset of the element that it belongs to. */
} RkShape;

extern const RkEnum rk_leaf_kind_enum;
extern const RkSchema rk_axis_schema, rk_shape_schema, rk_omission_schema;

RkShape *rk_shape_new(void);
void rk_shape_free(RkShape *shape);
void rk_omission_free(RkOmission *omission);

static inline size_t rk_shape_n_axes(const RkShape *shape)
{
    return rk_list_length(shape->axes);
}

static inline RkAxis *rk_shape_axis(const RkShape *shape, size_t index)
{
    return shape->axes->pdata[index];
}

/** Each adds a copy. */
void rk_shape_add_axis(RkShape *shape, RkAxis axis);
void rk_shape_add_leaf(RkShape *shape, RkLeaf leaf);
void rk_shape_add_container(RkShape *shape, RkContainer container);
void rk_shape_omit(RkShape *shape, RkOmission omission);

/** Frees all but the first @n_leaves leaves and @n_containers containers. */
void rk_shape_truncate(RkShape *shape, size_t n_leaves, size_t n_containers);

/** Takes @part. */
void rk_shape_add_part(RkShape *shape, RkShape *part);

/** Returns the number of elements. */
int64_t rk_shape_count(const RkShape *shape);

/** Returns the type as it is declared: "double[4][3]" or "real(kind=8)(0:5,3)". */
char *rk_shape_format_type(const RkShape *shape);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkShape, rk_shape_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkOmission, rk_omission_free)
