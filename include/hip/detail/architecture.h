// The note from which the runtime learns which architecture an object was built for.
#pragma once

#if defined(__ROSEHIP_ARCHITECTURE__) && !defined(__ROSEHIP_DEVICE_PASS__)

#define __ROSEHIP_QUOTE(text) #text
#define __ROSEHIP_QUOTE_VALUE(macro) __ROSEHIP_QUOTE(macro)

// clang-format off
__asm__(".pushsection .note.rosehip, \"a\", @note\n"
        ".balign 4\n"
        ".long 8, 4, 1\n"
        ".asciz \"rosehip\"\n"
        ".long " __ROSEHIP_QUOTE_VALUE(__ROSEHIP_ARCHITECTURE__) "\n"
        ".popsection");
// clang-format on

#endif
