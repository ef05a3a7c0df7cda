#include "spec/history.h"

#define EVENT_INFO(id, name, kinds) {name, kinds},
const struct event_info event_info[EVENT_TYPE_COUNT] = {EVENT_TYPES(EVENT_INFO)};
