/* Structs that a schema describes: JSON there and back, copies and equality. */
#include "common/base/error.h"
#include "common/model/json_fields.h"

#include <math.h>

typedef enum {
    RED,
    GREEN,
} RkColour;

typedef struct {
    double x;
} RkPoint;

typedef struct RkSample {
    bool is_set;
    RkColour colour;
    char *text, **words, **paths;
    GBytes *bytes;
    RkRankSet *ranks;
    RkPoint point, *other;
    GPtrArray *children;
} RkSample;

static const RkEnum colours = RK_ENUM(Colour, "red", "green");
static const RkSchema point = RK_SCHEMA(Point, RK_FIELD(RkPoint, x, REAL));
static const RkSchema sample =
    RK_SCHEMA(Sample, RK_FIELD(RkSample, is_set, BOOL),
              RK_FIELD(RkSample, colour, ENUM, .enumeration = &colours),
              RK_FIELD(RkSample, text, STRING), RK_FIELD(RkSample, words, STRINGS),
              RK_FIELD(RkSample, paths, PATHS), RK_FIELD(RkSample, bytes, BYTES),
              RK_FIELD(RkSample, ranks, RANKS), RK_FIELD(RkSample, point, STRUCT, .schema = &point),
              RK_FIELD(RkSample, other, POINTER, .schema = &point),
              RK_FIELD(RkSample, children, LIST, .schema = &sample));

static const char *const whole =
    "{\"is_set\": true, \"colour\": \"green\", \"text\": \"é\", \"words\": [\"a\", \"\"],"
    " \"paths\": [\"/%FF\"], \"bytes\": \"AAE=\", \"ranks\": \"1-3\", \"point\": {\"x\": 1.5},"
    " \"other\": {\"x\": \"nan\"}, \"children\": [{\"colour\": \"red\", \"point\": {}}]}";

static void test_round_trip(void)
{
    g_autoptr(json_t) json = json_loads(whole, 0, NULL);
    RkSample *read = rk_schema_from_json(&sample, json, NULL),
             *copy = rk_schema_copy(&sample, read);
    g_assert_true(rk_schema_equal(&sample, read, copy));
    g_assert_cmpuint(rk_schema_hash(&sample, read), ==, rk_schema_hash(&sample, copy));
    rk_schema_free(&sample, read);
    g_assert_cmpstr(copy->paths[0], ==, "/\xff");
    g_assert_true(isnan(copy->other->x));
    g_autoptr(json_t) written = rk_fields_to_json(sample.fields, copy);
    g_assert_true(json_equal(json, written));
    rk_schema_free(&sample, copy);
}

static void test_each_field_counts(void)
{
    g_autoptr(json_t) json = json_loads(whole, 0, NULL);
    RkSample *full = rk_schema_from_json(&sample, json, NULL);
    for (const RkField *field = sample.fields; field->key; field++) {
        g_autoptr(json_t) changed = json_deep_copy(json);
        json_object_del(changed, field->key);
        RkSample *lacking = rk_schema_from_json(&sample, changed, NULL);
        g_assert_false(rk_schema_equal(&sample, full, lacking));
        g_assert_false(rk_schema_equal(&sample, lacking, full));
        rk_schema_free(&sample, lacking);

        g_autoptr(GError) error = NULL;
        json_object_set_new(changed, field->key, json_pack("[i]", 1));
        g_assert_null(rk_schema_from_json(&sample, changed, &error));
        g_assert_error(error, RK_ERROR, RK_ERROR_FORMAT);
        g_assert_nonnull(strstr(error->message, field->key));
    }
    rk_schema_free(&sample, full);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/schema/round-trip", test_round_trip);
    g_test_add_func("/schema/each-field", test_each_field_counts);
    return g_test_run();
}
