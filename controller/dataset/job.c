#include "controller/dataset/job.h"

enum exit_status job_open(struct job *job, const struct job_settings *settings, struct error *error)
{
    *job = (struct job){0};
    job->database = database_message(&settings->database, &job->arena, error);
    if (!job->database || !fleet_settings_check(&settings->fleet, error))
        return STATUS_USAGE;
    job->fleet = fleet_start(&settings->fleet, error);
    return job->fleet ? STATUS_DONE : STATUS_FAILED;
}

void job_close(struct job *job)
{
    fleet_stop(job->fleet);
    arena_clear(&job->arena);
}
