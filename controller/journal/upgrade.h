// Turns the records of an older journal into those of today's format as they are read, so that the
// figures know only one.
#pragma once

#include "journal.pb-c.h"

// The state that upgrading carries from one record to the next. Set `format`, and start the rest as
// 0.
struct journal_upgrade {
    uint32_t format;
    int64_t load_end_ns;
};

// The record must have been unpacked, and it is changed in place. A header is upgraded before it
// is checked, and any other record afterwards.
void upgrade_header(Pb__Header *header);
void upgrade_record(struct journal_upgrade *upgrade, Pb__Record *record);
