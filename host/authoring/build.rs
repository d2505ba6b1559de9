//! Makes cargo see a file that is added to a folder which this crate embeds.

fn main() {
    println!("cargo::rerun-if-changed=../../sdk");
    println!("cargo::rerun-if-changed=../../wit");
}
