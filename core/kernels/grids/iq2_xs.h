// The IQ2_XS codebook, by ggml's authors. Written by scripts/derive_grids.py: do not edit.
// core/kernels/codebooks/entries.h explains the tables.
// clang-format off
#pragma once

#include "core/kernels/codebooks/costs.h"

#define GRID_ENTRIES 512
#define GRID_WIDTH 8
#define GRID_LEVELS 3
#define GRID_DIGIT_BITS 2
#define GRID_QUARTER_STATES 9
#define LONG_TABLE_WORDS 923

TABLE(float, grid_levels, 3) = {
    8.0F, 25.0F, 43.0F
};

// The entries, then the ranks of their keys.
TABLE(int, long_table, 923) = {
    0x0, 0x2, 0x5, 0x8, 0xa, 0x11, 0x14, 0x16, 0x19, 0x20, 0x22, 0x25, 0x28, 0x41, 0x44, 0x46,
    0x49, 0x50, 0x52, 0x55, 0x58, 0x61, 0x64, 0x80, 0x82, 0x85, 0x88, 0x91, 0x94, 0x99, 0xa0,
    0x101, 0x104, 0x106, 0x109, 0x110, 0x112, 0x115, 0x118, 0x11a, 0x121, 0x124, 0x140, 0x142,
    0x145, 0x148, 0x151, 0x154, 0x160, 0x168, 0x181, 0x184, 0x190, 0x200, 0x202, 0x205, 0x208,
    0x211, 0x214, 0x220, 0x241, 0x244, 0x250, 0x255, 0x280, 0x28a, 0x401, 0x404, 0x406, 0x409,
    0x410, 0x412, 0x415, 0x418, 0x421, 0x424, 0x440, 0x442, 0x445, 0x448, 0x451, 0x454, 0x456,
    0x460, 0x481, 0x484, 0x490, 0x500, 0x502, 0x505, 0x508, 0x511, 0x514, 0x520, 0x541, 0x544,
    0x550, 0x561, 0x580, 0x601, 0x604, 0x610, 0x626, 0x640, 0x642, 0x684, 0x800, 0x802, 0x805,
    0x808, 0x80a, 0x811, 0x814, 0x820, 0x825, 0x841, 0x844, 0x850, 0x858, 0x880, 0x8a0, 0x8aa,
    0x901, 0x904, 0x910, 0x940, 0x981, 0x989, 0xa00, 0xa20, 0xa28, 0xa96, 0xaa0, 0x1001, 0x1004,
    0x1006, 0x1009, 0x1010, 0x1012, 0x1015, 0x1018, 0x1021, 0x1024, 0x1040, 0x1042, 0x1045, 0x1048,
    0x1051, 0x1054, 0x1060, 0x106a, 0x1081, 0x1084, 0x1090, 0x1100, 0x1102, 0x1105, 0x1108, 0x1111,
    0x1114, 0x1120, 0x1141, 0x1144, 0x1150, 0x1180, 0x1194, 0x1196, 0x1201, 0x1204, 0x1206, 0x1210,
    0x1240, 0x1260, 0x1400, 0x1402, 0x1405, 0x1408, 0x1411, 0x1414, 0x1420, 0x1441, 0x1444, 0x1449,
    0x1450, 0x1464, 0x1480, 0x1501, 0x1504, 0x1510, 0x1540, 0x1600, 0x1614, 0x1649, 0x1801, 0x1804,
    0x1810, 0x1812, 0x1840, 0x1854, 0x1886, 0x1900, 0x1905, 0x1966, 0x1a51, 0x1aa9, 0x2000, 0x2002,
    0x2005, 0x2008, 0x200a, 0x2011, 0x2014, 0x2020, 0x2041, 0x2044, 0x2050, 0x2080, 0x20a0, 0x2101,
    0x2104, 0x2110, 0x2140, 0x2148, 0x2165, 0x2200, 0x2222, 0x2280, 0x22a8, 0x2401, 0x2404, 0x2410,
    0x2429, 0x2440, 0x2500, 0x2541, 0x2552, 0x2599, 0x2601, 0x261a, 0x26a6, 0x2800, 0x2808, 0x280a,
    0x2820, 0x2855, 0x2888, 0x28a2, 0x2968, 0x2990, 0x2a08, 0x2a20, 0x2a82, 0x2a88, 0x2a8a, 0x4001,
    0x4004, 0x4006, 0x4009, 0x4010, 0x4012, 0x4015, 0x4018, 0x4021, 0x4024, 0x4040, 0x4042, 0x4045,
    0x4048, 0x404a, 0x4051, 0x4054, 0x4060, 0x4065, 0x4081, 0x4084, 0x4090, 0x4100, 0x4102, 0x4105,
    0x4108, 0x4111, 0x4114, 0x4120, 0x4141, 0x4144, 0x4150, 0x4180, 0x4185, 0x41a2, 0x4201, 0x4204,
    0x4210, 0x4212, 0x4229, 0x4240, 0x4400, 0x4402, 0x4405, 0x4408, 0x4411, 0x4414, 0x4419, 0x4420,
    0x4441, 0x4444, 0x4450, 0x4480, 0x4494, 0x4501, 0x4504, 0x4510, 0x4524, 0x4540, 0x459a, 0x4600,
    0x460a, 0x4644, 0x4650, 0x4801, 0x4804, 0x4810, 0x4840, 0x4845, 0x4854, 0x4862, 0x4900, 0x4911,
    0x4944, 0x4950, 0x4969, 0x4a04, 0x5000, 0x5002, 0x5005, 0x5008, 0x5011, 0x5014, 0x5020, 0x5028,
    0x5041, 0x5044, 0x5050, 0x5080, 0x5101, 0x5104, 0x5110, 0x5115, 0x5140, 0x5142, 0x5200, 0x5244,
    0x52aa, 0x5401, 0x5404, 0x5410, 0x5421, 0x5440, 0x5460, 0x5481, 0x54a1, 0x5500, 0x5508, 0x5580,
    0x5588, 0x5621, 0x5668, 0x56a1, 0x5800, 0x5814, 0x5841, 0x5850, 0x5899, 0x591a, 0x5940, 0x5942,
    0x5a85, 0x6001, 0x6004, 0x6010, 0x6040, 0x6054, 0x6062, 0x6086, 0x60a9, 0x6100, 0x6224, 0x624a,
    0x6292, 0x6400, 0x6416, 0x6510, 0x6540, 0x6545, 0x65a4, 0x6801, 0x686a, 0x6925, 0x6a06, 0x6a54,
    0x6a62, 0x8000, 0x8002, 0x8005, 0x8008, 0x8011, 0x8014, 0x8020, 0x802a, 0x8041, 0x8044, 0x8050,
    0x8080, 0x8082, 0x80a8, 0x80aa, 0x8101, 0x8104, 0x8106, 0x8110, 0x8140, 0x8151, 0x8159, 0x8200,
    0x8220, 0x8280, 0x8282, 0x82a0, 0x82a8, 0x8401, 0x8404, 0x8410, 0x8412, 0x8415, 0x8440, 0x8460,
    0x8489, 0x8500, 0x8544, 0x85a5, 0x8618, 0x866a, 0x8800, 0x8808, 0x8825, 0x885a, 0x8880, 0x8882,
    0x88a8, 0x8906, 0x8a22, 0x8a80, 0x8a88, 0x8a96, 0x8aa8, 0x9001, 0x9004, 0x9010, 0x9040, 0x9056,
    0x9084, 0x9100, 0x9122, 0x9164, 0x9256, 0x9289, 0x9400, 0x9405, 0x9444, 0x9450, 0x9458, 0x9529,
    0x9590, 0x9592, 0x9641, 0x9851, 0x98a6, 0x9949, 0x9a15, 0x9a60, 0xa000, 0xa002, 0xa008, 0xa00a,
    0xa020, 0xa02a, 0xa0a0, 0xa151, 0xa159, 0xa1a6, 0xa200, 0xa202, 0xa208, 0xa22a, 0xa280, 0xa2a0,
    0xa440, 0xa495, 0xa665, 0xa698, 0xa80a, 0xa820, 0xa822, 0xa828, 0xa8a0, 0xa8a8, 0xa904, 0xa984,
    0xa986, 0xaa28, 0xaa2a, 0xaa91, 0xaaaa, 0x5555, 0x85155, 0xf4555, 0x161541, 0x1b0145, 0x1f5554,
    0x265055, 0x2c4145, 0x310510, 0x340001, 0x355154, 0x3b4010, 0x3d0441, 0x400100, 0x410001,
    0x425550, 0x484145, 0x4d1515, 0x531401, 0x560004, 0x574550, 0x5c0041, 0x5e0105, 0x610404,
    0x630000, 0x634140, 0x661000, 0x670005, 0x694000, 0x6a0000, 0x6a5540, 0x6f1105, 0x730414,
    0x761001, 0x784000, 0x790540, 0x7c0001, 0x7d0004, 0x7e4000, 0x7f0010, 0x800100, 0x810400,
    0x820001, 0x830000, 0x831000, 0x845401, 0x885155, 0x8f4550, 0x944041, 0x970105, 0x9a5400,
    0x9d1051, 0xa14140, 0xa40000, 0xa45001, 0xa75000, 0xa90011, 0xab0040, 0xac0100, 0xad0000,
    0xad5000, 0xaf4145, 0xb44500, 0xb71001, 0xb90004, 0xba4000, 0xbb0041, 0xbd0100, 0xbe0000,
    0xbe0000, 0xbe4000, 0xbf0400, 0xc00000, 0xc00001, 0xc10000, 0xc10000, 0xc10505, 0xc50400,
    0xc60040, 0xc70400, 0xc80000, 0xc80011, 0xca0000, 0xca0000, 0xca0004, 0xcb0000, 0xcb0000,
    0xcb0000, 0xcb0040, 0xcc0000, 0xcc0000, 0xcc5555, 0xd44010, 0xd60041, 0xd80100, 0xd90400,
    0xda1050, 0xdd4000, 0xde0010, 0xdf0010, 0xe00000, 0xe00010, 0xe10100, 0xe20000, 0xe20400,
    0xe30000, 0xe34144, 0xe74000, 0xe80001, 0xe90000, 0xe90000, 0xe90040, 0xea0000, 0xea1004,
    0xec0000, 0xec1000, 0xed0100, 0xee0100, 0xef0000, 0xef0000, 0xef0000, 0xef4110, 0xf20401,
    0xf40000, 0xf40001, 0xf50010, 0xf60004, 0xf70000, 0xf70000, 0xf71000, 0xf80100, 0xf90000,
    0xf91001, 0xfb0000, 0xfb0000, 0xfb0144, 0xfe5000, 0x1004555, 0x1075541, 0x10d1105, 0x1110414,
    0x1145000, 0x1164145, 0x11b0500, 0x11d0001, 0x11e0044, 0x1204040, 0x1220141, 0x1250140,
    0x1270000, 0x1270000, 0x1274000, 0x1284515, 0x12e1401, 0x1310004, 0x1320010, 0x1330001,
    0x1340105, 0x1370410, 0x1390000, 0x1390000, 0x1390040, 0x13a0101, 0x13c4000, 0x13d0010,
    0x13e0000, 0x13e0000, 0x13e0414, 0x1411000, 0x1420101, 0x1440001, 0x1450000, 0x1451004,
    0x1470000, 0x1470041, 0x1490040, 0x14a0000, 0x14a0040, 0x14b0000, 0x14b0000, 0x14b0000,
    0x14b0000, 0x14b4550, 0x1501041, 0x1530105, 0x1560400, 0x1570000, 0x1574140, 0x15a0004,
    0x15b0005, 0x15d0000, 0x15d0000, 0x15d0040, 0x15e0000, 0x15e0010, 0x15f0000, 0x15f0000,
    0x15f0540, 0x1620401, 0x1640004, 0x1654010, 0x1670000, 0x1674101, 0x16a0000, 0x16a0000,
    0x16a4000, 0x16b0010, 0x16c0000, 0x16c1000, 0x16d0000, 0x16d1000, 0x16e0000, 0x16e0404,
    0x1700040, 0x1714040, 0x1730000, 0x1730000, 0x1730001, 0x1741000, 0x1750140, 0x1770000,
    0x1770000, 0x1770000, 0x1770000, 0x1770000, 0x1770000, 0x1770040, 0x1784000, 0x1790041,
    0x17b0100, 0x17c1010, 0x17e0100, 0x17f5000, 0x1810000, 0x1810000, 0x1810000, 0x1810000,
    0x1810000, 0x1810000, 0x1810010, 0x1820004, 0x1830000, 0x1830001, 0x1844001, 0x1860000,
    0x1860000, 0x1860000, 0x1860000, 0x1860400, 0x1871000, 0x1880001, 0x1890000, 0x1891000,
    0x18a0000, 0x18a0000, 0x18a0000, 0x18a0000, 0x18a0000, 0x18a0010, 0x18b0000, 0x18b0000,
    0x18b0100, 0x18c0000, 0x18c0000, 0x18c0400, 0x18d0000, 0x18d0000, 0x18d0000, 0x18d0400,
    0x18e0000, 0x18e1000, 0x18f0010, 0x1900000, 0x1901540, 0x1940105, 0x1970415, 0x19b5000,
    0x19d0000, 0x19d1550, 0x1a20001, 0x1a31004, 0x1a50004, 0x1a60000, 0x1a60100, 0x1a70400,
    0x1a80000, 0x1a84000, 0x1a90001, 0x1aa1441, 0x1ae0054, 0x1b10010, 0x1b20040, 0x1b30040,
    0x1b40400, 0x1b50000, 0x1b50100, 0x1b60000, 0x1b60000, 0x1b60040, 0x1b70400, 0x1b80000,
    0x1b80000, 0x1b80001, 0x1b91000, 0x1ba0004, 0x1bb0004, 0x1bc0100, 0x1bd0014, 0x1bf0400,
    0x1c00004, 0x1c10000, 0x1c10000, 0x1c10000, 0x1c10000, 0x1c10000, 0x1c10004, 0x1c20000,
    0x1c20410, 0x1c41004, 0x1c60105, 0x1c90400, 0x1ca0100, 0x1cb0100, 0x1cc0000, 0x1cc0001,
    0x1cd0010, 0x1ce0000, 0x1ce0001, 0x1cf0000, 0x1cf0000, 0x1cf0000, 0x1cf0400, 0x1d04000,
    0x1d10000, 0x1d10044, 0x1d30000, 0x1d31041, 0x1d60000, 0x1d60000, 0x1d60000, 0x1d61000,
    0x1d70000, 0x1d70000, 0x1d70014, 0x1d90000, 0x1d90000, 0x1d90001, 0x1da0000, 0x1da0000,
    0x1da0000, 0x1da0000, 0x1da0400, 0x1db0000, 0x1db0000, 0x1db0004, 0x1dc0000, 0x1dc0100,
    0x1dd0000, 0x1dd0000, 0x1dd0000, 0x1dd0010, 0x1de0000, 0x1de0010, 0x1df0000, 0x1df4500,
    0x1e20401, 0x1e40004, 0x1e50000, 0x1e50000, 0x1e50001, 0x1e60000, 0x1e64000, 0x1e70010,
    0x1e80000, 0x1e81440, 0x1eb0001, 0x1ec0010, 0x1ed0000, 0x1ed0001, 0x1ee0004, 0x1ef0000,
    0x1ef0040, 0x1f00000, 0x1f04000, 0x1f10000, 0x1f10000, 0x1f10000, 0x1f10000, 0x1f10000,
    0x1f10000, 0x1f10000, 0x1f10000, 0x1f14000, 0x1f20000, 0x1f20004, 0x1f30040, 0x1f40045,
    0x1f70000, 0x1f70000, 0x1f71040, 0x1f90004, 0x1fa0000, 0x1fa0000, 0x1fa0500, 0x1fc0000,
    0x1fc0000, 0x1fc0500, 0x1fe0000, 0x1fe0000, 0x1fe0001, 0x1ff0001
};

// For each state of a, the least sum of costs over the entries with it, in 415 operations.
OPERATION void least_costs(IN(ilane, a, 9), IN(ilane, b, 9), IN(ilane, c, 9), IN(ilane, d, 9),
                           bool is_paired, OUT(ilane, least, 9)) {
    ilane n0 = add_costs(c[8], d[0]); ilane n1 = add_costs(c[5], d[1]);
    ilane n2 = add_costs(c[7], d[1]); ilane n3 = add_costs(c[2], d[2]);
    ilane n4 = add_costs(c[6], d[2]); ilane n5 = add_costs(c[4], d[4]);
    ilane n6 = min_cost(min_cost(n0, min_cost(n1, n2)), min_cost(n3, min_cost(n4, n5)));
    ilane n7 = add_costs(c[3], d[5]); ilane n8 = add_costs(c[1], d[7]);
    ilane n9 = add_costs(c[0], d[8]); ilane n10 = add_costs(c[2], d[8]);
    ilane n11 = min_cost(n9, n10); ilane n12 = add_costs(c[2], d[6]);
    ilane n13 = add_costs(c[6], d[6]); ilane n14 = min_cost(n12, n13);
    ilane n15 = add_costs(c[4], d[2]); ilane n16 = add_costs(c[6], d[4]);
    ilane n17 = min_cost(n15, n16); ilane n18 = add_costs(c[7], d[3]);
    ilane n19 = add_costs(c[2], d[0]); ilane n20 = add_costs(c[4], d[0]);
    ilane n21 = add_costs(c[3], d[1]); ilane n22 = add_costs(c[1], d[3]);
    ilane n23 = add_costs(c[0], d[4]); ilane n24 = add_costs(c[0], d[6]);
    ilane n25 = add_costs(c[0], d[0]); ilane n26 = add_costs(c[6], d[0]);
    ilane n27 = min_cost(n25, n26); ilane n28 = min_cost(add_costs(c[0], d[2]), n27);
    ilane n29 = add_costs(c[1], d[1]); ilane n30 = add_costs(c[3], d[3]);
    ilane n31 = min_cost(n29, n30);
    ilane n32 = min_cost(min_cost(min_cost(n19, n20), min_cost(n21, n22)), min_cost(min_cost(n23, n24), min_cost(n28, n31)));
    ilane n33 = min_cost(n18, n32); ilane n34 = add_costs(c[5], d[3]);
    ilane n35 = add_costs(c[3], d[7]); ilane n36 = min_cost(n33, min_cost(n34, n35));
    ilane n37 = add_costs(c[2], d[4]); ilane n38 = add_costs(c[4], d[6]);
    ilane n39 = min_cost(n36, min_cost(n37, n38));
    ilane n40 = min_cost(min_cost(add_costs(c[1], d[5]), min_cost(n7, n8)), min_cost(min_cost(n11, n14), min_cost(n17, n39)));
    ilane n41 = add_costs(c[4], d[5]); ilane n42 = add_costs(c[3], d[4]);
    ilane n43 = add_costs(c[1], d[0]); ilane n44 = add_costs(c[3], d[0]);
    ilane n45 = add_costs(c[0], d[1]); ilane n46 = add_costs(c[0], d[3]);
    ilane n47 = min_cost(min_cost(n43, n44), min_cost(n45, n46)); ilane n48 = min_cost(n42, n47);
    ilane n49 = add_costs(c[5], d[0]); ilane n50 = add_costs(c[1], d[4]);
    ilane n51 = min_cost(n49, n50); ilane n52 = add_costs(c[7], d[0]);
    ilane n53 = add_costs(c[3], d[6]); ilane n54 = min_cost(n52, n53);
    ilane n55 = add_costs(c[2], d[1]); ilane n56 = add_costs(c[1], d[6]);
    ilane n57 = min_cost(n55, n56); ilane n58 = add_costs(c[2], d[3]);
    ilane n59 = min_cost(add_costs(c[3], d[2]), n58); ilane n60 = add_costs(c[6], d[3]);
    ilane n61 = add_costs(c[6], d[1]); ilane n62 = add_costs(c[0], d[5]);
    ilane n63 = min_cost(n61, n62); ilane n64 = min_cost(n60, n63);
    ilane n65 = add_costs(c[1], d[2]); ilane n66 = add_costs(c[4], d[3]);
    ilane n67 = add_costs(c[0], d[7]);
    ilane n68 = min_cost(min_cost(add_costs(c[4], d[1]), n65), min_cost(n66, n67));
    ilane n69 = min_cost(min_cost(min_cost(n48, n51), min_cost(n54, n57)), min_cost(min_cost(n59, n64), n68));
    ilane n70 = min_cost(n41, n69);
    ilane n71 = min_cost(add_costs(b[0], min_cost(n6, n40)), add_costs(b[1], n70));
    ilane n72 = add_costs(c[8], d[2]); ilane n73 = min_cost(n4, n72);
    ilane n74 = add_costs(c[6], d[8]); ilane n75 = min_cost(n0, n74);
    ilane n76 = min_cost(n12, n75);
    ilane n77 = add_costs(b[2], min_cost(min_cost(n9, n32), min_cost(n73, n76)));
    ilane n78 = add_costs(c[7], d[4]); ilane n79 = add_costs(c[3], d[8]);
    ilane n80 = add_costs(b[3], min_cost(n78, min_cost(n79, n70)));
    ilane n81 = min_cost(n53, add_costs(c[8], d[7]));
    ilane n82 = add_costs(b[5], min_cost(n55, min_cost(n48, n81)));
    ilane n83 = min_cost(add_costs(b[4], min_cost(n16, n36)), n82);
    ilane n84 = add_costs(c[8], d[6]); ilane n85 = min_cost(n3, n84);
    ilane n86 = min_cost(n5, n32);
    ilane n87 = add_costs(b[6], min_cost(min_cost(n10, n14), min_cost(n85, n86)));
    ilane n88 = add_costs(c[7], d[2]); ilane n89 = add_costs(c[4], d[7]);
    ilane n90 = add_costs(b[7], min_cost(n88, min_cost(n89, n47)));
    ilane n91 = add_costs(b[8], min_cost(n28, min_cost(n11, n76)));
    ilane n92 = min_cost(min_cost(n71, min_cost(n77, n80)), min_cost(n83, min_cost(n87, min_cost(n90, n91))));
    least[0] = add_costs(a[0], n92); ilane n93 = add_costs(c[5], d[2]);
    ilane n94 = add_costs(c[6], d[5]);
    ilane n95 = add_costs(b[0], min_cost(n93, min_cost(n94, n69)));
    ilane n96 = add_costs(c[5], d[4]);
    ilane n97 = min_cost(add_costs(c[5], d[7]), min_cost(n32, n17));
    ilane n98 = min_cost(add_costs(b[2], min_cost(n96, n48)), add_costs(b[3], n97));
    ilane n99 = min_cost(min_cost(n95, add_costs(b[1], n33)), n98);
    ilane n100 = add_costs(c[8], d[1]); ilane n101 = add_costs(c[6], d[7]);
    ilane n102 = add_costs(c[1], d[8]); ilane n103 = min_cost(n56, n102);
    ilane n104 = min_cost(min_cost(n100, n101), min_cost(n47, n103));
    ilane n105 = min_cost(add_costs(b[4], n104), add_costs(b[5], min_cost(n25, n20)));
    ilane n106 = add_costs(c[8], d[8]); ilane n107 = min_cost(n25, n106);
    ilane n108 = min_cost(add_costs(b[7], n107), add_costs(b[8], min_cost(n42, n96)));
    ilane n109 = min_cost(add_costs(b[6], min_cost(n52, n48)), n108);
    ilane n110 = add_costs(a[1], min_cost(n99, min_cost(n105, n109))); least[1] = n110;
    ilane n111 = add_costs(b[1], min_cost(min_cost(n61, n58), min_cost(n53, n47)));
    ilane n112 = min_cost(add_costs(b[0], min_cost(n32, n11)), n111);
    ilane n113 = min_cost(n74, n85);
    ilane n114 = add_costs(b[2], min_cost(n25, min_cost(n8, n113)));
    ilane n115 = add_costs(b[3], min_cost(n78, min_cost(n47, n51)));
    ilane n116 = add_costs(c[8], d[5]);
    ilane n117 = add_costs(b[5], min_cost(n60, min_cost(n62, n116)));
    ilane n118 = min_cost(add_costs(b[4], min_cost(n25, n15)), n117);
    ilane n119 = min_cost(n24, n14);
    ilane n120 = add_costs(b[6], min_cost(n25, min_cost(n72, n119)));
    ilane n121 = add_costs(c[2], d[5]);
    ilane n122 = min_cost(add_costs(b[7], min_cost(n121, n89)), add_costs(b[8], min_cost(n4, n22)));
    ilane n123 = min_cost(min_cost(n112, min_cost(n114, n115)), min_cost(n118, min_cost(n120, n122)));
    least[2] = add_costs(a[2], n123); ilane n124 = add_costs(c[7], d[8]);
    ilane n125 = min_cost(add_costs(c[8], d[3]), min_cost(n124, n69));
    ilane n126 = min_cost(add_costs(b[0], n125), add_costs(b[1], min_cost(n1, min_cost(n16, n32))));
    ilane n127 = add_costs(b[2], min_cost(n66, min_cost(n121, n47)));
    ilane n128 = min_cost(n126, min_cost(n127, add_costs(b[3], n39)));
    ilane n129 = min_cost(n116, n47); ilane n130 = min_cost(n25, n21);
    ilane n131 = min_cost(add_costs(b[4], min_cost(n64, n129)), add_costs(b[5], min_cost(n8, n130)));
    ilane n132 = add_costs(b[6], min_cost(min_cost(n49, n67), min_cost(n124, n47)));
    ilane n133 = min_cost(add_costs(b[7], min_cost(n25, n31)), add_costs(b[8], n41));
    ilane n134 = min_cost(n128, min_cost(n131, min_cost(n132, n133)));
    least[3] = add_costs(a[3], n134);
    ilane n135 = add_costs(b[1], min_cost(n50, min_cost(n47, n81)));
    ilane n136 = min_cost(add_costs(b[0], min_cost(n2, min_cost(n35, n32))), n135);
    ilane n137 = min_cost(add_costs(c[7], d[5]), min_cost(n13, n27));
    ilane n138 = add_costs(b[3], min_cost(n60, min_cost(n41, n47)));
    ilane n139 = min_cost(n136, min_cost(add_costs(b[2], n137), n138));
    ilane n140 = add_costs(c[5], d[8]);
    ilane n141 = add_costs(b[5], min_cost(n65, min_cost(n46, n140)));
    ilane n142 = min_cost(add_costs(b[4], min_cost(n25, min_cost(n19, n4))), n141);
    ilane n143 = min_cost(n25, min_cost(n22, add_costs(c[8], d[4])));
    ilane n144 = min_cost(add_costs(b[7], n79), add_costs(b[8], n38));
    ilane n145 = min_cost(n142, min_cost(add_costs(b[6], n143), n144));
    least[4] = add_costs(a[4], min_cost(n139, n145));
    ilane n146 = min_cost(add_costs(c[7], d[6]), min_cost(n57, n129));
    ilane n147 = min_cost(add_costs(b[0], n146), add_costs(b[1], min_cost(n25, n7)));
    ilane n148 = min_cost(add_costs(b[2], n49), add_costs(b[3], n25));
    ilane n149 = add_costs(c[2], d[7]);
    ilane n150 = add_costs(b[4], min_cost(n44, min_cost(n67, n149)));
    ilane n151 = add_costs(b[8], min_cost(n93, min_cost(n101, n102)));
    ilane n152 = min_cost(add_costs(b[7], min_cost(n0, min_cost(n29, n84))), n151);
    ilane n153 = min_cost(add_costs(b[6], min_cost(n124, n63)), n152);
    ilane n154 = min_cost(min_cost(n150, add_costs(b[5], n2)), n153);
    ilane n155 = add_costs(a[5], min_cost(min_cost(n147, n148), n154)); least[5] = n155;
    ilane n156 = add_costs(b[0], min_cost(min_cost(n13, n11), min_cost(n73, n86)));
    ilane n157 = add_costs(c[5], d[6]);
    ilane n158 = min_cost(n156, add_costs(b[1], min_cost(n157, n47)));
    ilane n159 = add_costs(b[2], min_cost(n23, min_cost(n75, n107)));
    ilane n160 = min_cost(n159, add_costs(b[3], min_cost(n65, n47)));
    ilane n161 = add_costs(b[5], min_cost(n43, min_cost(n88, n96)));
    ilane n162 = min_cost(add_costs(b[4], min_cost(n35, n27)), n161);
    ilane n163 = add_costs(b[6], min_cost(min_cost(n25, n5), min_cost(n84, n73)));
    ilane n164 = min_cost(add_costs(b[7], n140), add_costs(b[8], min_cost(n119, n113)));
    ilane n165 = min_cost(min_cost(n158, n160), min_cost(n162, min_cost(n163, n164)));
    least[6] = add_costs(a[6], n165);
    ilane n166 = min_cost(add_costs(b[0], n47), add_costs(b[1], min_cost(n25, n30)));
    ilane n167 = min_cost(n1, min_cost(add_costs(c[7], d[7]), n130));
    ilane n168 = min_cost(add_costs(b[2], min_cost(n89, n59)), add_costs(b[3], n167));
    ilane n169 = min_cost(add_costs(b[4], n103), add_costs(b[5], n18));
    ilane n170 = min_cost(add_costs(b[7], min_cost(n25, n17)), add_costs(b[8], min_cost(n100, n62)));
    ilane n171 = min_cost(add_costs(b[6], min_cost(n149, n54)), n170);
    ilane n172 = min_cost(min_cost(n166, n168), min_cost(n169, n171));
    least[7] = add_costs(a[7], n172);
    ilane n173 = min_cost(min_cost(n4, n34), min_cost(n9, min_cost(n74, n28)));
    ilane n174 = add_costs(b[1], min_cost(n43, min_cost(n93, n78)));
    ilane n175 = min_cost(n24, n106);
    ilane n176 = min_cost(add_costs(b[2], min_cost(n11, n175)), add_costs(b[3], min_cost(n46, n121)));
    ilane n177 = min_cost(min_cost(add_costs(b[0], n173), n174), n176);
    ilane n178 = add_costs(b[5], min_cost(n45, min_cost(n94, n157)));
    ilane n179 = add_costs(b[8], min_cost(n26, min_cost(n37, n175)));
    ilane n180 = min_cost(add_costs(b[6], min_cost(n19, n72)), min_cost(add_costs(b[7], n66), n179));
    ilane n181 = min_cost(min_cost(add_costs(b[4], n13), n178), n180);
    least[8] = add_costs(a[8], min_cost(n177, n181));
}
