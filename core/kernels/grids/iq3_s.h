// The IQ3_S codebook, by ggml's authors. Written by scripts/derive_grids.py: do not edit.
// core/kernels/codebooks/entries.h explains the tables.
// clang-format off
#pragma once

#include "core/kernels/codebooks/costs.h"

#define GRID_ENTRIES 512
#define GRID_WIDTH 4
#define GRID_LEVELS 8
#define GRID_DIGIT_BITS 3
#define GRID_QUARTER_STATES 8
#define LONG_TABLE_WORDS 768

TABLE(float, grid_levels, 8) = {
    1.0F, 3.0F, 5.0F, 7.0F, 9.0F, 11.0F, 13.0F, 15.0F
};

// The entries, then the ranks of their keys.
TABLE(int, long_table, 768) = {
    0x0, 0x1, 0x2, 0x5, 0x7, 0x8, 0x9, 0xa, 0xc, 0xe, 0x10, 0x11, 0x15, 0x1b, 0x20, 0x22, 0x25,
    0x27, 0x29, 0x2b, 0x30, 0x32, 0x39, 0x3c, 0x3f, 0x40, 0x41, 0x42, 0x44, 0x48, 0x49, 0x4d, 0x50,
    0x53, 0x57, 0x59, 0x5d, 0x64, 0x71, 0x75, 0x7a, 0x80, 0x81, 0x85, 0x87, 0x88, 0x8b, 0x8e, 0x91,
    0x95, 0x98, 0x9c, 0xa2, 0xa5, 0xa7, 0xa9, 0xab, 0xb8, 0xbb, 0xc3, 0xc9, 0xcd, 0xd0, 0xd2, 0xd9,
    0xdb, 0xde, 0xe4, 0xe8, 0xea, 0xf7, 0xf9, 0xfd, 0x100, 0x10b, 0x10f, 0x111, 0x114, 0x11a,
    0x120, 0x123, 0x129, 0x138, 0x142, 0x144, 0x150, 0x152, 0x156, 0x15b, 0x161, 0x165, 0x167,
    0x176, 0x17b, 0x186, 0x189, 0x18b, 0x199, 0x1aa, 0x1b9, 0x1c0, 0x1c2, 0x1c4, 0x1d0, 0x1d2,
    0x1d6, 0x1db, 0x1e8, 0x1ec, 0x200, 0x201, 0x202, 0x204, 0x208, 0x209, 0x20b, 0x20d, 0x20f,
    0x210, 0x212, 0x219, 0x21c, 0x21e, 0x22c, 0x22e, 0x231, 0x23a, 0x240, 0x241, 0x243, 0x246,
    0x248, 0x24c, 0x251, 0x258, 0x25b, 0x261, 0x268, 0x26a, 0x278, 0x27e, 0x280, 0x28a, 0x28d,
    0x28f, 0x290, 0x294, 0x29a, 0x2a0, 0x2a3, 0x2ad, 0x2b0, 0x2ba, 0x2c1, 0x2c4, 0x2c7, 0x2c8,
    0x2cb, 0x2d1, 0x2d7, 0x2d8, 0x2dc, 0x2e1, 0x2f2, 0x2f8, 0x303, 0x305, 0x30a, 0x30c, 0x319,
    0x31b, 0x322, 0x326, 0x328, 0x32c, 0x341, 0x348, 0x34b, 0x351, 0x358, 0x35a, 0x369, 0x390,
    0x394, 0x397, 0x3a4, 0x3a6, 0x3c1, 0x3c3, 0x3c8, 0x3ca, 0x3d1, 0x3dd, 0x3e1, 0x3f2, 0x3f8,
    0x400, 0x401, 0x403, 0x405, 0x407, 0x408, 0x40a, 0x40c, 0x40e, 0x411, 0x413, 0x417, 0x418,
    0x41a, 0x421, 0x423, 0x425, 0x428, 0x42a, 0x437, 0x438, 0x43b, 0x43d, 0x440, 0x442, 0x448,
    0x44b, 0x44f, 0x452, 0x455, 0x459, 0x45c, 0x462, 0x469, 0x481, 0x484, 0x487, 0x491, 0x493,
    0x498, 0x49f, 0x4a1, 0x4ab, 0x4af, 0x4b9, 0x4bc, 0x4c0, 0x4c2, 0x4c5, 0x4c9, 0x4d2, 0x4d4,
    0x4d9, 0x4db, 0x4e2, 0x4e8, 0x4f6, 0x501, 0x507, 0x510, 0x513, 0x51a, 0x51d, 0x521, 0x53a,
    0x53d, 0x544, 0x549, 0x552, 0x55f, 0x560, 0x56b, 0x578, 0x580, 0x582, 0x587, 0x591, 0x5ad,
    0x5b1, 0x5c5, 0x5c9, 0x5d6, 0x5d8, 0x5e3, 0x5e8, 0x602, 0x609, 0x60b, 0x60d, 0x60f, 0x612,
    0x619, 0x61b, 0x61d, 0x622, 0x624, 0x627, 0x629, 0x633, 0x639, 0x641, 0x643, 0x645, 0x64c,
    0x651, 0x653, 0x660, 0x670, 0x67a, 0x67e, 0x680, 0x68a, 0x690, 0x69a, 0x69c, 0x6a8, 0x6c1,
    0x6c8, 0x6cc, 0x6d1, 0x6d3, 0x6d7, 0x6d8, 0x6e1, 0x6e3, 0x6e7, 0x6ed, 0x6fb, 0x703, 0x709,
    0x70e, 0x712, 0x719, 0x72a, 0x730, 0x734, 0x741, 0x748, 0x74a, 0x755, 0x75a, 0x764, 0x76e,
    0x77b, 0x78e, 0x7a1, 0x7c1, 0x7c3, 0x7d0, 0x7d2, 0x7dd, 0x800, 0x804, 0x80a, 0x810, 0x814,
    0x817, 0x81a, 0x821, 0x828, 0x838, 0x842, 0x847, 0x849, 0x84b, 0x852, 0x858, 0x85d, 0x863,
    0x869, 0x86d, 0x881, 0x883, 0x888, 0x88d, 0x891, 0x89b, 0x8a0, 0x8af, 0x8b2, 0x8b8, 0x8c4,
    0x8c9, 0x8cb, 0x8d0, 0x8d2, 0x8d9, 0x8dd, 0x900, 0x902, 0x914, 0x91f, 0x920, 0x939, 0x945,
    0x947, 0x951, 0x972, 0x98b, 0x99c, 0x9b0, 0x9c8, 0x9cd, 0x9d8, 0x9e3, 0x9e9, 0xa02, 0xa08,
    0xa0c, 0xa12, 0xa20, 0xa24, 0xa27, 0xa2a, 0xa36, 0xa3c, 0xa41, 0xa43, 0xa45, 0xa4a, 0xa51,
    0xa5a, 0xa7a, 0xa80, 0xa89, 0xa93, 0xa98, 0xa9e, 0xaab, 0xac2, 0xac7, 0xac8, 0xad7, 0xae4,
    0xae9, 0xaf5, 0xafb, 0xb01, 0xb04, 0xb10, 0xb1a, 0xb26, 0xb4a, 0xb56, 0xb69, 0xb6b, 0xba2,
    0xbc2, 0xbc4, 0xbd2, 0xc09, 0xc0b, 0xc0d, 0xc19, 0xc1b, 0xc30, 0xc40, 0xc50, 0xc57, 0xc74,
    0xc8a, 0xc9c, 0xca2, 0xcad, 0xcb2, 0xcb8, 0xcc0, 0xccc, 0xcd1, 0xce0, 0xd15, 0xd23, 0xd32,
    0xd40, 0xd43, 0xd5c, 0xd70, 0xd85, 0xda0, 0xdc9, 0xdcb, 0xe00, 0xe04, 0xe07, 0xe10, 0xe12,
    0xe1e, 0xe20, 0xe2c, 0xe32, 0xe42, 0xe49, 0xe54, 0xe63, 0xe65, 0xe81, 0xe84, 0xe88, 0xe8e,
    0xe91, 0xe98, 0xea9, 0xec2, 0xeda, 0xedd, 0xeeb, 0xf01, 0xf05, 0xf0b, 0xf10, 0xf28, 0xf52,
    0xf62, 0xf82, 0xf99, 0xfc0, 0x57a7, 0xa0823, 0xe0aa5, 0x149205, 0x192317, 0x202289, 0x250010,
    0x260422, 0x2949a3, 0x301122, 0x340aa4, 0x390900, 0x3b2208, 0x3e4a05, 0x430510, 0x462280,
    0x498801, 0x4c0412, 0x4f0209, 0x520100, 0x530014, 0x550845, 0x5900a2, 0x5c0840, 0x5e0a40,
    0x610200, 0x620400, 0x630200, 0x640015, 0x670845, 0x6b1100, 0x6d0000, 0x6dab17, 0x765205,
    0x7b5000, 0x7d0402, 0x7f114b, 0x850902, 0x880502, 0x8b4100, 0x8da401, 0x910411, 0x942009,
    0x970401, 0x990992, 0x9e1182, 0xa20002, 0xa30104, 0xa51428, 0xa90a00, 0xab1144, 0xaf0000,
    0xaf0902, 0xb20502, 0xb50200, 0xb60000, 0xb60000, 0xb60091, 0xb90050, 0xbb0000, 0xbb050a,
    0xbf2002, 0xc10002, 0xc20104, 0xc455ab, 0xcd058a, 0xd2052a, 0xd72980, 0xdb8905, 0xe01224,
    0xe40204, 0xe60000, 0xe60092, 0xe9810a, 0xed8802, 0xf01200, 0xf20225, 0xf60a14, 0xfa0104,
    0xfc0040, 0xfd0082, 0xff2409, 0x1030002, 0x1042400, 0x1060210, 0x1088004, 0x10a0801, 0x10c0100,
    0x10d0085, 0x1100002, 0x1112000, 0x1120002, 0x1130220, 0x1150140, 0x1170108, 0x1190000,
    0x119aa04, 0x11e2a04, 0x1220294, 0x1260208, 0x128102a, 0x12c000a, 0x12e0001, 0x12f4401,
    0x1320401, 0x1341401, 0x1370100, 0x1380000, 0x1381102, 0x13b018a, 0x13f208a, 0x1430800,
    0x1444208, 0x1470204, 0x1490400, 0x14a0011, 0x14c0502, 0x14f0420, 0x1514010, 0x1530800,
    0x1544000, 0x1550000, 0x1550002, 0x1560000, 0x156000a, 0x1582005, 0x15b0000, 0x15b0000,
    0x15b0411, 0x15e0491, 0x1620102, 0x1640100, 0x1650a84, 0x1692104, 0x16c2208, 0x16f0000,
    0x16f210a, 0x1730802, 0x1758001, 0x1770104, 0x1790a10, 0x17c2205, 0x1800000, 0x1800000,
    0x1800005, 0x1828010, 0x1840001, 0x1850200, 0x18600a0, 0x1880002, 0x1890000, 0x1890004,
    0x18a0800, 0x18b1000, 0x18c0000, 0x18c0001, 0x18d2100, 0x18f0100, 0x1900208, 0x1920000,
    0x1921104, 0x1950004, 0x1960491, 0x19a1040, 0x19c042a, 0x1a00402, 0x1a20000, 0x1a20400,
    0x1a30201, 0x1a54108, 0x1a80800, 0x1a90000, 0x1a90184, 0x1ac0080, 0x1ad0210, 0x1af0820,
    0x1b10012, 0x1b30401, 0x1b50040, 0x1b60000, 0x1b60400, 0x1b70040, 0x1b80a00, 0x1ba0000,
    0x1ba0000, 0x1ba0000, 0x1ba0004, 0x1bb0000, 0x1bb0014, 0x1bd0004, 0x1be0000, 0x1be0000,
    0x1be2a00, 0x1c10a00, 0x1c30000, 0x1c30001, 0x1c40001, 0x1c50081, 0x1c70000, 0x1c70010,
    0x1c80400, 0x1c91000, 0x1ca2004, 0x1cc0104, 0x1ce1001, 0x1d00002, 0x1d10001, 0x1d20000,
    0x1d20000, 0x1d20020, 0x1d30008, 0x1d40004, 0x1d50009, 0x1d71000, 0x1d80000, 0x1d80001,
    0x1d90020, 0x1da0000, 0x1da0001, 0x1db0000, 0x1db0a00, 0x1dd0000, 0x1dd0000, 0x1dd0000,
    0x1dd0091, 0x1e04005, 0x1e31001, 0x1e50004, 0x1e60204, 0x1e80010, 0x1e90028, 0x1eb0000,
    0x1eb4112, 0x1ef0102, 0x1f10200, 0x1f20000, 0x1f20004, 0x1f32400, 0x1f50800, 0x1f60000,
    0x1f60822, 0x1f90001, 0x1fa0100, 0x1fb0000, 0x1fb0000, 0x1fb0004, 0x1fc0004, 0x1fd0000,
    0x1fd0004, 0x1fe0200, 0x1ff0000, 0x1ff0000, 0x1ff0001, 0x2000000, 0x2000000, 0x2000000
};

// For each state of a, the least sum of costs over the entries with it, in 474 operations.
OPERATION void least_costs(IN(ilane, a, 8), IN(ilane, b, 8), IN(ilane, c, 8), IN(ilane, d, 8),
                           bool is_paired, OUT(ilane, least, 8)) {
    ilane n0 = add_costs(c[5], d[6]); ilane n1 = add_costs(c[1], d[1]);
    ilane n2 = add_costs(c[0], d[2]); ilane n3 = min_cost(n1, n2);
    ilane n4 = add_costs(c[4], d[0]); ilane n5 = add_costs(c[2], d[1]);
    ilane n6 = min_cost(n4, n5); ilane n7 = add_costs(c[1], d[2]);
    ilane n8 = add_costs(c[0], d[0]); ilane n9 = add_costs(c[2], d[0]);
    ilane n10 = min_cost(n8, n9); ilane n11 = min_cost(n7, n10);
    ilane n12 = min_cost(min_cost(n0, add_costs(c[7], d[7])), min_cost(n3, min_cost(n6, n11)));
    ilane n13 = add_costs(c[3], d[2]); ilane n14 = add_costs(c[4], d[4]);
    ilane n15 = min_cost(n13, n14); ilane n16 = add_costs(c[7], d[0]);
    ilane n17 = add_costs(c[2], d[3]); ilane n18 = add_costs(c[0], d[4]);
    ilane n19 = min_cost(n17, n18); ilane n20 = min_cost(n16, n19);
    ilane n21 = add_costs(c[6], d[2]); ilane n22 = add_costs(c[3], d[6]);
    ilane n23 = min_cost(n21, n22); ilane n24 = add_costs(c[2], d[5]);
    ilane n25 = add_costs(c[1], d[0]); ilane n26 = add_costs(c[0], d[1]);
    ilane n27 = min_cost(n25, n26); ilane n28 = min_cost(n24, n27);
    ilane n29 = add_costs(c[1], d[6]); ilane n30 = add_costs(c[0], d[7]);
    ilane n31 = min_cost(n29, n30);
    ilane n32 = min_cost(min_cost(n15, n20), min_cost(n23, min_cost(n28, n31)));
    ilane n33 = add_costs(c[7], d[4]); ilane n34 = add_costs(c[2], d[4]);
    ilane n35 = add_costs(c[3], d[1]); ilane n36 = add_costs(c[7], d[1]);
    ilane n37 = min_cost(n35, n36); ilane n38 = min_cost(n34, n37);
    ilane n39 = add_costs(c[3], d[3]); ilane n40 = min_cost(n39, n3);
    ilane n41 = add_costs(c[5], d[1]); ilane n42 = add_costs(c[2], d[7]);
    ilane n43 = min_cost(n41, n42); ilane n44 = min_cost(n40, n43); ilane n45 = min_cost(n38, n44);
    ilane n46 = add_costs(c[5], d[3]); ilane n47 = add_costs(c[0], d[5]);
    ilane n48 = min_cost(n46, n47); ilane n49 = add_costs(c[3], d[5]);
    ilane n50 = min_cost(n49, n27);
    ilane n51 = min_cost(min_cost(n33, n11), min_cost(n45, min_cost(n48, n50)));
    ilane n52 = min_cost(add_costs(b[0], min_cost(n12, n32)), add_costs(b[1], n51));
    ilane n53 = add_costs(c[3], d[0]); ilane n54 = add_costs(c[5], d[0]);
    ilane n55 = min_cost(n54, n16); ilane n56 = add_costs(c[3], d[4]);
    ilane n57 = min_cost(n56, n27); ilane n58 = add_costs(c[6], d[1]);
    ilane n59 = add_costs(c[4], d[5]); ilane n60 = min_cost(n58, n59);
    ilane n61 = add_costs(c[4], d[7]); ilane n62 = add_costs(c[4], d[2]);
    ilane n63 = add_costs(c[7], d[3]); ilane n64 = min_cost(n62, n63);
    ilane n65 = min_cost(n61, n64); ilane n66 = min_cost(n8, n5); ilane n67 = min_cost(n19, n66);
    ilane n68 = min_cost(min_cost(n53, min_cost(n55, n57)), min_cost(min_cost(n60, n31), min_cost(n65, n67)));
    ilane n69 = add_costs(c[7], d[2]); ilane n70 = min_cost(n9, n35);
    ilane n71 = add_costs(c[1], d[4]); ilane n72 = min_cost(n71, n33);
    ilane n73 = add_costs(c[2], d[2]); ilane n74 = min_cost(n73, n24);
    ilane n75 = min_cost(min_cost(n69, n44), min_cost(n70, min_cost(n72, n74)));
    ilane n76 = min_cost(add_costs(b[2], n68), add_costs(b[3], n75));
    ilane n77 = add_costs(c[5], d[2]); ilane n78 = add_costs(c[6], d[6]);
    ilane n79 = min_cost(n8, n47); ilane n80 = add_costs(c[1], d[3]);
    ilane n81 = min_cost(n79, min_cost(n80, n22));
    ilane n82 = min_cost(min_cost(n77, min_cost(n34, n14)), min_cost(min_cost(n78, n30), min_cost(n6, n81)));
    ilane n83 = min_cost(n53, n3); ilane n84 = add_costs(c[4], d[1]);
    ilane n85 = min_cost(n84, n13); ilane n86 = min_cost(n85, min_cost(n69, n61));
    ilane n87 = add_costs(b[5], min_cost(n83, min_cost(n20, n86)));
    ilane n88 = add_costs(c[4], d[3]); ilane n89 = add_costs(c[6], d[4]);
    ilane n90 = add_costs(c[0], d[6]);
    ilane n91 = min_cost(min_cost(n80, min_cost(n88, n89)), min_cost(n90, min_cost(n0, n66)));
    ilane n92 = add_costs(c[2], d[6]); ilane n93 = min_cost(n92, n38);
    ilane n94 = min_cost(min_cost(n9, min_cost(n4, n77)), min_cost(n18, min_cost(n3, n93)));
    ilane n95 = min_cost(add_costs(b[6], n91), add_costs(b[7], n94));
    ilane n96 = min_cost(min_cost(add_costs(b[4], n82), n87), n95);
    ilane n97 = add_costs(a[0], min_cost(min_cost(n52, n76), n96)); least[0] = n97;
    ilane n98 = add_costs(c[1], d[5]); ilane n99 = min_cost(n80, n98);
    ilane n100 = min_cost(n73, n10); ilane n101 = min_cost(n100, n45);
    ilane n102 = min_cost(min_cost(n46, min_cost(n59, n27)), min_cost(n99, min_cost(n65, n101)));
    ilane n103 = add_costs(c[6], d[0]); ilane n104 = min_cost(n103, n88);
    ilane n105 = add_costs(c[0], d[3]); ilane n106 = min_cost(n53, n105);
    ilane n107 = min_cost(n90, n106); ilane n108 = min_cost(n8, n107);
    ilane n109 = min_cost(n13, n77); ilane n110 = add_costs(c[1], d[7]);
    ilane n111 = min_cost(n69, n110); ilane n112 = min_cost(n71, n56);
    ilane n113 = min_cost(add_costs(c[7], d[6]), n112);
    ilane n114 = min_cost(min_cost(n104, min_cost(n108, n109)), min_cost(n111, min_cost(n28, n113)));
    ilane n115 = min_cost(add_costs(b[0], n102), add_costs(b[1], n114));
    ilane n116 = add_costs(c[5], d[4]); ilane n117 = min_cost(n116, n99);
    ilane n118 = add_costs(b[2], min_cost(min_cost(n4, n23), min_cost(n117, n101)));
    ilane n119 = add_costs(c[6], d[7]);
    ilane n120 = min_cost(min_cost(n7, min_cost(n119, n85)), min_cost(n107, min_cost(n104, n57)));
    ilane n121 = min_cost(n115, min_cost(n118, add_costs(b[3], n120)));
    ilane n122 = add_costs(c[6], d[3]);
    ilane n123 = min_cost(min_cost(n54, min_cost(n73, n62)), min_cost(min_cost(n122, n18), min_cost(n37, n40)));
    ilane n124 = add_costs(c[5], d[5]); ilane n125 = min_cost(n7, n105);
    ilane n126 = min_cost(n4, n125);
    ilane n127 = min_cost(min_cost(n49, min_cost(n124, n10)), min_cost(n43, min_cost(n72, n126)));
    ilane n128 = min_cost(add_costs(b[4], n123), add_costs(b[5], n127));
    ilane n129 = min_cost(min_cost(n8, n103), min_cost(n73, min_cost(n14, n106)));
    ilane n130 = min_cost(add_costs(b[6], min_cost(n21, n27)), add_costs(b[7], n129));
    ilane n131 = add_costs(a[1], min_cost(n121, min_cost(n128, n130))); least[1] = n131;
    ilane n132 = add_costs(c[3], d[7]);
    ilane n133 = min_cost(min_cost(n132, n119), min_cost(n125, n79));
    ilane n134 = min_cost(n21, n71); ilane n135 = min_cost(add_costs(c[7], d[5]), n55);
    ilane n136 = min_cost(n110, n15);
    ilane n137 = min_cost(min_cost(n134, n135), min_cost(n50, n136));
    ilane n138 = min_cost(n84, n36); ilane n139 = min_cost(n46, n98);
    ilane n140 = min_cost(min_cost(n2, min_cost(n124, n92)), min_cost(n138, min_cost(n139, n67)));
    ilane n141 = min_cost(add_costs(b[0], min_cost(n133, n137)), add_costs(b[1], n140));
    ilane n142 = add_costs(c[5], d[7]); ilane n143 = min_cost(n26, n30);
    ilane n144 = min_cost(n88, n63);
    ilane n145 = min_cost(min_cost(n112, n143), min_cost(n135, min_cost(n109, n144)));
    ilane n146 = min_cost(min_cost(min_cost(n7, n47), min_cost(n142, n106)), n145);
    ilane n147 = min_cost(n2, n62);
    ilane n148 = min_cost(min_cost(n41, min_cost(n59, n132)), min_cost(min_cost(n6, n19), min_cost(n147, n139)));
    ilane n149 = min_cost(add_costs(b[2], n146), add_costs(b[3], n148));
    ilane n150 = min_cost(add_costs(c[6], d[5]), min_cost(n92, n142));
    ilane n151 = min_cost(n150, min_cost(n10, min_cost(n85, n125)));
    ilane n152 = add_costs(b[5], min_cost(n47, min_cost(n83, n104)));
    ilane n153 = add_costs(c[4], d[6]); ilane n154 = min_cost(n116, n30);
    ilane n155 = add_costs(b[6], min_cost(min_cost(n8, n153), min_cost(n154, n93)));
    ilane n156 = min_cost(n5, n27);
    ilane n157 = add_costs(b[7], min_cost(n62, min_cost(n99, n156)));
    ilane n158 = min_cost(min_cost(add_costs(b[4], n151), n152), min_cost(n155, n157));
    ilane n159 = add_costs(a[2], min_cost(min_cost(n141, n149), n158)); least[2] = n159;
    ilane n160 = min_cost(min_cost(n34, min_cost(n0, n99)), min_cost(n83, min_cost(n138, n144)));
    ilane n161 = min_cost(n70, min_cost(n26, n89));
    ilane n162 = min_cost(min_cost(n61, n126), min_cost(n113, n161));
    ilane n163 = min_cost(min_cost(n103, min_cost(n41, n90)), n162);
    ilane n164 = min_cost(add_costs(b[0], n160), add_costs(b[1], n163));
    ilane n165 = min_cost(min_cost(n25, n80), min_cost(n39, min_cost(n147, n74)));
    ilane n166 = min_cost(min_cost(n1, n34), min_cost(n55, min_cost(n85, n108)));
    ilane n167 = min_cost(add_costs(b[2], n165), add_costs(b[3], n166));
    ilane n168 = min_cost(n2, n39);
    ilane n169 = min_cost(min_cost(n153, n6), min_cost(n168, min_cost(n72, n111)));
    ilane n170 = min_cost(min_cost(n77, n24), min_cost(n124, min_cost(n132, n100)));
    ilane n171 = min_cost(add_costs(b[4], n169), add_costs(b[5], n170));
    ilane n172 = min_cost(min_cost(n9, n54), min_cost(n46, min_cost(n49, n168)));
    ilane n173 = min_cost(add_costs(b[6], n105), add_costs(b[7], n172));
    ilane n174 = min_cost(min_cost(n164, n167), min_cost(n171, n173));
    least[3] = add_costs(a[3], n174); ilane n175 = min_cost(n35, n18);
    ilane n176 = min_cost(n73, n77);
    ilane n177 = min_cost(min_cost(n57, n135), min_cost(n175, n176));
    ilane n178 = add_costs(b[0], min_cost(min_cost(n59, min_cost(n30, n42)), n177));
    ilane n179 = add_costs(b[1], min_cost(n84, min_cost(n40, n81)));
    ilane n180 = add_costs(b[2], min_cost(min_cost(n58, n18), min_cost(n6, n136)));
    ilane n181 = min_cost(min_cost(n7, n17), min_cost(n92, min_cost(n0, n161)));
    ilane n182 = min_cost(min_cost(n178, n179), min_cost(n180, add_costs(b[3], n181)));
    ilane n183 = min_cost(n25, n49); ilane n184 = min_cost(n58, n183);
    ilane n185 = add_costs(b[4], min_cost(n106, min_cost(n184, n48)));
    ilane n186 = add_costs(b[5], min_cost(n16, min_cost(n84, n143)));
    ilane n187 = min_cost(add_costs(b[6], min_cost(n88, n29)), add_costs(b[7], min_cost(n73, n79)));
    ilane n188 = min_cost(n182, min_cost(min_cost(n185, n186), n187));
    least[4] = add_costs(a[4], n188); ilane n189 = min_cost(n2, n10);
    ilane n190 = min_cost(min_cost(n78, n189), min_cost(n117, n86));
    ilane n191 = min_cost(min_cost(n34, n33), min_cost(n107, n156));
    ilane n192 = min_cost(add_costs(b[0], n190), add_costs(b[1], n191));
    ilane n193 = add_costs(b[2], min_cost(n46, min_cost(n153, n11)));
    ilane n194 = min_cost(min_cost(n25, min_cost(n36, n105)), min_cost(n132, min_cost(n112, n64)));
    ilane n195 = min_cost(n192, min_cost(n193, add_costs(b[3], n194)));
    ilane n196 = add_costs(b[4], min_cost(n54, min_cost(n110, n189)));
    ilane n197 = add_costs(b[5], min_cost(min_cost(n5, n39), min_cost(n92, n134)));
    ilane n198 = min_cost(add_costs(b[6], n183), add_costs(b[7], min_cost(n53, n147)));
    ilane n199 = min_cost(n195, min_cost(min_cost(n196, n197), n198));
    least[5] = add_costs(a[5], n199);
    ilane n200 = min_cost(min_cost(n88, n122), min_cost(n42, n189));
    ilane n201 = min_cost(add_costs(b[0], min_cost(n103, n1)), add_costs(b[1], n200));
    ilane n202 = add_costs(b[2], min_cost(n69, min_cost(n124, n55)));
    ilane n203 = add_costs(b[3], min_cost(n53, min_cost(n24, n143)));
    ilane n204 = min_cost(add_costs(b[4], min_cost(n84, n60)), add_costs(b[5], min_cost(n26, n46)));
    ilane n205 = min_cost(n54, n47);
    ilane n206 = min_cost(add_costs(b[6], min_cost(n13, n205)), add_costs(b[7], min_cost(n1, n80)));
    ilane n207 = min_cost(min_cost(n201, min_cost(n202, n203)), min_cost(n204, n206));
    least[6] = add_costs(a[6], n207);
    ilane n208 = min_cost(min_cost(n35, min_cost(n49, n147)), min_cost(n100, min_cost(n134, n154)));
    ilane n209 = add_costs(b[1], min_cost(n26, min_cost(n6, n125)));
    ilane n210 = min_cost(min_cost(n29, n168), min_cost(n175, n184));
    ilane n211 = min_cost(add_costs(b[2], n210), add_costs(b[3], min_cost(n14, n176)));
    ilane n212 = min_cost(min_cost(add_costs(b[0], n208), n209), n211);
    ilane n213 = min_cost(min_cost(n105, n39), min_cost(n10, n205));
    ilane n214 = min_cost(add_costs(b[4], n213), add_costs(b[5], min_cost(n73, n34)));
    ilane n215 = min_cost(add_costs(b[6], min_cost(n53, n2)), add_costs(b[7], n8));
    ilane n216 = add_costs(a[7], min_cost(n212, min_cost(n214, n215))); least[7] = n216;
}
