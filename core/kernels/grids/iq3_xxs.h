// The IQ3_XXS codebook, by ggml's authors. Written by scripts/derive_grids.py: do not edit.
// core/kernels/codebooks/entries.h explains the tables.
// clang-format off
#pragma once

#include "core/kernels/codebooks/costs.h"

#define GRID_ENTRIES 256
#define GRID_WIDTH 4
#define GRID_LEVELS 8
#define GRID_DIGIT_BITS 3
#define GRID_QUARTER_STATES 8
#define LONG_TABLE_WORDS 512

TABLE(float, grid_levels, 8) = {
    4.0F, 12.0F, 20.0F, 28.0F, 36.0F, 44.0F, 52.0F, 62.0F
};

// The entries, then the ranks of their keys.
TABLE(int, long_table, 512) = {
    0x0, 0x2, 0x4, 0x9, 0xb, 0xf, 0x10, 0x12, 0x19, 0x22, 0x3b, 0x3d, 0x41, 0x43, 0x48, 0x4a, 0x51,
    0x55, 0x58, 0x5a, 0x61, 0x6c, 0x78, 0x80, 0x82, 0x84, 0x89, 0x90, 0x92, 0x99, 0x9b, 0x9f, 0xa9,
    0xaf, 0xbd, 0xc1, 0xc7, 0xc8, 0xca, 0xd5, 0xf8, 0x10b, 0x11f, 0x124, 0x12f, 0x13b, 0x13d,
    0x141, 0x147, 0x15a, 0x16a, 0x19d, 0x1b4, 0x1c8, 0x1cc, 0x1ce, 0x1e3, 0x1f1, 0x201, 0x203,
    0x208, 0x20a, 0x211, 0x213, 0x218, 0x21a, 0x21c, 0x227, 0x228, 0x240, 0x242, 0x249, 0x250,
    0x252, 0x281, 0x283, 0x288, 0x28a, 0x291, 0x298, 0x2ba, 0x2c0, 0x2c2, 0x2d0, 0x2d9, 0x2e6,
    0x2f6, 0x301, 0x305, 0x328, 0x350, 0x354, 0x366, 0x379, 0x385, 0x3d2, 0x3e0, 0x400, 0x402,
    0x409, 0x40b, 0x410, 0x412, 0x416, 0x419, 0x422, 0x441, 0x443, 0x445, 0x448, 0x44a, 0x451,
    0x458, 0x473, 0x477, 0x478, 0x480, 0x482, 0x489, 0x48f, 0x490, 0x492, 0x49f, 0x4a0, 0x4ad,
    0x4c1, 0x4c8, 0x4cc, 0x4f8, 0x4fc, 0x51d, 0x52b, 0x543, 0x557, 0x561, 0x57c, 0x5c1, 0x5c3,
    0x5ce, 0x5e5, 0x601, 0x608, 0x60a, 0x611, 0x613, 0x628, 0x635, 0x63a, 0x640, 0x642, 0x650,
    0x659, 0x664, 0x666, 0x681, 0x683, 0x688, 0x695, 0x6aa, 0x6ba, 0x6c9, 0x6db, 0x718, 0x727,
    0x73a, 0x740, 0x746, 0x752, 0x76d, 0x78c, 0x79e, 0x7b3, 0x7db, 0x7f0, 0x804, 0x80f, 0x81d,
    0x81f, 0x82b, 0x82f, 0x87c, 0x890, 0x89f, 0x8a0, 0x8b0, 0x8b6, 0x8c7, 0x8e5, 0x904, 0x929,
    0x934, 0x955, 0x963, 0x978, 0x9c5, 0x9c8, 0x9ca, 0x9d8, 0xa0a, 0xa21, 0xa38, 0xa40, 0xa46,
    0xa56, 0xa6d, 0xa8c, 0xa9a, 0xaba, 0xac2, 0xaeb, 0xb08, 0xb13, 0xb17, 0xb3a, 0xb42, 0xb59,
    0xba8, 0xbd4, 0xbe2, 0xc14, 0xc24, 0xc26, 0xc34, 0xc51, 0xc71, 0xc8f, 0xcb4, 0xcd8, 0xcde,
    0xd24, 0xd45, 0xd6a, 0xd9b, 0xdc3, 0xdd1, 0xe03, 0xe05, 0xe07, 0xe08, 0xe1a, 0xe2a, 0xe56,
    0xe60, 0xe8a, 0xea5, 0xeaa, 0xec0, 0xecd, 0xedb, 0xef0, 0xf11, 0xf21, 0xf40, 0xf42, 0xf54,
    0xf98, 0x8a15, 0x60205, 0x90004, 0xa2800, 0xc050a, 0x100522, 0x141002, 0x160100, 0x170215,
    0x1b8a05, 0x208200, 0x222000, 0x230582, 0x270020, 0x280000, 0x280100, 0x290800, 0x2a8000,
    0x2b8010, 0x2d2800, 0x2f0082, 0x310400, 0x320400, 0x330000, 0x330000, 0x332000, 0x340000,
    0x340010, 0x355100, 0x380000, 0x380008, 0x390002, 0x3a050a, 0x3e150a, 0x430180, 0x450000,
    0x450205, 0x480005, 0x4a0000, 0x4a0000, 0x4a050a, 0x4e0102, 0x500000, 0x500400, 0x510005,
    0x530201, 0x550040, 0x560040, 0x570022, 0x590000, 0x590100, 0x5a0000, 0x5a0000, 0x5a0011,
    0x5c0040, 0x5d0200, 0x5e0020, 0x5f0000, 0x5f0000, 0x5f0000, 0x5f0000, 0x5f0004, 0x600001,
    0x610000, 0x610a05, 0x650245, 0x690004, 0x6a0000, 0x6a052a, 0x6f0102, 0x710000, 0x710188,
    0x748205, 0x788005, 0x7b2001, 0x7d0000, 0x7d1102, 0x800000, 0x800000, 0x801100, 0x820000,
    0x822000, 0x830800, 0x840000, 0x840008, 0x850080, 0x860002, 0x871000, 0x880000, 0x880000,
    0x880000, 0x880000, 0x88400a, 0x8b0000, 0x8b0020, 0x8c0000, 0x8c0502, 0x8f000a, 0x910100,
    0x920420, 0x940005, 0x960201, 0x980050, 0x9a0000, 0x9a010a, 0x9d0020, 0x9e0400, 0x9f0400,
    0xa00200, 0xa10800, 0xa20000, 0xa20000, 0xa20000, 0xa20100, 0xa30080, 0xa40400, 0xa50041,
    0xa70004, 0xa82000, 0xa90000, 0xa91000, 0xaa4000, 0xab0000, 0xab0008, 0xac0000, 0xac0800,
    0xad0000, 0xad0001, 0xae8010, 0xb0a000, 0xb28800, 0xb40000, 0xb40000, 0xb40000, 0xb40000,
    0xb41000, 0xb50000, 0xb58001, 0xb70001, 0xb80041, 0xba0080, 0xbb0000, 0xbb0020, 0xbc0000,
    0xbc0010, 0xbd0000, 0xbd0200, 0xbe0010, 0xbf0000, 0xbf0020, 0xc00008, 0xc10100, 0xc20000,
    0xc20000, 0xc20000, 0xc20000, 0xc20520, 0xc50100, 0xc60000, 0xc60000, 0xc60400, 0xc70000,
    0xc70002, 0xc80100, 0xc90041, 0xcb0040, 0xcc2000, 0xcd0000, 0xcd1000, 0xce0400, 0xcf0000,
    0xcf0400, 0xd00004, 0xd10000, 0xd10800, 0xd20000, 0xd20100, 0xd30088, 0xd50000, 0xd50400,
    0xd60004, 0xd70200, 0xd80000, 0xd80000, 0xd80000, 0xd80000, 0xd80100, 0xd90000, 0xd90000,
    0xd90010, 0xda0004, 0xdb0000, 0xdb0000, 0xdb0010, 0xdc0050, 0xde0010, 0xdf0000, 0xdf0002,
    0xe00000, 0xe00002, 0xe18000, 0xe20000, 0xe20000, 0xe20010, 0xe30000, 0xe34100, 0xe50000,
    0xe50000, 0xe50000, 0xe50000, 0xe50010, 0xe60000, 0xe60020, 0xe70000, 0xe70400, 0xe80000,
    0xe80000, 0xe80800, 0xe90000, 0xe90000, 0xe90008, 0xea0002, 0xeb0000, 0xeb0000, 0xeb01a8,
    0xef0400, 0xf00400, 0xf10000, 0xf10000, 0xf10040, 0xf20001, 0xf30000, 0xf30400, 0xf40000,
    0xf40420, 0xf60000, 0xf62001, 0xf80800, 0xf90000, 0xf90001, 0xfa0000, 0xfa0002, 0xfb0002,
    0xfc0000, 0xfc0005, 0xfe0010, 0xff0000, 0xff0000, 0xff0000, 0xff0100, 0x1000000, 0x1000000,
    0x1000000, 0x1000000, 0x1000000, 0x1000000
};

// The least sum of four quarters' costs over all entries, in 320 operations.
OPERATION ilane least_cost(IN(ilane, a, 8), IN(ilane, b, 8), IN(ilane, c, 8), IN(ilane, d, 8)) {
    ilane
    n0 = c[3] + d[7], n1 = c[5] + d[3], n2 = c[1] + d[5], n3 = lesser(n1, n2), n4 = c[5] + d[7],
    n5 = c[3] + d[1], n6 = c[1] + d[3], n7 = lesser(n5, n6), n8 = c[0] + d[2], n9 = c[0] + d[0],
    n10 = c[2] + d[0], n11 = lesser(n9, n10), n12 = lesser(n8, n11), n13 = c[2] + d[2],
    n14 = lesser(n12, lesser(c[1] + d[1], n13)), n15 = lesser(n7, n14), n16 = lesser(n4, n15),
    n17 = c[7] + d[0], n18 = c[2] + d[3], n19 = c[4] + d[5], n20 = lesser(n18, n19),
    n21 = c[7] + d[4], n22 = c[0] + d[7], n23 = lesser(n21, n22), n24 = c[0] + d[3],
    n25 = c[1] + d[0], n26 = c[0] + d[1], n27 = lesser(n25, n26), n28 = c[2] + d[1],
    n29 = c[1] + d[2], n30 = lesser(n27, lesser(n28, n29)), n31 = lesser(n24, n30),
    n32 = c[3] + d[0], n33 = c[3] + d[2], n34 = lesser(n32, n33), n35 = lesser(n31, n34),
    n36 = lesser(b[0] + lesser(n0, lesser(n3, n16)), b[1] + lesser(lesser(n17, n20), lesser(n23, n35))),
    n37 = c[5] + d[1], n38 = c[2] + d[4], n39 = c[4] + d[3], n40 = c[3] + d[6],
    n41 = lesser(lesser(n39, n21), lesser(n40, lesser(c[6] + d[7], n30))),
    n42 = lesser(b[2] + lesser(n37, lesser(n38, n15)), b[3] + n41), n43 = c[7] + d[1],
    n44 = c[1] + d[7], n45 = c[0] + d[5], n46 = c[5] + d[4], n47 = lesser(n25, n46),
    n48 = lesser(b[4] + lesser(lesser(n43, n13), lesser(n38, n44)), b[7] + lesser(lesser(n29, n45), lesser(n34, n47))),
    n49 = c[4] + d[1], n50 = lesser(n26, n24), n51 = lesser(c[7] + d[3], n0),
    n52 = lesser(b[5] + lesser(n49, lesser(c[6] + d[5], n50)), b[6] + lesser(n38, n51)),
    n53 = c[3] + d[5], n54 = c[5] + d[5], n55 = c[2] + d[7],
    n56 = lesser(lesser(n32, n21), lesser(n45, lesser(n55, n31))),
    n57 = lesser(b[1] + n56, b[2] + lesser(n43, lesser(n1, n14))), n58 = c[2] + d[5],
    n59 = c[5] + d[0], n60 = lesser(n59, n22), n61 = c[7] + d[5],
    n62 = lesser(b[3] + lesser(n58, lesser(n27, n60)), b[4] + lesser(n9, lesser(n8, n61))),
    n63 = lesser(lesser(n28, n24), lesser(n39, lesser(n58, n20))), n64 = c[5] + d[6],
    n65 = lesser(b[7] + n63, b[5] + lesser(lesser(n18, n64), lesser(n55, n60))),
    n66 = lesser(lesser(b[0] + lesser(n53, lesser(n54, n16)), n57), lesser(n62, n65)),
    n67 = lesser(a[0] + lesser(lesser(n36, n42), lesser(n48, n52)), a[2] + n66), n68 = c[0] + d[4],
    n69 = c[4] + d[4], n70 = c[6] + d[3],
    n71 = lesser(b[0] + lesser(n68, lesser(n69, n11)), b[1] + lesser(lesser(n17, n33), lesser(n70, n58))),
    n72 = c[0] + d[6], n73 = lesser(n37, n72),
    n74 = lesser(b[2] + lesser(n61, lesser(n4, n73)), b[3] + n26), n75 = c[4] + d[0],
    n76 = b[4] + lesser(lesser(n75, n6), lesser(n72, c[4] + d[6])), n77 = c[5] + d[2],
    n78 = lesser(n76, b[7] + lesser(n33, lesser(n77, c[1] + d[4]))), n79 = c[6] + d[0],
    n80 = c[2] + d[6], n81 = lesser(b[5] + n25, b[6] + lesser(lesser(n79, n69), lesser(n72, n80))),
    n82 = c[7] + d[2], n83 = lesser(n82, n18), n84 = c[3] + d[3],
    n85 = lesser(b[0] + lesser(lesser(n59, n49), lesser(n83, n35)), b[1] + lesser(n84, n14)),
    n86 = c[1] + d[6], n87 = c[7] + d[6], n88 = c[4] + d[7],
    n89 = lesser(b[2] + lesser(lesser(n86, n87), lesser(n88, n31)), b[3] + lesser(n54, lesser(n12, n7))),
    n90 = lesser(b[4] + lesser(lesser(n25, n77), lesser(n45, n88)), b[7] + n37),
    n91 = lesser(b[5] + lesser(n10, n69), b[6] + lesser(n17, n86)),
    n92 = lesser(a[4] + lesser(lesser(n71, n74), lesser(n78, n81)), a[1] + lesser(lesser(n85, n89), lesser(n90, n91))),
    n93 = lesser(lesser(n77, n87), lesser(n22, lesser(n30, n83))), n94 = lesser(n9, n75),
    n95 = lesser(lesser(n10, n84), lesser(c[6] + d[6], n51)),
    n96 = lesser(lesser(b[0] + n93, b[1] + lesser(n8, n94)), lesser(b[2] + lesser(n19, n50), b[3] + n95)),
    n97 = lesser(c[4] + d[2], n68), n98 = lesser(b[5] + lesser(n53, n97), b[6] + lesser(n29, n70)),
    n99 = lesser(lesser(b[4] + lesser(n17, n46), b[7] + n94), n98), n100 = c[3] + d[4],
    n101 = lesser(n13, n68),
    n102 = lesser(b[1] + lesser(n9, lesser(n80, n101)), b[2] + lesser(n77, n19)),
    n103 = lesser(b[0] + lesser(n32, lesser(n100, n60)), n102), n104 = lesser(n10, n75),
    n105 = lesser(b[3] + lesser(n38, lesser(n104, n101)), b[4] + lesser(n26, n39)),
    n106 = lesser(n105, lesser(b[5] + lesser(n68, n104), b[6] + n29)),
    n107 = lesser(a[3] + lesser(n96, n99), a[7] + lesser(n103, n106)),
    n108 = lesser(lesser(n49, c[6] + d[1]), lesser(n29, lesser(n64, n23))),
    n109 = lesser(b[2] + lesser(n32, lesser(n18, n47)), b[3] + lesser(n79, n97)),
    n110 = lesser(b[4] + lesser(n82, lesser(n100, n55)), b[7] + lesser(n75, n11)),
    n111 = lesser(n110, lesser(b[5] + lesser(n13, n3), b[6] + n24)),
    n112 = lesser(lesser(lesser(b[0] + n108, b[1] + n0), n109), n111),
    n113 = lesser(b[1] + lesser(n17, n82), b[2] + lesser(n8, lesser(n2, n44))),
    n114 = lesser(b[4] + lesser(n7, n73), b[6] + lesser(n5, n38)),
    n115 = lesser(lesser(b[0] + n3, n113), lesser(b[3] + lesser(n70, n40), n114)),
    n116 = lesser(lesser(n67, n92), lesser(n107, lesser(a[5] + n112, a[6] + n115))), least = n116;
    return least;
}
