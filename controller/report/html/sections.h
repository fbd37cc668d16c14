// The sections of report.html, in the order of the page, and what they share.
#pragma once

#include "controller/render/chart.h"
#include "controller/render/markup.h"
#include "controller/report/html/timeline.h"

struct page {
    const struct summary *summary;
    struct timeline timeline;
    struct mark *marks; // for every chart over time
    size_t mark_count;
    struct arena *arena; // lasts until the page is written
    FILE *out;
};

// Warm-up, drain, outages, lost agents and checkpoints.
void page_collect_marks(struct page *page);
// A chart with the run's seconds along its x axis, and the marks.
struct chart page_time_chart(const struct page *page, const char *title);
// Names and values in two columns, under a heading; nothing if there are none.
void page_write_settings(const struct page *page, const char *title, Pb__Setting *const *settings,
                         size_t count);

void section_headline(const struct page *page);
void section_over_time(const struct page *page);
void section_transactions(const struct page *page);
void section_time_split(const struct page *page);
void section_agents(const struct page *page);
void section_server(const struct page *page);
void section_findings(const struct page *page);
void section_reproduce(const struct page *page);
