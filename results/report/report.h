/* report.html, report.md and the charts. */
#ifndef RESULTS_REPORT_H
#define RESULTS_REPORT_H

#include "results/report/runs.h"

/* The report's files, as a list for files_write, with paths below the report's folder. A chart that
 * cannot be drawn sets an error, and the files are still whole without it. */
GPtrArray *report_make(const struct runs *runs, GError **error);

#endif
