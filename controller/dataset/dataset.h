// What the controller does with the tables, through a fleet that is already started.
#pragma once

#include "common/exit_status.h"
#include "controller/fleet/fleet.h"

// The finished data set in the database's schema, with at least `warehouses` (0 for any number).
// Otherwise NULL, with an error that says how to get there. Release it with message_free.
Pb__DatasetInfo *dataset_require(struct fleet *fleet, const Pb__Database *database,
                                 uint32_t warehouses, struct error *error);
