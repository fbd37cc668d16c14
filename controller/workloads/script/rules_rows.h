// The finding "rows": whether the scripts' commands found the rows that they sought.
#pragma once

#include "controller/verdict/verdict.h"

void script_judge_rows(struct verdict *verdict, const struct summary *summary);
