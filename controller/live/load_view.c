#include "controller/live/load_view.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "controller/live/canvas.h"
#include "controller/live/display.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct load_view {
    // Only the thread that calls the view changes this, so that thread reads it without the lock.
    struct load_progress progress;
    struct display *display;
};

enum {
    AGENT_FIGURE_COLUMNS = 60,
    NAMED_WORKS = 3,
};

static struct short_text time_note(const struct load_progress *progress, int64_t now_ns)
{
    struct short_text note;
    int64_t left_ns = load_progress_time_left_ns(progress, now_ns);
    if (left_ns >= 0)
        snprintf(note.text, sizeof note.text, "%.20s left", layout_whole_seconds(left_ns).text);
    else
        snprintf(note.text, sizeof note.text, "%.20s so far",
                 layout_whole_seconds(now_ns - progress->began_ns).text);
    return note;
}

static void describe_amounts(const struct load_progress *progress, int64_t now_ns,
                             struct text *line)
{
    text_add(line, "%s of %s %s", text_count(progress->done_earlier + progress->done_now).text,
             text_count(progress->total).text, progress->unit_name);
    if (progress->bytes)
        text_add(line, ", %s at %.1f MB/s", text_bytes(progress->bytes).text,
                 load_progress_mb_per_s(progress, progress->bytes, now_ns));
}

static void describe_works(const struct load_agent *agents, size_t agent_count, struct text *line)
{
    size_t count = 0;
    for (const struct load_agent *agent = agents; agent < agents + agent_count; agent++) {
        for (size_t i = 0; i < agent->work_count; i++) {
            if (count++ < NAMED_WORKS)
                text_add(line, "%s%s", count > 1 ? ", " : "", agent->works[i].text);
        }
    }
    if (count > NAMED_WORKS)
        text_add(line, " and %s more", text_count(count - NAMED_WORKS).text);
}

// Ranks the agents: lost ones first, then by the age of their oldest piece of work, idle ones last.
static double agent_trouble(const void *state, size_t index)
{
    const struct load_agent *agent = &((const struct load_progress *)state)->agents[index];
    if (agent->lost)
        return INFINITY;
    return agent->work_count ? -(double)agent->works[0].began_ns : -INFINITY;
}

static void draw_agent(const void *state, size_t index, int name_width, struct canvas *canvas)
{
    const struct load_progress *progress = state;
    const struct load_agent *agent = &progress->agents[index];
    int64_t now_ns = clock_now_ns();
    canvas_name(canvas, agent->lost ? STYLE_ALARM : STYLE_PLAIN, name_width, agent->name);
    canvas_print(canvas, STYLE_PLAIN, " %9s", text_count(agent->units).text);
    if (progress->bytes)
        canvas_print(canvas, STYLE_PLAIN, " %7.1f",
                     load_progress_mb_per_s(progress, agent->bytes, now_ns));
    if (!agent->work_count) {
        canvas_print(canvas, agent->lost ? STYLE_ALARM : STYLE_FAINT, " %8s  %s", "",
                     agent->lost ? "lost" : "idle");
        return;
    }
    struct text works = {0};
    describe_works(agent, 1, &works);
    canvas_print(canvas, STYLE_PLAIN, " %8s  %s",
                 layout_whole_seconds(now_ns - agent->works[0].began_ns).text, works.bytes);
    free(works.bytes);
}

static void draw_agents(const struct load_progress *progress, struct canvas *canvas)
{
    size_t longest_name = 0;
    for (size_t agent = 0; agent < progress->agent_count; agent++)
        longest_name = MAX(longest_name, strlen(progress->agents[agent].name));
    struct agent_table table = {
        .agents = progress,
        .count = progress->agent_count,
        .trouble = agent_trouble,
        .draw_row = draw_agent,
        .name_width = layout_name_width(canvas, longest_name, AGENT_FIGURE_COLUMNS),
    };
    canvas_print(canvas, STYLE_HEADING, "%-*s%10s%s%9s  %s", table.name_width, "Agent", "done",
                 progress->bytes ? "    MB/s" : "", "busy for", "with");
    canvas_finish_row(canvas, STYLE_HEADING);
    layout_agents(canvas, &table);
}

static void draw(const void *state, struct canvas *canvas)
{
    const struct load_progress *progress = state;
    int64_t now_ns = clock_now_ns();
    canvas_print(canvas, STYLE_STRONG, "orderstorm %s  ", progress->job);
    canvas_print(canvas, STYLE_PLAIN, "%s agent%s", text_count(progress->agent_count).text,
                 text_plural(progress->agent_count));
    canvas_finish_row(canvas, STYLE_PLAIN);

    double done = (double)(progress->done_earlier + progress->done_now);
    layout_phase(canvas, progress->title, progress->total ? done / (double)progress->total : -1,
                 time_note(progress, now_ns).text);
    if (progress->total) {
        struct text amounts = {0};
        describe_amounts(progress, now_ns, &amounts);
        canvas_print(canvas, STYLE_PLAIN, "%11s%s", "", amounts.bytes);
        free(amounts.bytes);
    }
    canvas_finish_row(canvas, STYLE_PLAIN);
    canvas_finish_row(canvas, STYLE_PLAIN);
    draw_agents(progress, canvas);
}

static void describe(const void *state, struct text *line)
{
    const struct load_progress *progress = state;
    int64_t now_ns = clock_now_ns();
    text_add(line, "%s, %s", progress->title, time_note(progress, now_ns).text);
    if (progress->total) {
        text_add(line, ": ");
        describe_amounts(progress, now_ns, line);
    }
    struct text works = {0};
    describe_works(progress->agents, progress->agent_count, &works);
    if (works.bytes)
        text_add(line, "; now %s", works.bytes);
    free(works.bytes);
}

struct load_view *load_view_new(const struct view_settings *settings, const char *job)
{
    struct load_view *view = memory_new(1, sizeof *view);
    text_copy(view->progress.job, sizeof view->progress.job, job);
    view->display =
        display_new(settings, (struct display_source){draw, describe, &view->progress, false});
    return view;
}

void load_view_add_agent(struct load_view *view, const char *name)
{
    display_lock(view->display);
    load_progress_add_agent(&view->progress, name);
    display_unlock(view->display);
}

// Logs how long the stage took, but only if this attempt did some of its work and none is left.
static void announce_stage_end(const struct load_progress *progress)
{
    if (!progress->done_now || progress->done_earlier + progress->done_now < progress->total)
        return;
    struct text line = {0};
    int64_t now_ns = clock_now_ns();
    text_add(&line, "%s took %.1f s", progress->title, clock_seconds(now_ns - progress->began_ns));
    if (progress->total) {
        text_add(&line, ": ");
        describe_amounts(progress, now_ns, &line);
    }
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
