#include "common/rank_interface/python_layout.h"

#include <string.h>

enum {
    FIRST_WITH_TABLE = 13,
    N_VERSIONS = RK_PYTHON_NEWEST - RK_PYTHON_OLDEST + 1,
    N_TABLES = RK_PYTHON_NEWEST - FIRST_WITH_TABLE + 1,
    MAX_STRUCT_BYTES = 1 << 24,
};

#define AT(field) offsetof(RkPythonLayout, field)

// By offsetof() on each version's headers. 0 also stands where a version has no such field, or
// gives it in its table.
static const struct {
    size_t field;
    uint16_t offsets[N_VERSIONS];
    uint8_t free_threaded; // What such a build adds.
} fixed[] = {
    // clang-format off
    //                           3.8  3.9  3.10 3.11 3.12 3.13 3.14 3.15
    {AT(runtime_interpreters), {  32,  32,  32,  40,  40}},
    {AT(runtime_gil),          {1152, 352, 352, 360}},
    {AT(interp_threads),       {   8,   8,   8,  16,  72}},
    {AT(interp_modules),       {  56, 856, 856, 888, 944}},
    {AT(interp_gil),           {   0,   0,   0,   0, 384}},
    {AT(gil_holder),           {   8,   8,   8,   8,   8,   8,   8,   8},  8},
    {AT(gil_locked),           {  16,  16,  16,  16,  16,  16,  16,  16},  8},
    {AT(gil_size),             { 208, 208, 208, 208, 208, 208, 208, 208},  8},
    {AT(thread_next),          {   8,   8,   8,   8,   8}},
    {AT(thread_interp),        {  16,  16,  16,  16,  16}},
    {AT(thread_handle),        { 176, 176, 176, 152, 136}},
    {AT(thread_tid),           {   0,   0,   0, 160, 144}},
    {AT(thread_frame),         {  24,  24,  24}},
    {AT(thread_cframe),        {   0,   0,  48,  56,  56}},
    {AT(cframe_frame),         {   0,   0,   0,   8,   0}},
    {AT(cframe_previous),      {   0,   0,   8,  16,   8}},
    {AT(frame_previous),       {  24,  24,  24,  48,   8}},
    {AT(frame_code),           {  32,  32,  32,  32,   0}},
    {AT(frame_instruction),    { 104, 104,  96,  56,  56}},
    {AT(frame_owner),          {   0,   0,   0,  68,  70}}, // In 3.11, is_entry.
    {AT(frame_globals),        {  48,  48,  48,   8,  24,  24,  24,  24}},
    {AT(frame_locals),         { 360, 360, 352,  72,  72}},
    {AT(frame_values),         {  64,  64,  64}},
    {AT(frame_n_blocks),       { 112, 112, 104}},
    {AT(frame_blocks),         { 120, 120, 112}},
    {AT(code_file),            { 104, 104, 104, 112, 112}},
    {AT(code_name),            { 112, 112, 112, 120, 120}},
    {AT(code_first_line),      {  40,  40,  40,  72,  68}},
    {AT(code_lines),           { 120, 120, 120, 136, 136}},
    {AT(code_names),           {  72,  72,  72,  96,  96}},
    {AT(code_instructions),    {   0,   0,   0, 184, 192}},
    {AT(code_cells),           {  88,  88,  88}},
    {AT(code_handlers),        {   0,   0,   0,  40,  40,  40,  40,  40}, 16},
    {AT(code_flags),           {  36,  36,  36,  48,  48,  48,  48,  48}, 16},
    {AT(code_n_arguments),     {  16,  16,  16,  56,  52,  52,  52,  52}, 16},
    {AT(generator_frame),      {   0,   0,   0,  80,  72,  72,  72,  72}, 16},
    {AT(type_shared_keys),     { 872, 864, 872, 872, 880, 880, 880, 888}, 16},
    {AT(header),               {  16,  16,  16,  16,  16,  16,  16,  16}, 16},
    // clang-format on
};

// The word of _Py_DebugOffsets that holds each offset, and the one with its struct's size.
static const struct {
    size_t field;
    uint8_t words[N_TABLES], size_words[N_TABLES];
} listed[] = {
    // clang-format off
    //                         3.13 3.14 3.15
    {AT(runtime_interpreters), { 5,  5,  5}, { 3,  3,  3}},
    {AT(interp_next),          { 8,  8,  8}, { 6,  6,  6}},
    {AT(interp_threads),       { 9,  9,  9}, { 6,  6,  6}},
    {AT(interp_modules),       {11, 12, 12}, { 6,  6,  6}},
    {AT(interp_gil),           {14, 15, 15}, { 6,  6,  6}},
    {AT(thread_next),          {21, 24, 24}, {19, 22, 22}},
    {AT(thread_interp),        {22, 25, 25}, {19, 22, 22}},
    {AT(thread_frame),         {23, 26, 26}, {19, 22, 22}},
    {AT(thread_handle),        {24, 27, 30}, {19, 22, 22}},
    {AT(thread_tid),           {25, 28, 31}, {19, 22, 22}},
    {AT(frame_previous),       {29, 32, 40}, {28, 31, 39}},
    {AT(frame_code),           {30, 33, 41}, {28, 31, 39}},
    {AT(frame_instruction),    {31, 34, 42}, {28, 31, 39}},
    {AT(frame_locals),         {32, 35, 43}, {28, 31, 39}},
    {AT(frame_owner),          {33, 36, 44}, {28, 31, 39}},
    {AT(frame_copy),           { 0, 38, 46}, { 0, 31, 39}},
    {AT(code_file),            {35, 40, 48}, {34, 39, 47}},
    {AT(code_name),            {36, 41, 49}, {34, 39, 47}},
    {AT(code_lines),           {38, 43, 51}, {34, 39, 47}},
    {AT(code_first_line),      {39, 44, 52}, {34, 39, 47}},
    {AT(code_names),           {41, 46, 54}, {34, 39, 47}},
    {AT(code_instructions),    {43, 48, 56}, {34, 39, 47}},
    {AT(code_copies),          { 0, 49, 57}, { 0, 39, 47}},
    // clang-format on
};

static void set(RkPythonLayout *layout, size_t field, uint32_t offset)
{
    memcpy((char *)layout + field, &offset, sizeof offset);
}

static void fill_fixed(uint32_t minor, bool is_free_threaded, RkPythonLayout *layout)
{
    *layout = (RkPythonLayout){minor, .str_kind_shift = is_free_threaded && minor >= 14 ? 8 : 2};
    for (size_t i = 0; i < sizeof fixed / sizeof *fixed; i++) {
        set(layout, fixed[i].field,
            fixed[i].offsets[minor - RK_PYTHON_OLDEST] + is_free_threaded * fixed[i].free_threaded);
    }
}

bool rk_python_layout_from_version(uint32_t minor, RkPythonLayout *layout)
{
    if (minor < RK_PYTHON_OLDEST || minor >= FIRST_WITH_TABLE) {
        return false;
    }
    fill_fixed(minor, false, layout);
    return true;
}

uint32_t rk_python_table_version(const uint64_t table[RK_PYTHON_TABLE_WORDS])
{
    return memcmp(table, "xdebugpy", sizeof *table) == 0 ? table[1] >> 16 & 0xff : 0;
}

bool rk_python_layout_from_table(const uint64_t table[RK_PYTHON_TABLE_WORDS],
                                 RkPythonLayout *layout)
{
    uint32_t minor = rk_python_table_version(table);
    minor = minor < RK_PYTHON_NEWEST ? minor : RK_PYTHON_NEWEST;
    if (minor < FIRST_WITH_TABLE || table[2] > 1) {
        return false;
    }
    fill_fixed(minor, table[2], layout);
    for (size_t i = 0; i < sizeof listed / sizeof *listed; i++) {
        size_t word = listed[i].words[minor - FIRST_WITH_TABLE];
        uint64_t size = table[listed[i].size_words[minor - FIRST_WITH_TABLE]];
        if (word && (table[word] >= size || size > MAX_STRUCT_BYTES)) {
            return false;
        }
        set(layout, listed[i].field, word ? table[word] : 0);
    }
    return true;
}
