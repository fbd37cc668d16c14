// Tells the person at the terminal about the turns that a run takes, without a flood.
#pragma once

#include "journal.pb-c.h"

// Starts as {0}.
struct announcer {
    const Pb__Header *header;
    size_t open_outages; // over agents and endpoints
};

// Takes every journal record. The Header must outlive the announcer.
void announcer_take(struct announcer *announcer, const Pb__Record *record);
