// The answer of a search in words: the highest load that passed, what set the limit, and what to do
// next.
#include "controller/search/search.h"

#include "controller/run/group_settings.h"

#include <math.h>

static bool clients_ran_out(const struct search *search)
{
    for (size_t i = 0; i < search->step_count; i++) {
        if (search->steps[i].outcome == STEP_FAILED_CLIENTS)
            return true;
    }
    return false;
}

const char *search_throughput_text(struct search *search, const struct search_step *step)
{
    if (search_has_rate(search))
        return arena_format(&search->arena, "%s transactions a second", text_tps(step->tps).text);
    return arena_format(
        &search->arena, "%s %s",
        figure_unit_text(search->scope.workload->throughput->unit, step->throughput).text,
        search->scope.workload->throughput->title);
}

// Formats the step's load, as in "40 warehouses" or "1,250 transactions a second".
static const char *load_text(struct search *search, const struct search_step *step)
{
    if (!search_varies_rate(search))
        return arena_format(&search->arena, "%s %s%s", text_count(step->units).text,
                            search->scope.catalog->unit, text_plural(step->units));
    if (step->load != floor(step->load))
        return arena_format(&search->arena, "%.12g transactions a second", step->load);
    return arena_format(&search->arena, "%s transaction%s a second",
                        text_count((uint64_t)step->load).text, text_plural((uint64_t)step->load));
}

// Formats the rate that the best step sustained. If that is below the step's target, it is rounded
// down to three significant digits, or to a whole number if that keeps more.
static const char *sustained_text(struct search *search, const struct search_step *best)
{
    struct search_step shown = *best;
    shown.load = rate_search_sustained_tps(best);
    if (shown.load < best->load && shown.load > 0) {
        double scale = fmax(pow(10, 2 - floor(log10(shown.load))), 1);
        shown.load = floor(shown.load * scale * (1 + 1e-12)) / scale;
    }
    return load_text(search, &shown);
}

static const char *sentence_of(struct search *search, const struct decision *decision)
{
    struct arena *arena = &search->arena;
    const struct search_step *best = decision->best;
    if (decision->ending == ENDING_INCONCLUSIVE)
        return best ? arena_format(arena, "Inconclusive: %s passed so far", load_text(search, best))
                    : "Inconclusive: no step has passed yet";
    if (!best && decision->ending == ENDING_NONE)
        return "No step has passed yet";
    if (!best)
        return search->sweep.count > 1 && search_varies_rate(search)
                   ? "The lowest rate did not pass"
                   : "No step passed";
    if (!search->bounds.varied->next_load)
        return arena_format(arena, "Best passing step: %s with --%s %g",
                            search_throughput_text(search, best), search->bounds.varied->name,
                            best->load);
    const char *verb = decision->ending == ENDING_DATABASE && search->sweep.count == 0
                           ? "Sustains"
                           : "Sustains at least";
    if (search_varies_rate(search))
        return arena_format(arena, "%s %s, with a p99 of %s", verb, sustained_text(search, best),
                            value_text(IN_MICROSECONDS, best->all_us.p99).text);
    return arena_format(arena, "%s %s, at %s", verb, load_text(search, best),
                        search_throughput_text(search, best));
}

static const char *advice_if_all_passed(struct search *search)
{
    const char *unit = search->scope.catalog->unit;
    if (search_varies_rate(search))
        return search->sweep.count > 0 ? "Every rate passed, so the limit lies higher."
                                       : "Every rate up to --rate passed, so the limit lies "
                                         "higher: raise it, or leave it out.";
    if (search->run->simulated_ns > 0 || search->run->units > 0)
        return arena_format(
            &search->arena,
            "Every %s up to -w passed, so the limit lies higher: load more data, and raise -w.",
            unit);
    return arena_format(&search->arena,
                        "All loaded %ss passed, so the limit lies higher: load more data.", unit);
}

static const char *advice_on_pool(struct search *search, const struct search_step *limiting)
{
    const char *cause = "waiting for a connection made up most of the latency";
    if (search_has_rate(search))
        cause = arena_format(&search->arena, "transactions queued for its %s connection%s",
                             text_count(limiting->connections).text,
                             text_plural(limiting->connections));
    const char *remedy = ", and the server has no more to spare. Raise max_connections, or the "
                         "CONNECTION LIMIT of the role or database.";
    if (search->sweep.count > 0)
        remedy = ". Raise --connections, or let --vary rate try more.";
    else if (search->run->connections > 0)
        remedy = ". Raise --connections, or leave it to the search.";
    return arena_format(&search->arena, "The connection pool may be the limit: %s%s", cause,
                        remedy);
}

// The passing steps with the least and the most of the varied setting.
static void find_ends(const struct search *search, const struct search_step **least,
                      const struct search_step **most)
{
    for (const struct search_step *step = search->steps; step < search->steps + search->step_count;
         step++) {
        if (step->outcome != STEP_PASSED)
            continue;
        *least = !*least || step->load < (*least)->load ? step : *least;
        *most = !*most || step->load > (*most)->load ? step : *most;
    }
}

static const char *findings_of_sweep(struct search *search)
{
    struct arena *arena = &search->arena;
    const char *name = search->bounds.varied->name, *found = "";
    const struct search_step *least = NULL, *most = NULL;
    find_ends(search, &least, &most);
    if (least != most)
        found = arena_format(
            arena, "From --%s %g to %g, throughput went from %s to %s, and p99 from %s to %s. ",
            name, least->load, most->load, search_throughput_text(search, least),
            search_throughput_text(search, most),
            value_text(IN_MICROSECONDS, least->all_us.p99).text,
            value_text(IN_MICROSECONDS, most->all_us.p99).text);
    const struct search_step *failed = NULL;
    size_t failures = 0;
    for (size_t i = search->step_count; i-- > 0;) {
        failed = search->steps[i].outcome != STEP_PASSED ? &search->steps[i] : failed;
        failures += search->steps[i].outcome != STEP_PASSED;
    }
    if (!failed)
        return arena_format(arena, "%sEvery step passed.", found);
    return arena_format(arena, "%s%zu of the %zu steps failed. With --%s %g, %s.%s", found,
                        failures, search->step_count, name, failed->load, failed->reason,
                        clients_ran_out(search) ? " The clients reached their own limit in some "
                                                  "steps, so the peak may lie higher: add agents."
                                                : "");
}

static const char *advice_of(struct search *search, const struct decision *decision)
{
    switch (decision->ending) {
    case ENDING_DATABASE:
        if (!decision->best)
            return "Not even the smallest load passed.";
        return search->sweep.count > 0
                   ? "The database's limit lies between that rate and the next one of the sweep."
                   : "The database's limit was found.";
    case ENDING_ALL_PASSED:
        return advice_if_all_passed(search);
    case ENDING_CLIENTS:
        return "The clients reached their own limit first, so the database's limit is not known: "
               "add agents.";
    case ENDING_POOL:
        return advice_on_pool(search, decision->limiting);
    case ENDING_NETWORK:
        return arena_format(
            &search->arena,
            "A host's network set the limit, so the server's own is not known: %s. Leave that host "
            "out; the same command with the same --out resumes the search.",
            decision->limiting->network);
    case ENDING_INCONCLUSIVE:
        return "A step was disturbed twice in a row, by an outage, errors or a paused agent, or it "
               "measured nothing. The load may not be the cause, so the database's limit is not "
               "known. Remove the cause; the same command with the same --out resumes the search.";
    case ENDING_SWEPT:
        return findings_of_sweep(search);
    default:
        return "The search is unfinished. The same command with the same --out resumes it.";
    }
}

// Returns a sentence, with a space before it, that warns if the best step had too few transactions
// to be trusted. Otherwise returns "".
static const char *caveat_of(struct search *search, const struct search_step *best)
{
    if (search_has_rate(search) && best->completed < FEWEST_TRANSACTIONS_FOR_A_RATE)
        return " The answer rests on few transactions: lengthen --duration.";
    if (best->wait_scale > 0 && best->leading_count < FEWEST_TRANSACTIONS_FOR_A_RATE)
        return arena_format(
            &search->arena,
            " The answer rests on too few %ss to judge its efficiency: lengthen --duration.",
            search->scope.workload->leading_title);
    return "";
}

struct search_answer search_answer_of(struct search *search)
{
    struct arena *arena = &search->arena;
    struct decision decision = search_decision(search);
    const char *detail = advice_of(search, &decision);
    if (decision.limiting)
        detail = arena_format(arena, "%s At %s, %s.", detail, load_text(search, decision.limiting),
                              decision.limiting->reason);
    const struct search_step *best = decision.best;
    if (search->whole->group_count > 0)
        detail = arena_format(
            arena,
            "%s These are the figures of the group %s, while the other groups kept their settings.",
            detail, search->whole->groups[search->criteria.group].name);
    else if (best && search_varies_rate(search))
        detail = arena_format(arena,
                              "%s To repeat the best step, run with --rate %.12g --connections %u.",
                              detail, best->load, best->connections);
    return (struct search_answer){
        .sentence = arena_format(arena, "%s%s", sentence_of(search, &decision),
                                 search->run->simulated_ns > 0 ? " (simulated)" : ""),
        .detail = arena_format(arena, "%s%s", detail, best ? caveat_of(search, best) : ""),
        .pass_mark = arena_format(arena, "A step passes when it %s.",
                                  criteria_describe(&search->criteria, arena)),
    };
}
