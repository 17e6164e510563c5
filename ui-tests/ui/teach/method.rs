use ddq_core::ddq_op;

struct Filter(i32);

impl Filter {
    #[ddq_op]
    fn scale(&self, x: i32) -> i32 {
        self.0 * x
    }
}

fn main() {
    Filter(2).scale(1);
}
