#ifndef RESULTS_TEST_SAMPLE_H
#define RESULTS_TEST_SAMPLE_H

#include "adapters/harness/test/support.h"
#include "results/format/results.h"

/* sample.json, with each `from` in it replaced by `to`, unless `from` is NULL. */
const char *sample_text(const char *from, const char *to);

/* The same, read. It lasts until the test ends. */
struct results *sample(const char *from, const char *to);

/* What users might call a thing: as it is, and as JSON spells it. */
#define AWKWARD "<script>\"'`touch ran`%n|*é&#x41;]]>\\\n# z"
#define AWKWARD_JSON "<script>\\\"'`touch ran`%n|*é&#x41;]]>\\\\\\n# z"

/* full.json, which has something for each part of the report, with `text` in every name and title.
 */
const char *full_text(const char *text);

/* Makes the report of those results in the folder `out`, and returns its report.html. */
const char *report_of(const char *results);

/* The text of a page, with a bar after each cell of a table and a colon after the name of a fact.
 */
const char *text_of(const char *html);

/* `text` with each `from` in it replaced by `to`. It must have one. */
const char *replaced(const char *text, const char *from, const char *to);

#endif
