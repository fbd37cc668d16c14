#include "controller/report/output.h"

#include "common/base/log.h"
#include "controller/report/hosts.h"
#include "controller/verdict/require.h"
#include "controller/workloads/workloads.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

enum {
    SUMMARY_COLUMNS = 100
};

static const struct option_spec specs[] = {
    {.name = "format",
     .kind = OPTION_CHOICE,
     .offset = offsetof(struct output_settings, format),
     .value_name = "FORMAT",
     .fallback = "text",
     .choices = (const char *const[]){"text", "json", "markdown", "junit", NULL},
     .scope = SCOPE_COMMAND,
     .is_incidental = true,
     .help = "how to print the summary; junit is XML for a CI server, which search does not offer"},
    {0},
};

static const struct option_spec verbose_specs[] = {
    {.name = "verbose",
     OPTION_FIELD(struct output_settings, verbose),
     .scope = SCOPE_COMMAND,
     .is_incidental = true,
     .help = "print the full text summary, with outcomes, agents and the server's statistics"},
    {0},
};

static const struct option_spec rule_specs[] = {
    {.name = "require",
     OPTION_FIELD(struct output_settings, require),
     .value_name = "RULE",
     .help = "exit with 3 unless the result meets a rule such as 'new_order.p99<50ms', "
             "'all.p99<20ms', 'tps>=500', 'nopm>=100000', 'efficiency>=95%', 'outage.max<10s', "
             "'lost_commits<=0' or 'conforming'; repeat it for several"},
    {0},
};

const struct option_group format_options = {"Summary", specs};
const struct option_group verbose_options = {"Summary", verbose_specs};
const struct option_group rule_options = {"Summary", rule_specs};

static void add_sections(struct report *report)
{
    sections_head(report);
    sections_events(report);
    sections_stages(report);
    sections_transactions(report);
    sections_replicas(report);
    sections_fleet(report);
    if (!report->is_brief) {
        sections_server(report);
        hosts_add_section(report);
    }
    sections_verdict(report);
}

static struct report report_begin(const struct summary *summary,
                                  const struct option_list *given_rules, struct document *document)
{
    return (struct report){.summary = summary,
                           .verdict = workload_verdict(summary),
                           .rules = require_to_show(given_rules, summary->header, &document->arena),
                           .workload = workload_rules_of(summary),
                           .document = document,
                           .arena = &document->arena};
}

bool output_write_page(const struct summary *summary, const char *folder, FILE *out,
                       struct error *error)
{
    struct document document = {0};
    struct report report = report_begin(summary, NULL, &document);
    bool has_timeline = timeline_read(&report.timeline, summary, folder, report.arena, error);
    if (has_timeline) {
        add_sections(&report);
        document_write(&document, DOCUMENT_HTML, out);
        timeline_fini(&report.timeline);
    }
    document_fini(&document);
    return has_timeline;
}

enum document_format output_document_format(const struct output_settings *settings)
{
    return settings->format == FORMAT_MARKDOWN ? DOCUMENT_MARKDOWN : DOCUMENT_TEXT;
}

// Returns the width at which to wrap the text summary. If the terminal is narrower than the usual
// width, its own is used, because it would otherwise break lines in the middle of words.
static size_t columns_of(FILE *out)
{
    struct winsize terminal = {0};
    bool is_known = ioctl(fileno(out), TIOCGWINSZ, &terminal) == 0 && terminal.ws_col > 0;
    return is_known ? MIN(terminal.ws_col, SUMMARY_COLUMNS) : SUMMARY_COLUMNS;
}

void output_write(const struct output_settings *settings, const struct summary *summary,
                  const char *folder, FILE *out)
{
    if (settings->format == FORMAT_JSON) {
        result_json_write(summary, &settings->require, out);
        return;
    }
    if (settings->format == FORMAT_PGBENCH) {
        struct verdict verdict = workload_verdict(summary);
        pgbench_summary_write(&verdict, settings->pgbench, &settings->require, folder, out);
        return;
    }
    struct document document = {.text_columns = columns_of(out)};
    struct report report = report_begin(summary, &settings->require, &document);
    report.is_brief = settings->format == FORMAT_TEXT && !settings->verbose;
    add_sections(&report);
    if (folder)
        document_paragraph(&document, "Result folder: %s", folder);
    document_write(&document, output_document_format(settings), out);
    document_fini(&document);
}

enum exit_status output_print(const struct output_settings *settings, const struct summary *summary,
                              const char *folder)
{
    if (settings->junit)
        output_add_cases(settings, summary, folder);
    else
        output_write(settings, summary, folder, stdout);
    bool printed = fflush(stdout) == 0 && !ferror(stdout);
    if (!printed) {
        log_error("cannot print the summary: %s%s%s", strerror(errno),
                  folder ? "; the result is in " : "", folder ? folder : "");
        clearerr(stdout);
    } else if (folder && (settings->format == FORMAT_JSON || settings->junit)) {
        log_info("Result folder: %s", folder);
    }
    struct verdict verdict = workload_verdict(summary);
    if (settings->has_pgbench_statuses && pgbench_would_abort(&verdict))
        return STATUS_PGBENCH_ABORTED;
    if ((!verdict.sound && !settings->has_pgbench_statuses) ||
        require_count_missed(&settings->require, &verdict) > 0)
        return STATUS_REJECTED;
    return printed ? STATUS_DONE : STATUS_FAILED;
}
