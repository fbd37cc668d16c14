#include "common/base/bounds.h"
#include "controller/commands/command.h"
#include "controller/fleet/database.h"
#include "controller/workloads/tpcc/dataset/dataset.h"

struct check_command_settings {
    struct check_settings check;
    struct database_fleet_settings where;
};

static const struct option_spec specs[] = {
    {.name = "warehouses",
     .letter = 'w',
     OPTION_FIELD(struct check_settings, warehouses),
     .min = 1,
     .max = MAX_UNITS,
     .help = "check warehouses 1 to N (default: all that are loaded)"},
    {0},
};

static const struct option_group own_options = {"Data", specs};

static const struct option_binding bindings[] = {
    {&own_options, offsetof(struct check_command_settings, check)},
    DATABASE_FLEET_OPTION_BINDINGS(offsetof(struct check_command_settings, where)),
    {&dispatcher_options, offsetof(struct check_command_settings, check.dispatcher)},
    {&view_options, offsetof(struct check_command_settings, check.dispatcher.view)},
    {0},
};

static enum exit_status execute(const struct invocation *invocation, struct error *error)
{
    const struct check_command_settings *settings = invocation->settings;
    struct database_fleet work;
    enum exit_status status = database_fleet_open(&work, &settings->where, error);
    if (status == STATUS_DONE)
        status = dataset_check(work.fleet, work.database, &settings->check, error);
    database_fleet_close(&work);
    return status;
}

const struct command check_command = {
    .usage =
        {
            .name = "orderstorm check",
            .summary = "verify that the data is consistent",
            .description = "Verifies TPC-C's twelve consistency conditions, the row counts, and "
                           "the stock, payment and delivery counters. Names the first rows that "
                           "break each rule, and exits with 3 if there are any.",
            .examples = "orderstorm check --db postgres://bench@db1/tpcc\n"
                        "orderstorm check --db postgres://bench@db1/tpcc --hosts a,b,c\n",
            .bindings = bindings,
        },
    .settings_bytes = sizeof(struct check_command_settings),
    .execute = execute,
};
