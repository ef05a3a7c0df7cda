/* How far a long command has come, on standard error. */
#ifndef COMMON_PROGRESS_H
#define COMMON_PROGRESS_H

/* Says that a fraction of the work is done, and how long the rest will take at the pace since the
 * first call. On a terminal that is one line, which rewrites itself and is erased at 1. Elsewhere
 * it is a plain line every few seconds. */
void progress_show(const char *what, double fraction);

#endif
