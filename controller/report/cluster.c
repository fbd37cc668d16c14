#include "controller/report/cluster.h"

#include "common/base/text.h"
#include "controller/journal/result_values.h"

static const Pb__Cluster *cluster_of(const Pb__Header *header)
{
    return header->n_servers > 0 ? header->servers[0]->cluster : NULL;
}

static const char *node_role(const Pb__ClusterNode *node)
{
    return node->coordinator ? "coordinator" : "worker";
}

// Says from which nodes of a Citus cluster the settings and statistics were read: the coordinator
// alone, or whichever nodes the endpoints lead to.
static const char *sampled_nodes(const Pb__Header *header)
{
    for (size_t i = 0; i < header->n_servers; i++)
        if (!header->servers[i]->cluster || header->servers[i]->cluster->through_worker)
            return "endpoints";
    return "coordinator";
}

static const char *cluster_title(const Pb__Cluster *cluster, struct arena *arena)
{
    size_t workers = 0;
    for (size_t i = 0; i < cluster->n_nodes; i++)
        workers += !cluster->nodes[i]->coordinator;
    return arena_format(arena, "%s with %zu worker%s", cluster->version, workers,
                        text_plural(workers));
}

void cluster_add_to_report(struct document *document, const struct summary *summary)
{
    const Pb__Cluster *cluster = cluster_of(summary->header);
    if (!cluster)
        return;
    const Pb__DatasetInfo *dataset = summary->header->dataset;
    const char *data = "";
    if (dataset && !dataset->distributed)
        data = " The tables are not distributed.";
    else if (dataset && dataset->size_bytes > 0)
        data = arena_format(&document->arena, " The data takes %s on all nodes together.",
                            text_bytes(dataset->size_bytes).text);
    document_paragraph(document, "%s.%s Server settings and statistics are those of the %s only.",
                       cluster_title(cluster, &document->arena), data,
                       sampled_nodes(summary->header));
    if (cluster->n_nodes == 0)
        return;
    struct table *table =
        document_table(document, (const char *[]){"Node", "role", ">shards", NULL});
    for (size_t i = 0; i < cluster->n_nodes; i++) {
        table_cell(table, "%s", cluster->nodes[i]->address);
        table_cell(table, "%s", node_role(cluster->nodes[i]));
        table_count(table, cluster->nodes[i]->shards);
    }
}

void cluster_add_to_result(json_t *root, const struct summary *summary)
{
    const Pb__Cluster *cluster = cluster_of(summary->header);
    if (!cluster) {
        put_value(root, "cluster", NULL);
        return;
    }
    json_t *object = put_object(root, "cluster");
    put_text(object, "version", cluster->version);
    put_text(object, "statistics_of", sampled_nodes(summary->header));
    json_t *nodes = put_array(object, "nodes");
    for (size_t i = 0; i < cluster->n_nodes; i++) {
        json_t *node = append_object(nodes);
        put_text(node, "address", cluster->nodes[i]->address);
        put_text(node, "role", node_role(cluster->nodes[i]));
        put_count(node, "shards", cluster->nodes[i]->shards);
    }
}
