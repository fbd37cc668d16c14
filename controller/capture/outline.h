// Statements that differ only in how often an item of a list repeats, such as the rows after
// VALUES, are forms of one statement. They have the same outline, and so they share a script.
#pragma once

// Returns a statement's outline, which the caller frees. It is the wording without spaces, and
// without each item of a list that holds a value and repeats the item before it.
char *outline_of(const char *wording);
