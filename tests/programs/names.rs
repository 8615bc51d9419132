// SPDX-License-Identifier: GPL-2.0-or-later
mod work {
    #[inline(never)]
    pub fn spin(rounds: u32) -> u64 {
        let mut total = 0u64;
        for _ in 0..rounds {
            for i in 0..1_000_003u64 {
                total = total.wrapping_mul(31) ^ unsafe { std::ptr::read_volatile(&i) };
            }
        }
        total
    }
}

fn main() {
    println!("{}", work::spin(400));
}
