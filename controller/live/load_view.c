#include "controller/live/load_view.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "controller/live/display.h"
#include "controller/live/load_progress.h"
#include "controller/live/load_screen.h"

#include <stdlib.h>

struct load_view {
    struct load_progress progress; // only the caller's thread changes it, so that one reads freely
    struct display *display;
};

struct load_view *load_view_new(const struct view_settings *settings, const char *job)
{
    struct load_view *view = memory_new(1, sizeof *view);
    text_copy(view->progress.job, sizeof view->progress.job, job);
    view->display = display_new(
        settings, (struct display_source){load_screen_draw, load_screen_describe, &view->progress});
    return view;
}

void load_view_add_agent(struct load_view *view, const char *name)
{
    display_lock(view->display);
    load_progress_add_agent(&view->progress, name);
    display_unlock(view->display);
}

// Only a counted stage that was worked to its end is worth a line.
static void announce_stage_end(const struct load_progress *progress)
{
    if (!progress->done_now || progress->done_earlier + progress->done_now < progress->total)
        return;
    struct text line = {0};
    load_screen_describe_end(progress, &line);
    log_info("%s", line.bytes);
    free(line.bytes);
}

void load_view_begin_stage(struct load_view *view, const struct load_stage *stage)
{
    announce_stage_end(&view->progress);
    display_lock(view->display);
    load_progress_begin_stage(&view->progress, stage, clock_now_ns());
    display_unlock(view->display);
    display_start(view->display);
}

void load_view_begin_work(struct load_view *view, size_t agent, const char *work)
{
    display_lock(view->display);
    load_progress_begin_work(&view->progress, agent, work, clock_now_ns());
    display_unlock(view->display);
}

void load_view_end_work(struct load_view *view, size_t agent, const char *work, uint64_t units,
                        uint64_t bytes)
{
    display_lock(view->display);
    load_progress_end_work(&view->progress, agent, work, units, bytes, clock_now_ns());
    display_unlock(view->display);
}

void load_view_lose_agent(struct load_view *view, size_t agent)
{
    display_lock(view->display);
    load_progress_lose_agent(&view->progress, agent);
    display_unlock(view->display);
}

void load_view_free(struct load_view *view)
{
    if (!view)
        return;
    announce_stage_end(&view->progress);
    display_free(view->display);
    load_progress_fini(&view->progress);
    free(view);
}
