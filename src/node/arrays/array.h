/* array.h: numbers in a rank's memory, which are read a tile at a time. */
#pragma once

#include "common/model/shape.h"

enum {
    RK_TILE_LENGTH = 512,
};

/** It holds every 64-bit integer, and every real of the processor's, without loss. */
typedef long double RkNumber;

typedef enum {
    RK_NUMBER_SIGNED,
    RK_NUMBER_UNSIGNED,
    RK_NUMBER_REAL,
    RK_NUMBER_QUAD, /* IEEE 754's binary128. */
} RkNumberKind;

typedef struct {
    RkNumberKind kind;
    uint32_t bytes;  /* Of one number. */
    bool is_complex; /* An element is two of them. */
} RkNumberType;

static inline bool rk_number_type_is_real(RkNumberType type)
{
    return type.kind >= RK_NUMBER_REAL;
}

/** Tests whether such numbers can be read. */
bool rk_number_type_is_known(RkNumberType type);

/** An array, or with no axes one number. */
typedef struct {
    RkNumberType type;
    size_t n_axes;
    RkAxis axes[RK_MAX_DIMENSIONS]; /* The one that varies fastest comes first. */
    uint64_t address;               /* Of the first element. */
    const char *space;              /* As RkShape has it. */
    RkNumber real, imaginary;       /* Of one number. */
} RkArray;

int64_t rk_array_count(const RkArray *array);

typedef struct {
    bool (*read)(void *data, const char *space, uint64_t address, void *bytes, size_t size,
                 GError **error);
    void *data;
} RkArrayMemory;

typedef struct {
    RkNumber real[RK_TILE_LENGTH], imaginary[RK_TILE_LENGTH];
} RkTile;

/** Goes through an array's elements in order. */
typedef struct RkArrayReader RkArrayReader;

/** @array has axes, and at least one element. */
RkArrayReader *rk_array_reader_new(const RkArray *array, RkArrayMemory memory);
void rk_array_reader_free(RkArrayReader *reader);

/** Reads the next @count elements. */
bool rk_array_reader_fill(RkArrayReader *reader, RkTile *tile, size_t count, GError **error);
