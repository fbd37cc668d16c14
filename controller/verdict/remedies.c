#include "controller/verdict/remedies.h"

#include "controller/diagnosis/diagnosis.h"
#include "controller/figures/network.h"

#include <string.h>

// A diagnosed cause replaces a rule's general advice only if it explains at least this share of the
// transactions' time.
#define TELLING_SHARE 0.25

static const char follow_diagnosis[] = "The diagnosis gives the cause and its remedy.";

// Whether the run's diagnosis has the cause with that name. If `name` is NULL, whether it has any
// cause that explains at least TELLING_SHARE of the time.
static bool diagnosis_names(const struct summary *summary, const char *name)
{
    struct arena arena = {0};
    struct diagnosis diagnosis = diagnosis_of(summary, &arena);
    bool found = false;
    for (const struct cause *cause = diagnosis.causes; cause < diagnosis.causes + diagnosis.count;
         cause++)
        found |= name ? strcmp(cause->name, name) == 0 : cause->share >= TELLING_SHARE;
    arena_clear(&arena);
    return found;
}

static bool diagnosis_explains_stalls(const struct summary *summary)
{
    const struct outages *outages = &summary->outages;
    struct arena arena = {0};
    bool explains = outages->stall_count > 0;
    for (size_t i = 0; explains && i < outages->stall_count; i++) {
        const struct outage *stall = &outages->stalls[i];
        const char *cause =
            diagnosis_of_moment(summary, stall->start_ns, stall->end_ns, &arena).cause;
        explains = cause && diagnosis_names(summary, cause);
    }
    arena_clear(&arena);
    return explains;
}

const char *remedy_for_slowness(const struct summary *summary, const char *guess)
{
    if (network_decides(summary))
        return "That includes delays in the network of some hosts, which are reported separately.";
    bool is_explained = diagnosis_names(summary, NULL) || diagnosis_explains_stalls(summary);
    return is_explained && !diagnosis_names(summary, "connection_pool") ? follow_diagnosis : guess;
}

const char *remedy_for_queue(const struct summary *summary, const char *guess)
{
    if (!summary_is_behind_pooler(summary))
        return remedy_for_slowness(summary, guess);
    return diagnosis_names(summary, "connection_pool")
               ? follow_diagnosis
               : remedy_for_slowness(summary, POOLER_REMEDY);
}

const char *remedy_for_stalls(const struct summary *summary, const char *guess)
{
    return diagnosis_explains_stalls(summary) ? follow_diagnosis : guess;
}

bool remedy_is_in_diagnosis(const char *remedy)
{
    return strcmp(remedy, follow_diagnosis) == 0;
}
