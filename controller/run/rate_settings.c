#include "controller/run/rate_settings.h"

#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/base/parse.h"

#include <stdlib.h>
#include <string.h>

#define STAGES_EXAMPLE "100:1m,500:5m,500..2000:10m"

static const char *const arrival_names[] = {"poisson", "even", NULL};

static const struct option_spec specs[] = {
    {.name = "rate",
     OPTION_FIELD(struct rate_settings, text),
     .value_name = "TPS",
     .rivalry = "pacing",
     .help = "start this many transactions a second on all agents together, however slowly the "
             "database answers; or give stages and ramps, such as " STAGES_EXAMPLE},
    {.name = "arrivals",
     OPTION_FIELD(struct rate_settings, arrivals),
     .value_name = "HOW",
     .fallback = "poisson",
     .choices = arrival_names,
     .help = "with --rate, whether transactions start at random or at even intervals"},
    {.name = "latency-limit",
     OPTION_FIELD(struct rate_settings, latency_limit_ns),
     .min = 1e-6,
     .max = MAX_PHASE_S,
     .help = "count transactions that take longer than this, such as 50ms, as late; with --rate, "
             "skip those that have already waited that long to start"},
    {0},
};

const struct option_group rate_options = {"Workload", specs};

bool rate_parse_tps(const char *text, double *tps, struct error *error)
{
    return parse_number(text, tps, error) &&
           ((*tps >= MIN_RATE_TPS && *tps <= MAX_RATE_TPS) ||
            error_set(error, "%s is out of range; give %g to %s transactions a second", text,
                      MIN_RATE_TPS, text_count((uint64_t)MAX_RATE_TPS).text));
}

// Parses a stage's rate. Unlike a constant rate, it may be 0.
static bool parse_stage_tps(char *text, double *tps, struct error *error)
{
    text = text_trim(text);
    return (parse_number(text, tps, error) && *tps == 0) || rate_parse_tps(text, tps, error);
}

static bool parse_stage(char *text, struct rate_stage *stage, struct error *error)
{
    char *colon = strchr(text, ':');
    if (!colon)
        return error_set(error,
                         "\"%s\" has no length; write stages as in " STAGES_EXAMPLE
                         ", and numbers without commas",
                         text_trim(text));
    *colon = '\0';
    char *length = text_trim(colon + 1);
    char *dots = strstr(text, "..");
    if (dots && dots[2] == '.')
        return error_set(error, "\"%s\" is ambiguous; write a ramp with two dots, as in 500..2000",
                         text);
    if (dots)
        *dots = '\0';
    if (!parse_stage_tps(text, &stage->from_tps, error) ||
        !parse_stage_tps(dots ? dots + 2 : text, &stage->to_tps, error) ||
        !parse_time(length, &stage->length_ns, error))
        return false;
    return (stage->length_ns > 0 && stage->length_ns % NS_PER_S == 0) ||
           error_set(error, "a stage cannot last %s; give whole seconds, 1s or more", length);
}

static bool parse_stages(struct rate_settings *settings, char *text, struct error *error)
{
    if (!strchr(text, ':') && !strstr(text, "..")) {
        struct rate_stage *plain = &settings->stages[settings->stage_count++];
        bool parsed = rate_parse_tps(text_trim(text), &plain->from_tps, error);
        plain->to_tps = plain->from_tps;
        return parsed;
    }
    bool offers_work = false;
    for (char *part; (part = strsep(&text, ","));) {
        if (settings->stage_count == MAX_RATE_STAGES)
            return error_set(
                error, "there are more than %d stages; join some into a ramp, as in 500..2000:10m",
                MAX_RATE_STAGES);
        struct rate_stage *stage = &settings->stages[settings->stage_count++];
        if (!parse_stage(part, stage, error))
            return error_wrap(error, "stage %zu", settings->stage_count);
        offers_work |= stage->from_tps > 0 || stage->to_tps > 0;
    }
    return offers_work || error_set(error, "every rate is 0; give one stage a rate");
}

static bool fit_phases(const struct rate_settings *settings, const struct invocation *invocation,
                       int64_t warmup_ns, int64_t *duration_ns, struct error *error)
{
    if (option_stands_against(invocation, "duration", "rate"))
        return error_set(error, "the stages of --rate make up the duration; leave out --duration");
    if (warmup_ns % NS_PER_S != 0)
        return error_set(error, "stages begin at whole seconds; give --warmup in whole seconds");
    *duration_ns = 0;
    for (size_t i = 0; i < settings->stage_count; i++) {
        *duration_ns += settings->stages[i].length_ns;
        if (*duration_ns > MAX_PHASE_S * NS_PER_S)
            return error_set(error, "--rate: the stages last longer than %s; shorten them",
                             text_duration(MAX_PHASE_S * NS_PER_S).text);
    }
    return true;
}

bool rate_settings_check(struct rate_settings *settings, const struct invocation *invocation,
                         int64_t warmup_ns, int64_t *duration_ns, struct error *error)
{
    settings->stage_count = 0;
    if (!settings->text && !settings->is_varied)
        return settings->arrivals == ARRIVALS_POISSON || settings->shares_arrivals ||
               !option_stands_against(invocation, "arrivals", "wait-scale") ||
               error_set(error, "--arrivals spaces the transactions of a rate; add --rate N");
    const char *chooser = option_was_given(invocation, "sweep") ? "sweep" : "vary";
    if (option_stands_against(invocation, "wait-scale", settings->is_varied ? chooser : "rate"))
        return error_set(error, "a rate and --wait-scale both say when work is due; leave one out");
    if (!settings->text)
        return true;
    char *copy = text_format("%s", settings->text);
    bool parsed = parse_stages(settings, copy, error);
    free(copy);
    if (!parsed)
        return error_wrap(error, "--rate");
    return settings->stages[0].length_ns == 0 ||
           fit_phases(settings, invocation, warmup_ns, duration_ns, error);
}

Pb__Rate *rate_settings_message(const struct rate_settings *settings, int64_t duration_ns,
                                struct arena *arena)
{
    if (settings->stage_count == 0)
        return NULL;
    Pb__Rate *rate = message_new(arena, &pb__rate__descriptor);
    rate->is_staged = settings->stages[0].length_ns > 0;
    rate->is_even = settings->arrivals == ARRIVALS_EVEN;
    rate->n_stages = settings->stage_count;
    rate->stages = arena_new(arena, rate->n_stages, sizeof(Pb__RateStage *));
    for (size_t i = 0; i < rate->n_stages; i++) {
        Pb__RateStage *stage = rate->stages[i] = message_new(arena, &pb__rate_stage__descriptor);
        stage->from_tps = settings->stages[i].from_tps;
        stage->to_tps = settings->stages[i].to_tps;
        stage->length_ns = rate->is_staged ? settings->stages[i].length_ns : duration_ns;
    }
    return rate;
}

char *rate_spelling(const Pb__Rate *rate, struct arena *arena)
{
    struct text text = {0};
    for (size_t i = 0; i < rate->n_stages; i++) {
        const Pb__RateStage *stage = rate->stages[i];
        text_add(&text, "%s%.15g", i ? "," : "", stage->from_tps);
        if (stage->to_tps != stage->from_tps)
            text_add(&text, "..%.15g", stage->to_tps);
        if (rate->is_staged)
            text_add(&text, ":%s", text_duration(stage->length_ns).text);
    }
    char *spelling = arena_text(arena, text.bytes);
    free(text.bytes);
    return spelling;
}
