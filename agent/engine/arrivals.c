#include "agent/engine/arrivals.h"

#include <stdlib.h>

struct back_to_back {
    struct arrivals arrivals;
    struct job_source source;
    uint32_t connections;
    struct recorder *recorder;
};

static size_t count_waiting(const struct arrivals *arrivals)
{
    const struct back_to_back *self = (const struct back_to_back *)arrivals;
    return self->recorder->ended ? 0 : self->connections;
}

static void take(struct arrivals *arrivals, struct job *job, int64_t free_since_ns, int64_t now_ns)
{
    (void)free_since_ns;
    struct back_to_back *self = (struct back_to_back *)arrivals;
    self->source.draw(self->source.context, job);
    job->due_ns = now_ns;
    if (self->recorder->catalog->types[job->type]->deferred)
        recorder_count_queueing(self->recorder, job->type, now_ns, now_ns);
}

static void release(struct arrivals *arrivals)
{
    free(arrivals);
}

struct arrivals *arrivals_back_to_back(struct job_source source, uint32_t connections,
                                       struct recorder *recorder)
{
    struct back_to_back *self = memory_new(1, sizeof *self);
    *self = (struct back_to_back){
        {.waiting = count_waiting, .take = take, .free = release}, source, connections, recorder};
    return &self->arrivals;
}
