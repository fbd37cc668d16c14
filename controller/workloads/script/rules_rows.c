#include "controller/workloads/script/rules_rows.h"

#include "controller/verdict/rules.h"

#include <string.h>

// The limits on how often a command may match no row. A built-in script's limit is lower, because
// on the right tables its commands always find a row.
#define MOST_UNMATCHED_SHARE_OF_BUILTIN 0.01
#define MOST_UNMATCHED_SHARE 0.5

enum {
    FEWEST_TELLING_EXECUTIONS = 10,
    QUOTED_COMMAND_BYTES = 80,
};

struct unmatched_command {
    size_t type;
    size_t command;
    uint64_t executions;
    double share;
};

// Finds the SQL command that matched no row in the largest share of its executions. It looks at the
// built-in scripts if `is_builtin` is true, and otherwise at the user's scripts.
static struct unmatched_command find_worst(const struct summary *summary, bool is_builtin)
{
    struct unmatched_command worst = {0};
    const Pb__ScriptSettings *settings = summary->workload->script;
    for (size_t type = 0; type < settings->n_scripts; type++) {
        const struct tally *tally = &summary->transactions[type].measured;
        if ((settings->scripts[type]->is_builtin != 0) != is_builtin)
            continue;
        for (size_t i = 0; i < tally->command_count; i++) {
            uint64_t executions = tally->commands_us[i].spread.count;
            if (executions < (is_builtin ? 1 : FEWEST_TELLING_EXECUTIONS))
                continue;
            double share = (double)tally->commands_unmatched[i] / (double)executions;
            if (share > worst.share)
                worst = (struct unmatched_command){type, i, executions, share};
        }
    }
    return worst;
}

static void name_command(struct finding *finding, const struct summary *summary,
                         struct unmatched_command worst, enum finding_status status,
                         const char *remedy)
{
    const Pb__TransactionType *type = summary->catalog->types[worst.type];
    const char *text = type->commands[worst.command];
    char start[QUOTED_COMMAND_BYTES + 1];
    text_copy(start, sizeof start, text);
    for (char *line_feed = start; (line_feed = strchr(line_feed, '\n'));)
        *line_feed = ' ';
    finding_conclude(finding, status, remedy,
                     "command %zu of %s matched no row in %s of its %s executions: %s%s",
                     worst.command + 1, type->title,
                     figure_unit_text(IN_PERCENT, 100 * worst.share).text,
                     text_count(worst.executions).text, start, text[strlen(start)] ? "..." : "");
}

void script_judge_rows(struct verdict *verdict, const struct summary *summary)
{
    if (summary->workload->simulated || summary->workload->lacks_shares_and_parts)
        return;
    struct finding *finding =
        finding_add(verdict, FINDING_SOUND, "rows",
                    "a command matches nothing at most %g%% of the time, or %g%% in a built-in",
                    100 * MOST_UNMATCHED_SHARE, 100 * MOST_UNMATCHED_SHARE_OF_BUILTIN);
    finding->is_urgent = true;
    struct unmatched_command builtin = find_worst(summary, true);
    struct unmatched_command own = find_worst(summary, false);
    double share = builtin.share > own.share ? builtin.share : own.share;
    finding_observe(finding, "at most %s", figure_unit_text(IN_PERCENT, 100 * share).text);
    if (builtin.share > MOST_UNMATCHED_SHARE_OF_BUILTIN)
        name_command(finding, summary, builtin, FINDING_FAIL,
                     "Make the tables of every --db with orderstorm pgbench -i at one scale, and "
                     "do not set scale with --define.");
    if (own.share > MOST_UNMATCHED_SHARE)
        name_command(finding, summary, own, FINDING_WARN,
                     "Such commands are unrealistically fast. Unless you meant that, fit --scale "
                     "and the script's ranges to the data.");
}
