/* strided_array.h: reads an array in a rank's memory, such as a tensor, from a plain description.
 * Nothing runs in the rank. */
#pragma once

#include "common/model/array_summary.h"
#include "common/model/shape.h"

enum {
    RK_MAX_ARRAY_AXES = 16,
};

/** Reads all @size bytes of a rank's memory, or fails. */
typedef struct {
    bool (*read)(void *data, uint64_t address, void *bytes, size_t size);
    void *data;
} RkByteSource;

typedef struct {
    uint64_t address; /* Of the element whose subscripts are all 0. */
    /* As NumPy and PyTorch call it: "float32", "bfloat16", "uint8", "bool", "complex64". Only
     * its last word counts, as in "qint8 as float32". The
     * elements of any other type are only compared, as bytes. Interned, like @device. */
    const char *type;
    const char *device; /* Only shown. If its memory is not the host's, set @gap. */
    uint32_t element_bytes;
    size_t n_axes;
    int64_t counts[RK_MAX_ARRAY_AXES];
    int64_t strides[RK_MAX_ARRAY_AXES]; /* In bytes. They may be 0 or negative. */
    RkArrayGap gap;                     /* Why its elements are not to be read. */
    bool is_negated, is_conjugated;     /* That is still to be done to what the memory holds. */
} RkStridedArray;

/** Returns the size of an element of one of the types that are known, or 0. */
uint32_t rk_element_type_bytes(const char *type);

/** Returns the number of elements, or INT64_MAX. */
int64_t rk_strided_array_count(const RkStridedArray *array);

/** Reads all elements. What cannot be known is marked so in the result. */
RkArraySummary *rk_strided_array_summarise(const RkStridedArray *array, RkByteSource memory);

/** Sums of digests, for runs of @step positions from @first on. */
typedef struct {
    int64_t first, step, n_runs;
    uint64_t *sums;
} RkDigestRuns;

/** Returns a digest of @bits at @position. That of several elements is the sum of theirs. */
uint64_t rk_digest_at(int64_t position, uint64_t bits);

/** Adds each element to its run. Positions count from 0, with the last axis fastest. */
bool rk_strided_array_digest(const RkStridedArray *array, RkByteSource memory, RkDigestRuns runs);

/** Reads the element at @position. Fails unless it is one number. */
bool rk_strided_array_load(const RkStridedArray *array, RkByteSource memory, int64_t position,
                           long double *number);

/** Returns the element at @position as text, or NULL if it cannot be read. */
char *rk_strided_array_format(const RkStridedArray *array, RkByteSource memory, int64_t position);

/** Sets one of @subscripts for each axis. */
void rk_strided_array_find_subscripts(const RkStridedArray *array, int64_t position,
                                      int64_t *subscripts);

/** Gives @shape the type, address, axes and leaves of @array. Fails if its type is not known. */
bool rk_strided_array_to_shape(const RkStridedArray *array, RkShape *shape);

/** Returns "{1, 2, 3...}", in the order of the subscripts. */
char *rk_strided_array_format_first(const RkStridedArray *array, RkByteSource memory);

/** The same with all elements. */
char *rk_strided_array_format_all(const RkStridedArray *array, RkByteSource memory);
