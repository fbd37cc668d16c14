#include "controller/live/run_view.h"

#include "common/base/log.h"
#include "common/wire/http_page.h"
#include "controller/live/display.h"
#include "controller/live/run_progress.h"

#include <stdlib.h>

struct run_view {
    struct http_page *metrics;
    struct display *display;
    // Only the thread that calls the view changes this, so that thread reads it without the lock.
    struct run_progress progress;
    size_t announced_errors;
    int64_t line_period_ns;
    enum line_style line_style;
    struct span *period; // the figures of the seconds since the last progress line
    // What the metrics last showed.
    uint32_t published_seconds;
    enum run_phase published_phase;
};

struct run_view *run_view_new(const struct view_settings *settings, const char *metrics_address,
                              const struct summary *summary, struct error *error)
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
    view->progress = (struct run_progress){.summary = summary, .at_ns = -1};
    view->published_seconds = UINT32_MAX;
    view->display =
        display_new(settings, (struct display_source){run_screen_draw, run_screen_describe,
                                                      &view->progress, true});
    view->metrics = metrics;
    view->line_style = settings->line_style;
    view->line_period_ns = view_line_period_ns(settings);
    return view;
}

static void publish_metrics(struct run_view *view)
{
    uint32_t seconds = view->progress.summary->order.next_second;
    enum run_phase phase = run_progress_phase(&view->progress).phase;
    if (!view->metrics || (seconds == view->published_seconds && phase == view->published_phase))
        return;
    view->published_seconds = seconds;
    view->published_phase = phase;
    struct text page = {0};
    metrics_write(&view->progress, &page);
    http_page_set(view->metrics, page.bytes);
}

void run_view_set_logins(struct run_view *view, uint32_t done, uint32_t planned)
{
    display_lock(view->display);
    view->progress.logins = done;
    view->progress.planned_logins = planned;
    display_unlock(view->display);
    display_start(view->display);
}

void run_view_begin_change(struct run_view *view)
{
    display_lock(view->display);
}

void run_view_add_second(struct run_view *view, const Pb__Interval *interval)
{
    const struct summary *summary = view->progress.summary;
    int64_t end_ns = (interval->second + INT64_C(1)) * NS_PER_S;
    if (!view->period) {
        view->period = span_new(summary->workload, true, end_ns - NS_PER_S, INT64_MAX);
        view->period->is_window = true;
    }
    span_add_second(view->period, interval);
    view->period->seconds++;
    if (end_ns / view->line_period_ns == view->period->from_ns / view->line_period_ns)
        return;
    // Once the load has ended, print no line unless transactions are stuck. The run's last second
    // ends as soon as nothing is left open, so its throughput would look like a collapse.
    bool is_counted = summary->counted.planned > 0;
    bool is_done = is_counted ? summary->counted.done >= summary->counted.planned
                              : end_ns > summary->load_end_ns;
    if (!is_done || summary->standstill_s > 0) {
        struct text line = {0};
        if (view->line_style == LINE_OURS)
            run_describe_period(&view->progress, view->period, &line);
        else
            run_describe_as_pgbench(summary, view->period,
                                    view->line_style == LINE_PGBENCH_WITH_UNIX_TIME, &line);
        display_add_line(view->display, line.bytes);
        free(line.bytes);
    }
    span_free(view->period);
    view->period = NULL;
}

void run_view_end_change(struct run_view *view)
{
    const struct summary *summary = view->progress.summary;
    if (summary->header && !view->progress.statuses) {
        view->progress.statuses = memory_new(summary->agent_count, sizeof(Pb__AgentStatus));
        view->progress.reported_seconds = memory_new(summary->agent_count, sizeof(uint32_t));
        display_begin_period(view->display);
    }
    display_unlock(view->display);
    if (!summary->header)
        return;
    display_start(view->display);
    // The first error of each kind is logged, and later ones are only counted.
    while (view->announced_errors < summary->outside->error_count) {
        const struct error_group *group = &summary->outside->errors[view->announced_errors++];
        log_notice("first error%s%s: %s", *group->sqlstate ? " with SQLSTATE " : "",
                   group->sqlstate, group->sample);
    }
    publish_metrics(view);
}

void run_view_set_status(struct run_view *view, const Pb__AgentStatus *status)
{
    if (status->agent >= view->progress.summary->agent_count)
        return;
    Pb__AgentStatus kept = *status;
    kept.base = (ProtobufCMessage){0};
    kept.n_loops = 0;
    kept.loops = NULL;
    kept.time = NULL;
    display_lock(view->display);
    view->progress.statuses[status->agent] = kept;
    view->progress.reported_seconds[status->agent]++;
    display_unlock(view->display);
}

void run_view_refresh(struct run_view *view, int64_t at_ns)
{
    run_view_begin_change(view);
    view->progress.at_ns = at_ns;
    run_view_end_change(view);
}

void run_view_free(struct run_view *view)
{
    if (!view)
        return;
    display_free(view->display);
    http_page_close(view->metrics);
    span_free(view->period);
    free(view->progress.statuses);
    free(view->progress.reported_seconds);
    free(view);
}
