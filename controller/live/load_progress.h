// What a load or a check has done in its current stage. No clocks and no output. Starts as {0}.
// One thread at a time.
#pragma once

#include "controller/live/load_view.h"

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

// As in load_view.h.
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
