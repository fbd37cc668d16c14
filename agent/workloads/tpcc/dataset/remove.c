#include "agent/workloads/tpcc/dataset/dataset.h"

#include "agent/workloads/tpcc/dataset/catalog.h"
#include "agent/workloads/tpcc/dataset/lock.h"
#include "common/base/message.h"

Pb__DatasetDropped *dataset_remove(struct session *session)
{
    struct survey survey;
    if (!session_begin(session) || !lock_record(session) || !catalog_survey(session, &survey) ||
        !catalog_refuse_stranger(session, &survey, "drop") || !lock_out_steps(session) ||
        !catalog_drop(session) || !session_commit(session))
        return NULL;
    Pb__DatasetDropped *dropped = message_new(&session->arena, &pb__dataset_dropped__descriptor);
    dropped->schema = arena_text(&session->arena, db_schema(session->db));
    dropped->tables = survey.tables;
    return dropped;
}
