// A run as test cases. A case fails only if its cause also makes the exit status nonzero.
#include "controller/report/output.h"

#include "controller/verdict/require.h"
#include "controller/workloads/workloads.h"

#include <errno.h>
#include <string.h>

static void add_finding(struct junit *junit, const char *suite, const struct finding *finding)
{
    bool judges_soundness = finding->kind == FINDING_SOUND;
    enum junit_outcome outcome = JUNIT_PASSED;
    if (finding->status == FINDING_FAIL)
        outcome = judges_soundness ? JUNIT_FAILED : JUNIT_SKIPPED;
    else if (finding->status == FINDING_INSUFFICIENT_DATA)
        outcome = JUNIT_SKIPPED;
    bool deviates = !judges_soundness && finding->status == FINDING_FAIL;
    junit_add(
        junit, suite,
        arena_format(&junit->arena, "%s: %s", judges_soundness ? "sound" : "conforming",
                     finding->rule),
        outcome,
        arena_format(&junit->arena, "%s: %s\nObserved: %s\nLimit: %s\n%s",
                     deviates ? "deviates from the standard" : finding_status_name(finding->status),
                     finding->detail, finding->observed, finding->limit, finding->remedy));
}

static void add_requirement(struct junit *junit, const char *suite, const char *rule, bool is_given,
                            const struct verdict *verdict)
{
    struct requirement requirement = require_evaluate(rule, verdict);
    enum junit_outcome missed = is_given ? JUNIT_FAILED : JUNIT_SKIPPED;
    junit_add(junit, suite, arena_format(&junit->arena, "require: %s", rule),
              requirement.met ? JUNIT_PASSED : missed,
              arena_format(&junit->arena, "%s %s, with %s%s", requirement.met ? "met" : "missed",
                           rule, requirement.observed.text,
                           requirement.met || is_given ? "" : "; it fails only with --require"));
}

void output_add_cases(const struct output_settings *settings, const struct summary *summary,
                      const char *folder)
{
    struct junit *junit = settings->junit;
    const char *suite = settings->junit_suite ? settings->junit_suite : "run";
    FILE *out = junit_begin_summary(junit);
    output_write(settings, summary, folder, out);
    junit_end_summary(junit, suite, out);

    struct verdict verdict = workload_verdict(summary);
    for (size_t i = 0; i < verdict.finding_count; i++)
        add_finding(junit, suite, &verdict.findings[i]);
    struct option_list rules = require_to_show(&settings->require, summary->header, &junit->arena);
    for (size_t i = 0; i < rules.count; i++)
        add_requirement(junit, suite, rules.items[i], settings->require.count > 0, &verdict);
}

enum exit_status output_print_cases(struct junit *junit, enum exit_status status,
                                    struct error *error)
{
    bool finished = status == STATUS_DONE || status == STATUS_REJECTED;
    const char *cause = status == STATUS_INTERRUPTED ? "interrupted" : "see standard error";
    if (!finished)
        junit_add(junit, "orderstorm", "finished", JUNIT_FAILED,
                  error->message[0] ? error->message : cause);
    junit_write(junit, stdout);
    junit_fini(junit);
    if ((fflush(stdout) == 0 && !ferror(stdout)) || !finished)
        return status;
    error_set(error, "cannot write to standard output: %s", strerror(errno));
    return status == STATUS_DONE ? STATUS_FAILED : status;
}
