// Whether the tables had the keys, indexes and statistics that the transactions rely on.
#include "common/base/text.h"
#include "controller/verdict/rules.h"
#include "controller/workloads/tpcc/rules.h"

const char *tpcc_tables_lack(const Pb__TableCondition *tables, struct arena *arena)
{
    const char *parts[2];
    size_t count = 0;
    if (tables->n_unanalyzed > 0)
        parts[count++] = arena_format(arena, "no planner statistics for %s",
                                      arena_join(arena, tables->unanalyzed, tables->n_unanalyzed));
    if (tables->n_missing_indexes > 0)
        parts[count++] =
            arena_format(arena, "missing or invalid keys and indexes: %s",
                         arena_join(arena, tables->missing_indexes, tables->n_missing_indexes));
    if (count == 0)
        return NULL;
    return count == 1 ? parts[0] : arena_format(arena, "%s; %s", parts[0], parts[1]);
}

const char *tpcc_tables_remedy(const Pb__DatasetInfo *dataset)
{
    if (dataset->ours)
        return "Run `orderstorm load` again, without --replace: it builds only what is missing.";
    return dataset->tables->n_missing_indexes > 0 ? "Create those indexes, then run ANALYZE."
                                                  : "Run ANALYZE.";
}

void tpcc_judge_tables(struct verdict *verdict, const struct summary *summary)
{
    const Pb__DatasetInfo *dataset = summary->header->dataset;
    if (!dataset)
        return;
    struct finding *finding = finding_add(verdict, FINDING_SOUND, "tables",
                                          "every key and index valid, and planner statistics");
    const Pb__TableCondition *tables = dataset->tables;
    if (!tables) {
        finding_conclude(finding, FINDING_INSUFFICIENT_DATA, NULL,
                         "the tables' indexes and statistics were not recorded");
        return;
    }
    finding_observe(finding, "%zu of the keys and indexes missing, %zu table%s without statistics",
                    tables->n_missing_indexes, tables->n_unanalyzed,
                    text_plural(tables->n_unanalyzed));
    struct arena arena = {0};
    const char *lack = tpcc_tables_lack(tables, &arena);
    if (lack)
        finding_conclude(finding, FINDING_WARN, tpcc_tables_remedy(dataset), "%s", lack);
    arena_clear(&arena);
}
