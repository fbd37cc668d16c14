// Writes a comparison as JUnit test cases. A case fails only if its cause also fails
// --fail-if-worse.
#include "controller/compare/junit_cases.h"

#define SUITE "compare"

static void add_figure(struct comparison *comparison, size_t figure, struct junit *junit)
{
    const struct listed_figure *listed = &comparison->contest.figures[figure];
    bool fails = gate_fails_figure(comparison->gate, listed);
    struct figure_cells cells = comparison_cells(comparison, figure);
    enum junit_outcome outcome = fails ? JUNIT_FAILED : JUNIT_PASSED;
    junit_add(junit, SUITE, listed->key,
              cells.judged.judgement == NOT_JUDGED && !fails ? JUNIT_SKIPPED : outcome,
              arena_format(&junit->arena, "%s: %s; from %s to %s, a change of %s (%s)",
                           listed->title, judgement_name(cells.judged.judgement),
                           cells.values[SIDE_A].text, cells.values[SIDE_B].text, cells.change.text,
                           cells.interval.text));
}

bool comparison_add_cases(struct comparison *comparison, struct junit *junit, struct error *error)
{
    FILE *out = junit_begin_summary(junit);
    bool written = comparison_write_document(comparison, DOCUMENT_TEXT, out, error);
    junit_end_summary(junit, SUITE, out);

    for (int side = 0; side < SIDES; side++) {
        const char *unsoundness = comparison->sides[side].unsoundness;
        enum junit_outcome unsound = comparison->gate ? JUNIT_FAILED : JUNIT_SKIPPED;
        junit_add(junit, SUITE, side == SIDE_A ? "sound: baseline" : "sound: candidate",
                  unsoundness ? unsound : JUNIT_PASSED,
                  unsoundness ? arena_format(&junit->arena, "unsound: %s", unsoundness)
                              : comparison_describe_side(comparison, side));
    }
    gate_add_case(junit, SUITE, comparison->gate);
    const struct contest *contest = &comparison->contest;
    for (size_t figure = 0; figure < contest->figure_count; figure++)
        if (contest_shows(contest, figure) && contest->figures[figure].rank == FIGURE_MAIN)
            add_figure(comparison, figure, junit);
    return written;
}
