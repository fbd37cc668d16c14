// Takes a search through its steps on a testbed, and keeps its folder up to date after each.
#pragma once

#include "common/base/exit_status.h"
#include "controller/run/testbed.h"
#include "controller/search/search.h"

// STATUS_DONE once the search has an ending. A step that is cut short is not counted, so that the
// search can resume with it.
enum exit_status runner_search(struct search *search, struct testbed *testbed, struct error *error);
