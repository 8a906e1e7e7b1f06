// Spins in a generic method of a trait. The array's type has a semicolon in its name.
mod shop {
    pub trait Work {
        fn work(&self) -> u64;
    }

    pub struct Crate<T>(pub T);

    impl<T> Work for Crate<[T; 3]> {
        #[inline(never)]
        fn work(&self) -> u64 {
            let mut sum = 0u64;
            for step in 0..100_000_000u64 {
                sum ^= unsafe { std::ptr::read_volatile(&step) };
            }
            sum
        }
    }
}

fn main() {
    use shop::Work;
    println!("{}", shop::Crate([0u8; 3]).work());
}
