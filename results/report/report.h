/* The report: one document, as report.html with its charts, as report.md, and for a terminal. */
#ifndef RESULTS_REPORT_H
#define RESULTS_REPORT_H

#include "results/report/input.h"

/* The report's files, as a list for files_write, with paths below the report's folder. `summary`
 * gets a new string with the text of report.md for a terminal. A chart that cannot be drawn sets an
 * error, and the files are still whole without it. */
GPtrArray *report_make(const struct report_input *input, char **summary, GError **error);

/* Writes those files below `folder`, and then removes the charts that an earlier report left there.
 * If it fails, the earlier report is still whole. */
bool report_write(const char *folder, const GPtrArray *files, GError **error);

/* For a terminal, in a new string: what changed if the results have comparisons, and otherwise the
 * figures of each setting. */
char *report_speed(const struct results *results);

#endif
