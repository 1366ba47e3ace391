//! Panics under the handler that its argument names.

fn draw(handler: &str) {
    assert!(handler != "lines", "no such row 7\n\n1\n2\n3\n4\n5\n6\n7\n8\nand the last");
    println!("{}", handler.split(',').collect::<Vec<_>>()[3]);
}

fn main() {
    let handler = std::env::args().nth(1).unwrap();
    match handler.as_str() {
        "better-panic" => better_panic::install(),
        "color-eyre" => color_eyre::install().unwrap(),
        "human-panic" => human_panic::setup_panic!(),
        _ => {}
    }
    draw(&handler);
}
