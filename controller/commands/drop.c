#include "controller/commands/command.h"
#include "controller/fleet/database.h"
#include "controller/workloads/tpcc/dataset/dataset.h"

static const struct option_binding bindings[] = {DATABASE_FLEET_OPTION_BINDINGS(0), {0}};

static enum exit_status execute(const struct invocation *invocation, struct error *error)
{
    struct database_fleet_settings *settings = invocation->settings;
    settings->database.must_write = true;
    struct database_fleet work;
    enum exit_status status = database_fleet_open(&work, settings, error);
    if (status == STATUS_DONE)
        status = dataset_drop(work.fleet, work.database, error);
    database_fleet_close(&work);
    return status;
}

const struct command drop_command = {
    .usage =
        {
            .name = "orderstorm drop",
            .summary = "remove the tables",
            .description = "Drops the tables and procedures that orderstorm made in the schema. It "
                           "refuses to touch tables that anything else made.",
            .examples = "orderstorm drop --db postgres://bench@db1/tpcc\n"
                        "orderstorm drop --db postgres://bench@db1/tpcc --schema trial\n",
            .bindings = bindings,
        },
    .settings_bytes = sizeof(struct database_fleet_settings),
    .execute = execute,
};
