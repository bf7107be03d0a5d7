/* html_plot.h: draws series of numbers as SVG. */
#pragma once

#include "front_end/render/series.h"

#include <glib.h>

typedef enum {
    RK_PLOT_CURVE,
    RK_PLOT_RANGES, /* A faint bar for each bin. */
    RK_PLOT_DOTS,   /* A dot for each bin, which is drawn out if its values differ. */
} RkPlotStyle;

typedef struct {
    const RkSeries *series;
    RkPlotStyle style;
    unsigned colour;   /* From 0 to 7. */
    const char *label; /* For the legend. */
} RkPlotLayer;

typedef struct {
    const char *title;
    const char *axis;     /* What a position is, such as "rank". */
    uint32_t first_label; /* The number that position 0 has for the reader. */
    const RkPlotLayer *layers;
    size_t n_layers;
} RkPlot;

/** Appends @plot as a figure. NaNs and infinities are marked above it. */
void rk_html_put_plot(GString *page, const RkPlot *plot);
