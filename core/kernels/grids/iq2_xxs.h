// The IQ2_XXS codebook, by ggml's authors. Written by scripts/derive_grids.py: do not edit.
// core/kernels/codebooks/entries.h explains the tables.
// clang-format off
#pragma once

#include "core/kernels/codebooks/costs.h"

#define GRID_ENTRIES 256
#define GRID_WIDTH 8
#define GRID_LEVELS 3
#define GRID_DIGIT_BITS 2
#define GRID_QUARTER_STATES 9
#define LONG_TABLE_WORDS 667

TABLE(float, grid_levels, 3) = {
    8.0F, 25.0F, 43.0F
};

// The entries, then the ranks of their keys.
TABLE(int, long_table, 667) = {
    0x0, 0x2, 0x5, 0x8, 0xa, 0x11, 0x14, 0x20, 0x22, 0x28, 0x2a, 0x41, 0x44, 0x50, 0x58, 0x61,
    0x64, 0x80, 0x82, 0x8a, 0xa2, 0x101, 0x104, 0x110, 0x115, 0x140, 0x184, 0x198, 0x200, 0x202,
    0x222, 0x282, 0x401, 0x404, 0x410, 0x421, 0x424, 0x440, 0x442, 0x448, 0x460, 0x481, 0x484,
    0x490, 0x4a4, 0x500, 0x502, 0x508, 0x520, 0x546, 0x569, 0x580, 0x591, 0x609, 0x610, 0x640,
    0x684, 0x6a4, 0x800, 0x805, 0x808, 0x814, 0x828, 0x841, 0x844, 0x850, 0x852, 0x888, 0x904,
    0x940, 0xa02, 0xa14, 0x1001, 0x1004, 0x1010, 0x1021, 0x1040, 0x1060, 0x1084, 0x1090, 0x1095,
    0x1100, 0x1108, 0x1120, 0x1150, 0x115a, 0x1180, 0x1224, 0x1245, 0x1400, 0x1408, 0x1420, 0x1425,
    0x1449, 0x1480, 0x1518, 0x1562, 0x1600, 0x1616, 0x1801, 0x1804, 0x1810, 0x1840, 0x1881, 0x1900,
    0x1905, 0x19a0, 0x1a51, 0x2000, 0x2002, 0x200a, 0x2044, 0x2061, 0x2080, 0x2082, 0x2129, 0x2148,
    0x2200, 0x2202, 0x2401, 0x2404, 0x2410, 0x2440, 0x2456, 0x2500, 0x2541, 0x2564, 0x2690, 0x2808,
    0x2820, 0x2894, 0x2a44, 0x4001, 0x4004, 0x4010, 0x4018, 0x4021, 0x4024, 0x4040, 0x4048, 0x4056,
    0x4060, 0x4081, 0x4084, 0x4090, 0x4100, 0x4120, 0x4161, 0x4180, 0x4185, 0x4201, 0x4210, 0x4248,
    0x4256, 0x4268, 0x4400, 0x4408, 0x4420, 0x4480, 0x4499, 0x4512, 0x4524, 0x4600, 0x4801, 0x4804,
    0x4810, 0x4840, 0x4845, 0x4900, 0x4958, 0x4961, 0x4982, 0x4a45, 0x4a90, 0x5000, 0x5008, 0x5011,
    0x5019, 0x5020, 0x5080, 0x5088, 0x5104, 0x5142, 0x51a4, 0x5291, 0x5490, 0x5492, 0x550a, 0x5601,
    0x5654, 0x5800, 0x5811, 0x5819, 0x5864, 0x5940, 0x5a08, 0x6004, 0x6010, 0x6040, 0x6068, 0x6100,
    0x6155, 0x6218, 0x6260, 0x6400, 0x6405, 0x6510, 0x6512, 0x6584, 0x6842, 0x8000, 0x8002, 0x800a,
    0x8041, 0x8082, 0x8104, 0x8118, 0x8140, 0x8211, 0x8401, 0x8404, 0x8410, 0x8415, 0x8440, 0x8460,
    0x8500, 0x8546, 0x8594, 0x8609, 0x8640, 0x8660, 0x8802, 0x8904, 0x8a11, 0x9004, 0x9010, 0x9024,
    0x9040, 0x90a1, 0x9116, 0x9180, 0x9245, 0x9400, 0x9422, 0x9444, 0x9551, 0x9881, 0x9920, 0xa002,
    0xa050, 0xa085, 0xa109, 0xa200, 0xa418, 0xa850, 0xa904, 0x1555, 0x75514, 0xd4410, 0x104141,
    0x140400, 0x154414, 0x191000, 0x1a0000, 0x1a0400, 0x1b0040, 0x1c0014, 0x1e0040, 0x1f0000,
    0x1f0400, 0x200000, 0x201050, 0x234140, 0x260011, 0x281401, 0x2b4004, 0x2d0450, 0x300040,
    0x310010, 0x320500, 0x340010, 0x355000, 0x370000, 0x370001, 0x384000, 0x390000, 0x391441,
    0x3d4004, 0x3f1414, 0x430000, 0x430004, 0x440400, 0x450000, 0x450004, 0x460000, 0x460000,
    0x460400, 0x470010, 0x480000, 0x480000, 0x480000, 0x481400, 0x4a1004, 0x4c0010, 0x4d0040,
    0x4e1104, 0x510400, 0x521001, 0x544000, 0x550040, 0x560001, 0x570000, 0x570000, 0x570401,
    0x590000, 0x590000, 0x591000, 0x5a4004, 0x5c4004, 0x5e0000, 0x5e0004, 0x5f0000, 0x5f1000,
    0x600000, 0x601000, 0x610000, 0x614000, 0x621000, 0x630000, 0x630000, 0x630000, 0x630000,
    0x630105, 0x660400, 0x670000, 0x670040, 0x680000, 0x680011, 0x6a0000, 0x6a0000, 0x6a0000,
    0x6a0100, 0x6b0000, 0x6b0000, 0x6b0040, 0x6c0000, 0x6c0000, 0x6c0414, 0x6f0000, 0x6f0001,
    0x700501, 0x730000, 0x730000, 0x731000, 0x740010, 0x750000, 0x750000, 0x750050, 0x770000,
    0x770000, 0x770000, 0x770000, 0x774140, 0x7a0000, 0x7a4001, 0x7c0000, 0x7c0000, 0x7c0040,
    0x7d0000, 0x7d0004, 0x7e0040, 0x7f0000, 0x7f0000, 0x7f0000, 0x7f0000, 0x7f0000, 0x7f0040,
    0x804000, 0x810400, 0x820000, 0x820000, 0x820400, 0x830000, 0x830000, 0x830000, 0x830000,
    0x830000, 0x830000, 0x830000, 0x830100, 0x840000, 0x840000, 0x845000, 0x864410, 0x891041,
    0x8c0110, 0x8e0414, 0x911000, 0x924000, 0x930000, 0x930400, 0x940044, 0x964000, 0x970040,
    0x984000, 0x990040, 0x9a0001, 0x9b4000, 0x9c0010, 0x9d0001, 0x9e0000, 0x9e0010, 0x9f0010,
    0xa00400, 0xa10010, 0xa20000, 0xa20000, 0xa20000, 0xa20001, 0xa30000, 0xa30000, 0xa30000,
    0xa30000, 0xa30414, 0xa61000, 0xa70001, 0xa80000, 0xa80000, 0xa80004, 0xa90000, 0xa91000,
    0xaa0401, 0xac0000, 0xac0000, 0xac0000, 0xac0004, 0xad0000, 0xad0004, 0xae4410, 0xb10050,
    0xb30000, 0xb30400, 0xb40001, 0xb50100, 0xb60000, 0xb60004, 0xb70000, 0xb70000, 0xb70001,
    0xb80000, 0xb80000, 0xb80000, 0xb80040, 0xb90000, 0xb90000, 0xb90000, 0xb90000, 0xb90140,
    0xbb0000, 0xbb0001, 0xbc0000, 0xbc0000, 0xbc0000, 0xbc0400, 0xbd0000, 0xbd0000, 0xbd0001,
    0xbe0000, 0xbe0400, 0xbf0410, 0xc10000, 0xc10400, 0xc20000, 0xc20000, 0xc20000, 0xc20040,
    0xc30000, 0xc30000, 0xc30000, 0xc30004, 0xc40000, 0xc40000, 0xc40000, 0xc40000, 0xc40041,
    0xc60100, 0xc70000, 0xc70001, 0xc84000, 0xc90000, 0xc90000, 0xc90040, 0xca0000, 0xca0000,
    0xca4000, 0xcb0000, 0xcb1000, 0xcc0000, 0xcc0000, 0xcc0011, 0xce0000, 0xce0000, 0xce0000,
    0xce0000, 0xce1400, 0xd00000, 0xd00000, 0xd00400, 0xd10000, 0xd10000, 0xd10000, 0xd10000,
    0xd10000, 0xd10000, 0xd10000, 0xd10000, 0xd10001, 0xd20000, 0xd20000, 0xd20000, 0xd20000,
    0xd20000, 0xd20000, 0xd20000, 0xd20000, 0xd20000, 0xd20000, 0xd20000, 0xd20000, 0xd24140,
    0xd50000, 0xd50004, 0xd64000, 0xd70000, 0xd70400, 0xd80040, 0xd90004, 0xda0000, 0xda0000,
    0xda0000, 0xda0004, 0xdb0000, 0xdb0000, 0xdb0000, 0xdb1400, 0xdd0044, 0xdf0010, 0xe00040,
    0xe10000, 0xe10400, 0xe20000, 0xe20400, 0xe30000, 0xe31000, 0xe40000, 0xe40004, 0xe50040,
    0xe60100, 0xe70000, 0xe74000, 0xe80000, 0xe80000, 0xe80000, 0xe80000, 0xe80000, 0xe80001,
    0xe90000, 0xe90000, 0xe90000, 0xe90000, 0xe90100, 0xea0000, 0xea0000, 0xea0000, 0xea0000,
    0xea0104, 0xec0410, 0xee0000, 0xee0000, 0xee0100, 0xef4000, 0xf00000, 0xf00000, 0xf00040,
    0xf10000, 0xf10000, 0xf10000, 0xf10001, 0xf20000, 0xf20000, 0xf20004, 0xf30040, 0xf40001,
    0xf50000, 0xf50000, 0xf50000, 0xf50000, 0xf50100, 0xf60000, 0xf60000, 0xf60000, 0xf60000,
    0xf60000, 0xf60000, 0xf60000, 0xf60000, 0xf60000, 0xf60000, 0xf61000, 0xf70000, 0xf70000,
    0xf70100, 0xf80000, 0xf80000, 0xf80000, 0xf80000, 0xf80000, 0xf80000, 0xf80000, 0xf80000,
    0xf80400, 0xf90000, 0xf91000, 0xfa0000, 0xfa0004, 0xfb0000, 0xfb0001, 0xfc0000, 0xfc0000,
    0xfc0000, 0xfc0400, 0xfd0000, 0xfd0000, 0xfd0000, 0xfd0000, 0xfd0000, 0xfd0400, 0xfe0000,
    0xfe0000, 0xfe0000, 0xfe0000, 0xfe0000, 0xfe0000, 0xfe0000, 0xfe0000, 0xfe0000, 0xfe0000,
    0xfe0000, 0xfe0000, 0xfe0000, 0xfe0000, 0xfe0000, 0xfe0000, 0xfe0004, 0xff0000, 0xff0000,
    0xff0004, 0x1000000, 0x1000000, 0x1000000, 0x1000000, 0x1000000, 0x1000000, 0x1000000,
    0x1000000, 0x1000000, 0x1000000
};

// For each state of a, the least sum of costs over the entries with it, in 317 operations.
OPERATION void least_costs(IN(ilane, a, 9), IN(ilane, b, 9), IN(ilane, c, 9), IN(ilane, d, 9),
                           bool is_paired, OUT(ilane, least, 9)) {
    ilane n0 = add_costs(c[5], d[1]); ilane n1 = add_costs(c[7], d[3]);
    ilane n2 = add_costs(c[6], d[4]); ilane n3 = add_costs(c[1], d[5]);
    ilane n4 = add_costs(c[4], d[6]);
    ilane n5 = min_cost(min_cost(n0, min_cost(add_costs(c[5], d[3]), n1)), min_cost(n2, min_cost(n3, n4)));
    ilane n6 = add_costs(c[1], d[3]); ilane n7 = add_costs(c[3], d[1]);
    ilane n8 = add_costs(c[3], d[3]); ilane n9 = add_costs(c[0], d[4]);
    ilane n10 = add_costs(c[4], d[0]); ilane n11 = add_costs(c[1], d[1]);
    ilane n12 = min_cost(min_cost(n7, n8), min_cost(n9, min_cost(n10, n11)));
    ilane n13 = min_cost(n6, n12); ilane n14 = add_costs(c[7], d[1]);
    ilane n15 = min_cost(n14, add_costs(c[3], d[5]));
    ilane n16 = min_cost(add_costs(c[2], d[8]), min_cost(n13, n15));
    ilane n17 = add_costs(c[0], d[2]); ilane n18 = add_costs(c[3], d[7]);
    ilane n19 = min_cost(n17, n18); ilane n20 = add_costs(c[2], d[0]);
    ilane n21 = add_costs(c[0], d[6]); ilane n22 = min_cost(n20, n21);
    ilane n23 = min_cost(add_costs(c[2], d[2]), n22); ilane n24 = add_costs(c[4], d[2]);
    ilane n25 = add_costs(c[0], d[0]); ilane n26 = add_costs(c[6], d[0]);
    ilane n27 = min_cost(n25, n26); ilane n28 = min_cost(n24, n27);
    ilane n29 = min_cost(n5, min_cost(n16, min_cost(n19, min_cost(n23, n28))));
    ilane n30 = add_costs(c[2], d[3]); ilane n31 = add_costs(c[6], d[3]);
    ilane n32 = add_costs(c[0], d[1]); ilane n33 = add_costs(c[3], d[0]);
    ilane n34 = add_costs(c[0], d[3]); ilane n35 = min_cost(n33, n34);
    ilane n36 = min_cost(n32, n35); ilane n37 = add_costs(c[1], d[0]);
    ilane n38 = add_costs(c[3], d[6]); ilane n39 = min_cost(n37, n38);
    ilane n40 = add_costs(c[6], d[1]); ilane n41 = add_costs(c[3], d[2]);
    ilane n42 = min_cost(min_cost(n31, n36), min_cost(n39, min_cost(n40, n41)));
    ilane n43 = add_costs(c[0], d[5]); ilane n44 = add_costs(c[0], d[7]);
    ilane n45 = min_cost(n42, min_cost(n43, n44)); ilane n46 = add_costs(c[5], d[0]);
    ilane n47 = add_costs(c[4], d[5]); ilane n48 = min_cost(n46, n47);
    ilane n49 = add_costs(b[1], min_cost(n30, min_cost(n45, n48)));
    ilane n50 = add_costs(c[6], d[2]);
    ilane n51 = min_cost(min_cost(n25, n50), min_cost(add_costs(c[7], d[7]), n13));
    ilane n52 = add_costs(c[5], d[6]); ilane n53 = min_cost(n46, n52);
    ilane n54 = add_costs(c[1], d[6]);
    ilane n55 = min_cost(n45, min_cost(add_costs(c[7], d[0]), n54));
    ilane n56 = min_cost(add_costs(c[7], d[4]), min_cost(n53, n55));
    ilane n57 = min_cost(add_costs(b[2], n51), add_costs(b[3], n56));
    ilane n58 = min_cost(min_cost(add_costs(b[0], n29), n49), n57);
    ilane n59 = add_costs(c[0], d[8]);
    ilane n60 = min_cost(min_cost(n11, n59), min_cost(add_costs(c[6], d[8]), n27));
    ilane n61 = add_costs(c[2], d[5]);
    ilane n62 = add_costs(b[5], min_cost(min_cost(n61, n38), min_cost(n52, n36)));
    ilane n63 = add_costs(c[1], d[7]); ilane n64 = min_cost(n25, n17);
    ilane n65 = add_costs(b[6], min_cost(n63, min_cost(n64, n13)));
    ilane n66 = add_costs(c[8], d[3]); ilane n67 = add_costs(c[3], d[4]);
    ilane n68 = min_cost(min_cost(add_costs(c[5], d[2]), n66), min_cost(n67, n36));
    ilane n69 = min_cost(add_costs(b[8], n14), add_costs(b[7], n68));
    ilane n70 = min_cost(min_cost(add_costs(b[4], n60), n62), min_cost(n65, n69));
    least[0] = add_costs(a[0], min_cost(n58, n70)); ilane n71 = add_costs(c[5], d[4]);
    ilane n72 = add_costs(b[0], min_cost(n30, min_cost(n71, n42))); ilane n73 = min_cost(n25, n2);
    ilane n74 = min_cost(min_cost(n9, add_costs(c[2], d[6])), min_cost(add_costs(c[8], d[6]), n73));
    ilane n75 = min_cost(add_costs(b[2], n36), add_costs(b[3], min_cost(n21, n28)));
    ilane n76 = min_cost(min_cost(n72, add_costs(b[1], n74)), n75);
    ilane n77 = min_cost(add_costs(c[8], d[1]), add_costs(c[4], d[7]));
    ilane n78 = min_cost(n1, n64);
    ilane n79 = min_cost(add_costs(b[4], n77), add_costs(b[5], min_cost(n6, n78)));
    ilane n80 = min_cost(n40, min_cost(add_costs(c[6], d[7]), n35));
    ilane n81 = add_costs(b[7], min_cost(n10, add_costs(c[2], d[4])));
    ilane n82 = min_cost(add_costs(b[6], n80), min_cost(add_costs(b[8], n44), n81));
    ilane n83 = add_costs(a[1], min_cost(n76, min_cost(n79, n82))); least[1] = n83;
    ilane n84 = add_costs(c[8], d[0]);
    ilane n85 = min_cost(n10, min_cost(n84, add_costs(c[6], d[6])));
    ilane n86 = add_costs(b[0], min_cost(n85, min_cost(n59, min_cost(n64, n23))));
    ilane n87 = add_costs(c[4], d[3]);
    ilane n88 = min_cost(n86, add_costs(b[1], min_cost(n87, n47)));
    ilane n89 = add_costs(b[2], min_cost(n25, min_cost(n20, n18)));
    ilane n90 = add_costs(c[1], d[4]); ilane n91 = min_cost(n33, n90);
    ilane n92 = add_costs(b[3], min_cost(add_costs(c[6], d[5]), n91));
    ilane n93 = add_costs(c[4], d[1]);
    ilane n94 = min_cost(add_costs(b[4], n26), add_costs(b[5], n93));
    ilane n95 = min_cost(add_costs(b[8], n25), add_costs(b[7], n67));
    ilane n96 = min_cost(add_costs(b[6], min_cost(n22, n78)), n95);
    ilane n97 = min_cost(min_cost(n88, min_cost(n89, n92)), min_cost(n94, n96));
    least[2] = add_costs(a[2], n97);
    ilane n98 = min_cost(min_cost(n90, add_costs(c[7], d[6])), min_cost(add_costs(c[7], d[8]), n55));
    ilane n99 = min_cost(add_costs(b[0], n98), add_costs(b[1], min_cost(n84, n27)));
    ilane n100 = add_costs(c[2], d[1]);
    ilane n101 = add_costs(b[2], min_cost(min_cost(n100, n87), min_cost(n44, n35)));
    ilane n102 = min_cost(add_costs(c[8], d[2]), min_cost(n27, n19));
    ilane n103 = min_cost(n99, min_cost(n101, add_costs(b[3], n102)));
    ilane n104 = min_cost(add_costs(b[4], n71), add_costs(b[5], min_cost(n24, n73)));
    ilane n105 = add_costs(b[6], min_cost(n37, min_cost(n36, n48)));
    ilane n106 = min_cost(add_costs(b[8], min_cost(n46, n91)), add_costs(b[7], min_cost(n50, n4)));
    ilane n107 = min_cost(n103, min_cost(n104, min_cost(n105, n106)));
    least[3] = add_costs(a[3], n107);
    ilane n108 = min_cost(add_costs(b[1], n39), add_costs(b[2], n7));
    ilane n109 = min_cost(add_costs(b[0], min_cost(n27, n15)), n108);
    ilane n110 = min_cost(min_cost(n100, n31), min_cost(n66, add_costs(c[2], d[7])));
    ilane n111 = min_cost(add_costs(b[3], n110), add_costs(b[4], n3));
    ilane n112 = min_cost(add_costs(b[6], min_cost(n6, n59)), add_costs(b[7], n32));
    ilane n113 = add_costs(a[4], min_cost(n109, min_cost(n111, n112))); least[4] = n113;
    ilane n114 = add_costs(b[4], min_cost(n41, min_cost(n34, n30)));
    ilane n115 = min_cost(add_costs(b[3], min_cost(n10, n4)), n114);
    ilane n116 = min_cost(add_costs(b[1], min_cost(n0, n63)), n115);
    least[5] = add_costs(a[5], n116);
    ilane n117 = min_cost(min_cost(n50, add_costs(c[8], d[4])), min_cost(n27, n12));
    ilane n118 = min_cost(n61, min_cost(n54, add_costs(c[3], d[8])));
    ilane n119 = add_costs(b[1], min_cost(min_cost(n93, n34), n118));
    ilane n120 = add_costs(c[1], d[2]);
    ilane n121 = add_costs(b[3], min_cost(n120, min_cost(n30, n35)));
    ilane n122 = min_cost(min_cost(add_costs(b[0], n117), n119), min_cost(add_costs(b[2], n27), n121));
    ilane n123 = min_cost(add_costs(b[4], min_cost(n25, n1)), add_costs(b[5], min_cost(n30, n43)));
    ilane n124 = min_cost(add_costs(b[6], min_cost(n26, n9)), add_costs(b[7], n37));
    ilane n125 = add_costs(a[6], min_cost(n122, min_cost(n123, n124))); least[6] = n125;
    ilane n126 = add_costs(b[0], min_cost(add_costs(c[1], d[8]), n53));
    ilane n127 = min_cost(add_costs(b[1], min_cost(n9, n2)), add_costs(b[2], n120));
    ilane n128 = min_cost(add_costs(b[5], n10), add_costs(b[7], n8));
    ilane n129 = min_cost(min_cost(n126, n127), min_cost(add_costs(b[3], n7), n128));
    least[7] = add_costs(a[7], n129);
    ilane n130 = min_cost(add_costs(c[4], d[4]), min_cost(n21, n64));
    ilane n131 = min_cost(add_costs(b[0], n130), add_costs(b[2], n25));
    ilane n132 = min_cost(add_costs(b[4], n11), add_costs(b[6], n25));
    least[8] = add_costs(a[8], min_cost(n131, n132));
}
