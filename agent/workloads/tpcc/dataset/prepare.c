// Decides whether a load starts afresh, carries on, grows the data or is refused.
#include "agent/workloads/tpcc/dataset/dataset.h"

#include "agent/workloads/tpcc/dataset/catalog.h"
#include "agent/workloads/tpcc/dataset/lock.h"
#include "agent/workloads/tpcc/dataset/plan.h"
#include "agent/workloads/tpcc/dataset/population.h"
#include "common/base/bounds.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "record.sql.h"

#include <inttypes.h>

enum {
    FULL = 100 // the default fill factor
};

static bool create(struct session *session, const Pb__PrepareLoad *wanted)
{
    Pb__DatasetInfo dataset = PB__DATASET_INFO__INIT;
    dataset.warehouses = wanted->warehouses;
    dataset.seed = wanted->seed_given ? wanted->seed : (uint32_t)random_unpredictable();
    dataset.c_load = population_c_load(dataset.seed);
    dataset.foreign_keys = wanted->foreign_keys;
    dataset.partitions = wanted->partitions;
    dataset.fillfactor = wanted->fillfactor ? wanted->fillfactor : FULL;
    dataset.before_load = wanted->before_load;
    dataset.after_load = wanted->after_load;
    return catalog_create(session, &dataset);
}

// On disagreement, `how` completes "was loaded".
static bool options_agree(const Pb__PrepareLoad *wanted, const Pb__DatasetInfo *had,
                          struct error *how)
{
    if (wanted->seed_given && wanted->seed != had->seed)
        return error_set(how, "with --seed %" PRIu64, had->seed);
    if (wanted->foreign_keys && !had->foreign_keys)
        return error_set(how, "without --foreign-keys");
    if (wanted->partitions && !had->partitions)
        return error_set(how, "without --partitions");
    if (wanted->partitions && wanted->partitions != had->partitions)
        return error_set(how, "with --partitions %u", had->partitions);
    if (wanted->fillfactor && wanted->fillfactor != had->fillfactor)
        return error_set(how, "with --fillfactor %u", had->fillfactor);
    if (wanted->before_load[0] && !had->before_load[0])
        return error_set(how, "without --before-load");
    if (wanted->after_load[0] && !had->after_load[0])
        return error_set(how, "without --after-load");
    return true;
}

// Whether the tables hold an interrupted attempt at this very load, so that finishing it gives
// what starting over would. A script that has run may since have been edited.
static bool is_same_attempt(const Pb__PrepareLoad *wanted, const struct load_record *record)
{
    const Pb__DatasetInfo *had = record->dataset;
    struct error how;
    return record->finished_warehouses == 0 && options_agree(wanted, had, &how) &&
           wanted->warehouses == had->warehouses && wanted->foreign_keys == had->foreign_keys &&
           wanted->partitions == had->partitions &&
           (wanted->fillfactor || had->fillfactor == FULL) && !had->before_load[0] &&
           (wanted->after_load[0] ? record->after_load_pending : !had->after_load[0]);
}

static bool must_start_over(struct session *session, const Pb__PrepareLoad *wanted,
                            const struct survey *survey)
{
    if (!wanted->replace)
        return false;
    struct load_record record;
    return survey->missing || !record_read(session, &record) || !is_same_attempt(wanted, &record);
}

// Fewer warehouses than an unfinished load was asked for will do, as long as none beyond is there.
static bool set_warehouses(struct session *session, struct load_record *record, uint32_t wanted)
{
    uint32_t target = wanted > record->finished_warehouses ? wanted : record->finished_warehouses;
    if (target < record->dataset->warehouses) {
        struct loaded_warehouses loaded;
        if (!lock_out_steps(session) || !record_count_loaded(session, target, &loaded))
            return false;
        if (loaded.highest > target)
            return session_refuse(session,
                                  "schema \"%s\" holds an unfinished load of %u warehouses, which "
                                  "has reached warehouse %u; finish it with -w %u or more, or "
                                  "start over with --replace",
                                  record->dataset->schema, record->dataset->warehouses,
                                  loaded.highest, loaded.highest);
    }
    if (target == record->dataset->warehouses)
        return true;
    record->dataset->warehouses = target;
    return session_query(session, RECORD_SQL_SET_WAREHOUSES, DB_VALUES(db_int4(target)));
}

static bool take_up(struct session *session, const Pb__PrepareLoad *wanted,
                    const struct survey *survey, struct load_record *record)
{
    const char *schema = db_schema(session->db);
    if (survey->missing)
        return session_refuse(
            session, "the table \"%s\" is missing from schema \"%s\"; start over with --replace",
            survey->missing, schema);
    if (!record_read(session, record))
        return false;
    struct error how;
    if (!options_agree(wanted, record->dataset, &how))
        return session_refuse(session,
                              "schema \"%s\" was loaded %s; leave that option out to keep the "
                              "data, or start over with --replace",
                              schema, how.message);
    if ((record->before_load_pending && !wanted->before_load[0]) ||
        (record->after_load_pending && !wanted->after_load[0]))
        return session_refuse(session,
                              "the unfinished load of schema \"%s\" has your SQL still to run; "
                              "finish it with `%s`, or start over with --replace",
                              schema, record_finishing_command(session, record));
    return set_warehouses(session, record, wanted->warehouses);
}

static bool validate(struct session *session, const Pb__PrepareLoad *wanted)
{
    return (wanted->warehouses >= 1 && wanted->warehouses <= MAX_UNITS &&
            wanted->partitions <= MAX_PARTITIONS && wanted->fillfactor <= FULL) ||
           session_refuse(session, "the controller asked for a load that is out of bounds");
}

Pb__LoadPlan *dataset_prepare_load(struct session *session, const Pb__PrepareLoad *wanted)
{
    struct survey survey;
    if (!validate(session, wanted) || !session_begin(session) || !lock_record(session) ||
        !catalog_survey(session, &survey) || !catalog_refuse_stranger(session, &survey, "write to"))
        return NULL;
    bool replacing = survey.has_ours && must_start_over(session, wanted, &survey);
    if (replacing && !(lock_out_steps(session) && catalog_drop(session)))
        return NULL;
    bool creating = replacing || !survey.has_ours;
    struct load_record record = {0};
    if (creating ? !create(session, wanted) || !record_read(session, &record)
                 : !take_up(session, wanted, &survey, &record))
        return NULL;
    Pb__LoadPlan *plan = plan_load(session, &record);
    if (!plan || !session_commit(session))
        return NULL;
    plan->created = creating;
    return plan;
}
