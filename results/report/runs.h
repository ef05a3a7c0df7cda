/* The former name of input.h. */
#include "results/report/input.h"
