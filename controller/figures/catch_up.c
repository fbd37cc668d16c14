#include "controller/figures/catch_up.h"

#include "controller/figures/summary.h"

void catch_up_add_second(struct summary *summary, const Pb__Interval *interval)
{
    struct catch_up *catch_up = &summary->catch_up;
    uint64_t queued_us = 0, busy_us = 0;
    for (size_t i = 0; i < interval->n_tallies; i++) {
        const Pb__TimeSplit *time = interval->tallies[i]->time;
        queued_us += time ? time->connection_wait_us : 0;
        busy_us += time ? time->database_us + time->retry_us : 0;
    }
    // The queue is short once transactions spend less time in it than in the database.
    if (queued_us < busy_us)
        catch_up->is_under_way = false;
    for (size_t i = 0; i < interval->n_service; i++)
        catch_up->is_under_way |= interval->service[i]->lost != 0;

    for (size_t i = 0; catch_up->is_under_way && i < interval->n_tallies; i++) {
        const Pb__Tally *tally = interval->tallies[i];
        if (!tally->time || !span_counts(summary->measured, interval->second, tally))
            continue;
        catch_up->retries += tally->outcomes->retries;
        catch_up->retry_us += tally->time->retry_us;
        catch_up->database_us += tally->time->database_us;
    }
}
