#include "controller/fleet/database_fleet.h"

enum exit_status database_fleet_open(struct database_fleet *work,
                                     const struct database_fleet_settings *settings,
                                     struct error *error)
{
    *work = (struct database_fleet){0};
    work->database = database_message(&settings->database, &work->arena, error);
    if (!work->database || !fleet_settings_check(&settings->fleet, error))
        return STATUS_USAGE;
    work->fleet = fleet_start(&settings->fleet, error);
    return work->fleet ? STATUS_DONE : STATUS_FAILED;
}

void database_fleet_close(struct database_fleet *work)
{
    fleet_stop(work->fleet);
    arena_clear(&work->arena);
}
