// Shows a load or a check while it goes on: on the terminal or as plain lines. A thread of the
// view's own does the writing, so no call waits for the terminal and none is needed to refresh it.
// One thread calls these functions. Texts are copied. Log lines appear as the view's events.
#pragma once

#include "controller/live/settings.h"

struct load_view;

// `job` is "load" or "check". Takes the terminal at the first stage, so make it after the fleet
// has started and free it before printing results.
struct load_view *load_view_new(const struct view_settings *settings, const char *job);
// Agents are numbered from 0 in the order of these calls.
void load_view_add_agent(struct load_view *view, const char *name);

// Ends the stage before, if any.
struct load_stage {
    const char *title; // "loading", "indexing"
    const char *units; // "warehouses", "indexes"
    uint64_t total;    // 0 for a stage that is not counted
    uint64_t done;     // by an earlier attempt
    bool uneven;       // the units differ in size, so no time left is estimated
};

void load_view_begin_stage(struct load_view *view, const struct load_stage *stage);

// An agent began or ended a piece of work, such as "warehouse 17" or "idx_order". It may have
// several at once; the same text ends it. `units` and `bytes` are 0 for work that failed.
void load_view_begin_work(struct load_view *view, size_t agent, const char *work);
void load_view_end_work(struct load_view *view, size_t agent, const char *work, uint64_t units,
                        uint64_t bytes);
// Ends all of its work.
void load_view_lose_agent(struct load_view *view, size_t agent);

// Restores the terminal. NULL is fine.
void load_view_free(struct load_view *view);

// What a load or a check has done in its current stage. No clocks and no output. Starts as {0}.
// One thread at a time.
struct load_work {
    char *text;
    int64_t began_ns;
};

struct load_agent {
    char *name;
    bool lost;
    uint64_t units; // in this stage, as are the bytes
    uint64_t bytes;
    struct load_work *works; // under way, the oldest first
    size_t work_count;
};

struct load_progress {
    char job[16];
    struct load_agent *agents;
    size_t agent_count;

    char title[64]; // empty before the first stage
    char unit_name[32];
    bool uneven;
    uint64_t total;
    uint64_t done_earlier;
    uint64_t done_now;
    uint64_t bytes;
    int64_t began_ns;
    int64_t advanced_ns; // when the latest unit was done
};

void load_progress_fini(struct load_progress *progress);

// As for the view above.
void load_progress_add_agent(struct load_progress *progress, const char *name);
void load_progress_begin_stage(struct load_progress *progress, const struct load_stage *stage,
                               int64_t now_ns);
void load_progress_begin_work(struct load_progress *progress, size_t agent, const char *work,
                              int64_t now_ns);
void load_progress_end_work(struct load_progress *progress, size_t agent, const char *work,
                            uint64_t units, uint64_t bytes, int64_t now_ns);
void load_progress_lose_agent(struct load_progress *progress, size_t agent);

// `bytes` over the stage so far, in millions a second.
double load_progress_mb_per_s(const struct load_progress *progress, uint64_t bytes, int64_t now_ns);
// Negative when it cannot be estimated.
int64_t load_progress_time_left_ns(const struct load_progress *progress, int64_t now_ns);
