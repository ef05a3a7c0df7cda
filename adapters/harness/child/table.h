/* The layer in the shape of an adapter's table, so that a workload is written once for every loop.
 */
#ifndef CHILD_TABLE_H
#define CHILD_TABLE_H

#include "adapters/harness/child/loop.h"

/* `table` is a copy of the loop's adapter. What the library does by itself stays as it is, and so
 * costs nothing more. One process can fill one table. */
void table_complete(lc_adapter *table, struct loop *loop, capabilities needs);

#endif
