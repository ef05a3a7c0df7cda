/* report.html, report.md and the charts. */
#ifndef RESULTS_REPORT_H
#define RESULTS_REPORT_H

#include "results/report/input.h"

/* The report's files, as a list for files_write, with paths below the report's folder. A chart that
 * cannot be drawn sets an error, and the files are still whole without it. */
GPtrArray *report_make(const struct report_input *input, GError **error);

/* Writes those files below `folder`, and then removes the charts that an earlier report left there.
 * If it fails, the earlier report is still whole. */
bool report_write(const char *folder, const GPtrArray *files, GError **error);

#endif
