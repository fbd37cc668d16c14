#include "controller/report/series.h"

#include "controller/journal/journal.h"

bool series_visit(const struct summary *summary, const char *folder,
                  void (*visit)(void *context, const Pb__Interval *interval), void *context,
                  struct error *error)
{
    struct journal_reader *reader = journal_open(folder, error);
    if (!reader)
        return false;
    uint32_t seconds = 0;
    for (; seconds < summary->order.next_second; seconds++) {
        const Pb__Interval *interval = journal_next_interval(reader);
        if (!interval)
            break;
        visit(context, interval);
    }
    journal_reader_free(reader);
    return seconds == summary->order.next_second ||
           error_set(error, "the journal holds only %u of the run's %u seconds", seconds,
                     summary->order.next_second);
}
