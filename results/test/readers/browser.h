/* Headless Chromium, driven through its DevTools pipe. Any trouble fails the test. */
#ifndef RESULTS_TEST_BROWSER_H
#define RESULTS_TEST_BROWSER_H

#include <stdbool.h>

#include "adapters/harness/test/support.h"

/* It runs $CHROMIUM, or else chromium, with the pages' own scripts turned off. */
void browser_start(void);
void browser_stop(void);

/* A file in the test's own folder. The name may end with #ID. */
void browser_open(const char *name, int width, const char *colour_scheme);

/* The value of a JavaScript expression, as a string. In it, `shown(SELECTOR)` lists the matching
 * elements that are not hidden. */
const char *browser_ask(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* With the mouse, on the first that is shown. */
void browser_click(const char *selector);

/* Presses Tab, with Shift if `backwards`; and Enter. */
void browser_tab(bool backwards);
void browser_enter(void);

/* Of what is in the window, into the build folder's screenshots/. */
void browser_screenshot(const char *name);

/* A line for each console message and each request but for the page itself. */
const char *browser_complaints(void);

#endif
