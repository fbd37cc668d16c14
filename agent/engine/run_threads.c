#include "agent/engine/run_threads.h"

#include <stdio.h>
#include <string.h>

struct loop *run_threads_leader(struct run_threads *threads, struct error *error)
{
    if (!threads->leader)
        threads->leader = loop_start("run", error);
    return threads->leader;
}

struct loop *run_threads_worker(struct run_threads *threads, uint32_t index, struct error *error)
{
    char name[16];
    snprintf(name, sizeof name, "run-%u", index);
    if (!threads->workers[index])
        threads->workers[index] = loop_start(name, error);
    return threads->workers[index];
}

// The workers post to the leader, so they stop first.
void run_threads_stop(struct run_threads *threads)
{
    for (size_t index = 0; index < MAX_LOOPS; index++)
        loop_stop(threads->workers[index]);
    loop_stop(threads->leader);
    memset(threads, 0, sizeof *threads);
}
