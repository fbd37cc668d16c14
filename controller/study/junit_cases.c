// Writes a study's findings as JUnit test cases. A case fails only for an unsound variant. A
// variant that is merely slower is a valid result.
#include "controller/study/report_findings.h"

#include <math.h>

static void add_figure(const struct study_findings *findings, size_t variant, size_t figure,
                       const char *suite, struct junit *junit)
{
    struct judged_change judged = contest_judge(&findings->contest, 0, variant, figure);
    bool is_unsound = findings->sides[0].unsoundness || findings->sides[variant].unsoundness;
    double change = judged.difference.change;
    junit_add(junit, suite, findings->contest.figures[figure].key,
              is_unsound || judged.judgement == NOT_JUDGED ? JUNIT_SKIPPED : JUNIT_PASSED,
              arena_format(&junit->arena, "%s: %s; a change of %s against %s (%s)",
                           findings->contest.figures[figure].title,
                           is_unsound ? "unsound" : judgement_name(judged.judgement),
                           isnan(change) ? "-" : comparison_change_text(change).text,
                           findings->sides[0].label,
                           judged.difference.has_interval ? interval_text(judged.difference).text
                                                          : "no interval"));
}

void study_add_cases(const struct study_findings *findings, struct junit *junit)
{
    FILE *out = junit_begin_summary(junit);
    study_write_document(findings, DOCUMENT_TEXT, out);
    junit_end_summary(junit, "study", out);
    for (size_t variant = 0; variant < findings->count; variant++) {
        const struct side *side = &findings->sides[variant];
        const char *suite = arena_format(&junit->arena, "variant %s", side->label);
        junit_add(junit, suite, "sound", side->unsoundness ? JUNIT_FAILED : JUNIT_PASSED,
                  side->unsoundness);
        for (size_t figure = 0; variant > 0 && figure < side->list.count; figure++)
            if (figure == findings->contest.deciding ||
                contest_is_key_figure(&findings->contest, figure))
                add_figure(findings, variant, figure, suite, junit);
    }
}
