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

// For each state of a, the least sum of costs over the entries with it, in 313 operations.
OPERATION void least_costs(IN(ilane, a, 8), IN(ilane, b, 8), IN(ilane, c, 8), IN(ilane, d, 8),
                           bool is_paired, OUT(ilane, least, 8)) {
    ilane n0 = add_costs(c[3], d[7]); ilane n1 = add_costs(c[5], d[3]);
    ilane n2 = add_costs(c[1], d[5]); ilane n3 = min_cost(n1, n2);
    ilane n4 = add_costs(c[5], d[7]); ilane n5 = add_costs(c[3], d[1]);
    ilane n6 = add_costs(c[1], d[3]); ilane n7 = min_cost(n5, n6);
    ilane n8 = add_costs(c[0], d[2]); ilane n9 = add_costs(c[0], d[0]);
    ilane n10 = add_costs(c[2], d[0]); ilane n11 = min_cost(n9, n10);
    ilane n12 = min_cost(n8, n11); ilane n13 = add_costs(c[2], d[2]);
    ilane n14 = min_cost(n12, min_cost(add_costs(c[1], d[1]), n13)); ilane n15 = min_cost(n7, n14);
    ilane n16 = min_cost(n4, n15); ilane n17 = add_costs(c[7], d[0]);
    ilane n18 = add_costs(c[2], d[3]); ilane n19 = add_costs(c[4], d[5]);
    ilane n20 = min_cost(n18, n19); ilane n21 = add_costs(c[7], d[4]);
    ilane n22 = add_costs(c[0], d[7]); ilane n23 = min_cost(n21, n22);
    ilane n24 = add_costs(c[0], d[3]); ilane n25 = add_costs(c[1], d[0]);
    ilane n26 = add_costs(c[0], d[1]); ilane n27 = min_cost(n25, n26);
    ilane n28 = add_costs(c[2], d[1]); ilane n29 = add_costs(c[1], d[2]);
    ilane n30 = min_cost(n27, min_cost(n28, n29)); ilane n31 = min_cost(n24, n30);
    ilane n32 = add_costs(c[3], d[0]); ilane n33 = add_costs(c[3], d[2]);
    ilane n34 = min_cost(n32, n33); ilane n35 = min_cost(n31, n34);
    ilane n36 = add_costs(b[1], min_cost(min_cost(n17, n20), min_cost(n23, n35)));
    ilane n37 = min_cost(add_costs(b[0], min_cost(n0, min_cost(n3, n16))), n36);
    ilane n38 = add_costs(c[5], d[1]); ilane n39 = add_costs(c[2], d[4]);
    ilane n40 = add_costs(b[2], min_cost(n38, min_cost(n39, n15)));
    ilane n41 = add_costs(c[4], d[3]); ilane n42 = add_costs(c[3], d[6]);
    ilane n43 = min_cost(n42, min_cost(add_costs(c[6], d[7]), n30));
    ilane n44 = add_costs(b[3], min_cost(min_cost(n41, n21), n43));
    ilane n45 = add_costs(c[7], d[1]); ilane n46 = add_costs(c[1], d[7]);
    ilane n47 = add_costs(b[4], min_cost(min_cost(n45, n13), min_cost(n39, n46)));
    ilane n48 = add_costs(c[0], d[5]); ilane n49 = add_costs(c[5], d[4]);
    ilane n50 = min_cost(n25, n49);
    ilane n51 = add_costs(b[7], min_cost(min_cost(n29, n48), min_cost(n34, n50)));
    ilane n52 = add_costs(c[4], d[1]); ilane n53 = min_cost(n26, n24);
    ilane n54 = min_cost(n52, min_cost(add_costs(c[6], d[5]), n53));
    ilane n55 = min_cost(add_costs(c[7], d[3]), n0);
    ilane n56 = min_cost(add_costs(b[5], n54), add_costs(b[6], min_cost(n39, n55)));
    ilane n57 = min_cost(min_cost(n37, min_cost(n40, n44)), min_cost(min_cost(n47, n51), n56));
    least[0] = add_costs(a[0], n57); ilane n58 = add_costs(c[5], d[0]);
    ilane n59 = add_costs(c[7], d[2]); ilane n60 = min_cost(n59, n18);
    ilane n61 = add_costs(b[0], min_cost(min_cost(n58, n52), min_cost(n60, n35)));
    ilane n62 = add_costs(c[3], d[3]);
    ilane n63 = min_cost(n61, add_costs(b[1], min_cost(n62, n14)));
    ilane n64 = add_costs(c[1], d[6]); ilane n65 = add_costs(c[7], d[6]);
    ilane n66 = add_costs(c[4], d[7]);
    ilane n67 = add_costs(b[2], min_cost(min_cost(n64, n65), min_cost(n66, n31)));
    ilane n68 = add_costs(c[5], d[5]);
    ilane n69 = min_cost(n67, add_costs(b[3], min_cost(n68, min_cost(n12, n7))));
    ilane n70 = add_costs(c[5], d[2]);
    ilane n71 = add_costs(b[4], min_cost(min_cost(n25, n70), min_cost(n48, n66)));
    ilane n72 = add_costs(c[4], d[4]);
    ilane n73 = min_cost(add_costs(b[5], min_cost(n10, n72)), add_costs(b[6], min_cost(n17, n64)));
    ilane n74 = min_cost(min_cost(n71, add_costs(b[7], n38)), n73);
    ilane n75 = add_costs(a[1], min_cost(min_cost(n63, n69), n74)); least[1] = n75;
    ilane n76 = add_costs(c[3], d[5]);
    ilane n77 = add_costs(b[0], min_cost(n76, min_cost(n68, n16)));
    ilane n78 = add_costs(c[2], d[7]);
    ilane n79 = min_cost(min_cost(n32, n21), min_cost(n48, min_cost(n78, n31)));
    ilane n80 = min_cost(add_costs(b[1], n79), add_costs(b[2], min_cost(n45, min_cost(n1, n14))));
    ilane n81 = add_costs(c[2], d[5]); ilane n82 = min_cost(n58, n22);
    ilane n83 = add_costs(b[3], min_cost(n81, min_cost(n27, n82)));
    ilane n84 = add_costs(c[7], d[5]);
    ilane n85 = min_cost(n83, add_costs(b[4], min_cost(n9, min_cost(n8, n84))));
    ilane n86 = min_cost(min_cost(n28, n24), min_cost(n41, min_cost(n81, n20)));
    ilane n87 = add_costs(c[5], d[6]);
    ilane n88 = add_costs(b[5], min_cost(min_cost(n18, n87), min_cost(n78, n82)));
    ilane n89 = min_cost(n85, min_cost(add_costs(b[7], n86), n88));
    ilane n90 = add_costs(a[2], min_cost(min_cost(n77, n80), n89)); least[2] = n90;
    ilane n91 = min_cost(min_cost(n70, n65), min_cost(n22, min_cost(n30, n60)));
    ilane n92 = add_costs(c[4], d[0]); ilane n93 = min_cost(n9, n92);
    ilane n94 = min_cost(add_costs(b[0], n91), add_costs(b[1], min_cost(n8, n93)));
    ilane n95 = min_cost(min_cost(n10, n62), min_cost(add_costs(c[6], d[6]), n55));
    ilane n96 = min_cost(add_costs(b[2], min_cost(n19, n53)), add_costs(b[3], n95));
    ilane n97 = min_cost(add_costs(b[4], min_cost(n17, n49)), add_costs(b[7], n93));
    ilane n98 = add_costs(c[0], d[4]); ilane n99 = min_cost(add_costs(c[4], d[2]), n98);
    ilane n100 = add_costs(c[6], d[3]);
    ilane n101 = min_cost(add_costs(b[5], min_cost(n76, n99)), add_costs(b[6], min_cost(n29, n100)));
    ilane n102 = add_costs(a[3], min_cost(min_cost(n94, n96), min_cost(n97, n101)));
    least[3] = n102; ilane n103 = add_costs(b[0], min_cost(n98, min_cost(n72, n11)));
    ilane n104 = add_costs(b[1], min_cost(min_cost(n17, n33), min_cost(n100, n81)));
    ilane n105 = add_costs(c[0], d[6]); ilane n106 = min_cost(n38, n105);
    ilane n107 = add_costs(b[2], min_cost(n84, min_cost(n4, n106)));
    ilane n108 = min_cost(min_cost(n103, n104), min_cost(n107, add_costs(b[3], n26)));
    ilane n109 = min_cost(min_cost(n92, n6), min_cost(n105, add_costs(c[4], d[6])));
    ilane n110 = min_cost(n33, min_cost(n70, add_costs(c[1], d[4])));
    ilane n111 = min_cost(add_costs(b[4], n109), add_costs(b[7], n110));
    ilane n112 = add_costs(c[6], d[0]); ilane n113 = add_costs(c[2], d[6]);
    ilane n114 = min_cost(min_cost(n112, n72), min_cost(n105, n113));
    ilane n115 = min_cost(add_costs(b[5], n25), add_costs(b[6], n114));
    ilane n116 = add_costs(a[4], min_cost(n108, min_cost(n111, n115))); least[4] = n116;
    ilane n117 = min_cost(min_cost(n52, add_costs(c[6], d[1])), min_cost(n29, min_cost(n87, n23)));
    ilane n118 = min_cost(add_costs(b[0], n117), add_costs(b[1], n0));
    ilane n119 = add_costs(b[2], min_cost(n32, min_cost(n18, n50)));
    ilane n120 = min_cost(n119, add_costs(b[3], min_cost(n112, n99)));
    ilane n121 = add_costs(c[3], d[4]);
    ilane n122 = add_costs(b[4], min_cost(n59, min_cost(n121, n78)));
    ilane n123 = min_cost(n122, add_costs(b[7], min_cost(n92, n11)));
    ilane n124 = min_cost(add_costs(b[5], min_cost(n13, n3)), add_costs(b[6], n24));
    ilane n125 = min_cost(min_cost(n118, n120), min_cost(n123, n124));
    least[5] = add_costs(a[5], n125);
    ilane n126 = min_cost(add_costs(b[1], min_cost(n17, n59)), add_costs(b[2], min_cost(n8, min_cost(n2, n46))));
    ilane n127 = min_cost(add_costs(b[4], min_cost(n7, n106)), add_costs(b[6], min_cost(n5, n39)));
    ilane n128 = min_cost(add_costs(b[3], min_cost(n100, n42)), n127);
    ilane n129 = min_cost(min_cost(add_costs(b[0], n3), n126), n128);
    least[6] = add_costs(a[6], n129);
    ilane n130 = add_costs(b[0], min_cost(n32, min_cost(n121, n82)));
    ilane n131 = min_cost(n13, n98);
    ilane n132 = add_costs(b[1], min_cost(n9, min_cost(n113, n131)));
    ilane n133 = min_cost(n132, add_costs(b[2], min_cost(n70, n19)));
    ilane n134 = min_cost(n10, n92);
    ilane n135 = add_costs(b[3], min_cost(n39, min_cost(n134, n131)));
    ilane n136 = min_cost(n135, add_costs(b[4], min_cost(n26, n41)));
    ilane n137 = min_cost(add_costs(b[5], min_cost(n98, n134)), add_costs(b[6], n29));
    ilane n138 = min_cost(min_cost(n130, n133), min_cost(n136, n137));
    least[7] = add_costs(a[7], n138);
}
