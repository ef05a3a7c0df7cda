/* Loading an adapter, and checking its table. */
#ifndef CHILD_LOAD_H
#define CHILD_LOAD_H

#include "spec/description.h"

/* Copies the adapter's table; members that it was compiled without are zero. If the file is not a
 * valid adapter, the child ends through host_reject. */
void load_adapter(const char *path, lc_adapter *table);

void describe_adapter(const lc_adapter *table, struct description *description);

#endif
