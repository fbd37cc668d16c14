#include "controller/report/sections.h"
#include "controller/verdict/require.h"
#include "controller/workloads/workloads.h"

#include <stdlib.h>

static void write_problems(struct document *document, const struct verdict *verdict,
                           enum finding_status status)
{
    for (size_t i = 0; i < verdict->finding_count; i++) {
        const struct finding *finding = &verdict->findings[i];
        if (finding->kind != FINDING_SOUND || finding->status != status)
            continue;
        if (status == FINDING_FAIL)
            document_item(document, "FAIL: %s (limit: %s). %s", finding->detail, finding->limit,
                          finding->remedy);
        else
            document_item(document, "Warning: %s. %s", finding->detail, finding->remedy);
    }
}

static void write_soundness(struct document *document, const struct verdict *verdict)
{
    const struct summary *summary = verdict->summary;
    uint64_t orders = summary->transactions[TRANSACTION_NEW_ORDER].whole_run.committed;
    if (!verdict->sound)
        document_paragraph(document, "UNSOUND: do not rely on these figures.");
    else if (summary->workload->simulated)
        document_paragraph(document, "Sound: the run was complete and the clients kept up.");
    else
        document_paragraph(document,
                           "Sound: the run was complete, the clients kept up, and the database "
                           "confirms %s committed New-Order%s in the whole run.",
                           text_count(orders).text, text_plural(orders));
    write_problems(document, verdict, FINDING_FAIL);
    write_problems(document, verdict, FINDING_WARN);
}

static void write_conformance(struct document *document, const struct verdict *verdict)
{
    struct text text = {0};
    size_t undecided = 0;
    text_add(&text, "%s from the standard: ",
             verdict->conforming ? "Conforming in all that a driver can check. Remaining deviations"
                                 : "Deviations");
    for (size_t i = 0; i < verdict->finding_count; i++) {
        const struct finding *finding = &verdict->findings[i];
        if (finding->kind != FINDING_CONFORMING)
            continue;
        undecided += finding->status == FINDING_INSUFFICIENT_DATA;
        if (finding->status >= FINDING_WARN)
            text_add(&text, "%s; ", finding->detail);
    }
    text_add(&text, "%s.", verdict->workload->standing_deviations);
    if (undecided)
        text_add(&text, " There was too little data to judge %zu more rule%s.", undecided,
                 text_plural(undecided));
    document_paragraph(document, "%s", text.bytes);
    free(text.bytes);
}

static void write_requirements(struct document *document, const struct verdict *verdict,
                               const struct option_list *rules)
{
    struct table table = table_titled(3, (const char *[]){"Required", "result", "observed", NULL});
    for (size_t i = 0; i < rules->count; i++) {
        struct requirement requirement = require_evaluate(rules->items[i], verdict);
        table_cell(&table, "%s", rules->items[i]);
        table_cell(&table, "%s", requirement.met ? "met" : "FAILED");
        table_cell(&table, "%s", requirement.observed.text);
    }
    document_table(document, &table);
}

void sections_verdict(struct document *document, const struct summary *summary,
                      const struct option_list *rules)
{
    struct verdict verdict = workload_verdict(summary);
    write_soundness(document, &verdict);
    write_conformance(document, &verdict);
    if (rules->count)
        write_requirements(document, &verdict, rules);
    document_paragraph(document, "%s", verdict.workload->disclaimer);
}
