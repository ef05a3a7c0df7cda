/* The former name of text.h. */
#include "results/report/text.h"
