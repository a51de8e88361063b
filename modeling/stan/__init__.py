"""Stan programs: their source, their data, and the toolchain that compiles them."""
