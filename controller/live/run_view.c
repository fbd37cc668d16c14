#include "controller/live/run_view.h"

#include "common/base/log.h"
#include "common/wire/http_page.h"
#include "controller/live/display.h"
#include "controller/live/metrics.h"
#include "controller/live/run_screen.h"

#include <stdlib.h>

struct run_view {
    struct view_settings settings;
    struct http_page *metrics;
    // Both from the Header on. Only the caller's thread changes the progress, so it reads freely.
    struct run_progress *progress;
    struct display *display;
};

struct run_view *run_view_new(const struct view_settings *settings, const char *metrics_address,
                              struct error *error)
{
    struct http_page *metrics = NULL;
    if (metrics_address) {
        metrics = http_page_open(metrics_address, "/metrics", METRICS_CONTENT_TYPE, error);
        if (!metrics) {
            error_wrap(error, "--metrics");
            return NULL;
        }
        log_info("metrics are at %s", http_page_url(metrics));
    }
    struct run_view *view = memory_new(1, sizeof *view);
    view->settings = *settings;
    view->metrics = metrics;
    return view;
}

static void publish_metrics(const struct run_view *view)
{
    if (!view->metrics)
        return;
    struct text page = {0};
    metrics_write(view->progress, &page);
    http_page_set(view->metrics, page.bytes);
}

static void begin(struct run_view *view, const Pb__Header *header)
{
    view->progress = run_progress_new(header);
    view->display =
        display_new(&view->settings,
                    (struct display_source){run_screen_draw, run_screen_describe, view->progress});
    display_start(view->display);
    publish_metrics(view);
}

// The first of each kind is an event; the rest are only counted.
static void announce_errors(const struct interval *whole_run, size_t known_groups)
{
    for (size_t i = known_groups; i < whole_run->error_count; i++) {
        const struct error_group *group = &whole_run->errors[i];
        log_info("first error%s%s: %s", *group->sqlstate ? " with SQLSTATE " : "", group->sqlstate,
                 group->sample);
    }
}

void run_view_add(struct run_view *view, const Pb__Record *record)
{
    if (!view->progress) {
        if (record->kind_case == PB__RECORD__KIND_HEADER)
            begin(view, record->header);
        return;
    }
    size_t known_groups = view->progress->whole_run->error_count;
    display_lock(view->display);
    run_progress_add(view->progress, record);
    display_unlock(view->display);
    announce_errors(view->progress->whole_run, known_groups);
    if (record->kind_case == PB__RECORD__KIND_INTERVAL || record->kind_case == PB__RECORD__KIND_END)
        publish_metrics(view);
}

void run_view_set_status(struct run_view *view, const Pb__AgentStatus *status)
{
    if (!view->progress)
        return;
    display_lock(view->display);
    run_progress_set_status(view->progress, status);
    display_unlock(view->display);
}

void run_view_refresh(struct run_view *view, int64_t at_ns)
{
    if (!view->progress)
        return;
    enum run_phase before = run_progress_phase(view->progress).phase;
    display_lock(view->display);
    view->progress->at_ns = at_ns;
    display_unlock(view->display);
    if (run_progress_phase(view->progress).phase != before)
        publish_metrics(view);
}

void run_view_free(struct run_view *view)
{
    if (!view)
        return;
    if (view->display)
        display_free(view->display);
    http_page_close(view->metrics);
    run_progress_free(view->progress);
    free(view);
}
