//! The SIMD kernel's second pass: reads words from scattered places in a picture.

use bytemuck::Pod;

use super::RUN;

/// For each plane, read and sample of a run: where to read, and what was there.
#[repr(C, align(64))]
pub(super) struct Fetch<T, const READS: usize, const PLANES: usize> {
    pub offsets: [[[u32; RUN]; READS]; PLANES],
    pub words: [[[T; RUN]; READS]; PLANES],
}

// The loops stay out of line, where the compiler has no gather instruction to turn them into.
impl<T: Pod, const READS: usize, const PLANES: usize> Fetch<T, READS, PLANES> {
    #[inline(always)]
    pub fn new() -> Self {
        Self { offsets: [[[0; RUN]; READS]; PLANES], words: [[[T::zeroed(); RUN]; READS]; PLANES] }
    }

    /// # Safety
    /// A whole word lies in `bytes` at every offset.
    #[inline(never)]
    pub unsafe fn unchecked(&mut self, bytes: &[u8]) {
        // SAFETY: the caller vouches for the offsets.
        self.fill(|offset| unsafe { bytes.as_ptr().add(offset).cast::<T>().read_unaligned() });
    }

    /// Bytes past the buffer's end read as zero.
    #[inline(never)]
    pub fn checked(&mut self, bytes: &[u8]) {
        let whole_words = (bytes.len() + 1).saturating_sub(size_of::<T>());
        self.fill(|offset| {
            // SAFETY: a whole word starts there.
            if offset < whole_words {
                unsafe { bytes.as_ptr().add(offset).cast::<T>().read_unaligned() }
            } else {
                last_word(&bytes[offset..])
            }
        });
    }

    #[inline(always)]
    fn fill(&mut self, read: impl Fn(usize) -> T) {
        let words = self.words.as_flattened_mut().as_flattened_mut().as_chunks_mut().0;
        for (words, &offsets) in words.iter_mut().zip(self.offsets.as_flattened().as_flattened().as_chunks::<2>().0) {
            // Loads are what limits this loop, so one brings two offsets.
            let both: u64 = bytemuck::cast(offsets);
            *words = [read(both as u32 as usize), read((both >> 32) as usize)];
        }
    }
}

#[cold]
fn last_word<T: Pod>(bytes: &[u8]) -> T {
    let mut word = T::zeroed();
    bytemuck::bytes_of_mut(&mut word)[..bytes.len()].copy_from_slice(bytes);
    word
}
