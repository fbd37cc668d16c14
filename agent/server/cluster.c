#include "agent/server/cluster.h"

#include "agent/db/citus.h"
#include "agent/db/rows.h"
#include "cluster.sql.h"
#include "common/base/message.h"

Pb__Cluster *cluster_describe(struct db_task *task)
{
    enum citus_role role;
    if (!citus_read_role(task, &role) || role == CITUS_ABSENT)
        return NULL;
    const struct db_rows *rows = db_task_query(task, CLUSTER_SQL_VERSION, DB_NO_VALUES);
    if (!rows)
        return NULL;
    Pb__Cluster *cluster = message_new(&task->arena, &pb__cluster__descriptor);
    cluster->version = arena_text(&task->arena, db_get_text(rows, 0, 0));
    cluster->through_worker = role == CITUS_WORKER;
    rows = db_task_query(task, CLUSTER_SQL_NODES, DB_NO_VALUES);
    if (!rows)
        return NULL;
    cluster->n_nodes = db_row_count(rows);
    cluster->nodes = arena_new(&task->arena, cluster->n_nodes, sizeof(Pb__ClusterNode *));
    for (size_t row = 0; row < cluster->n_nodes; row++) {
        Pb__ClusterNode *node = message_new(&task->arena, &pb__cluster_node__descriptor);
        node->address = arena_text(&task->arena, db_get_text(rows, row, 0));
        node->coordinator = db_get_bool(rows, row, 1);
        node->shards = (uint32_t)db_get_int(rows, row, 2);
        cluster->nodes[row] = node;
    }
    return db_check_reads(task->db, &task->failure) ? cluster : NULL;
}
