use ddq_core::ddq_op;

struct Filter(i32);

impl Filter {
    #[ddq_op]
    fn double(x: i32) -> i32 {
        2 * x
    }
}

fn main() {
    Filter::double(Filter(1).0);
}
