/* One vector type, as wide as the instruction set being compiled for, and the few operations
   on it that GCC and Clang do not spell with an operator. */
#ifndef FASTREC_SIMD_H
#define FASTREC_SIMD_H
#include <stdint.h>
#include <string.h>

#ifdef FASTREC_DOUBLE
typedef double lane;
#define X86(name) name##_pd
#define NEON(name) name##_f64
#else
typedef float lane;
#define X86(name) name##_ps
#define NEON(name) name##_f32
#endif

/* TILE_VECTORS: six rows of that many sums, and their operands, fill the register file. */
#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#define TILE_VECTORS 4
#define WIDE(name) X86(_mm512_##name)
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define TILE_VECTORS 2
#define WIDE(name) X86(_mm256_##name)
#elif defined(__x86_64__)
#define VECTOR_BYTES 16
#define TILE_VECTORS 2
#define WIDE(name) X86(_mm_##name)
#elif defined(__aarch64__)
#define VECTOR_BYTES 16
#define TILE_VECTORS 4
#else
#error "fastrec needs an x86-64 or 64-bit Arm processor"
#endif

#ifdef __x86_64__
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

#define LANES ((int)(VECTOR_BYTES / sizeof(lane)))
#define OP static inline __attribute__((always_inline))
#define prefetch(address) __builtin_prefetch(address)
typedef lane vec __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t ivec __attribute__((vector_size(VECTOR_BYTES)));

OP vec load(const lane *from) { vec v; memcpy(&v, from, sizeof v); return v; }
OP void store(lane *to, vec v) { memcpy(to, &v, sizeof v); }
OP vec splat(lane x) { return x - (vec){0}; }

/* a * b + c. Spelled out, so that every shape of tile rounds alike. */
OP vec muladd(vec a, vec b, vec c) {
#if defined(__FMA__)
    return WIDE(fmadd)(a, b, c);
#elif defined(__aarch64__)
    return NEON(vfmaq)(c, a, b);
#else
    return a * b + c;
#endif
}

OP lane total(vec v) {
    typedef lane part __attribute__((vector_size(16)));
    union { vec whole; part parts[VECTOR_BYTES / 16]; } u = {v};
#if VECTOR_BYTES == 64
    part p = (u.parts[0] + u.parts[2]) + (u.parts[1] + u.parts[3]);
#elif VECTOR_BYTES == 32
    part p = u.parts[0] + u.parts[1];
#else
    part p = u.parts[0];
#endif
#ifdef FASTREC_DOUBLE
    return p[0] + p[1];
#else
    return (p[0] + p[2]) + (p[1] + p[3]);
#endif
}

/* The same address, unknown to the compiler. It would otherwise keep what it has loaded from there,
   and for lack of registers keep it on the stack. */
OP const lane *afresh(const lane *address) { __asm__ volatile("" : "+r"(address)); return address; }
OP lane first_lane(vec v) { return v[0]; }
OP uint64_t high_product(uint64_t a, uint64_t b) { return (unsigned __int128)a * b >> 64; }

/* Four numbers handled together. Where shuffles are cheap they fill a vector, repeated, so that
   the totals of four vectors cost little more than one. */
#if defined(__AVX2__) && !defined(FASTREC_DOUBLE)
typedef vec four;
#define spread(f, i) WIDE(permute)(f, 0x55 * (i))
OP four load_four(const lane *from) {
#ifdef __AVX512F__
    return _mm512_broadcast_f32x4(_mm_loadu_ps(from));
#else
    return _mm256_broadcast_ps((const __m128 *)from);
#endif
}
OP four totals(const vec *v) {
    vec ab = WIDE(unpacklo)(v[0], v[1]) + WIDE(unpackhi)(v[0], v[1]);
    vec cd = WIDE(unpacklo)(v[2], v[3]) + WIDE(unpackhi)(v[2], v[3]);
    vec all = WIDE(shuffle)(ab, cd, 0x44) + WIDE(shuffle)(ab, cd, 0xEE);
#ifdef __AVX512F__
    all += _mm512_shuffle_f32x4(all, all, 0x4E);
    return all + _mm512_shuffle_f32x4(all, all, 0xB1);
#else
    return all + _mm256_permute2f128_ps(all, all, 1);
#endif
}
#else
typedef lane four __attribute__((vector_size(4 * sizeof(lane))));
#define spread(f, i) splat((f)[i])
OP four load_four(const lane *from) { four f; memcpy(&f, from, sizeof f); return f; }
OP four totals(const vec *v) { return (four){total(v[0]), total(v[1]), total(v[2]), total(v[3])}; }
#endif
OP four positive_part(four f) { return (four)((f > 0) & (__typeof__(f > 0))f); }
OP lane total_of_four(four f) { return (f[0] + f[2]) + (f[1] + f[3]); }

#ifndef FASTREC_DOUBLE
/* Both give b where a is NaN. */
#ifdef __x86_64__
OP vec vmin(vec a, vec b) { return WIDE(min)(a, b); }
OP vec vmax(vec a, vec b) { return WIDE(max)(a, b); }
#else
OP vec vmin(vec a, vec b) { return vminnmq_f32(a, b); }
OP vec vmax(vec a, vec b) { return vmaxnmq_f32(a, b); }
#endif

OP vec magnitude(vec v) { return (vec)((ivec)v & 0x7FFFFFFF); }

/* above() and equal() give a bit a lane; if_above() is a > b ? yes : no; rsqrt() is good to
   about 12 bits. */
#ifdef __AVX512F__
OP unsigned above(vec a, vec b) { return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ); }
OP unsigned equal(vec a, vec b) { return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ); }
OP vec if_above(vec a, vec b, vec yes, vec no) { return _mm512_mask_mov_ps(no, above(a, b), yes); }
OP vec rsqrt(vec v) { return _mm512_rsqrt14_ps(v); }
OP float lowest(vec v) { return _mm512_reduce_min_ps(v); }
#else
#ifdef __x86_64__
OP unsigned bits_of(ivec mask) { return WIDE(movemask)((vec)mask); }
OP vec rsqrt(vec v) { return WIDE(rsqrt)(v); }
#else
OP unsigned bits_of(ivec mask) { return vaddvq_s32(mask & (ivec){1, 2, 4, 8}); }
OP vec rsqrt(vec v) { vec e = vrsqrteq_f32(v); return e * vrsqrtsq_f32(v * e, e); }
#endif
OP unsigned above(vec a, vec b) { return bits_of(a > b); }
OP unsigned equal(vec a, vec b) { return bits_of(a == b); }
OP vec if_above(vec a, vec b, vec yes, vec no) {
    return (vec)(((a > b) & (ivec)yes) | (~(a > b) & (ivec)no));
}
OP float lowest(vec v) {
#ifdef __AVX2__
    v = vmin(v, _mm256_permute2f128_ps(v, v, 1));
#endif
    float a = v[0] < v[1] ? v[0] : v[1], b = v[2] < v[3] ? v[2] : v[3];
    return a < b ? a : b;
}
#endif

OP int count_bits(unsigned bits) {
    return LANES == 4 ? (0x4332322132212110 >> 4 * bits) & 7 : __builtin_popcount(bits);
}
OP ivec load_ids(const int32_t *from) { ivec v; memcpy(&v, from, sizeof v); return v; }
OP ivec ids_from(int32_t first) {
    static const int32_t steps[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load_ids(steps) + first;
}
OP int count_below(ivec ids, int32_t limit) {
#ifdef __AVX512F__
    return count_bits(_mm512_cmplt_epi32_mask((__m512i)ids, _mm512_set1_epi32(limit)));
#else
    return count_bits(bits_of(ids < limit));
#endif
}
/* Counts a lane at a time where a > b. Over a long row this beats adding up bits. */
OP ivec no_tally(void) { return (ivec){0}; }
OP ivec tally_above(ivec tally, vec a, vec b) {
#ifdef __AVX512F__
    return (ivec)_mm512_mask_sub_epi32((__m512i)tally, above(a, b), (__m512i)tally,
                                       _mm512_set1_epi32(-1));
#else
    return tally - (a > b);
#endif
}
OP int tally_total(ivec tally) {
    int sum = 0;
    for (int i = 0; i < LANES; i++) sum += tally[i];
    return sum;
}
OP vec lane_numbers(void) { return __builtin_convertvector(ids_from(0), vec); }

#if VECTOR_BYTES == 32
static uint8_t set_lanes[256][8];
__attribute__((constructor)) static void list_set_lanes(void) {
    for (int bits = 0; bits < 256; bits++)
        for (int i = 0, n = 0; i < 8; i++)
            if (bits >> i & 1) set_lanes[bits][n++] = i;
}
#endif

/* Writes the lanes named by `bits` side by side. May write a whole vector. */
OP void compress(unsigned bits, vec v, ivec ids, float *to, int32_t *ids_to) {
#if VECTOR_BYTES == 64
    store(to, _mm512_maskz_compress_ps(bits, v));
    _mm512_storeu_si512(ids_to, _mm512_maskz_compress_epi32(bits, (__m512i)ids));
#elif VECTOR_BYTES == 32
    __m256i order = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)set_lanes[bits]));
    store(to, _mm256_permutevar8x32_ps(v, order));
    _mm256_storeu_si256((__m256i *)ids_to, _mm256_permutevar8x32_epi32((__m256i)ids, order));
#else
    for (int i = 0, n = 0; i < LANES; n += bits >> i++ & 1) to[n] = v[i], ids_to[n] = ids[i];
#endif
}

/* 16-bit integers, whose sums wrap around. */
typedef int16_t svec __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t unsigned_svec __attribute__((vector_size(VECTOR_BYTES)));
OP svec load_shorts(const void *from) { svec v; memcpy(&v, from, sizeof v); return v; }
OP void store_shorts(int16_t *to, svec v) { memcpy(to, &v, sizeof v); }
OP svec splat_short(int x) { return (int16_t)x + (svec){0}; }
OP svec splat_two_shorts(int32_t x) { return (svec)(x + (ivec){0}); }

/* To each sum, add two unsigned bytes of a times two signed bytes of b. */
OP svec add_byte_products(svec sums, svec a, svec b) {
#ifdef __AVX512F__
    unsigned_svec products = (unsigned_svec)_mm512_maddubs_epi16((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
    unsigned_svec products = (unsigned_svec)_mm256_maddubs_epi16((__m256i)a, (__m256i)b);
#else
    unsigned_svec low = (unsigned_svec)((svec)((unsigned_svec)b << 8) >> 8);
    unsigned_svec products = ((unsigned_svec)a & 255) * low
                             + ((unsigned_svec)a >> 8) * (unsigned_svec)(b >> 8);
#endif
    return (svec)((unsigned_svec)sums + products);
}

/* Bit 2i is set where lane i of a is above that of b. */
OP uint64_t shorts_above(svec a, svec b) {
#ifdef __AVX512F__
    return _mm512_movepi8_mask((__m512i)(a > b)) & 0x5555555555555555;
#elif defined(__AVX2__)
    return _mm256_movemask_epi8((__m256i)(a > b)) & 0x55555555;
#elif defined(__x86_64__)
    return _mm_movemask_epi8((__m128i)(a > b)) & 0x5555;
#else
    return vaddvq_s16((a > b) & (svec){1, 4, 16, 64, 256, 1024, 4096, 16384});
#endif
}
#endif

/* How many of baseline, AVX2 and AVX-512 this processor runs. */
OP int instruction_set_count(void) {
#ifdef __x86_64__
#define HAS __builtin_cpu_supports
    if (!(HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2"))) return 1;
    return HAS("avx512f") && HAS("avx512vl") && HAS("avx512bw") && HAS("avx512dq") ? 3 : 2;
#else
    return 1;
#endif
}
#endif
