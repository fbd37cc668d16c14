#include "agent/workloads/tpcc/dataset/lock.h"

#include "agent/db/advisory_lock.h"

enum {
    KIND_SHIFT = 27, // a lock's key has the step's kind in the bits above any warehouse number
    PARTITION_SHIFT = 8,
    KEY_RECORD = INT32_MAX,
    KEY_STEPS = INT32_MAX - 1,
};

bool lock_record(struct db_task *task)
{
    return advisory_lock_take(task, KEY_RECORD);
}

bool lock_out_steps(struct db_task *task)
{
    return advisory_lock_take(task, KEY_STEPS);
}

bool lock_step(struct db_task *task, const Pb__LoadStep *step)
{
    uint32_t key =
        (uint32_t)step->kind << KIND_SHIFT | step->partition << PARTITION_SHIFT | step->number;
    return advisory_lock_share(task, KEY_STEPS) && advisory_lock_take(task, (int32_t)key);
}
