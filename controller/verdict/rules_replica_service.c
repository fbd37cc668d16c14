#include "common/base/text.h"
#include "common/measure/catalog.h"
#include "controller/verdict/rules.h"

enum {
    // A replica counts as silent only after this many median latencies, because a shorter silence
    // may be a script's own long query.
    SILENCE_IN_MEDIANS = 10
};

static void judge_replica(struct finding *finding, const struct summary *summary, size_t index)
{
    const struct replica_account *account = &summary->replica_accounts[index];
    const char *address = summary->header->replicas[index]->address;
    bool allowed = summary->header->allow_outages;
    if (account->diverted > 0)
        finding_conclude(
            finding, allowed ? FINDING_WARN : FINDING_FAIL,
            allowed ? "--allow-outages allows that."
                    : "If you meant to test an outage, pass --allow-outages.",
            "the replica %s was lost for %.2f s, and %s of its reads went to the primary", address,
            clock_seconds(account->down_ns), text_count(account->diverted).text);

    const struct endpoint_tally *tally = summary_replica_tally(summary, index);
    int64_t median_ns = (int64_t)histogram_percentile(&tally->latency_us, 50) * NS_PER_US;
    if (account->longest_silence_ns >= SHORTEST_STALL_NS &&
        account->longest_silence_ns >= SILENCE_IN_MEDIANS * median_ns)
        finding_conclude(finding, FINDING_WARN,
                         "Look for what held it up. A client that waits for a replica sends the "
                         "primary nothing meanwhile.",
                         "the replica %s answered no read for %.2f s", address,
                         clock_seconds(account->longest_silence_ns));
    if (account->lost_connections > 0)
        finding_conclude(finding, FINDING_WARN, "See the replica's log.",
                         "%s connection%s to the replica %s broke",
                         text_count(account->lost_connections).text,
                         text_plural(account->lost_connections), address);
}

void rules_judge_replica_service(struct verdict *verdict, const struct summary *summary)
{
    if (!catalog_uses_replicas(summary->workload))
        return;
    struct finding *finding =
        finding_add(verdict, FINDING_SOUND, "replica_service", "each replica serves its reads");
    uint64_t diverted = 0;
    for (size_t index = 0; index < summary->header->n_replicas; index++) {
        judge_replica(finding, summary, index);
        diverted += summary->replica_accounts[index].diverted;
    }
    finding_observe(finding, "%s sent to the primary instead", text_count(diverted).text);
}
