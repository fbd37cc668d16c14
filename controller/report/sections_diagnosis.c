#include "common/base/clock.h"
#include "controller/diagnosis/diagnosis.h"
#include "controller/report/sections.h"

#include <sys/param.h>

enum {
    MOST_LABELS = 6
};

void sections_diagnosis(struct report *report, size_t most_causes)
{
    struct diagnosis diagnosis = diagnosis_of(report->summary, report->arena);
    for (size_t i = 0; i < MIN(diagnosis.count, most_causes); i++)
        document_remark(report->document, TONE_NEUTRAL, "Diagnosis:", "%s. %s%s",
                        diagnosis.causes[i].detail, diagnosis.causes[i].remedy,
                        i + 1 == most_causes && diagnosis.count > most_causes
                            ? " --verbose names more causes."
                            : "");
}

void sections_mark_causes(struct report *report, struct chart *chart)
{
    struct slow_moment *moments;
    size_t count =
        diagnosis_slow_moments(report->summary, &report->timeline, &moments, report->arena);
    for (size_t i = 0; i < MIN(count, MOST_LABELS); i++)
        chart_add_labelled_guide(chart, moments[i].label, clock_seconds(moments[i].from_ns),
                                 report->arena);
}
