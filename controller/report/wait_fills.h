// How each wait event looks in a chart. For this folder.
#pragma once

#include "controller/render/chart.h"
#include "server.pb-c.h"

// Chooses a colour and a pattern for each wait event in a chart. The colour depends on the event's
// type and the pattern on its name, so an event looks the same in every report. Only if two events
// in one chart would look alike does the later one get another pattern. A NULL event stands for all
// the events that are not shown singly.
void wait_fills_choose(const Pb__WaitEvent *const *events, size_t count, struct fill *fills);
