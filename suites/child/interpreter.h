#ifndef CHILD_INTERPRETER_H
#define CHILD_INTERPRETER_H

#include "suites/child/request.h"

/* Runs the request's scenario, and leaves its history in `events`. */
void interpret(const lc_adapter *adapter, const struct request *request, struct event *events);

#endif
