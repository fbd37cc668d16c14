// Warnings about anything that makes a comparison of sides less trustworthy.
#include "controller/compare/side.h"

#include <string.h>

enum {
    WARNINGS_FOR_EACH_SIDE = 9
};

static char *about_side(const char *before, const struct side *side, const char *after,
                        const char *clause, struct arena *arena)
{
    return clause ? arena_format(arena, "%s%s %s: %s.", before, side->label, after, clause) : NULL;
}

static char *unlike_latencies(const struct side *a, const struct side *b, struct arena *arena)
{
    bool queues_in_a = summary_latency_includes_queue(a->first);
    if (queues_in_a == summary_latency_includes_queue(b->first))
        return NULL;
    return arena_format(arena,
                        "The latencies do not measure the same thing: %s is unpaced, so its "
                        "latencies leave out the wait for a connection, which those of %s include.",
                        (queues_in_a ? b : a)->label, (queues_in_a ? a : b)->label);
}

static char *unlike_stages(const struct side *a, const struct side *b, struct arena *arena)
{
    if (a == b || a->stage_count + b->stage_count == 0 || same_stages(a->first, b->first))
        return NULL;
    return arena_format(
        arena, "%s and %s do not have the same stages, so only their overall figures are compared.",
        a->label, b->label);
}

// Returns the warning that `side` is simulated, or NULL. If every side is simulated, only the first
// one gets a warning, which covers them all.
static char *simulation(const struct side *sides, size_t count, const struct side *side,
                        struct arena *arena)
{
    for (size_t i = 0; i < count; i++)
        if (!sides[i].simulated)
            return about_side("", side, "is simulated",
                              side->simulated ? "no database took part" : NULL, arena);
    return side == sides ? arena_text(arena, "These runs are simulated: no database took part.")
                         : NULL;
}

static bool all_have_warning(const struct side *sides, size_t count, const char *warning)
{
    size_t having = 0;
    for (const struct side *side = sides; side < sides + count; side++) {
        const Pb__Header *header = side->first->header;
        size_t i = 0;
        while (i < header->n_warnings && strcmp(header->warnings[i], warning) != 0)
            i++;
        having += i < header->n_warnings;
    }
    return having == count;
}

size_t sides_warnings(const struct side *sides, size_t count, const char ***warnings,
                      struct arena *arena)
{
    size_t found = 0;
    size_t most = count * WARNINGS_FOR_EACH_SIDE;
    for (size_t i = 0; i < count; i++)
        most += sides[i].first->header->n_warnings;
    *warnings = arena_new(arena, most, sizeof **warnings);
    for (const struct side *side = sides; side < sides + count; side++) {
        char *of_side[WARNINGS_FOR_EACH_SIDE] = {
            unlike_latencies(sides, side, arena),
            unlike_stages(sides, side, arena),
            about_side("", side, "is unsound", side->unsoundness, arena),
            simulation(sides, count, side, arena),
            about_side("The runs of ", side, "are not repeats", side->unlike_repeats, arena),
            about_side("The last run of ", side, "is left out", side->left_out, arena),
            about_side("The latencies of ", side, "include a backlog, or work that was left undone",
                       side->behind_rate, arena),
            about_side("The figures of ", side, "leave out the failed transactions", side->failures,
                       arena),
            about_side("Some hosts of ", side, "were stragglers", side->stragglers, arena)};
        for (size_t i = 0; i < WARNINGS_FOR_EACH_SIDE; i++)
            if (of_side[i] != NULL)
                (*warnings)[found++] = text_make_printable(of_side[i], false);
        const Pb__Header *header = side->first->header;
        for (size_t i = 0; i < header->n_warnings; i++) {
            bool is_common = all_have_warning(sides, count, header->warnings[i]);
            const char *where = !is_common ? side->label : count == 2 ? "both" : "all variants";
            if (!is_common || side == sides)
                (*warnings)[found++] = text_make_printable(
                    arena_format(arena, "In %s, %s.", where, header->warnings[i]), false);
        }
    }
    return found;
}
