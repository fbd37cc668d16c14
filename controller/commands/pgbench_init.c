#include "controller/commands/pgbench_init.h"

#include "common/base/log.h"
#include "controller/workloads/script/dataset/steps.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define FIELD(field) OPTION_FIELD(struct pgbench_init_options, field)

static const struct option_spec specs[] = {
    {.name = "initialize",
     .letter = 'i',
     FIELD(initialize),
     .help = "create and fill pgbench's tables instead of running a benchmark; -s N gives N times "
             "100,000 accounts"},
    {.name = "init-steps",
     .letter = 'I',
     FIELD(steps),
     .value_name = "STEPS",
     .fallback = "dtgvp",
     .help = "the steps of -i, done in the order given: d drops the tables, t creates them, g "
             "fills them from the agents, G fills them on the server, v vacuums (unless -n), p "
             "adds primary keys, f adds foreign keys"},
    {.name = "fillfactor",
     .letter = 'F',
     FIELD(fillfactor),
     .fallback = "100",
     .min = 10,
     .max = 100,
     .help = "the fillfactor, in percent, of the tables that the built-in scripts update"},
    {.name = "quiet",
     .letter = 'q',
     FIELD(quiet),
     .help = "print progress every 5 seconds instead of every 100,000 rows"},
    {.name = "foreign-keys",
     FIELD(foreign_keys),
     .help = "add foreign keys at the end, if -I does not already have the step f"},
    {.name = "index-tablespace",
     FIELD(index_tablespace),
     .value_name = "NAME",
     .help = "put the indexes in this tablespace"},
    {.name = "partition-method",
     FIELD(partition_method),
     .value_name = "METHOD",
     .help = "how to partition pgbench_accounts: range or hash (default: range)"},
    {.name = "partitions",
     FIELD(partitions),
     .max = INT32_MAX,
     .help = "split pgbench_accounts into N partitions, which all agents load in parallel "
             "(default: no partitions)"},
    {.name = "tablespace",
     FIELD(tablespace),
     .value_name = "NAME",
     .help = "put the tables in this tablespace"},
    {.name = "unlogged-tables", FIELD(unlogged_tables), .help = "make the tables unlogged"},
    {0},
};

const struct option_group pgbench_init_options = {"Making the tables", specs};

static bool check(const struct pgbench_init_options *options, struct error *error)
{
    const char *method = options->partition_method;
    const char *unknown = options->steps + strspn(options->steps, INIT_STEP_LETTERS " ");
    if (!options->steps[0])
        return error_set(error, "-I names no step; give any of the letters " INIT_STEP_LETTERS);
    if (*unknown)
        return error_set(error, "-I: \"%c\" is no step; give any of the letters " INIT_STEP_LETTERS,
                         *unknown);
    if (method && strcasecmp(method, "range") != 0 && strcasecmp(method, "hash") != 0)
        return error_set(error, "--partition-method: \"%s\" is no method; write range or hash",
                         method);
    if (method && options->partitions == 0)
        return error_set(error, "--partition-method needs partitions; give --partitions 1 or more");
    if ((options->tablespace && !options->tablespace[0]) ||
        (options->index_tablespace && !options->index_tablespace[0]))
        return error_set(error, "a tablespace's name is empty; give one, or leave the option out");
    return true;
}

// Returns the letters of the initialization steps to take, adjusted for --no-vacuum and
// --foreign-keys. The caller frees the result.
static char *choose_steps(const struct pgbench_init_options *options, bool no_vacuum)
{
    char *steps = memory_new(strlen(options->steps) + sizeof "f", 1), *end = steps;
    for (const char *letter = options->steps; *letter; letter++)
        if (*letter != ' ' && !(*letter == 'v' && no_vacuum))
            *end++ = *letter;
    if (options->foreign_keys && !strchr(steps, 'f'))
        *end = 'f';
    return steps;
}

static Pb__InitPgbenchTables describe_tables(const struct pgbench_init_options *options,
                                             uint64_t scale)
{
    Pb__InitPgbenchTables tables = PB__INIT_PGBENCH_TABLES__INIT;
    tables.scale = scale ? (uint32_t)scale : 1;
    tables.fillfactor = (uint32_t)options->fillfactor;
    tables.partitions = (uint32_t)options->partitions;
    tables.by_hash =
        options->partition_method && strcasecmp(options->partition_method, "hash") == 0;
    tables.unlogged = options->unlogged_tables;
    if (options->tablespace)
        tables.tablespace = (char *)options->tablespace;
    if (options->index_tablespace)
        tables.index_tablespace = (char *)options->index_tablespace;
    return tables;
}

enum exit_status pgbench_init(const struct pgbench_init_options *options, uint64_t scale,
                              bool no_vacuum, struct database_fleet_settings where,
                              struct error *error)
{
    if (!check(options, error))
        return STATUS_USAGE;
    if (where.database.endpoints.count > 1) {
        error_set(error, "-i makes the tables of one database; give one --db");
        return STATUS_USAGE;
    }
    log_be_quiet();
    where.database.must_write = true;
    where.database.replicas.count = 0;
    char *steps = choose_steps(options, no_vacuum);
    struct init_plan plan = {steps, describe_tables(options, scale), options->quiet};
    struct text last_line = {0};
    struct database_fleet work;
    enum exit_status status = database_fleet_open(&work, &where, error);
    if (status == STATUS_DONE &&
        !init_steps_run(work.fleet, work.database, &plan, &last_line, error))
        status = STATUS_FAILED;
    // Stop the fleet first. It may log a warning, and scripts that wrap pgbench expect the timing
    // to be the last line.
    database_fleet_close(&work);
    if (status == STATUS_DONE)
        fprintf(stderr, "%s\n", last_line.bytes);
    free(last_line.bytes);
    free(steps);
    return status;
}
