#include "spec/kind.h"

#define KIND_INFO(id, name, capability, phase) {name, CAP_##capability, phase},
const struct kind_info kind_info[KIND_COUNT] = {KINDS(KIND_INFO)};
