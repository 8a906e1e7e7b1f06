// Iterators and generics, which inline deeply.
mod sums {
    #[inline(always)]
    pub fn of_odd_squares(limit: u64) -> u64 {
        (0..limit).filter(|n| n % 2 == 1).map(|n| n * n % 1009).sum()
    }
}

fn main() {
    let mut words: Vec<String> = std::env::args().collect();
    words.sort();
    println!("{}", sums::of_odd_squares(words[0].len() as u64));
}
