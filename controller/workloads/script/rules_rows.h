// Adds the finding "rows" to the verdict. It says whether the scripts' SQL commands matched any
// rows, or too often matched none.
#pragma once

#include "controller/verdict/verdict.h"

void script_judge_rows(struct verdict *verdict, const struct summary *summary);
