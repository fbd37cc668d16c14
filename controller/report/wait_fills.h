// How each wait event looks in a chart. For this folder.
#pragma once

#include "controller/render/chart.h"
#include "server.pb-c.h"

// The colour goes by an event's type, and the pattern by its name, so they are the same in every
// report. Only two rare events that would look alike in one chart are moved apart. A NULL event
// stands for all the others.
void wait_fills_choose(const Pb__WaitEvent *const *events, size_t count, struct fill *fills);
