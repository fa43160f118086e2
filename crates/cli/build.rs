fn main() {
    // The examples are built into the binary.
    println!("cargo::rerun-if-changed=../../examples");
}
