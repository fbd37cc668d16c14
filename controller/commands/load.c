#include "common/base/bounds.h"
#include "common/base/text_file.h"
#include "controller/commands/command.h"
#include "controller/fleet/database.h"
#include "controller/workloads/tpcc/dataset/dataset.h"

#include <stdlib.h>

struct load_command_settings {
    struct load_settings load;
    struct database_fleet_settings where;
};

static const struct option_spec specs[] = {
    {.name = "warehouses",
     .letter = 'w',
     OPTION_FIELD(struct load_settings, warehouses),
     .min = 1,
     .max = MAX_UNITS,
     .help =
         "the number of warehouses that the database should end up with; each takes about 100 MiB"},
    {.name = "seed",
     OPTION_FIELD(struct load_settings, seed),
     .max = MAX_SEED,
     .help = "the random seed; the same seed gives the same rows (default: random, or the seed of "
             "the load that is being continued)"},
    {.name = "replace",
     OPTION_FIELD(struct load_settings, replace),
     .help = "first drop the tables of an earlier, finished load"},
    {.name = "foreign-keys",
     OPTION_FIELD(struct load_settings, foreign_keys),
     .help = "add the foreign keys that TPC-C specifies"},
    {.name = "distribute",
     OPTION_FIELD(struct load_settings, distribute),
     .help = "on Citus, spread the tables over the workers by warehouse"},
    {.name = "partitions",
     OPTION_FIELD(struct load_settings, partitions),
     .min = 1,
     .max = MAX_PARTITIONS,
     .help =
         "hash-partition the large tables by warehouse into N partitions (default: no partitions)"},
    {.name = "fillfactor",
     OPTION_FIELD(struct load_settings, fillfactor),
     .min = 10,
     .max = 100,
     .help = "the fillfactor, in percent, of the tables that the workload updates (default: 100)"},
    {.name = "before-load",
     OPTION_FIELD(struct load_settings, before_load.path),
     .value_name = "FILE",
     .help = "run this SQL file after creating the tables and before loading any rows"},
    {.name = "after-load",
     OPTION_FIELD(struct load_settings, after_load.path),
     .value_name = "FILE",
     .help = "run this SQL file after loading the rows and building the indexes"},
    {0},
};

static const struct option_group own_options = {"Data", specs};

static const struct option_binding bindings[] = {
    {&own_options, offsetof(struct load_command_settings, load)},
    DATABASE_FLEET_OPTION_BINDINGS(offsetof(struct load_command_settings, where)),
    {&dispatcher_options, offsetof(struct load_command_settings, load.dispatcher)},
    {&view_options, offsetof(struct load_command_settings, load.dispatcher.view)},
    {0},
};

static bool read_users_sql(struct users_sql *file, const char *option, struct error *error)
{
    file->sql = file->path ? text_file_read(file->path, error) : NULL;
    return !file->path || file->sql || error_wrap(error, "%s", option);
}

static enum exit_status execute(const struct invocation *invocation, struct error *error)
{
    struct load_command_settings *settings = invocation->settings;
    struct load_settings *load = &settings->load;
    settings->where.database.must_write = true;
    load->seed_given = option_was_given(invocation, "seed");
    if (load->warehouses == 0) {
        error_set(error, "say how many warehouses to load, such as -w 10");
        return STATUS_USAGE;
    }
    if (load->distribute && load->partitions) {
        error_set(error, "--distribute already splits the tables by warehouse; leave --partitions "
                         "out, and set citus.shard_count on the server instead");
        return STATUS_USAGE;
    }
    enum exit_status status = STATUS_USAGE;
    if (read_users_sql(&load->before_load, "--before-load", error) &&
        read_users_sql(&load->after_load, "--after-load", error)) {
        struct database_fleet work;
        status = database_fleet_open(&work, &settings->where, error);
        if (status == STATUS_DONE)
            status = dataset_load(work.fleet, work.database, load, error);
        database_fleet_close(&work);
    }
    free(load->before_load.sql);
    free(load->after_load.sql);
    return status;
}

const struct command load_command = {
    .usage =
        {
            .name = "orderstorm load",
            .summary = "create the tables and fill them",
            .description =
                "Creates the nine tables, has the agents fill them by binary COPY, then builds "
                "keys and indexes. If a load is cut short, the same command carries on where it "
                "stopped. A larger -w adds only the new warehouses.",
            .examples = "orderstorm load --db postgres://bench@db1/tpcc -w 100\n"
                        "orderstorm load --db postgres://bench@db1/tpcc -w 15000 --hosts a,b,c "
                        "--partitions 32\n",
            .bindings = bindings,
        },
    .settings_bytes = sizeof(struct load_command_settings),
    .execute = execute,
};
