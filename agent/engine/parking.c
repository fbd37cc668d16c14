#include "agent/engine/parking.h"

#include <sys/param.h>

// The backoff between retries. It is kept short, because any pause after the rows are reachable
// again is measured as part of the outage.
#define FIRST_PAUSE_NS (20 * NS_PER_MS)
#define LONGEST_PAUSE_NS (200 * NS_PER_MS)

// This limits how many jobs may be parked. Without a limit, jobs whose arrival does not wait for a
// response would pile up without end, and all of them would have to be run afterwards.
enum {
    ROOM_PER_UNIT_OR_CONNECTION = 16
};

void parking_init(struct parking *parking, struct recorder *recorder,
                  const struct pool_layout *pool)
{
    *parking = (struct parking){
        .recorder = recorder,
        .room = ((uint64_t)pool->units + pool->connections) * ROOM_PER_UNIT_OR_CONNECTION,
    };
}

void parking_add(struct parking *parking, struct job *job, int64_t now_ns)
{
    recorder_count_loss(parking->recorder, job->endpoint, now_ns);
    parking->cut_off_endpoints |= UINT64_C(1) << job->endpoint;
    parking->recorder->cut_off_endpoints |= parking->cut_off_endpoints;
    // Only a failed retry, or the first job to be parked, restarts the backoff. Otherwise a steady
    // stream of newly parked jobs would postpone the next retry for ever.
    if (job->was_parked || parking->pause_ns == 0) {
        parking->pause_ns = MIN(MAX(parking->pause_ns * 3 / 2, FIRST_PAUSE_NS), LONGEST_PAUSE_NS);
        parking->next_try_ns = now_ns + parking->pause_ns;
    }
    if (!job->was_parked) {
        parking->open_jobs++;
        parking->open_writes += recorder_shows_service(parking->recorder, job->type);
    }
    job->was_parked = true;
    job->parts_ns[PART_RETRIES] += job->parts_ns[PART_DATABASE];
    job->put_back_ns = now_ns;
    job->next = NULL;
    *(parking->count++ > 0 ? &parking->last->next : &parking->first) = job;
    parking->last = job;
}

bool parking_is_full(const struct parking *parking)
{
    return parking->count >= parking->room;
}

uint32_t parking_due(const struct parking *parking)
{
    if (parking->pause_ns == 0)
        return parking->count;
    return parking->count > 0 && parking->recorder->advanced_ns >= parking->next_try_ns;
}

struct job *parking_take(struct parking *parking, uint32_t connection, int64_t now_ns)
{
    struct job *job = parking->first;
    parking->first = job->next;
    parking->count--;
    parking->next_try_ns = now_ns + parking->pause_ns;
    job->connection = connection;
    job->retries++;
    job->parts_ns[PART_RETRIES] += now_ns - job->put_back_ns;
    return job;
}

void parking_note_ending(struct parking *parking, const struct job *job,
                         enum attempt_outcome ending, int64_t now_ns)
{
    bool is_write = recorder_shows_service(parking->recorder, job->type);
    parking->open_jobs--;
    parking->open_writes -= is_write;
    if (attempt_completed(ending))
        parking->pause_ns = 0;
    // Only a committed write proves that the rows are available again. A completed read is accepted
    // as proof only if no parked write is left.
    bool is_back = is_write ? ending == ATTEMPT_COMMITTED
                            : attempt_completed(ending) && parking->open_writes == 0;
    if (is_back)
        recorder_end_cut_off(parking->recorder, parking->cut_off_endpoints, now_ns);
    if (is_back || parking->open_jobs == 0)
        parking->cut_off_endpoints = 0;
}
