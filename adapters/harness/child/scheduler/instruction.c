#include "adapters/harness/child/scheduler/instruction.h"

#include <string.h>

enum {
    PREFIX_FS = 0x64, /* thread-local storage */
    PREFIX_BND = 0xF2,
    REX_BASE = 0x01,
    TWO_BYTE_OPCODE = 0x0F,
    CALL = 0xE8,
    JUMP = 0xE9,
    INDIRECT = 0xFF,
    JUMP_THROUGH_TABLE = 0x25, /* the ModRM byte of the jump in a PLT entry */
    REGISTER_RSP = 4,
    REGISTER_RBP = 5,
};

/* The opcodes from `first` to `last`. Those that no range has are taken to be visible. */
struct range {
    uint8_t first, last;
    enum {
        END_OF_RANGES,
        PRIVATE,
        HAS_MODRM, /* its only access to memory is the operand that this byte describes */
    } form;
};

static const struct range one_byte_opcodes[] = {
    {0x50, 0x5F, PRIVATE},   /* push, pop */
    {0x63, 0x63, HAS_MODRM}, /* movsxd */
    {0x69, 0x69, HAS_MODRM}, /* imul */
    {0x6A, 0x6A, PRIVATE},   /* push */
    {0x6B, 0x6B, HAS_MODRM}, /* imul */
    {0x70, 0x7F, PRIVATE},   /* conditional jumps */
    {0x80, 0x8B, HAS_MODRM}, /* arithmetic with a constant, test, xchg, mov */
    {0x8D, 0x8D, PRIVATE},   /* lea */
    {0x90, 0x99, PRIVATE},   /* nop, xchg of registers, sign extensions */
    {0xA8, 0xA9, PRIVATE},   /* test of rax */
    {0xB0, 0xBF, PRIVATE},   /* mov of a constant */
    {0xC0, 0xC1, HAS_MODRM}, /* shifts */
    {0xC3, 0xC3, PRIVATE},   /* ret */
    {0xC6, 0xC7, HAS_MODRM}, /* mov of a constant */
    {0xC9, 0xC9, PRIVATE},   /* leave */
    {0xD0, 0xD3, HAS_MODRM}, /* shifts */
    {0xEB, 0xEB, PRIVATE},   /* a short jump */
    {0xF6, 0xF7, HAS_MODRM}, /* test, not, neg, mul, div */
    {0},
};

static const struct range two_byte_opcodes[] = {
    {0x10, 0x17, HAS_MODRM}, /* SSE moves */
    {0x1E, 0x1F, PRIVATE},   /* endbr64, nop */
    {0x28, 0x2F, HAS_MODRM}, /* SSE moves and conversions */
    {0x40, 0x76, HAS_MODRM}, /* cmov, SSE arithmetic */
    {0x7E, 0x7F, HAS_MODRM}, /* SSE stores */
    {0x80, 0x8F, PRIVATE},   /* conditional jumps */
    {0x90, 0x9F, HAS_MODRM}, /* setcc */
    {0xAF, 0xBF, HAS_MODRM}, /* imul, cmpxchg, movzx, movsx, bit tests */
    {0xD0, 0xEF, HAS_MODRM}, /* SSE integer arithmetic */
    {0},
};

static bool is_shared_operand(const uint8_t *modrm, uint8_t rex, bool rbp_is_in_stack)
{
    const unsigned mode = modrm[0] >> 6,
                   base = (modrm[0] & 7) == REGISTER_RSP ? modrm[1] & 7 : modrm[0] & 7;
    if (mode == 3)
        return false;
    if (rex & REX_BASE)
        return true;
    return base != REGISTER_RSP && !(base == REGISTER_RBP && mode != 0 && rbp_is_in_stack);
}

static bool is_plt_entry(const uint8_t *code)
{
    static const uint8_t endbr64[] = {0xF3, 0x0F, 0x1E, 0xFA};
    code += memcmp(code, endbr64, sizeof endbr64) == 0 ? sizeof endbr64 : 0;
    code += *code == PREFIX_BND;
    return code[0] == INDIRECT && code[1] == JUMP_THROUGH_TABLE;
}

bool instruction_may_be_seen(const uint8_t *code, bool rbp_is_in_stack)
{
    static const uint8_t harmless_prefixes[] = {0x2E, 0x3E, 0x66, 0xF2, 0xF3};
    /* The call of a PLT entry stands for the jump there, and has a line in the source. */
    if (is_plt_entry(code) || *code == PREFIX_FS)
        return false;
    while (memchr(harmless_prefixes, *code, sizeof harmless_prefixes) != NULL)
        code++;
    const uint8_t rex = (*code & 0xF0) == 0x40 ? *code++ : 0;
    if (*code == CALL || *code == JUMP) {
        int32_t distance;
        memcpy(&distance, code + 1, sizeof distance);
        return is_plt_entry(code + 1 + sizeof distance + distance);
    }
    /* Each of the eight arithmetic operations has four forms with an operand, and two on rax. */
    if (*code < 0x40 && (*code & 7) < 6)
        return (*code & 7) < 4 && is_shared_operand(code + 1, rex, rbp_is_in_stack);
    const bool is_long = *code == TWO_BYTE_OPCODE;
    code += is_long;
    for (const struct range *range = is_long ? two_byte_opcodes : one_byte_opcodes;
         range->form != END_OF_RANGES; range++)
        if (*code >= range->first && *code <= range->last)
            return range->form == HAS_MODRM && is_shared_operand(code + 1, rex, rbp_is_in_stack);
    return true;
}
