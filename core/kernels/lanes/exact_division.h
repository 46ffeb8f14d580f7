// For Vulkan and OpenCL, whose devices may keep denormals, and may divide a few places wrong.
#pragma once

OPERATION float flushed(float x) {
    return from_bits((bits_of(x) & 0x7F800000) == 0 ? bits_of(x) & ~0x7FFFFFFF : bits_of(x));
}

// Divides the 24-bit significands, and corrects the result by the remainder, which integers give
// exactly. No quotient of two floats is a tie.
FUNCTION float divide(float a, float b) {
    int a_bits = bits_of(a);
    int b_bits = bits_of(b);
    int a_exponent = (a_bits >> 23) & 0xFF;
    int b_exponent = (b_bits >> 23) & 0xFF;
    int dividend = (a_bits & 0x7FFFFF) | 0x800000;
    int divisor = (b_bits & 0x7FFFFF) | 0x800000;
    int shift = dividend < divisor ? 24 : 23;

    float inverse = 1.0F / as_float(divisor);
    int quotient = as_int(as_float(dividend) * inverse * as_float(1 << shift));
    // Both terms overflow, but their difference is small.
    int remainder =
        as_int((as_unsigned(dividend) << shift) - as_unsigned(quotient) * as_unsigned(divisor));
    int correction = nearest_ilane(as_float(remainder) * inverse);
    remainder -= correction * divisor;
    quotient += correction + as_int(2 * remainder > divisor) - as_int(2 * remainder < -divisor);

    int exponent = a_exponent - b_exponent + 150 - shift;
    int size = exponent > 254 ? 0x7F800000 : ((exponent - 1) << 23) + quotient;
    size = exponent < 1 || a_exponent == 0 ? 0 : size;
    return b_exponent == 0 ? 0.0F : from_bits(size | ((a_bits ^ b_bits) & ~0x7FFFFFFF));
}
