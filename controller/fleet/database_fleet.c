#include "controller/fleet/database_fleet.h"

enum exit_status database_fleet_open(struct database_fleet *job,
                                     const struct database_fleet_settings *settings,
                                     struct error *error)
{
    *job = (struct database_fleet){0};
    job->database = database_message(&settings->database, &job->arena, error);
    if (!job->database || !fleet_settings_check(&settings->fleet, error))
        return STATUS_USAGE;
    job->fleet = fleet_start(&settings->fleet, error);
    return job->fleet ? STATUS_DONE : STATUS_FAILED;
}

void database_fleet_close(struct database_fleet *job)
{
    fleet_stop(job->fleet);
    arena_clear(&job->arena);
}
