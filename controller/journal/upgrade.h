// Converts the records of an older journal to the current format as they are read, so that the code
// that computes figures has only one format to handle.
#pragma once

#include "journal.pb-c.h"

// The state that upgrading carries from one record to the next. Set `format`, and start the rest as
// 0.
struct journal_upgrade {
    uint32_t format;
    int64_t load_end_ns;
};

// These change a record in place, so it must come from protobuf-c's unpacking. Call upgrade_header
// before record_check, and upgrade_record after it.
void upgrade_header(Pb__Header *header);
void upgrade_record(struct journal_upgrade *upgrade, Pb__Record *record);
