#include "controller/live/load_view.h"

#include "common/base/clock.h"
#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void end_all_work(struct load_agent *agent)
{
    for (size_t i = 0; i < agent->work_count; i++)
        free(agent->works[i].text);
    agent->work_count = 0;
}

void load_progress_fini(struct load_progress *progress)
{
    for (size_t i = 0; i < progress->agent_count; i++) {
        end_all_work(&progress->agents[i]);
        free(progress->agents[i].works);
        free(progress->agents[i].name);
    }
    free(progress->agents);
}

void load_progress_add_agent(struct load_progress *progress, const char *name)
{
    progress->agents =
        memory_resize(progress->agents, progress->agent_count + 1, sizeof *progress->agents);
    progress->agents[progress->agent_count++] =
        (struct load_agent){.name = text_format("%s", name)};
}

void load_progress_begin_stage(struct load_progress *progress, const struct load_stage *stage,
                               int64_t now_ns)
{
    text_copy(progress->title, sizeof progress->title, stage->title);
    text_copy(progress->unit_name, sizeof progress->unit_name, stage->units ? stage->units : "");
    progress->uneven = stage->uneven;
    progress->total = stage->total;
    progress->done_earlier = stage->done;
    progress->done_now = 0;
    progress->bytes = 0;
    progress->began_ns = now_ns;
    progress->advanced_ns = now_ns;
    for (size_t i = 0; i < progress->agent_count; i++) {
        end_all_work(&progress->agents[i]);
        progress->agents[i].units = 0;
        progress->agents[i].bytes = 0;
    }
}

void load_progress_begin_work(struct load_progress *progress, size_t agent, const char *work,
                              int64_t now_ns)
{
    struct load_agent *worker = &progress->agents[agent];
    worker->works = memory_resize(worker->works, worker->work_count + 1, sizeof *worker->works);
    worker->works[worker->work_count++] = (struct load_work){text_format("%s", work), now_ns};
}

void load_progress_end_work(struct load_progress *progress, size_t agent, const char *work,
                            uint64_t units, uint64_t bytes, int64_t now_ns)
{
    struct load_agent *worker = &progress->agents[agent];
    for (size_t i = 0; i < worker->work_count; i++) {
        if (strcmp(worker->works[i].text, work) == 0) {
            free(worker->works[i].text);
            worker->work_count--;
            memmove(&worker->works[i], &worker->works[i + 1],
                    (worker->work_count - i) * sizeof *worker->works);
            break;
        }
    }
    worker->units += units;
    worker->bytes += bytes;
    progress->done_now += units;
    progress->bytes += bytes;
    if (units)
        progress->advanced_ns = now_ns;
}

void load_progress_lose_agent(struct load_progress *progress, size_t agent)
{
    progress->agents[agent].lost = true;
    end_all_work(&progress->agents[agent]);
}

double load_progress_mb_per_s(const struct load_progress *progress, uint64_t bytes, int64_t now_ns)
{
    int64_t elapsed_ns = now_ns - progress->began_ns;
    return elapsed_ns > 0 ? (double)bytes / 1e6 / clock_seconds(elapsed_ns) : 0;
}

int64_t load_progress_time_left_ns(const struct load_progress *progress, int64_t now_ns)
{
    uint64_t done = progress->done_earlier + progress->done_now;
    if (progress->uneven || !progress->done_now || done >= progress->total)
        return -1;
    double unit_ns =
        (double)(progress->advanced_ns - progress->began_ns) / (double)progress->done_now;
    // Count at most one unit's time as progress since the last finished unit. Otherwise the time
    // left would keep falling during a stall.
    double under_way_ns = fmin((double)(now_ns - progress->advanced_ns), unit_ns);
    double left_ns = unit_ns * (double)(progress->total - done) - under_way_ns;
    return left_ns < (double)(INT64_MAX / 2) ? (int64_t)left_ns : -1;
}
