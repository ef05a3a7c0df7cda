/* Coverage of a library that was compiled with -fsanitize-coverage=trace-pc. Of several such
 * libraries, it is the first to run. */
#ifndef CHILD_BLOCKS_H
#define CHILD_BLOCKS_H

#include "adapters/harness/common/blocks.h"

/* From now on each new block is added there. */
void blocks_record_in(struct blocks *blocks);

/* Recording stops in a fork. This is for one that has the record. */
void blocks_resume(void);

#endif
