// Shows a load or a check while it goes on: on the terminal or as plain lines. A thread of the
// view's own does the writing, so no call waits for the terminal and none is needed to refresh it.
// One thread calls these functions. Texts are copied. Log lines appear as the view's events.
#pragma once

#include "controller/live/settings.h"

struct load_view;

// Creates the view. `job` is "load" or "check". The view takes over the terminal when the first
// stage begins, so create it after the fleet has started, and free it before printing results.
struct load_view *load_view_new(const struct view_settings *settings, const char *job);
// Agents are numbered from 0 in the order of these calls.
void load_view_add_agent(struct load_view *view, const char *name);

// Describes one stage of a load or a check. Beginning a stage ends the previous one.
struct load_stage {
    const char *title; // "loading", "indexing"
    const char *units; // "warehouses", "indexes"
    uint64_t total;    // the number of units in the stage; 0 if its progress is not counted
    uint64_t done;     // the units that an earlier, interrupted attempt has already done
    bool uneven;       // the units differ in size, so no time left is estimated
};

void load_view_begin_stage(struct load_view *view, const struct load_stage *stage);

// An agent began or ended a piece of work, such as "warehouse 17" or "idx_order". It may have
// several at once; the same text ends it. `units` and `bytes` are 0 for work that failed.
void load_view_begin_work(struct load_view *view, size_t agent, const char *work);
void load_view_end_work(struct load_view *view, size_t agent, const char *work, uint64_t units,
                        uint64_t bytes);
// Marks the agent as lost, and ends every piece of work that it had begun.
void load_view_lose_agent(struct load_view *view, size_t agent);

// Restores the terminal and frees the view, which may be NULL.
void load_view_free(struct load_view *view);

// Records what a load or a check has done in its current stage. It reads no clock and prints
// nothing. It starts as {0}, and only one thread may use it at a time.
struct load_work {
    char *text;
    int64_t began_ns;
};

struct load_agent {
    char *name;
    bool lost;
    uint64_t units; // `units` and `bytes` count what the agent has done in the current stage
    uint64_t bytes;
    struct load_work *works; // the work that is under way, the oldest first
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

// Each of these records the same event as the load_view_ function of the same name.
void load_progress_add_agent(struct load_progress *progress, const char *name);
void load_progress_begin_stage(struct load_progress *progress, const struct load_stage *stage,
                               int64_t now_ns);
void load_progress_begin_work(struct load_progress *progress, size_t agent, const char *work,
                              int64_t now_ns);
void load_progress_end_work(struct load_progress *progress, size_t agent, const char *work,
                            uint64_t units, uint64_t bytes, int64_t now_ns);
void load_progress_lose_agent(struct load_progress *progress, size_t agent);

// Returns `bytes` divided by the time since the stage began, in megabytes a second.
double load_progress_mb_per_s(const struct load_progress *progress, uint64_t bytes, int64_t now_ns);
// Estimates the time until the stage ends. The result is negative if there is no estimate.
int64_t load_progress_time_left_ns(const struct load_progress *progress, int64_t now_ns);
