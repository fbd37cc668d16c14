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
