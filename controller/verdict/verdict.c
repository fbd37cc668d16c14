#include "controller/verdict/verdict.h"

#include "common/base/text.h"
#include "controller/verdict/rules.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(char *to, size_t capacity, const char *format, va_list arguments)
{
    char formatted[ERROR_MESSAGE_BYTES];
    vsnprintf(formatted, sizeof formatted, format, arguments);
    size_t length = strlen(to);
    text_copy(to + length, capacity - length, formatted);
}

struct finding *finding_add(struct verdict *verdict, enum finding_kind kind, const char *rule,
                            const char *limit, ...)
{
    assert(verdict->finding_count < MAX_FINDINGS);
    struct finding *finding = &verdict->findings[verdict->finding_count++];
    *finding = (struct finding){.rule = rule, .kind = kind, .status = FINDING_PASS};
    va_list arguments;
    va_start(arguments, limit);
    append(finding->limit, sizeof finding->limit, limit, arguments);
    va_end(arguments);
    return finding;
}

void finding_observe(struct finding *finding, const char *format, ...)
{
    size_t length = strlen(finding->observed);
    if (length)
        text_copy(finding->observed + length, sizeof finding->observed - length, ", ");
    va_list arguments;
    va_start(arguments, format);
    append(finding->observed, sizeof finding->observed, format, arguments);
    va_end(arguments);
}

void finding_conclude(struct finding *finding, enum finding_status status, const char *remedy,
                      const char *detail, ...)
{
    if (status <= finding->status)
        return;
    finding->status = status;
    text_copy(finding->remedy, sizeof finding->remedy, status >= FINDING_WARN ? remedy : "");
    finding->detail[0] = '\0';
    va_list arguments;
    va_start(arguments, detail);
    append(finding->detail, sizeof finding->detail, detail, arguments);
    va_end(arguments);
}

static void sum_up(struct verdict *verdict)
{
    for (size_t i = 0; i < verdict->finding_count; i++) {
        struct finding *finding = &verdict->findings[i];
        if (!finding->observed[0])
            finding_observe(finding, "nothing");
        if (!finding->detail[0])
            text_copy(finding->detail, sizeof finding->detail, finding->observed);
        if (finding->kind == FINDING_SOUND)
            verdict->sound &= finding->status != FINDING_FAIL;
        else
            verdict->conforming &= finding->status == FINDING_PASS;
    }
    verdict->conforming &= verdict->sound;
}

static void judge_group(struct verdict *verdict, const struct summary *summary)
{
    const struct workload_rules *workload = verdict->workload;
    rules_judge_run(verdict, summary);
    if (summary->offered)
        rules_judge_rate(verdict, summary);
    // Steadiness is not judged in a run with events, which are expected to change the throughput.
    if (summary->header->n_events == 0)
        rules_judge_steadiness(verdict, summary);
    rules_judge_clients(verdict, summary);
    rules_judge_pooler(verdict, summary);
    rules_judge_replica_service(verdict, summary);
    if (workload->judge_soundness)
        workload->judge_soundness(verdict, summary);
    if (workload->judge_conformance)
        workload->judge_conformance(verdict, summary);
}

struct verdict verdict_judge(const struct summary *summary, const struct workload_rules *workload)
{
    struct verdict verdict = {summary, workload, .sound = true,
                              .conforming = workload->standing_deviations != NULL};
    (workload->judge_groups ? workload->judge_groups : judge_group)(&verdict, summary);
    rules_judge_events(&verdict, summary);
    sum_up(&verdict);
    return verdict;
}

const char *verdict_unsoundness(const struct verdict *verdict)
{
    for (size_t i = 0; i < verdict->finding_count; i++)
        if (verdict->findings[i].kind == FINDING_SOUND &&
            verdict->findings[i].status == FINDING_FAIL)
            return verdict->findings[i].detail;
    return NULL;
}

const struct finding *verdict_finding(const struct verdict *verdict, const char *rule)
{
    for (size_t i = 0; i < verdict->finding_count; i++)
        if (strcmp(verdict->findings[i].rule, rule) == 0)
            return &verdict->findings[i];
    return NULL;
}

const char *finding_status_name(enum finding_status status)
{
    static const char *const names[] = {
        [FINDING_PASS] = "pass",
        [FINDING_INSUFFICIENT_DATA] = "insufficient-data",
        [FINDING_WARN] = "warn",
        [FINDING_FAIL] = "fail",
    };
    return names[status];
}
