#include "controller/commands/command.h"
#include "controller/compare/comparison.h"
#include "controller/compare/junit_cases.h"
#include "controller/report/output.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>

enum compare_format {
    COMPARE_TEXT,
    COMPARE_MARKDOWN,
    COMPARE_JSON,
    COMPARE_HTML,
    COMPARE_JUNIT,
};

struct compare_settings {
    int format; // enum compare_format
    double limit_percent;
    const char *decide;
};

static const struct option_group compare_options = {
    "Comparing",
    (const struct option_spec[]){
        {.name = "format",
         .kind = OPTION_CHOICE,
         .offset = offsetof(struct compare_settings, format),
         .fallback = "text",
         .choices = (const char *const[]){"text", "markdown", "json", "html", "junit", NULL},
         .help = "what to write to standard output; html is a page with charts, and junit is XML "
                 "for a CI server"},
        {.name = "fail-if-worse",
         .kind = OPTION_PERCENT,
         .offset = offsetof(struct compare_settings, limit_percent),
         .help = "exit with 3 if B's throughput or a latency percentile is clearly worse than A's "
                 "by more than P percent; also if only B stalled or fell behind its rate, or if a "
                 "run is unsound"},
        {.name = "decide",
         OPTION_FIELD(struct compare_settings, decide),
         .value_name = "FIGURE",
         .help = DECIDE_HELP},
        {0},
    },
};

static bool write_comparison(struct comparison *comparison, enum compare_format format,
                             struct junit *junit, struct error *error)
{
    static const enum document_format formats[] = {[COMPARE_TEXT] = DOCUMENT_TEXT,
                                                   [COMPARE_MARKDOWN] = DOCUMENT_MARKDOWN,
                                                   [COMPARE_HTML] = DOCUMENT_HTML};
    if (format == COMPARE_JUNIT)
        return comparison_add_cases(comparison, junit, error);
    if (format == COMPARE_JSON)
        comparison_write_json(comparison, stdout);
    else if (!comparison_write_document(comparison, formats[format], stdout, error))
        return false;
    if (fflush(stdout) != 0 || ferror(stdout))
        return error_set(error, "cannot write to standard output: %s", strerror(errno));
    return true;
}

static enum exit_status compare(const struct invocation *invocation, struct error *error)
{
    const struct compare_settings *settings = invocation->settings;
    const char **paths = invocation->operands.items;
    struct comparison comparison = {0};
    struct junit junit = {0};
    bool done = comparison_make(&comparison, paths[0], paths[1], settings->decide, error) &&
                (!option_was_given(invocation, "fail-if-worse") ||
                 comparison_apply_limit(&comparison, settings->limit_percent, error)) &&
                write_comparison(&comparison, (enum compare_format)settings->format, &junit, error);
    enum exit_status status =
        comparison.gate && comparison.gate->has_failed ? STATUS_REJECTED : STATUS_DONE;
    comparison_fini(&comparison);
    status = done ? status : STATUS_FAILED;
    return settings->format == COMPARE_JUNIT ? output_print_cases(&junit, status, error) : status;
}

const struct command compare_command = {
    .usage =
        {
            .name = "orderstorm compare",
            .operands = "A B",
            .min_operands = 2,
            .max_operands = 2,
            .summary = "say whether result B is better or worse than result A",
            .description =
                "Shows the throughput and latency percentiles of A and B side by side, gives each "
                "change a 95% confidence interval, and lists the settings that differed.\n\n"
                "A and B are result folders, or folders of repeated runs from `run --repeat N`. "
                "Prefer repeats: single runs cannot show how much results vary from run to run.",
            .examples = "orderstorm compare before after\n"
                        "orderstorm compare before after --fail-if-worse 5%\n"
                        "orderstorm compare before after --format html > comparison.html\n",
            .bindings = (const struct option_binding[]){{&compare_options, 0}, {0}},
        },
    .settings_bytes = sizeof(struct compare_settings),
    .execute = compare,
};
