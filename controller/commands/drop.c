#include "controller/commands/command.h"
#include "controller/dataset/dataset.h"
#include "controller/dataset/job.h"

static const struct option_binding bindings[] = {JOB_OPTION_BINDINGS(0), {0}};

static enum exit_status execute(const struct invocation *invocation, struct error *error)
{
    struct job job;
    enum exit_status status = job_open(&job, invocation->settings, error);
    if (status == STATUS_DONE)
        status = dataset_drop(job.fleet, job.database, error);
    job_close(&job);
    return status;
}

const struct command drop_command = {
    .word = "drop",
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
    .settings_bytes = sizeof(struct job_settings),
    .execute = execute,
};
