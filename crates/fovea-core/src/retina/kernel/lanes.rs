//! The few vector operations that the SIMD kernel needs of an instruction set.

/// Vectors of `WIDTH` floats or 32-bit words. A value of the type proves that the processor has the instructions.
pub(super) trait Lanes: Copy {
    const WIDTH: usize;
    type Floats: Copy;
    type Words: Copy;

    fn float(self, value: f32) -> Self::Floats;
    fn load(self, values: &[f32]) -> Self::Floats;
    fn store(self, values: Self::Floats, out: &mut [f32]);
    fn add(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn sub(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn mul(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// `a * b + c`, rounded once.
    fn mul_add(self, a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats;
    /// NaN becomes `low`.
    fn clamp(self, a: Self::Floats, low: Self::Floats, high: Self::Floats) -> Self::Floats;
    fn floor(self, a: Self::Floats) -> Self::Floats;
    /// All ones where the two are equal.
    fn equal(self, a: Self::Floats, b: Self::Floats) -> Self::Words;
    fn truncate(self, a: Self::Floats) -> Self::Words;
    fn to_floats(self, a: Self::Words) -> Self::Floats;

    fn word(self, value: u32) -> Self::Words;
    fn load_words(self, words: &[u32]) -> Self::Words;
    /// The low halves and the high halves.
    fn load_halves(self, pairs: &[u64]) -> [Self::Words; 2];
    fn store_words(self, words: Self::Words, out: &mut [u32]);
    fn plus(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn minus(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn times(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn and(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn or(self, a: Self::Words, b: Self::Words) -> Self::Words;
    /// Both shifts take up to 32 bits, which leaves zero.
    fn left(self, a: Self::Words, bits: Self::Words) -> Self::Words;
    fn right(self, a: Self::Words, bits: Self::Words) -> Self::Words;
}

/// Implements the methods of [`Lanes`] that are one expression of intrinsics each.
macro_rules! operations {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) -> $output:ty = $body:expr;)*) => {
        $(
            #[inline(always)]
            fn $name(self, $($argument: $kind),*) -> $output {
                // SAFETY: `self` proves that the processor has the instructions, and slices are cut to a vector.
                unsafe { $body }
            }
        )*
    };
}
pub(super) use operations;
