//! Links libtorch so that `fovea-train` runs with no `LD_LIBRARY_PATH`, and finds CUDA.

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    let Ok(libraries) = std::env::var("DEP_TCH_LIBTORCH_LIB") else { return };
    println!("cargo:rustc-link-arg=-Wl,-rpath,{libraries}");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // libtorch brings in the CUDA back end, but no symbol of it is named, so the linker would drop it.
        println!("cargo:rustc-link-arg=-Wl,--no-as-needed,-ltorch");
    }
}
