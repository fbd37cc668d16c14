#include "controller/trend/trend.h"

#include "controller/commands/command.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>

enum trend_format {
    TREND_TEXT,
    TREND_MARKDOWN,
    TREND_JSON,
    TREND_HTML,
    TREND_JUNIT,
};

struct trend_settings {
    int format; // enum trend_format
    double limit_percent;
    const char *baseline;
};

static const struct option_group trend_options = {
    "Following a trend",
    (const struct option_spec[]){
        {.name = "format",
         .kind = OPTION_CHOICE,
         .offset = offsetof(struct trend_settings, format),
         .fallback = "text",
         .choices = (const char *const[]){"text", "markdown", "json", "html", "junit", NULL},
         .help = "what to write to standard output; html is a page with charts, and junit is XML "
                 "for a CI server"},
        {.name = "fail-if-worse",
         .kind = OPTION_PERCENT,
         .offset = offsetof(struct trend_settings, limit_percent),
         .help = "exit with 3 if the newest run's throughput or a latency percentile is clearly "
                 "worse than its baseline by more than P percent; also if that run stalled, fell "
                 "behind its rate, or is unsound or unreadable"},
        {.name = "baseline",
         OPTION_FIELD(struct trend_settings, baseline),
         .value_name = "FOLDER",
         .help = "accept this result's figures as the new normal: earlier results no longer serve "
                 "as a baseline (default: the oldest result)"},
        {0},
    },
};

static bool write_trend(struct trend *trend, enum trend_format format, struct error *error)
{
    static const enum document_format formats[] = {[TREND_TEXT] = DOCUMENT_TEXT,
                                                   [TREND_MARKDOWN] = DOCUMENT_MARKDOWN,
                                                   [TREND_HTML] = DOCUMENT_HTML};
    if (format == TREND_JSON)
        trend_write_json(trend, stdout);
    else if (format == TREND_JUNIT)
        trend_write_junit(trend, stdout);
    else
        trend_write_document(trend, formats[format], stdout);
    if (fflush(stdout) != 0 || ferror(stdout))
        return error_set(error, "cannot write to standard output: %s", strerror(errno));
    return true;
}

static enum exit_status execute(const struct invocation *invocation, struct error *error)
{
    const struct trend_settings *settings = invocation->settings;
    struct trend trend = {0};
    bool done = trend_make(&trend, invocation->operands.items[0], settings->baseline, error);
    if (done && option_was_given(invocation, "fail-if-worse"))
        trend_apply_limit(&trend, settings->limit_percent);
    done = done && write_trend(&trend, (enum trend_format)settings->format, error);
    enum exit_status status = trend.gate && trend.gate->has_failed ? STATUS_REJECTED : STATUS_DONE;
    trend_fini(&trend);
    return done ? status : STATUS_FAILED;
}

const struct command trend_command = {
    .usage =
        {
            .name = "orderstorm trend",
            .operands = "DIR",
            .min_operands = 1,
            .max_operands = 1,
            .summary = "find the lasting changes in a history of results",
            .description = "Reads every result under DIR, oldest first, and shows throughput and "
                           "latency percentiles over time. It names the result with which each "
                           "lasting change began, and marks unsound runs and changed settings.\n\n"
                           "It also compares the newest run with a baseline: the first few runs of "
                           "the best stable period so far. If there are too few runs for that, it "
                           "says so, and --fail-if-worse passes.",
            .examples = "orderstorm trend nightly\n"
                        "orderstorm trend nightly --fail-if-worse 5% --format junit > trend.xml\n"
                        "orderstorm trend nightly --format html > trend.html\n",
            .bindings = (const struct option_binding[]){{&trend_options, 0}, {0}},
        },
    .settings_bytes = sizeof(struct trend_settings),
    .execute = execute,
};
