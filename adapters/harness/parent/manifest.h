/*
 * The built-in drivers. Each is a key file lib/loopcheck/NAME.driver, a copy of
 * adapters/NAME/driver.ini, with these keys in its group [driver]:
 *
 *   program      what is looked for on the PATH; NAME@FILE names another
 *   arguments    those that make the program a driver
 *   needs        the runtime's name, and the oldest version on which the driver is known to run
 *   version      the arguments that make the program print its version
 *   environment  optional: VARIABLE=VALUE for each setting
 *   script       optional: the arguments that go ahead of a user's JavaScript file
 *   trace        optional: those that go there instead for --trace
 *
 * A value is split into words as a shell would split it. @DIR@ stands for the file's own folder.
 */
#ifndef PARENT_MANIFEST_H
#define PARENT_MANIFEST_H

#include <glib.h>

/* The names in alphabetical order, and then NULL. They last as long as the program. */
const char *const *driver_names(void);

/* The words of a key in a new array, which may be empty. NULL if there is no such driver or key. */
char **manifest_words(const char *name, const char *key);

#endif
