#include "front_end/render/html_plot.h"

#include "front_end/render/html_parts.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    WIDTH = 430,
    HEIGHT = 170,
    RIGHT = WIDTH - 26,
    MARKS = 4, // The height of the marks for what is not finite.
    TOP = 22,
    BOTTOM = HEIGHT - 26,
    CHARACTER_WIDTH = 7,
    GAP = 8,
    MIN_DIGITS = 7,
    N_TELLING_DIGITS = 4, // After those that all labels have in common.
    N_LEVELS = 3,
    N_POSITION_LABELS = 4,
    MIN_LOGARITHMIC_RATIO = 100000,
};

typedef struct {
    RkBin range;
    uint32_t last;
    int left;
    bool is_logarithmic;
} Axes;

static Axes measure(const RkPlot *plot)
{
    Axes axes = {0};
    for (size_t i = 0; i < plot->n_layers; i++) {
        const RkSeries *series = plot->layers[i].series;
        axes.last = MAX(axes.last, series->last);
        for (size_t bin = 0; bin < RK_N_BINS; bin++) {
            rk_bin_merge(&axes.range, &series->bins[bin]);
        }
    }
    // A residual that falls by many powers of ten would lie on the axis. A counter stays straight.
    axes.is_logarithmic = axes.range.has_finite && axes.range.low > 0 && axes.range.low < 1 &&
                          axes.range.high / axes.range.low >= MIN_LOGARITHMIC_RATIO;
    return axes;
}

static int x_of(const Axes *axes, double position)
{
    int left = axes->left + GAP;
    return left + (int)((RIGHT - left) * (axes->last ? MIN(position / axes->last, 1) : 0.5));
}

static int y_of(const Axes *axes, double value)
{
    double low = axes->range.low, high = axes->range.high;
    if (axes->is_logarithmic) {
        low = log(low);
        high = log(high);
        value = log(value);
    }
    // The difference of two large numbers may overflow.
    double scale = high - low > DBL_MAX ? 0.5 : 1;
    double share = low < high ? (value * scale - low * scale) / (high * scale - low * scale) : 0.5;
    return BOTTOM - (int)((BOTTOM - TOP) * share + 0.5);
}

// Gives the levels as many digits as tell them apart. Returns how many levels there are.
static size_t label_levels(const Axes *axes, double levels[N_LEVELS],
                           char labels[N_LEVELS][G_ASCII_DTOSTR_BUF_SIZE])
{
    const RkBin *range = &axes->range;
    double middle = axes->is_logarithmic
                        ? pow(10, round((log10(range->low) + log10(range->high)) / 2))
                        : range->low / 2 + range->high / 2;
    size_t count = !range->has_finite                              ? 0
                   : range->low == range->high                     ? 1
                   : middle <= range->low || middle >= range->high ? 2
                                                                   : N_LEVELS;
    memcpy(levels, (double[]){range->low, range->high, middle}, N_LEVELS * sizeof *levels);
    double size = MAX(fabs(range->low), fabs(range->high)),
           n_common = count > 1 ? log10(size / (range->high - range->low)) : 0;
    int digits = (int)CLAMP(n_common + N_TELLING_DIGITS, MIN_DIGITS, DBL_DECIMAL_DIG);
    for (size_t i = 0; i < count; i++) {
        g_snprintf(labels[i], sizeof labels[i], "%.*g", digits, levels[i]);
    }
    return count;
}

// Also sets where the plot begins, right of the labels.
static void put_levels(GString *page, Axes *axes)
{
    double levels[N_LEVELS];
    char labels[N_LEVELS][G_ASCII_DTOSTR_BUF_SIZE];
    size_t count = label_levels(axes, levels, labels), longest = strlen("rank");
    for (size_t i = 0; i < count; i++) {
        longest = MAX(longest, strlen(labels[i]));
    }
    axes->left = (int)longest * CHARACTER_WIDTH + 2 * GAP;
    for (size_t i = 0; i < count; i++) {
        int y = y_of(axes, levels[i]);
        rk_html_put(page,
                    "<path class=\"grid\" d=\"M%d %dH%d\"/>"
                    "<text class=\"before\" x=\"%d\" y=\"%d\">%s</text>",
                    axes->left, y, RIGHT + GAP, axes->left - GAP / 2, y + 4, labels[i]);
    }
}

static void put_positions(GString *page, const RkPlot *plot, const Axes *axes)
{
    rk_html_put(page, "<text class=\"after\" x=\"0\" y=\"%d\">%s</text>", HEIGHT - 4, plot->axis);
    uint64_t n_steps = MIN(axes->last, N_POSITION_LABELS - 1);
    for (uint64_t i = 0; i <= n_steps; i++) {
        uint32_t position = n_steps ? axes->last * i / n_steps : 0;
        rk_html_put(page, "<text x=\"%d\" y=\"%d\">%u</text>", x_of(axes, position), HEIGHT - 4,
                    position + plot->first_label);
    }
}

// Adds to @marks where the layer has values that are not finite.
static void put_layer(GString *page, const RkPlotLayer *layer, const Axes *axes, GString *marks)
{
    static const char *const classes[] = {
        [RK_PLOT_CURVE] = "line", [RK_PLOT_RANGES] = "bars", [RK_PLOT_DOTS] = "dots"};
    const RkSeries *series = layer->series;
    g_autoptr(GString) path = g_string_new(NULL);
    for (size_t i = 0; i < RK_N_BINS; i++) {
        const RkBin *bin = &series->bins[i];
        double width = (double)(UINT64_C(1) << series->shift);
        int x = x_of(axes, MIN((double)i * width + (width - 1) / 2, series->last));
        if (bin->has_finite) {
            bool is_joined = layer->style == RK_PLOT_CURVE && i > 0 && bin[-1].has_finite;
            g_string_append_printf(path, "%c%d %dV%d", is_joined ? 'L' : 'M', x,
                                   y_of(axes, bin->low), y_of(axes, bin->high));
        }
        if (bin->has_other) {
            g_string_append_printf(marks, "M%d %dv%d", x, MARKS, GAP);
        }
    }
    rk_html_put(page, "<path class=\"%s colour%u\" d=\"%s\"><title>%s</title></path>",
                classes[layer->style], layer->colour, path->str, layer->label);
}

void rk_html_put_plot(GString *page, const RkPlot *plot)
{
    Axes axes = measure(plot);
    rk_html_put(page,
                "<figure><figcaption>%s%s</figcaption>"
                "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">",
                plot->title, axes.is_logarithmic ? " (log scale)" : "", WIDTH, HEIGHT, plot->title);
    put_levels(page, &axes);
    put_positions(page, plot, &axes);
    g_autoptr(GString) marks = g_string_new(NULL);
    for (size_t i = 0; i < plot->n_layers; i++) {
        put_layer(page, &plot->layers[i], &axes, marks);
    }
    if (marks->len > 0) {
        rk_html_put(page, "<path class=\"marks\" d=\"%s\"/>", marks->str);
    }
    rk_html_put(page, "</svg><p class=\"legend\">");
    for (size_t i = 0; i < plot->n_layers; i++) {
        const RkPlotLayer *layer = &plot->layers[i];
        rk_html_put(page, "<span><i class=\"colour%u%s\"></i>%s</span>", layer->colour,
                    layer->style == RK_PLOT_RANGES ? " bars" : "", layer->label);
    }
    if (marks->len > 0) {
        rk_html_put(page, "<span><i class=\"marks\"></i>NaN or infinite</span>");
    }
    rk_html_put(page, "</p></figure>");
}
