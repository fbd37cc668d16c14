#include "controller/report/output.h"

#include "common/base/log.h"
#include "controller/report/result_json.h"
#include "controller/report/sections.h"
#include "controller/verdict/require.h"
#include "controller/workloads/workloads.h"

#include <errno.h>
#include <string.h>

static const struct option_spec specs[] = {
    {.name = "format",
     .kind = OPTION_CHOICE,
     .offset = offsetof(struct output_settings, format),
     .value_name = "FORMAT",
     .fallback = "text",
     .choices = (const char *const[]){"text", "json", "markdown", NULL},
     .help = "how to print the summary"},
    {.name = "require",
     .kind = OPTION_LIST,
     .offset = offsetof(struct output_settings, require),
     .value_name = "RULE",
     .help = "exit with 3 unless the result meets a rule such as 'new_order.p99<50ms', "
             "'nopm>=100000', 'efficiency>=95%' or conforming"},
    {0},
};

const struct option_group output_options = {"Summary", specs};

static void write_document(const struct output_settings *settings, const struct summary *summary,
                           const char *folder, FILE *out)
{
    struct document document = {.out = out, .markdown = settings->format == FORMAT_MARKDOWN};
    sections_headline(&document, summary);
    sections_transactions(&document, summary);
    sections_fleet(&document, summary);
    sections_verdict(&document, summary, &settings->require);
    if (folder)
        document_paragraph(&document, "Result folder: %s", folder);
}

void output_write(const struct output_settings *settings, const struct summary *summary,
                  const char *folder, FILE *out)
{
    if (settings->format == FORMAT_JSON)
        result_json_write(summary, &settings->require, out);
    else
        write_document(settings, summary, folder, out);
}

enum exit_status output_print(const struct output_settings *settings, const struct summary *summary,
                              const char *folder)
{
    output_write(settings, summary, folder, stdout);
    bool printed = fflush(stdout) == 0 && !ferror(stdout);
    if (!printed) {
        log_error("cannot print the summary: %s%s%s", strerror(errno),
                  folder ? "; the result is in " : "", folder ? folder : "");
        clearerr(stdout);
    } else if (folder && settings->format == FORMAT_JSON) {
        log_info("Result folder: %s", folder);
    }
    struct verdict verdict = workload_verdict(summary);
    if (!verdict.sound || !require_all_met(&settings->require, &verdict))
        return STATUS_REJECTED;
    return printed ? STATUS_DONE : STATUS_FAILED;
}
