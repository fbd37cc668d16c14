// Statements that differ only in how often an item of a list repeats, such as the rows after
// VALUES, are forms of one statement. They have the same outline, and so they share a script.
#pragma once

// Returns the wording without its spaces, and without each item of a list that has a value and
// repeats the item before it. The caller frees it.
char *outline_of(const char *wording);
