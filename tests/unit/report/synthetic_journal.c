// Writes the journal of an invented run into a new folder, and nothing else.
#include "common/base/exit_status.h"
#include "common/base/log.h"
#include "common/cli/options.h"
#include "controller/journal/folder.h"
#include "controller/journal/journal.h"
#include "tests/unit/report/synthetic.h"

#define OPTION(word, field, type, value, ...)                                                    \
    {                                                                                            \
        .name = (word), .kind = OPTION_##type, .offset = offsetof(struct synthetic_plan, field), \
        .value_name = (value), __VA_ARGS__                                                       \
    }

static const struct option_spec specs[] = {
    OPTION("warehouses", warehouses, COUNT, "N", .fallback = "100", .min = 1, .help = "warehouses"),
    OPTION("agents", agents, COUNT, "N", .fallback = "3", .min = 1, .help = "agents"),
    OPTION("endpoints", endpoints, COUNT, "N", .fallback = "1", .min = 1, .help = "servers"),
    OPTION("warmup-s", warmup_s, COUNT, "N", .fallback = "10", .help = "seconds of warm-up"),
    OPTION("duration-s", duration_s, COUNT, "N", .fallback = "60", .help = "seconds measured"),
    OPTION("seed", seed, COUNT, "N", .fallback = "1", .help = "for the latencies and inputs"),
    OPTION("rate", nopm_per_warehouse, NUMBER, "F", .fallback = "12.5", .help = "NOPM a warehouse"),
    OPTION("latency", latency_ns, TIME, "T", .fallback = "5ms", .help = "New-Order's median"),
    OPTION("simulated", simulated, FLAG, NULL, .help = "no servers"),
    OPTION("outage-at-s", outage_at_s, COUNT, "N", .help = "an outage of three seconds"),
    OPTION("lose-at-s", lose_at_s, COUNT, "N", .help = "lose the last agent"),
    OPTION("text", text, TEXT, "TEXT", .help = "for the label, agents' names and messages"),
    {0},
};

static const struct usage usage = {
    .name = "synthetic_journal",
    .operands = "DIR",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "write the journal of an invented run",
    .description = "`orderstorm report DIR` makes the other files of the result folder.",
    .examples = "synthetic_journal long --agents 1000 --warehouses 15000 --duration-s 28800\n",
    .bindings = (const struct option_binding[]){{&(struct option_group){"Run", specs}, 0}, {0}},
};

// A failure shows again when the journal is closed.
static void append(void *journal, Pb__Record *record)
{
    struct error error;
    journal_append(journal, record, &error);
}

static bool write_journal(const char *folder_path, struct synthetic_plan plan, struct error *error)
{
    struct folder folder;
    if (!folder_claim(&folder, folder_path, error))
        return false;
    char *path = text_format("%s/" JOURNAL_FILE, folder.path);
    struct journal_writer *journal = journal_create(path, error);
    if (journal)
        synthetic_run(plan, append, journal);
    free(path);
    folder_release(&folder);
    return journal && journal_close(journal, error);
}

int main(int argc, char **argv)
{
    struct synthetic_plan plan = {0};
    struct invocation invocation;
    struct error error;
    log_set_program(usage.name);
    bool done = options_parse(&invocation, &usage, &plan, argc - 1, argv + 1, &error);
    if (done && invocation.wants_help)
        options_print_help(&usage, stdout);
    else if (!done || !(done = write_journal(invocation.operands.items[0], plan, &error)))
        log_error("%s", error.message);
    invocation_fini(&invocation);
    return done ? STATUS_DONE : STATUS_FAILED;
}
