#include "controller/verdict/rules.h"

void rules_judge_pooler(struct verdict *verdict, const struct summary *summary)
{
    const Pb__Header *header = summary->header;
    if (header->n_servers == 0)
        return;
    struct finding *finding =
        finding_add(verdict, FINDING_SOUND, "pooler", "no pooler before the database");
    size_t pooled = 0;
    for (size_t i = 0; i < header->n_servers; i++) {
        if (!header->servers[i]->behind_pooler)
            continue;
        pooled++;
        finding->setup_note = "Database time includes any queueing in the pooler.";
        finding_conclude(finding, FINDING_WARN,
                         "To measure the database alone, connect directly, or keep --connections "
                         "within the pooler's pool size.",
                         "%s is a pooler or proxy, and any queueing in it counts as database time",
                         header->servers[i]->address);
    }
    finding_observe(finding, "%zu of %zu endpoints behind a pooler", pooled, header->n_servers);
}
